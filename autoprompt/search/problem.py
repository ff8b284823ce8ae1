"""What the search needs from the thing that it tunes: a prompt, a rubric, or a benchmark's simulated world."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Mix = frozenset[str]
"""The ids of the edits in use. The empty mix is the seed."""


@dataclass(frozen=True)
class Option:
    """An edit, as far as the search knows it."""

    id: str
    size: int
    """Characters added, or removed if negative. At equal score the shorter prompt wins."""
    blocks: frozenset[str] = frozenset()
    """Edits that share a block are alternatives, and never meet in a mix."""


@dataclass(frozen=True)
class Rollout:
    """Samples of one trajectory under one mix."""

    samples: tuple[str, ...]
    mix: Mix
    repeat: int = 0
    """How often these samples have run under this mix before."""


@dataclass(frozen=True)
class Effect:
    """What an edit adds to the score, in points. Exploratory: the same data chose the edits."""

    id: str
    estimate: float
    interval: tuple[float, float]
    samples: int
    state: Literal["kept", "open", "dropped"]


@dataclass(frozen=True)
class Standing:
    """Where a search stands after a round."""

    round: int
    spent: int
    best: Mix
    score: float | None
    """The best mix's estimated score on validation."""
    gain: float
    """Its estimated gain over the seed. Optimistic, since it was chosen for it."""
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Proposals:
    options: tuple[Option, ...]
    cost: int = 0
    """Evaluations that the proposing itself is charged."""


class Problem(Protocol):
    @property
    def train(self) -> Sequence[Sequence[str]]:
        """Sample ids, by trajectory. Only these are ever shown to the proposer."""

    @property
    def validation(self) -> Sequence[Sequence[str]]: ...

    async def measure(self, step: str, rollouts: Sequence[Rollout]) -> Sequence[Sequence[float | None]]:
        """Each rollout's scores from 0 to 100, with None where unscored. `step` is unique within the search."""

    async def propose(self, standing: Standing, shown: Sequence[Rollout], room: int) -> Proposals:
        """At most `room` new edits, from the failures of the measured `train` rollouts in `shown`."""
