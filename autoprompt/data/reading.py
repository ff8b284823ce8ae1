"""The trajectories of one file, or of one list in memory. Each record goes to the reader that recognises it."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import groupby
from pathlib import Path
from typing import Any

from autoprompt.data import tasks
from autoprompt.data.importers.conversation import bundle_messages, is_message, messages_of
from autoprompt.data.importers.conversion import to_trajectories
from autoprompt.data.importers.inspect_ai import read_eval
from autoprompt.data.importers.platforms import LANGFUSE
from autoprompt.data.importers.registry import IMPORTERS
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.masking import mask_credentials
from autoprompt.data.memory import InMemory
from autoprompt.data.notes import Notes
from autoprompt.data.packed import TextPool
from autoprompt.data.paths import INSPECT, PARQUET, TABLE_SUFFIXES, refuse_other_kinds, suffix_of
from autoprompt.data.records import domain_name, from_record, ignored_keys, lower_keys
from autoprompt.data.rows import from_row, is_row
from autoprompt.data.settings import DataConfig
from autoprompt.data.tables import (
    DEFAULT_DOMAIN,
    HOW_TO_NAME,
    Table,
    from_table_row,
    read_csv,
    read_parquet,
    with_questions,
)
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.functions.calling import explain
from autoprompt.functions.code import FunctionCode

OURS, ROWS, TABLE, CHAT = "trajectories", "AgentWorldBench rows", "table", "chat"
OWN_FORMAT = "For a format of your own, write an importer (--importer)."
_LARGEST_WRAPPER = 40
"""Keys of a record that only holds a list of others."""


@dataclass(frozen=True)
class LogReaders:
    """How agent logs are read. A run that kept no copy of its data needs the readers that it began with."""

    importers: Sequence[Any] = IMPORTERS
    bundle: Callable[[Iterable[Line]], Iterable[Line]] = bundle_messages
    convert: Callable[[Any, str | None], Sequence[tuple[Trajectory, str | None]]] = to_trajectories
    is_current: bool = True


_READERS: ContextVar[LogReaders | None] = ContextVar("log_readers", default=None)


@contextmanager
def using_readers(readers: LogReaders) -> Iterator[None]:
    token = _READERS.set(readers)
    try:
        yield
    finally:
        _READERS.reset(token)


@dataclass
class Reader:
    """Reads one source, and collects its trajectories, its formats and what was skipped."""

    path: Path
    """The file, or the key of data in memory."""
    config: DataConfig
    pool: TextPool
    mask_all: bool = False
    """Mask credentials in every format. Otherwise only logs are masked, and the rest is used as written."""
    trajectories: list[Trajectory] = field(default_factory=list)
    formats: set[str] = field(default_factory=set)
    notes: Notes = field(default_factory=Notes)
    masked: int = 0
    absorbed: set[Path] = field(default_factory=set)
    unknown: str = ""
    """Why no format fits, where none does."""
    ties: list[tuple[str, str]] = field(default_factory=list)
    """Pairs of groups that must share a split."""
    _line: Line | None = None
    _readers: LogReaders = field(default_factory=lambda: _READERS.get() or LogReaders())

    def read_own(self) -> bool:
        """Read the file with the user's importer. False if there is none, or it declines the file."""
        lines = _read_with(self.config.importer, self.path, self.notes) if self.config.importer else None
        if lines is None:
            return False
        self.unknown = f"{self.path}: the importer gave no records. Correct it, or return None for this file."
        self.mask_all = True  # they come from a log
        self.read(lines)
        return True

    def read_file(self) -> None:
        self.unknown = f"{self.path}: the file holds no records. Add some, or leave it out."
        suffix = suffix_of(self.path)
        if suffix == PARQUET:
            self.read(read_parquet(self.path, self.notes))
            return
        if suffix == INSPECT:
            self.read(read_eval(self.path))
            return
        refuse_other_kinds(self.path)
        if suffix not in TABLE_SUFFIXES:
            self.read(read_lines(self.path))
        elif (rows := read_csv(self.path, self._table, self.notes)) is not None:
            self._convert_all((LANGFUSE.name if self._is_trace(row) else TABLE, row) for row in rows)
        else:
            self.unknown = f"{self.path}:1: no header with the columns to read. {self._how_to_name}"

    def read(self, lines: Iterable[Line]) -> None:
        self._convert_all(self._labelled(self._readers.bundle(lines)))

    @cached_property
    def _importers(self) -> dict[str, Any]:
        return {importer.name: importer for importer in self._readers.importers}

    def _is_trace(self, row: Line) -> bool:
        """Whether a CSV row is a step of a Langfuse trace. Such an export has the columns of a table too."""
        is_log = self.config.kind != "task" and not self._names_columns and LANGFUSE.name in self._importers
        return is_log and LANGFUSE.recognises(row.value)

    @cached_property
    def _table(self) -> Table:
        return tasks.task_table(self.config) if self.config.kind == "task" else Table.of(self.config.columns)

    @property
    def _how_to_name(self) -> str:
        if self._names_columns:
            names = ", ".join(f"`{own[0]}`" for own in self._table.wanted.values())
            return f"The columns looked for are {names}. Correct their names."
        return tasks.HOW_TO_NAME if self.config.kind == "task" else HOW_TO_NAME

    @property
    def _names_columns(self) -> bool:
        config = self.config
        return bool(config.columns.input or config.user_message or (config.columns.output and config.kind != "task"))

    def _convert_all(self, labelled: Iterable[tuple[str, Line]]) -> None:
        for name, run in groupby(labelled, lambda pair: pair[0]):
            self.formats.add(name)
            lines: Iterable[Line] = (line for _, line in run)
            if name in self._importers:
                self._import(self._importers[name], lines)
                continue
            if name == TABLE and self.config.kind != "task" and self._readers.is_current:
                lines = with_questions(list(lines), self._table, self.notes)
            for line in lines:
                if trajectory := self._convert(name, line):
                    self._add(trajectory, line.place, mask=self.mask_all or name == CHAT)

    def _labelled(self, lines: Iterable[Line]) -> Iterator[tuple[str, Line]]:
        strays, first = 0, ""
        for line in lines:
            if name := self._format_of(line):
                yield name, line
            elif inside := self._inside(line):
                yield from inside
            else:
                if not strays:
                    first, self.unknown = line.place, self._explain_unknown(line)
                strays += 1
        # Logs gain new kinds of lines all the time. In the other formats a stray is a mistake.
        if strays and self.formats - self._importers.keys():
            raise InputError(self.unknown)
        if self.formats:
            self.notes.add("Skipped records in no known format", first, strays)

    def _inside(self, line: Line) -> list[tuple[str, Line]]:
        """The logs in a record that only wraps them, as tau2's `simulations` and an API's `data` do."""
        if not isinstance(line.value, dict) or len(line.value) > _LARGEST_WRAPPER or not self._readers.is_current:
            return []
        for value in line.value.values():
            if isinstance(value, list):
                inner = list(self._readers.bundle(replace(line, value=item) for item in value))
                named = [(self._format_of(each) or "", each) for each in inner]
                if logs := [pair for pair in named if pair[0] in self._importers]:
                    self.notes.add("Skipped records in no known format", line.place, len(inner) - len(logs))
                    return logs
        return []

    def _format_of(self, line: Line) -> str | None:
        if not isinstance(line.value, dict):
            return None
        is_table_row = self._table.fits(line.value)
        if is_table_row and self._names_columns:
            return TABLE
        keys = lower_keys(line.value)
        turns = keys.get("turns")
        if isinstance(turns, list) and not any(map(is_message, turns)):
            return OURS
        if self.config.kind == "task":
            if messages_of(line.value):
                return CHAT
            return TABLE if is_table_row else None
        if is_row(keys):
            return ROWS
        for importer in self._readers.importers:
            if importer.recognises(line.value):
                return str(importer.name)
        if is_table_row:
            return TABLE
        # Our own reader can say best what is wrong with any other `turns`.
        return OURS if "turns" in keys else None

    def _convert(self, name: str, line: Line) -> Trajectory | None:
        config, is_task = self.config, self.config.kind == "task"
        if name == ROWS:
            return from_row(lower_keys(line.value), line.place, config.domain, pool=self.pool)
        if name == CHAT:
            return tasks.from_chat(line, config, self.notes)
        if name == TABLE and is_task:
            return tasks.from_task_row(line, config, self.notes)
        if name == TABLE:
            return from_table_row(line, self._table, config.domain, self.notes)
        for key in ignored_keys(line.value):
            self.notes.add(f"Records whose key {key} is ignored", line.place)
        return from_record(line.value, line.place, config.domain or (DEFAULT_DOMAIN if is_task else None))

    def _import(self, importer: Any, lines: Iterable[Line]) -> None:
        domain = self.config.domain and domain_name(self.config.domain, "domain")
        try:
            episodes = list(importer.read(map(self._watch, lines), self.notes))
            imported = self._readers.convert(episodes, domain)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            # Importers trust their format's shape, so that they stay short. This is where a broken one ends up.
            fault = (
                f"it lacks the key {error}" if isinstance(error, KeyError) else f"a value has the wrong form: {error}"
            )
            place = self._line.place if self._line else self.path
            cure = f"Mend or remove it. {OWN_FORMAT}"
            raise InputError(f"{place}: this looks like {importer.name}, but {fault}. {cure}") from None
        self.absorbed.update(path for episode in episodes for path in episode.absorbed)
        for trajectory, tie in imported:
            if tie and trajectory.group:
                self.ties.append((trajectory.group, tie))
            self._add(trajectory, str(self.path), mask=True)

    def _watch(self, line: Line) -> Line:
        self._line = line
        return line

    def _add(self, trajectory: Trajectory, place: str, *, mask: bool) -> None:
        if trajectory.simulated and not self.config.allow_simulated:
            raise InputError(
                f"{place}: this episode is simulated, so its observations are a model's guesses and not ground truth. "
                "Remove it, or set `allow_simulated: true` (--allow-simulated)."
            )
        if mask and self.config.mask_credentials:
            trajectory, count = mask_credentials(trajectory)
            self.masked += count
            self.notes.add("Masked what looks like a credential", place, count)
        self.trajectories.append(trajectory)

    def _explain_unknown(self, line: Line) -> str:
        keys = ", ".join(key[:30] for key in list(line.value)[:8]) if isinstance(line.value, dict) else ""
        found = f"a record with the keys {keys}" if keys else "this value"
        cure = f"A trajectory needs `turns`. {self._how_to_name} {OWN_FORMAT}"
        return f"{line.place}: {found} is in no format that we read. {cure}"


def _read_with(importer: str, path: Path, notes: Notes) -> Iterator[Line] | None:
    """Run a user's importer on a file. Returns its records, or None if it declines the file."""
    code = FunctionCode.read(importer)
    function = code.load("importer", "path")
    try:
        records = function(path)
        is_list = isinstance(records, Iterable) and not isinstance(records, str | bytes | dict)
        rows = InMemory(records) if is_list else None
    except Exception as error:
        raise InputError(f"{path}: the importer failed: {explain(error, function)}. Correct it or the file.") from None
    if rows is None and records is not None:
        raise InputError(
            f"{path}: {code.name} returned {records!r:.60}. Return or yield a record for each episode, "
            "or return None for a file that it does not read."
        )
    return None if rows is None else rows.lines(str(path), notes)
