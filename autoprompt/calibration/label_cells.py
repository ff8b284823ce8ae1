"""The cells of a row of labels."""

import math
import re
from collections.abc import Mapping, Sequence
from typing import Any

from autoprompt.calibration.labels import Scale, case_key
from autoprompt.calibration.perturbations import Case
from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError

_BLANKS = ("-", "–", "n/a", "na", "?")
_NUMBER = re.compile(r"[+-]?(?:\d{1,9}(?:\.\d*|,\d+)?|\.\d+)(?:[eE][+-]?\d\d?)?")

Row = Mapping[str, Any]


def first_of(row: Row, columns: Sequence[str]) -> str:
    return next(filter(None, (text_of(row.get(column)) for column in columns)), "")


def text_of(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):  # pandas has NaN for an empty cell
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def given(cell: Any) -> str:
    return "" if text_of(cell).lower() in _BLANKS else text_of(cell)


def drawn_key(row: Row) -> str:
    return key if re.fullmatch("c[0-9a-f]{11}", key := text_of(row.get("case"))) else ""


def written_scale(row: Row, place: str) -> Scale | None:
    if " to " not in (text := text_of(row.get("scale"))):
        return None
    low, high = (number_of(end.strip(), "scale", place) for end in text.split(" to ", 1))
    if low >= high:
        raise InputError(f"{place}: `scale` is {text!r}. Write the worst score and then a higher best one: 1 to 5.")
    return low, high


def number_of(text: str, column: str, place: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{place}: `{column}` is {text!r}. Write a plain number, such as 4.")
    return float(text.replace(",", "."))


def case_of(sample: Sample, row: Row, column: str, place: str) -> Case:
    text = text_of(row.get(column)) if drawn_key(row) and not isinstance(row.get(column), str) else row.get(column)
    if not isinstance(text, str):
        raise InputError(f'{place}: `{column}` must be text. Write "" for an empty prediction.')
    # The apostrophe that kept a spreadsheet from running it.
    key = drawn_key(row)
    if text.startswith("'") and (case_key(sample.id, text[1:]) == key if key else text[1:2] in tuple("=+-@")):
        text = text[1:]
    return Case(sample, strip_marker(text))
