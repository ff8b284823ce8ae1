"""What a study has measured. All trials meet the same trajectories in the same order."""

import math
from collections.abc import Collection, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field
from itertools import accumulate

import numpy as np

from autoprompt.run.steps import Measurement
from autoprompt.stats.pruning import SampleGroups, corrected_means
from autoprompt.stats.shrinkage import Array

RungTask = tuple[str, int]
"""A trial's key, and the number of the trajectory that it meets."""


@dataclass
class TrialScores:
    """The scores of one prompt and model. Trials that differ in name only share a key, and are paid for once."""

    measured: list[Measurement] = field(default_factory=list)
    depth: int = 0
    """Trajectories met."""
    planned: int = 0
    """Trajectories met or under way."""
    pruned: bool = False
    curve: list[tuple[int, float]] = field(default_factory=list)


@dataclass(frozen=True)
class Performance:
    score: float
    tokens: float


class Scoreboard:
    """`trajectories` holds each one's domain and number of samples."""

    def __init__(self, trajectories: Sequence[tuple[str, int]]) -> None:
        self.trials: dict[str, TrialScores] = {}
        self.trajectories = len(trajectories)
        self.domains = list(dict.fromkeys(name for name, _ in trajectories))
        sizes = [size for _, size in trajectories]
        domains = np.repeat([self.domains.index(name) for name, _ in trajectories], sizes)
        self.columns = SampleGroups(np.repeat(np.arange(len(sizes)), sizes), domains)
        self.samples_at = [0, *accumulate(sizes)]
        """By depth, the samples met."""

    @property
    def spent(self) -> int:
        return sum(len(trial.measured) for trial in self.trials.values())

    @property
    def planned(self) -> int:
        """Evaluations spent or under way."""
        return sum(self.samples_at[trial.planned] for trial in self.trials.values())

    @property
    def alive(self) -> dict[str, TrialScores]:
        return {key: trial for key, trial in self.trials.items() if not trial.pruned}

    @property
    def depth(self) -> int:
        """The trajectories that all live trials have met."""
        return min(trial.depth for trial in self.alive.values())

    def enter(self, key: str) -> None:
        self.trials.setdefault(key, TrialScores())

    def prune(self, keys: Iterable[str]) -> None:
        for key in keys:
            self.trials[key].pruned = True

    def without(self, keys: Collection[str]) -> "Scoreboard":
        board = copy(self)
        board.trials = {key: trial for key, trial in self.trials.items() if key not in keys}
        return board

    def plan(self, tasks: Iterable[RungTask]) -> None:
        for key, number in tasks:
            self.trials[key].planned = number + 1

    def add(self, rung: Iterable[tuple[RungTask, Sequence[Measurement]]]) -> None:
        """Record a rung's scores. It takes all its trials to the same depth."""
        ran = {}
        for (key, _), measured in rung:
            ran[key] = self.trials[key]
            ran[key].measured += measured
            ran[key].depth += 1
        samples = max(len(trial.measured) for trial in ran.values())
        scores, _ = _tables(ran, samples)
        for trial, mean in zip(ran.values(), self.columns.means(scores), strict=True):
            if not np.isnan(mean):
                trial.curve.append((samples, float(mean)))

    def tables(self) -> tuple[Array, Array]:
        """The live trials' scores and tokens, on the samples that they all have met."""
        return _tables(self.alive, self.samples_at[self.depth])

    def estimates(self) -> dict[str, Performance]:
        """Of the trials that have a score, on one scale however far each came."""
        met = np.array([len(trial.measured) for trial in self.trials.values()], dtype=np.intp)
        if not met.any():
            return {}
        scores, tokens = (corrected_means(table, met, self.columns) for table in _tables(self.trials, met.max()))
        return {
            key: Performance(round(float(np.clip(score, 0, 100)), 9), round(max(float(np.nan_to_num(cost)), 0), 9))
            for key, score, cost in zip(self.trials, scores, tokens, strict=True)
            if not np.isnan(score)
        }

    def ranking(self, favourite: str = "") -> list[str]:
        """The live trials, best first. A tie goes to `favourite`, and then to the fewest tokens."""
        found = {key: estimate for key, estimate in self.estimates().items() if not self.trials[key].pruned}
        return sorted(found, key=lambda key: (-found[key].score, key != favourite, found[key].tokens))

    def front(self) -> list[str]:
        """The Pareto front, cheapest first."""
        found, front = self.estimates(), list[str]()
        for key in sorted(self.ranking(), key=lambda key: found[key].tokens or math.inf):
            if not front or found[key].score > found[front[-1]].score:
                front.append(key)
        return front


def _tables(trials: Mapping[str, TrialScores], width: int) -> tuple[Array, Array]:
    table = np.full((2, len(trials), width), np.nan)
    for row, trial in enumerate(trials.values()):
        for column, each in enumerate(trial.measured[:width]):
            if each.score is not None:
                table[:, row, column] = each.score, each.tokens or np.nan  # a refused request reports no tokens
    return table[0], table[1]
