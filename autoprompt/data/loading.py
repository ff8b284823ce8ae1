"""Trajectories from files, folders and globs in any format that we read."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from autoprompt.data.lines import write_lines
from autoprompt.data.notes import Note, Notes
from autoprompt.data.packed import TextPool
from autoprompt.data.paths import SUFFIXES, find_files, suffix_of
from autoprompt.data.reading import FileReader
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
    paths: Sequence[Path], config: DataConfig | None = None, *, mask_all: bool = False, without: Path | None = None
) -> Loaded:
    """Every trajectory in `paths`, duplicates included. `config` says how to read them; its own `data` is not used.

    Credentials are masked in logs, and with `mask_all` in every format. `without` is a file to pass over in folders.
    """
    config = config or DataConfig(data=tuple(paths))
    pool, notes = TextPool(), Notes()
    readers: dict[Path, FileReader] = {}
    absorbed: set[Path] = set()
    unknown = []
    for file in find_files(paths):
        if file.path.resolve() in absorbed or (not file.named and without and file.path.resolve() == without.resolve()):
            continue
        if not file.named and suffix_of(file.path) not in SUFFIXES:
            notes.add(f"Skipped files that are not {', '.join(SUFFIXES)}", str(file.path))
            continue
        reader = FileReader(file.path, config, pool, mask_all)
        reader.read()
        if reader.formats:
            readers[file.path.resolve()] = reader
            absorbed |= reader.absorbed
        elif file.named:
            raise InputError(reader.unknown)
        else:
            unknown.append(reader.unknown)
            notes.add("Skipped files that are empty or in no known format", str(file.path))
    loaded = _gather([reader for path, reader in readers.items() if path not in absorbed], notes)
    if not loaded.trajectories:
        why = " ".join(unknown[:1] or loaded.warnings)
        raise InputError(
            f"{', '.join(map(str, paths)) or 'data'}: no trajectories. {why or 'Name files that hold some.'}"
        )
    return loaded


def write_trajectories(path: Path, trajectories: Iterable[Trajectory]) -> None:
    write_lines(path, map(to_record, trajectories))


def _gather(readers: Sequence[FileReader], notes: Notes) -> Loaded:
    for reader in readers:
        for note in reader.notes:
            notes.add(note.what, note.first, note.count)
    return Loaded(
        tuple(trajectory for reader in readers for trajectory in reader.trajectories),
        tuple(notes),
        dict(Counter(name for reader in readers for name in sorted(reader.formats))),
        sum(reader.masked for reader in readers),
    )
