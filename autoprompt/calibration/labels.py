"""People's scores and preferences, from CSV or JSON Lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoprompt.calibration.perturbations import Case
from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.notes import Notes
from autoprompt.data.settings import Columns
from autoprompt.data.splits import Splits
from autoprompt.data.tables import Table, column_key, read_csv
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError
from autoprompt.files import open_text

_COLUMNS = (
    "A row has `prediction` and `score`, or `prediction_a`, `prediction_b` and `preference`. "
    "It names its turn by `id` and `turn`, or by `sample`."
)
_HEADERS = (Columns(input="prediction", output="score"), Columns(input="prediction_a", output="preference"))
_PREFERENCES = {"a": 1, "1": 1, "b": -1, "2": -1, "tie": 0}
_NUMBER = re.compile(r"[+-]?(?:\d{1,9}(?:\.\d*|,\d\d?)?|\.\d+)(?:[eE][+-]?\d\d?)?")


@dataclass(frozen=True)
class Rating:
    case: Case
    score: float
    place: str


@dataclass(frozen=True)
class LabelledPair:
    a: Case
    b: Case
    choice: int
    """1 for `a`, -1 for `b` and 0 for a tie."""


@dataclass(frozen=True)
class Labels:
    ratings: tuple[Rating, ...] = ()
    preferences: tuple[LabelledPair, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def cases(self) -> list[Case]:
        return [rating.case for rating in self.ratings] + [case for p in self.preferences for case in (p.a, p.b)]

    def of(self, domain: str) -> "Labels":
        return Labels(
            tuple(rating for rating in self.ratings if rating.case.sample.trajectory.domain == domain),
            tuple(pair for pair in self.preferences if pair.a.sample.trajectory.domain == domain),
        )


def load_labels(path: Path, domains: Sequence[Splits]) -> Labels:
    """Rows of the test split and rows with no label yet are left out, with a warning."""
    turns = _Turns([trajectory for splits in domains for trajectory in splits.all])
    sealed = {trajectory.key for splits in domains for trajectory in splits.test}
    ratings, preferences, unlabelled, in_test = [], [], 0, 0
    for line in _rows(path):
        row, place = _cells(line), line.place
        if not ({"prediction", "score"} <= row.keys() or {"prediction_a", "prediction_b", "preference"} <= row.keys()):
            raise InputError(f"{place}: found {', '.join(row) or 'no columns'}. {_COLUMNS}")
        score, preference = _text(row.get("score")), _text(row.get("preference"))
        if not score and not preference:
            unlabelled += 1
        elif (sample := turns.find(row, place)).trajectory.key in sealed:
            in_test += 1
        elif score:
            ratings.append(Rating(_case(sample, row, "prediction", place), _number(score, "score", place), place))
        elif (choice := _PREFERENCES.get(preference.lower())) is None:
            raise InputError(f"{place}: `preference` is {preference!r}. Write a, b or tie (or 1 for a and 2 for b).")
        else:
            a, b = (_case(sample, row, name, place) for name in ("prediction_a", "prediction_b"))
            preferences.append(LabelledPair(a, b, choice))
    left_out = {"have no label": unlabelled, "belong to the test split, which stays sealed": in_test}
    warnings = tuple(f"{path}: {count} rows are left out, as they {why}." for why, count in left_out.items() if count)
    if not ratings and not preferences:
        raise InputError(
            " ".join([*warnings, f"{path}: there are no labels to use. Label turns of train or validation."])
        )
    return Labels(tuple(ratings), tuple(preferences), warnings)


class _Turns:
    def __init__(self, trajectories: Sequence[Trajectory]) -> None:
        self._by_name: dict[str, list[Sample]] = defaultdict(list)
        for trajectory in trajectories:
            for sample in trajectory.samples():
                self._by_name[sample.id].append(sample)
                self._by_name[f"{trajectory.id}, turn {sample.index + 1}"].append(sample)

    def find(self, row: Mapping[str, Any], place: str) -> Sample:
        if not (name := _text(row.get("sample"))):
            if not _text(row.get("id")):
                raise InputError(f"{place}: this row names no turn. {_COLUMNS}")
            name = f"{_text(row['id'])}, turn {_number(_text(row.get('turn')), 'turn', place):g}"
        found = self._by_name.get(name, [])
        if not found:
            raise InputError(f"{place}: the experiment's data has no '{name}'. Turns count from 1. Correct the row.")
        if len(found) > 1:
            raise InputError(f"{place}: {len(found)} trajectories have '{name}'. Use `sample`, as in outcomes.jsonl.")
        return found[0]


def _rows(path: Path) -> Iterable[Line]:
    with open_text(path) as text:
        if path.suffix.lower() in (".json", ".jsonl") or text.read(4096).lstrip().startswith(("{", "[")):
            return read_lines(path)
    for columns in _HEADERS:
        if (rows := read_csv(path, Table.of(columns), Notes())) is not None:
            return rows
    raise InputError(f"{path}: no line names the columns. {_COLUMNS}")


def _cells(line: Line) -> dict[str, Any]:
    if not isinstance(line.value, dict):
        raise InputError(f"{line.place}: expected an object. {_COLUMNS}")
    return {column_key(name): cell for name, cell in line.value.items()}


def _text(cell: Any) -> str:
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _number(text: str, column: str, place: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{place}: `{column}` is {text!r}. Write a plain number, such as 4.")
    return float(text.replace(",", "."))


def _case(sample: Sample, row: Mapping[str, Any], column: str, place: str) -> Case:
    if not isinstance(text := row.get(column), str):
        raise InputError(f'{place}: `{column}` must be text. Write "" for an empty prediction.')
    return Case(sample, strip_marker(text))
