"""Train, validation and test, by a hash that neither the seed, the order of files nor added data moves."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from statistics import fmean
from typing import Literal

from autoprompt.data.curation import curate, distinct, fraction
from autoprompt.data.loading import load_trajectories
from autoprompt.data.reading import TABLE
from autoprompt.data.records import to_record
from autoprompt.data.settings import DataConfig, SplitFiles, SplitShares
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.files import digest

Split = Literal["all", "train", "validation", "test"]
NAMES = ("train", "validation", "test")
LOPSIDED = 2.0
"""How many times longer one split's trajectories may be than another's, on average, without a warning."""


@dataclass(frozen=True)
class Splits:
    train: tuple[Trajectory, ...]
    validation: tuple[Trajectory, ...]
    test: tuple[Trajectory, ...]
    warnings: tuple[str, ...] = ()
    has_table: bool = False
    """Some of it was read from a table."""

    @property
    def all(self) -> tuple[Trajectory, ...]:
        return self.train + self.validation + self.test

    @property
    def domains(self) -> tuple[str, ...]:
        return tuple(sorted({trajectory.domain for trajectory in self.all}))

    @cached_property
    def hash(self) -> str:
        """Of all that a run can see, and of which split it is in. Ids and file names do not count."""
        parts = (self.train, self.validation, self.test)
        return digest([[digest(to_record(replace(trajectory, id=""))) for trajectory in part] for part in parts])

    def of(self, domain: str) -> "Splits":
        train, validation, test = (tuple(t for t in getattr(self, name) if t.domain == domain) for name in NAMES)
        return Splits(train, validation, test, self.warnings)


def split_of(unit: str, shares: SplitShares) -> str:
    position = fraction("split", unit) * (shares.train + shares.validation + shares.test)
    if position < shares.train:
        return "train"
    return "validation" if position < shares.train + shares.validation else "test"


def load_splits(config: DataConfig) -> Splits:
    warnings: list[str] = []
    if isinstance(config.data, SplitFiles):
        loaded = {name: load_trajectories(getattr(config.data, name), config, key=f"data.{name}") for name in NAMES}
        warnings += [warning for part in loaded.values() for warning in part.warnings]
        has_table = any(TABLE in part.formats for part in loaded.values())
        warnings += _check_apart({name: part.trajectories for name, part in loaded.items()})
        parts = {name: _clean(part.trajectories, config, warnings) for name, part in loaded.items()}
    else:
        whole = load_trajectories(config.data, config)
        warnings += whole.warnings
        has_table = TABLE in whole.formats
        parts = {name: [] for name in NAMES}
        for trajectory in _clean(whole.trajectories, config, warnings):
            parts[split_of(trajectory.unit, config.split)].append(trajectory)
    splits = Splits(tuple(parts["train"]), tuple(parts["validation"]), tuple(parts["test"]))
    return replace(splits, warnings=(*warnings, *_lopsided(splits)), has_table=has_table)


def _clean(trajectories: Sequence[Trajectory], config: DataConfig, warnings: list[str]) -> list[Trajectory]:
    """Without duplicates, curated, and in an order that keeps a unit's turns together, earliest first."""
    kept = distinct(_told_apart(trajectories))
    if copies := len(trajectories) - len(kept):
        warnings.append(f"Duplicates are used once: {copies} of {len(trajectories)} trajectories repeat another.")
    if config.curate:
        curated = curate(kept, config.curate)
        warnings += curated.warnings
        if kept and not curated.trajectories:
            raise InputError(
                f"curate: nothing is left. {curated.warnings[0]} Remove the key, or set `filters: false` in it."
            )
        kept = curated.trajectories
    return sorted(kept, key=lambda t: (t.domain, digest(t.unit), len(t.turns), t.key))


def _told_apart(trajectories: Sequence[Trajectory]) -> Iterator[Trajectory]:
    """Give a `variant` to rows that differ only in columns that are not sent, so that none is a duplicate.

    A metric may read those columns. The rows stay one unit.
    """
    forms: dict[str, set[str]] = {}
    for trajectory in trajectories:
        forms.setdefault(trajectory.key, set()).add(digest(trajectory.row_values))
    units: dict[str, str] = {}
    for trajectory in sorted(trajectories, key=lambda trajectory: trajectory.unit):
        if len(forms[trajectory.key]) == 1:
            yield trajectory
        else:
            unit = units.setdefault(trajectory.key, trajectory.unit)
            yield replace(trajectory, group=unit, variant=digest(trajectory.row_values))


def _check_apart(parts: dict[str, tuple[Trajectory, ...]]) -> Iterator[str]:
    """Refuse a test that overlaps another split, and yield a warning for each lesser overlap.

    Whatever the test shares with the search would fake a gain. An overlap of train and validation only misleads the
    search.
    """
    for first, second in combinations(NAMES, 2):
        seen = {mark for trajectory in parts[first] for mark in (trajectory.key, (trajectory.domain, trajectory.unit))}
        shared = [t for t in parts[second] if t.key in seen or (t.domain, t.unit) in seen]
        if not shared:
            continue
        one = shared[0]
        example = f"trajectory '{one.id or one.key}'" if one.key in seen else f"group '{one.group}'"
        fault = f"data: {example} is in both {first} and {second} ({len(shared)} of {second}'s trajectories overlap)"
        if second != "test":
            yield f"{fault}, so edits are measured on what the agent has read."
        elif all(t.key not in seen and t.unit.isdigit() for t in shared):
            # Unrelated benchmarks number their tasks alike.
            yield f"{fault}. If equal numbers mean the same task, the test is not sealed: remove them from one."
        else:
            raise InputError(f"{fault}, so the test is not sealed. Remove them from one of the two.")


def _lopsided(splits: Splits) -> Iterator[str]:
    for domain in splits.domains:
        part = splits.of(domain)
        for measure, size in (("turns", _turns), ("characters", _characters)):
            means = {name: fmean(map(size, getattr(part, name))) for name in NAMES if getattr(part, name)}
            short, long = min(means, key=means.__getitem__), max(means, key=means.__getitem__)
            if means[long] > LOPSIDED * means[short]:
                yield (
                    f"The {domain} split is lopsided: trajectories average {means[long]:,.1f} {measure} in {long} and "
                    f"{means[short]:,.1f} in {short}. A prompt chosen on one length may lose on another. "
                    "Add data, or give a file for each split."
                )
                break


def _turns(trajectory: Trajectory) -> int:
    return len(trajectory.turns)


def _characters(trajectory: Trajectory) -> int:
    return sum(len(turn.action) + len(turn.observation) for turn in trajectory.turns)
