"""Trajectories from files, folders and globs in any format that we read."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

from autoprompt.config.data import DataConfig
from autoprompt.data.lines import read_lines, write_lines
from autoprompt.data.packed import TextPool
from autoprompt.data.paths import SUFFIXES, find_files, suffix_of
from autoprompt.data.records import from_record, to_record
from autoprompt.data.rows import from_row, is_row
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError

__all__ = ["Loaded", "load_trajectories", "to_record", "write_trajectories"]


@dataclass(frozen=True)
class Loaded:
    trajectories: tuple[Trajectory, ...]
    warnings: tuple[str, ...] = ()


def load_trajectories(paths: Sequence[Path], config: DataConfig | None = None) -> Loaded:
    config = config or DataConfig(data=tuple(paths))
    pool, found = TextPool(), []
    for file in find_files(paths):
        if file.named or suffix_of(file.path) in SUFFIXES:
            for line in read_lines(file.path):
                if isinstance(line.value, dict) and is_row(line.value):
                    found.append(from_row(line.value, line.place, config.domain, pool=pool))
                else:
                    found.append(from_record(line.value, line.place, config.domain))
                if found[-1].simulated and not config.allow_simulated:
                    raise InputError(f"{line.place}: this episode is simulated. Set `allow_simulated: true` to use it.")
    return Loaded(tuple(found))


def write_trajectories(path: Path, trajectories: Iterable[Trajectory]) -> None:
    write_lines(path, map(to_record, trajectories))
