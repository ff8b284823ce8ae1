"""Trials race over the same trajectories in the same order. At each look, the clear losers leave."""

import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from autoprompt.stats.pruning import Array, SampleGroups, corrected_means, losers

FIRST_LOOK = 8
"""Trajectories that every trial meets before any is judged."""

_GROWTH = 1.3


class Mark(NamedTuple):
    """One evaluation. It has a `cause` if the model failed, which scores 0, or if it has no score."""

    score: float | None
    tokens: int = 0
    cause: str = ""


class Leg(NamedTuple):
    runner: str
    unit: int


@dataclass
class Runner:
    """A prompt and a model. Trials that differ in name only are one runner, and are paid for once."""

    marks: list[Mark] = field(default_factory=list)
    depth: int = 0
    """Trajectories met."""
    pruned: bool = False
    curve: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Performance:
    score: float
    tokens: float


class Race:
    """`units` is each trajectory's domain and number of samples. `horizon` is how many of them the budget may reach.

    It calls nothing, so it is the same wherever and in whatever order its legs are run.
    """

    def __init__(
        self, units: Sequence[tuple[str, int]], *, prune: bool = True, pareto: bool = False, horizon: int | None = None
    ) -> None:
        self.runners: dict[str, Runner] = {}
        self._prune, self._pareto = prune, pareto
        sizes, names = [size for _, size in units], list(dict.fromkeys(name for name, _ in units))
        domains = np.repeat([names.index(name) for name, _ in units], sizes)
        self._columns = SampleGroups(np.repeat(np.arange(len(units)), sizes), domains)
        self._samples = [0, *accumulate(sizes)]
        self._looks = [min(max(FIRST_LOOK, len(names), (horizon or len(units)) // 8), len(units))]
        while self._looks[-1] < len(units):
            self._looks.append(min(math.ceil(self._looks[-1] * _GROWTH), len(units)))

    @property
    def spent(self) -> int:
        return sum(len(runner.marks) for runner in self.runners.values())

    def enter(self, name: str) -> None:
        self.runners.setdefault(name, Runner())

    def next_heat(self, evaluations: int) -> list[Leg]:
        """The legs up to the next look, or as far as all can go for `evaluations`. Empty once it is decided."""
        alive = self._alive()
        depth = min(runner.depth for runner in alive.values())
        if depth == self._looks[-1] or (len(alive) == 1 and depth and self._prune):
            return []
        for goal in range(next(look for look in self._looks if look > depth), depth, -1):
            if sum(max(self._samples[goal] - len(runner.marks), 0) for runner in alive.values()) <= evaluations:
                return [Leg(name, n) for name, runner in alive.items() for n in range(runner.depth, goal)]
        return []

    def note(self, heat: Iterable[tuple[Leg, Sequence[Mark]]]) -> None:
        ran = {}
        for leg, marks in heat:
            ran[leg.runner] = runner = self.runners[leg.runner]
            runner.marks += marks
            runner.depth += 1
        alive = self._alive()
        depth = min(runner.depth for runner in alive.values())
        scores, tokens = _tables(alive, self._samples[depth])
        for name, mean in zip(alive, self._columns.means(scores), strict=True):
            if name in ran and not np.isnan(mean):
                ran[name].curve.append((self._samples[depth], float(mean)))
        if self._prune and self._looks[0] <= depth < self._looks[-1]:
            for row in losers(scores, tokens if self._pareto else None, self._columns):
                runner = list(alive.values())[row]
                runner.pruned = runner.depth == depth  # one that is further along stands on more than this look

    def estimates(self) -> dict[str, Performance]:
        """Of the runners that have a score, on one scale however far each came."""
        met = np.array([len(runner.marks) for runner in self.runners.values()], dtype=np.intp)
        if not met.any():
            return {}
        scores, tokens = (corrected_means(table, met, self._columns) for table in _tables(self.runners, met.max()))
        return {
            name: Performance(round(float(np.clip(score, 0, 100)), 9), round(max(float(np.nan_to_num(cost)), 0), 9))
            for name, score, cost in zip(self.runners, scores, tokens, strict=True)
            if not np.isnan(score)
        }

    def ranking(self, favourite: str = "") -> list[str]:
        """The runners still in the race, best first. A tie goes to `favourite`, and then to the fewest tokens."""
        found = {name: estimate for name, estimate in self.estimates().items() if not self.runners[name].pruned}
        return sorted(found, key=lambda name: (-found[name].score, name != favourite, found[name].tokens))

    def front(self) -> list[str]:
        """The Pareto front, cheapest first."""
        found, front = self.estimates(), list[str]()
        for name in sorted(self.ranking(), key=lambda name: found[name].tokens or math.inf):
            if not front or found[name].score > found[front[-1]].score:
                front.append(name)
        return front

    def _alive(self) -> dict[str, Runner]:
        return {name: runner for name, runner in self.runners.items() if not runner.pruned}


def _tables(runners: Mapping[str, Runner], width: int) -> tuple[Array, Array]:
    """Scores and tokens."""
    table = np.full((2, len(runners), width), np.nan)
    for row, runner in enumerate(runners.values()):
        for column, mark in enumerate(runner.marks[:width]):
            if mark.score is not None:
                table[:, row, column] = mark.score, mark.tokens or np.nan  # a refused request reports no tokens
    return table[0], table[1]
