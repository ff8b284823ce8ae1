"""Data that is given as Python objects: a DataFrame, or any iterable of dicts and trajectories."""

import datetime
import enum
import os
import sys
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal
from pathlib import Path
from typing import Any
from uuid import UUID

from autoprompt.data.lines import MAX_DEPTH, Line
from autoprompt.data.notes import Notes
from autoprompt.data.records import is_missing, to_record
from autoprompt.data.trajectory import UNNAMED_DOMAIN, Trajectory
from autoprompt.errors import InputError


@dataclass(frozen=True)
class Row(Line):
    """A record of a list or a table. Its `number` counts from 0, as Python does."""

    @property
    def place(self) -> str:
        return f"{self.path}[{self.number}]"


class InMemory:
    """A source of data that is a DataFrame or an iterable of rows."""

    def __init__(self, rows: Iterable[Any]) -> None:
        frame: Any = rows
        if is_frame(frame) and frame.columns.has_duplicates:
            raise ValueError(f"two columns are called `{frame.columns[frame.columns.duplicated()][0]}`. Rename one")
        self._rows = list(frame.to_dict("records") if is_frame(frame) else rows)

    def __str__(self) -> str:
        return "(in memory)"

    def lines(self, key: str, notes: Notes) -> Iterator[Line]:
        """The rows as records. `key` is the data's place in the experiment, for messages."""
        for number, row in enumerate(self._rows):
            yield plain_row(Row(Path(key), number, row), notes)


def is_frame(value: Any) -> bool:
    return "pandas" in sys.modules and isinstance(value, sys.modules["pandas"].DataFrame)


def plain_row(row: Row, notes: Notes) -> Row:
    """The row with JSON values alone, as if it had been read from a file."""
    value = row.value
    if isinstance(value, Trajectory):
        value = _record_of(value, row.place)
    elif isinstance(value, list) and value and all(isinstance(item, Mapping) for item in value):
        value = {"messages": value}
    elif not hasattr(value, "keys"):  # which DSPy's examples have, though they are no mappings
        raise InputError(
            f"{row.place}: expected a dict or a Trajectory, not {value!r:.60}. "
            "Write a row as {'input': …, 'output': …}."
        )
    record = {}
    for name, cell in dict(value).items():
        try:
            record[str(name)] = _plain(cell, MAX_DEPTH)
        except ValueError as error:
            notes.add(f"Skipped values of `{name}` that {error}", row.place)
    return Row(row.path, row.number, record)


def _record_of(trajectory: Trajectory, place: str) -> dict[str, Any]:
    try:
        record = to_record(trajectory)
    except (AttributeError, TypeError, ValueError):
        raise InputError(f"{place}: write it as Trajectory(turns=(Turn(action, observation), …)).") from None
    if trajectory.domain is UNNAMED_DOMAIN:
        del record["domain"]
    return record


def _plain(value: Any, depth: int) -> Any:
    if depth < 0:
        raise ValueError(f"are nested more than {MAX_DEPTH} levels deep")
    if is_missing(value) or type(value).__name__ in ("NAType", "NaTType"):
        return None
    if type(value) in (str, int, float, bool):
        return value
    if isinstance(value, enum.Enum):
        return _plain(value.value, depth - 1)
    if isinstance(value, Mapping):
        return {str(name): _plain(inner, depth - 1) for name, inner in value.items()}
    if isinstance(value, list | tuple):
        return [_plain(inner, depth - 1) for inner in value]
    if hasattr(value, "tolist"):  # NumPy's numbers and arrays
        return _plain(value.tolist(), depth - 1)
    if isinstance(value, str | Decimal | UUID | os.PathLike | datetime.date | datetime.time | datetime.timedelta):
        return str(value)
    raise ValueError(f"are neither text nor JSON, but {type(value).__name__}")
