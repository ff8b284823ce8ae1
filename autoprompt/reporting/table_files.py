"""A table as a file."""

import csv
import re
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoprompt.files import replacing

if TYPE_CHECKING:
    from pandas import DataFrame

# Spreadsheets skip leading space, and some take the full-width signs for the usual ones.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")


def write_csv(frame: "DataFrame", path: Path) -> None:
    """For spreadsheets: text that one would take for a formula gets a leading apostrophe."""
    with replacing(path) as file:
        file.write("\ufeff")  # without it, Excel does not read UTF-8
        # Quotes keep a cell whole where the reader splits at semicolons or tabs too.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_as_text, frame.columns))
        cells = frame.astype(object).where(frame.notna(), None)
        writer.writerows(map(_as_text, row) for row in cells.itertuples(index=False, name=None))


def write_parquet(frame: "DataFrame", path: Path) -> None:
    # A column has one type, but a swept parameter may be a number in one trial and a word in the next.
    mixed = [
        name for name, column in frame.items() if column.dtype == object and column.dropna().map(type).nunique() > 1
    ]
    frame = frame.assign(**{str(name): frame[name].map(str, na_action="ignore") for name in mixed})
    with replacing(path) as file:
        file.buffer.write(frame.to_parquet(index=False))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
