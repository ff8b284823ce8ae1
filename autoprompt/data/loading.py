"""Trajectories from files, folders, globs and Python objects, in any format that we read."""

from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path

from autoprompt.data.importers.conversion import NO_CALLS
from autoprompt.data.lines import write_lines
from autoprompt.data.memory import InMemory
from autoprompt.data.notes import Note, Notes
from autoprompt.data.packed import TextPool
from autoprompt.data.paths import PARQUET, SUFFIXES, Found, find_files, suffix_of
from autoprompt.data.reading import OWN_FORMAT, Reader
from autoprompt.data.records import to_record
from autoprompt.data.settings import DataConfig
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError


@dataclass(frozen=True)
class Loaded:
    trajectories: tuple[Trajectory, ...]
    notes: tuple[Note, ...] = ()
    formats: dict[str, int] = field(default_factory=dict)
    """How many files each format had."""
    masked: int = 0
    """Credentials, each counted once for each trajectory that held it."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return tuple(map(str, self.notes))


def load_trajectories(
    sources: Sequence[Path | InMemory],
    config: DataConfig | None = None,
    *,
    mask_all: bool = False,
    without: Path | None = None,
    key: str = "data",
) -> Loaded:
    """Every trajectory in `sources`, duplicates included. `config` says how to read them; its own `data` is not used.

    Credentials are masked in logs, and with `mask_all` in every format. `without` is a file to pass over in folders.
    `key` is what messages call data in memory.
    """
    config = config or DataConfig(data=())
    new_reader = partial(Reader, config=config, pool=TextPool(), mask_all=mask_all)
    paths, notes = [source for source in sources if not isinstance(source, InMemory)], Notes()
    readers, unknown = _read_files(paths, new_reader, without, notes)
    for rows in (source for source in sources if isinstance(source, InMemory)):
        reader = new_reader(Path(key))
        readers.append(reader)
        reader.read(rows.lines(key, reader.notes))
        if not reader.formats and reader.unknown:
            raise InputError(reader.unknown)
    loaded = _gather(readers, notes)
    if not loaded.trajectories:
        why = (
            " ".join(unknown[:1] or loaded.warnings)
            or "Name files that hold some, or give rows. An iterator gives its own only once."
        )
        seen = f"It was read as {' and '.join(loaded.formats)}. " if loaded.formats else ""
        raise InputError(f"{', '.join(map(str, paths)) or key}: no trajectories. {seen}{why}{_advice(loaded)}")
    return loaded


def _advice(loaded: Loaded) -> str:
    if loaded.formats.keys() & {"Langfuse", "LangSmith", "MLflow traces", "OpenTelemetry GenAI"}:
        return (
            " Export whole traces, with the inputs and outputs of their tool or model spans. To read the rows as a "
            "table, name its columns (--input-column, --output-column)."
        )
    if any(NO_CALLS in note.what for note in loaded.notes):
        return f" For chat without tool calls, set `kind: task` (--kind task). {OWN_FORMAT}"
    return f" A turn needs a call and what came back. {OWN_FORMAT}" if loaded.formats else ""


def _read_files(
    paths: Sequence[Path], new_reader: Callable[[Path], Reader], without: Path | None, notes: Notes
) -> tuple[list[Reader], list[str]]:
    """A reader for each file that held data, and for each file in no known format, the reason."""
    readers: dict[Path, Reader] = {}
    absorbed: set[Path] = set()
    unknown = []
    for file in sorted(find_files(paths), key=_is_stray_parquet):
        if file.path.resolve() in absorbed or (not file.named and without and file.path.resolve() == without.resolve()):
            continue
        if _is_stray_parquet(file) and any(suffix_of(each.path) != PARQUET for each in readers.values()):
            notes.add("Skipped Parquet files beside other data; name them to read them", str(file.path))
            continue
        reader = new_reader(file.path)
        if not reader.read_own():
            if not file.named and suffix_of(file.path) not in (*SUFFIXES, PARQUET):
                notes.add(f"Skipped files that are not {', '.join(SUFFIXES)}", str(file.path))
                continue
            reader.read_file()
        if reader.formats:
            readers[file.path.resolve()] = reader
            absorbed |= reader.absorbed
        elif file.named:
            raise InputError(reader.unknown)
        else:
            unknown.append(reader.unknown)
            notes.add("Skipped files that are empty or in no known format", str(file.path))
    return [reader for path, reader in readers.items() if path not in absorbed], unknown


def _is_stray_parquet(file: Found) -> bool:
    """Whether it is a Parquet file that was only found in a folder.

    Such a file is often the raw form of what lies beside it, so it is read only where nothing else is.
    """
    return file.in_folder and suffix_of(file.path) == PARQUET


def write_trajectories(path: Path, trajectories: Iterable[Trajectory]) -> None:
    write_lines(path, map(to_record, trajectories))


def _gather(readers: Sequence[Reader], notes: Notes) -> Loaded:
    for reader in readers:
        for note in reader.notes:
            notes.add(note.what, note.first, note.count)
    trajectories = [trajectory for reader in readers for trajectory in reader.trajectories]
    return Loaded(
        tuple(_join_groups(trajectories, (tie for reader in readers for tie in reader.ties))),
        tuple(notes),
        dict(Counter(name for reader in readers for name in sorted(reader.formats))),
        sum(reader.masked for reader in readers),
    )


def _join_groups(trajectories: Sequence[Trajectory], ties: Iterable[tuple[str, str]]) -> list[Trajectory]:
    """Merge the groups that `ties` connect, such as two sessions of one task, under their first name."""
    parents: dict[str, str] = {}

    def root(name: str) -> str:
        while (parent := parents.setdefault(name, name)) != name:
            parents[name] = parents[parent]
            name = parents[name]
        return name

    for one, other in ties:
        parents[root(one)] = root(other)
    names: dict[str, str] = {}
    for group in sorted(parents.keys() & {trajectory.group or "" for trajectory in trajectories}):
        names.setdefault(root(group), group)
    return [
        replace(each, group=names[root(each.group)]) if each.group and each.group in parents else each
        for each in trajectories
    ]
