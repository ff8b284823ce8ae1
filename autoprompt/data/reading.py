"""The trajectories of one file, or of one list in memory. Each record goes to the reader that recognises it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import groupby
from pathlib import Path

from autoprompt.data import tasks
from autoprompt.data.importers.conversation import bundle_messages, is_message, messages_of
from autoprompt.data.importers.conversion import to_trajectories
from autoprompt.data.importers.episode import Importer
from autoprompt.data.importers.registry import IMPORTERS
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.masking import mask_credentials
from autoprompt.data.notes import Notes
from autoprompt.data.packed import TextPool
from autoprompt.data.parquet import read_parquet
from autoprompt.data.paths import PARQUET, TABLE_SUFFIXES, suffix_of
from autoprompt.data.records import domain_name, from_record, ignored_keys, lower_keys
from autoprompt.data.rows import from_row, is_row
from autoprompt.data.settings import DataConfig
from autoprompt.data.tables import DEFAULT_DOMAIN, HOW_TO_NAME, Table, from_table_row, read_csv
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError

OURS, ROWS, TABLE, CHAT = "trajectories", "AgentWorldBench rows", "table", "chat"
_IMPORTERS = {importer.name: importer for importer in IMPORTERS}


@dataclass
class Reader:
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
    _line: Line | None = None

    def read_file(self) -> None:
        self.unknown = f"{self.path}: the file holds no records. Add some, or leave it out."
        if (suffix := suffix_of(self.path)) not in TABLE_SUFFIXES:
            self.read(read_parquet(self.path, self.notes) if suffix == PARQUET else read_lines(self.path))
        elif (rows := read_csv(self.path, self._table, self.notes)) is not None:
            self._convert_all((TABLE, row) for row in rows)
        else:
            self.unknown = f"{self.path}:1: no header with the columns to read. {self._how_to_name}"

    def read(self, lines: Iterable[Line]) -> None:
        self._convert_all(self._labelled(bundle_messages(lines)))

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
            lines = (line for _, line in run)
            if name in _IMPORTERS:
                self._import(_IMPORTERS[name], lines)
                continue
            for line in lines:
                if trajectory := self._convert(name, line):
                    self._add(trajectory, line.place, mask=self.mask_all or name == CHAT)

    def _labelled(self, lines: Iterable[Line]) -> Iterator[tuple[str, Line]]:
        strays, first = 0, ""
        for line in lines:
            if name := self._format_of(line):
                yield name, line
            elif (strays := strays + 1) == 1:
                first, self.unknown = line.place, self._explain_unknown(line)
        # Logs gain new kinds of lines all the time. In the other formats a stray is a mistake.
        if strays and self.formats - _IMPORTERS.keys():
            raise InputError(self.unknown)
        if self.formats:
            self.notes.add("Skipped records in no known format", first, strays)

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
            return CHAT if messages_of(line.value) else TABLE if is_table_row else None
        if is_row(keys):
            return ROWS
        logs = (importer.name for importer in IMPORTERS if importer.recognises(line.value))
        # Our own reader can say best what is wrong with any other `turns`.
        return next(logs, TABLE if is_table_row else OURS if "turns" in keys else None)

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

    def _import(self, importer: Importer, lines: Iterable[Line]) -> None:
        domain = self.config.domain and domain_name(self.config.domain, "domain")
        try:
            episodes = list(importer.read(map(self._watch, lines), self.notes))
            trajectories = to_trajectories(episodes, domain)
        except (KeyError, IndexError, TypeError, AttributeError, ValueError) as error:
            # Importers trust their format's shape, so that they stay short. This is where a broken one ends up.
            fault = (
                f"it lacks the key {error}" if isinstance(error, KeyError) else f"a value has the wrong form: {error}"
            )
            place = self._line.place if self._line else self.path
            raise InputError(f"{place}: this looks like {importer.name}, but {fault}. Mend or remove it.") from None
        self.absorbed.update(path for episode in episodes for path in episode.absorbed)
        for trajectory in trajectories:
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
        return f"{line.place}: {found} is in no format that we read. A trajectory needs `turns`. {self._how_to_name}"
