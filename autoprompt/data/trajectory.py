"""Trajectories, and the turns of them that are predicted."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from autoprompt.files import digest


@dataclass(frozen=True)
class Turn:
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
    turns: tuple[Turn, ...]
    id: str = ""
    domain: str = "terminal"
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

    @cached_property
    def key(self) -> str:
        """A hash of the content. Ids can repeat, so nothing is keyed by them."""
        turns = [(turn.action, turn.observation) for turn in self.turns]
        return digest(self.domain, self.initial_state, self.instruction, turns)

    @property
    def unit(self) -> str:
        """What splits and intervals count as one: the group, else the trajectory."""
        return self.group or self.key

    def samples(self, max_turns: int | None = None) -> tuple["Sample", ...]:
        """The turns to predict. Of more than `max_turns`: the first, the last and an even spread between."""
        indexes = range(len(self.turns)) if self.targets is None else self.targets
        if max_turns is not None and len(indexes) > max_turns:
            step = (len(indexes) - 1) / max(max_turns - 1, 1)
            indexes = tuple(indexes[round(n * step)] for n in range(max_turns))
        return tuple(Sample(self, index) for index in indexes)


@dataclass(frozen=True)
class Sample:
    """One turn to predict, with all that came before it."""

    trajectory: Trajectory
    index: int

    @property
    def id(self) -> str:
        return f"{self.trajectory.key}:{self.index + 1}"

    @property
    def history(self) -> tuple[Turn, ...]:
        return self.trajectory.turns[: self.index]

    @property
    def action(self) -> str:
        return self.trajectory.turns[self.index].action

    @property
    def observation(self) -> str:
        return self.trajectory.turns[self.index].observation
