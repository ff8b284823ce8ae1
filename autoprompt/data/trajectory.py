"""Trajectories, and the turns of them that are predicted."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from autoprompt.files import digest


class _Default(str):
    """Can be told from an equal text that the user gave."""

    def __reduce__(self) -> str:
        return "UNNAMED_DOMAIN"


UNNAMED_DOMAIN = _Default("terminal")


@dataclass(frozen=True)
class Turn:
    """An action and the real environment's observation. In a task: an input and its expected output."""

    action: str
    observation: str
    messages: tuple[str, str] | None = None
    """A benchmark row's own user and assistant texts, which are sent untouched."""


@dataclass(frozen=True)
class Check:
    """A test of whether a prediction obeyed the trajectory's simulation instruction."""

    turn: int
    """Counted from 1."""
    matches: str | None = None
    """A regular expression that the prediction must hold."""
    avoids: str | None = None
    """A regular expression that it must not hold."""


@dataclass(frozen=True)
class Trajectory:
    """One episode or conversation. Its fields are the keys of a trajectory file.

    >>> trajectory = autoprompt.Trajectory((autoprompt.Turn("echo hi", "hi"), autoprompt.Turn("pwd", "/home")))
    >>> [(len(sample.history), sample.action) for sample in trajectory.samples()]
    [(0, 'echo hi'), (1, 'pwd')]
    """

    turns: tuple[Turn, ...]
    id: str = ""
    domain: str = UNNAMED_DOMAIN
    """Left out: the experiment's `domain`, else `terminal`, or `custom` in a task."""
    group: str | None = None
    initial_state: str = ""
    tools: tuple[Mapping[str, Any], ...] = ()
    tools_inferred: bool = False
    instruction: str = ""
    """The simulation instruction: a steer for the world model."""
    task: str = ""
    """What the agent was asked to do."""
    answer: str = ""
    """A search task's answer, which must not leak early."""
    checks: tuple[Check, ...] = ()
    system_prompt: str | None = None
    """A benchmark row's own `system_str`."""
    targets: tuple[int, ...] | None = None
    """Indexes of the turns to predict, from 0. None is all. The others stay in the history."""
    simulated: bool = False
    unanswered: bool = False
    """The last turn has no expected output."""
    row_values: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """All the columns of the task's row that it was made from."""
    variant: str = ""
    """Set by a run, to tell apart rows that differ only in columns that are not sent."""

    @cached_property
    def key(self) -> str:
        """A hash of the content. Ids can repeat, so nothing is keyed by them."""
        turns = [(turn.action, turn.observation) for turn in self.turns]
        own = [] if self.system_prompt is None else [self.system_prompt]
        variant = [{"variant": self.variant}] if self.variant else []
        return digest(self.domain, self.initial_state, self.instruction, turns, *own, *variant)

    @property
    def unit(self) -> str:
        """What splits and intervals count as one: the group, else the trajectory."""
        return self.group or self.key

    def samples(self, max_turns: int | None = None) -> tuple["Sample", ...]:
        """The turns to predict. Of more than `max_turns`: the first, the last and an even spread between."""
        indexes = range(len(self.turns)) if self.targets is None else self.targets
        return spread([Sample(self, index) for index in indexes], max_turns)


@dataclass(frozen=True)
class Sample:
    """One turn to predict, with all that came before it."""

    trajectory: Trajectory
    index: int

    @property
    def id(self) -> str:
        return f"{self.trajectory.key}:{self.index + 1}"

    @property
    def label(self) -> str:
        """For people. Unlike `id`, it may be another sample's too."""
        return f"{self.trajectory.id or self.trajectory.key}:{self.index + 1}"

    @property
    def history(self) -> tuple[Turn, ...]:
        """The earlier turns."""
        return self.trajectory.turns[: self.index]

    @property
    def action(self) -> str:
        """What the model is asked."""
        return self.trajectory.turns[self.index].action

    @property
    def observation(self) -> str:
        """What it should answer."""
        return self.trajectory.turns[self.index].observation

    @property
    def before(self) -> str:
        """What the environment showed last: the previous observation, or the initial state."""
        return self.trajectory.turns[self.index - 1].observation if self.index else self.trajectory.initial_state

    @property
    def input(self) -> str:
        """A task's word for `action`."""
        return self.action

    @property
    def expected(self) -> str | None:
        """A task's word for `observation`. None where the row has no expected output."""
        is_open = self.trajectory.unanswered and self.index == len(self.trajectory.turns) - 1
        return None if is_open else self.observation

    @property
    def row(self) -> Mapping[str, Any]:
        """In a task, every column of the row, under its own name."""
        return self.trajectory.row_values


def spread(samples: Sequence[Sample], most: int | None) -> tuple[Sample, ...]:
    """At most `most` of them: the first, the last and an even spread between."""
    if most is None or len(samples) <= most:
        return tuple(samples)
    step = (len(samples) - 1) / max(most - 1, 1)
    return tuple(samples[round(n * step)] for n in range(most))


def by_unit(trajectories: Sequence[Trajectory], max_turns: int | None) -> list[tuple[Sample, ...]]:
    """The samples of each unit. Benchmark rows of one trajectory share its id, and so its `max_turns`."""
    units: dict[str, dict[str, list[Sample]]] = {}
    for trajectory in trajectories:
        whole = trajectory.id if trajectory.turns[0].messages else trajectory.key
        units.setdefault(trajectory.unit, {}).setdefault(whole, []).extend(trajectory.samples())
    groups = []
    for unit in units.values():
        if group := tuple(sample for samples in unit.values() for sample in spread(samples, max_turns)):
            groups.append(group)
    return groups
