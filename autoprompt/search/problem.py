"""What a search needs from the thing that it tunes: a prompt, a rubric, or a benchmark's simulated world."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, Protocol

Candidate = frozenset[str]
"""The ids of the edits in use. The empty candidate is the seed."""

Pin = Literal["in", "out"] | None

Scores = Sequence[Sequence[float | None]]
"""Each rollout's scores from 0 to 100, with None where unscored."""


@dataclass(frozen=True)
class EditRef:
    """An edit, as far as a strategy knows it."""

    id: str
    size: int
    """Characters added, or removed if negative. At equal score the shorter prompt wins."""
    blocks: frozenset[str] = frozenset()
    """Edits that share a block are alternatives, and never meet in a candidate."""
    scope: frozenset[str] | None = None
    """The samples on which it is expected to matter. None if that is all of them, or is not known."""
    bundle: str = ""
    """Its name as a bundle, if it has parts. Alternatives may share one."""
    part_of: str = ""
    """It leaves one part out of this bundle, and does nothing without it."""
    is_evidence: bool = False
    """It is one of the alternative ways to show real examples from the logs."""
    pin: Pin = None
    """It is in every new candidate or in none, whatever the evidence says."""
    asked: tuple[int, int] | None = None
    """For an earlier run's proposal: which call brought it, and its place in that call's list. Both count from 0."""


@dataclass(frozen=True)
class Rollout:
    """Samples of one trajectory under one candidate."""

    samples: tuple[str, ...]
    candidate: Candidate
    repeat: int = 0
    """How often these samples have run under this candidate before."""


@dataclass(frozen=True)
class Effect:
    """What an edit adds to the score, in points. Exploratory: the same data chose the edits."""

    id: str
    estimate: float
    interval: tuple[float, float]
    samples: int
    state: Literal["kept", "open", "dropped"]


@dataclass(frozen=True)
class SearchState:
    """Where a search stands after a round."""

    round: int
    spent: int
    best: Candidate
    score: float | None
    """The best candidate's estimated score on validation."""
    gain: float
    """Its estimated gain over the seed. Optimistic, since it was chosen for it."""
    effects: tuple[Effect, ...]


@dataclass(frozen=True)
class Proposals:
    edits: tuple[EditRef, ...]
    cost: int = 0
    """Evaluations that the proposing itself is charged."""


class Problem(Protocol):
    @property
    def train(self) -> Sequence[Sequence[str]]:
        """Sample ids, by trajectory. Only these are ever shown to the proposer."""

    @property
    def validation(self) -> Sequence[Sequence[str]]: ...

    @property
    def lengths(self) -> Mapping[str, int]:
        """By sample: the characters of its request that a server must read anew under a new candidate."""

    @property
    def kinds(self) -> Mapping[str, str]:
        """By sample: the kind of its action. Empty where samples have no kinds."""

    async def measure(self, step: int, rollouts: Sequence[Rollout]) -> Scores: ...

    async def propose(self, step: int, state: SearchState, shown: Sequence[Rollout], room: int) -> Proposals:
        """At most `room` new edits, from the failures of the measured `train` rollouts in `shown`."""

    async def split(self, step: int, edit: str, room: int) -> Proposals:
        """At most `room` edits that each leave one part out of this one."""
