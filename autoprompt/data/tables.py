"""Tables of inputs and expected outputs, in any format: each row is a trajectory of one turn."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from pathlib import Path
from typing import Any, TextIO

from autoprompt.data.lines import MAX_CHARS, Line
from autoprompt.data.memory import Row, plain_row
from autoprompt.data.notes import Notes
from autoprompt.data.records import as_text, from_record, is_missing
from autoprompt.data.settings import Columns
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.files import open_text

DEFAULT_DOMAIN = "custom"
HOW_TO_NAME = (
    "A table needs columns called `input` and `output`. Name others with --input-column and --output-column, "
    "or with `columns: {input: …, output: …}` in an experiment."
)
_USUAL = {"input": ("input", "action"), "output": ("output", "observation")}
_OPTIONAL = ("id", "domain", "group", "initial_state", "instruction", "task", "simulated")
_DELIMITERS = ",;\t|"
_TITLE_LINES = 50
_PARQUET_BATCH_ROWS = 64


@dataclass(frozen=True)
class Table:
    """The columns that are looked for."""

    columns: Columns
    wanted: Mapping[str, tuple[str, ...]]
    """By role, the names that it may have. A row must have one for each role."""

    @classmethod
    def of(cls, columns: Columns) -> "Table":
        named = {"input": columns.inputs, "output": (columns.output,) if columns.output else ()}
        return cls(columns, {role: tuple(map(column_key, named[role])) or usual for role, usual in _USUAL.items()})

    def fits(self, names: Iterable[str]) -> bool:
        plain = {column_key(name) for name in names}
        return all(plain.intersection(own) for own in self.wanted.values())

    def choose(self, role: str, cells: Mapping[str, Any], place: str) -> str:
        wanted = self.wanted[role]
        found = [name for name in wanted if name in cells]
        if not found:
            raise InputError(f"{place}: no column `{wanted[0]}` among {', '.join(cells)}. Correct its name.")
        if len(found) > 1:
            raise InputError(f"{place}: both `{found[0]}` and `{found[1]}` could be the {role}. {HOW_TO_NAME}")
        return found[0]

    def group(self, cells: Mapping[str, Any], place: str) -> Any:
        if not self.columns.group:
            return cells.get("group")
        return cells[Table(self.columns, {"group": (column_key(self.columns.group),)}).choose("group", cells, place)]


def with_questions(lines: Sequence[Line], table: Table, notes: Notes) -> Sequence[Line]:
    """The rows, with `instruction` put before `input` if the table has Alpaca's layout.

    There `instruction` is the question, and `input` an optional part of it. In other tables it is the simulation
    instruction.
    """
    rows = [cells_of(line.value) for line in lines]
    instructed = [n for n, cells in enumerate(rows) if cells.get("instruction") and "input" in cells]
    if table.columns.input or not instructed:
        return lines
    place = lines[instructed[0]].place
    if all(rows[n]["input"] for n in instructed):
        cure = "If it is the question, use `kind: task` and `user_message`"
        notes.add(f"Rows whose `instruction` is read as a hidden steer. {cure}", place, len(instructed))
        return lines
    notes.add("Rows whose `instruction` is read as the start of the action, as in Alpaca", place, len(instructed))
    for cells in (rows[n] for n in instructed):
        parts = (cells.pop("instruction"), cells["input"])
        cells["input"] = "\n\n".join(as_text(part) for part in parts if part)
    return [replace(line, value=cells) for line, cells in zip(lines, rows, strict=True)]


def from_table_row(line: Line, table: Table, domain: str | None, notes: Notes) -> Trajectory:
    cells = cells_of(line.value)
    names = {role: table.choose(role, cells, line.place) for role in _USUAL}
    for name in names.values():
        if is_missing(cells[name]):
            raise InputError(f"{line.place}: `{name}` has no value. Fill it in, or remove the row.")
        notes.add(f"Rows kept with an empty `{name}`", line.place, cells[name] == "")
    record = {name: cells[name] for name in _OPTIONAL if name not in names.values() and cells.get(name, "") != ""}
    if table.columns.group:
        record["group"] = table.group(cells, line.place)
    turn = {"action": cells[names["input"]], "observation": cells[names["output"]]}
    return from_record(record | {"turns": [turn]}, line.place, domain or DEFAULT_DOMAIN)


def read_parquet(path: Path, notes: Notes) -> Iterator[Line]:
    """A Parquet file's rows, read a few at a time."""
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = (batch.to_pylist(maps_as_pydicts="lossy") for batch in file.iter_batches(_PARQUET_BATCH_ROWS))
            for number, value in enumerate(row for batch in batches for row in batch):
                yield plain_row(Row(path, number, value), notes)
    except (pyarrow.ArrowException, OSError) as error:
        fault = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path}: cannot be read as Parquet ({fault}). Copy or save it again.") from None


