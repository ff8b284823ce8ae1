"""A study's decisions, as the journal holds them. Fields may be added, but none may change or leave."""

from dataclasses import dataclass

from autoprompt.prompts.template import Template
from autoprompt.sweep.result import Value
from autoprompt.sweep.scoreboard import RungTask


@dataclass(frozen=True)
class Entry:
    """A trial as it is recorded. Its model is not: that always comes from the user's experiment."""

    params: dict[str, Value]
    key: str
    templates: dict[str, Template]
    """By domain."""


@dataclass(frozen=True)
class Start:
    baseline: Entry
    evaluations: int
    lag: int = 0
    """How many of the latest rungs a decision goes without, so that they run on meanwhile."""


@dataclass(frozen=True)
class TrialBatch:
    entries: tuple[Entry, ...] = ()
    size: int = 0
    """Trials asked for. With none, the study ends."""
    until: int = 0
    """What the study may have planned by the batch's end."""


@dataclass(frozen=True)
class Rung:
    pruned: tuple[str, ...]
    """Before its tasks start."""
    tasks: tuple[RungTask, ...]
    """With none, the batch ends, unless the rung `waits`."""
    waits: bool = False
    """For the scores of a rung that is still running, to decide with those."""