def read_csv(path: Path, table: Table, notes: Notes) -> Iterator[Line] | None:
    """The rows under the header, or None where no line near the top names the columns."""
    csv.field_size_limit(MAX_CHARS)
    with open_text(path) as text:
        top = list(islice(_lines(path, text), _TITLE_LINES))
    for number, line in enumerate(top, 1):
        for delimiter in _DELIMITERS:
            header = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True), [])
            if table.fits(header):
                notes.add("Skipped lines above a table's header", f"{path}:1", sum(map(_has_text, top[: number - 1])))
                _check_header(header, table, f"{path}:{number}")
                padded = f"{delimiter} " in line
                return _rows(path, number, header, notes, delimiter=delimiter, skipinitialspace=padded)
    return None


def _rows(path: Path, header_line: int, header: Sequence[str], notes: Notes, **dialect: Any) -> Iterator[Line]:
    width = max(index for index, name in enumerate(header, 1) if name.strip())
    with open_text(path) as text:
        reader = csv.reader(islice(_lines(path, text), header_line, None), strict=True, **dialect)
        start = header_line + 1
        try:
            for cells in reader:
                place = f"{path}:{start}"
                if list(map(column_key, cells[:width])) == list(map(column_key, header[:width])):
                    notes.add("Skipped repeats of a table's header", place)
                elif "".join(cells[width:]).strip():
                    raise InputError(
                        f"{place}: {len(cells)} cells under {width} column names. "
                        f"Put quotes around a cell that holds {dialect['delimiter']!r}."
                    )
                elif "".join(cells).strip():
                    yield Line(path, start, dict(zip(header, chain(cells, [None] * len(header)), strict=False)))
                start = header_line + reader.line_num + 1
        except csv.Error as error:
            raise InputError(f'{path}:{start}: not valid CSV ({error}). Close its quotes, and write " as "".') from None


def _lines(path: Path, text: TextIO) -> Iterator[str]:
    for number, line in enumerate(iter(lambda: text.readline(MAX_CHARS + 1), ""), 1):
        if len(line) > MAX_CHARS:
            raise InputError(
                f"{path}:{number}: this line has more than {MAX_CHARS:,} characters. Shorten or remove it."
            )
        yield line


def _check_header(header: Sequence[str], table: Table, place: str) -> None:
    names = [column_key(name) for name in header]
    for role in table.wanted:
        table.choose(role, dict.fromkeys(names), place)
    for name in chain(*table.wanted.values(), *Table.of(table.columns).wanted.values()):
        if names.count(name) > 1:
            raise InputError(f"{place}: two columns are called `{name}`. Rename one.")


def column_key(name: str) -> str:
    """'Expected Output ' and 'expected_output' are one name."""
    return re.sub(r"[\s_-]+", "_", name.strip().lower())


def cells_of(row: Mapping[str, Any]) -> dict[str, Any]:
    """A row's values by `column_key`."""
    return {column_key(name): cell for name, cell in row.items()}


def _has_text(line: str) -> bool:
    return bool(line.strip(_DELIMITERS + ' \n"'))
