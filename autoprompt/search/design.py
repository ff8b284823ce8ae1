"""The design of a round: which turns are run, and which two candidates meet on them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autoprompt.search.posterior import EditPosterior
from autoprompt.search.schedule import LEAST_COMPARISONS
from autoprompt.search.turns import Turns
from autoprompt.stats.paired import LIKENESS
from autoprompt.stats.shrinkage import Array

RECHECK_KEPT = 0.1
RECHECK_DROPPED = 0.05
"""How often a settled edit is flipped all the same, so that it can reopen."""
FEW = 8
STUBBORN_ERROR = 2.5
FLIP_STUBBORN = 0.7
"""When a few edits stay in doubt though well measured, they may be cancelling each other. So each is at times
held still while the others flip, which is the only way to see what a pair does."""
MOST_FLIPS = 24
"""Edits that differ within a comparison, on average. More would test prompts too unlike the best."""
MOST_IN_PLAY = 48
"""Edits that a round measures. The others wait for a later one."""
CANDIDATES = 32
STALE = 0.15
"""Each time that a turn is run again, it tells this much less about the turns that are not in the data."""
MOST_VISITS = 200
"""By then a turn has nothing more to tell."""
FIXED_COST = 8000
"""What an evaluation costs apart from its prompt, in characters of prompt: the reply, and the judge."""
CACHED = 0.1
"""The price of cached input."""
THRIFT = 3
"""The weight of a saving against what a turn tells. The saving is sure, and the other is a guess."""
ENOUGH_COMPARISONS = 100
"""Comparisons in one round. A larger round gives each more turns, which is cheaper and tells nearly as much."""
MOST_TURNS = 6
"""Turns in one comparison. More would save little."""


@dataclass(frozen=True)
class Pairing:
    """A planned comparison of two candidates, each as zeros and ones by edit."""

    rows: Sequence[int]
    """Turns of one trajectory."""
    first: Array
    second: Array


class Design:
    """A greedy Bayesian design: each comparison most reduces the posterior variance of the edits in doubt, for its
    cost and given the comparisons before it."""

    def __init__(self, posterior: EditPosterior, turns: Turns, visits: Array, rng: np.random.Generator) -> None:
        self._posterior, self._turns, self._visits, self._rng = posterior, turns, visits, rng
        self._order = rng.permutation(len(visits))
        priority = posterior.stakes * rng.uniform(0.5, 1, len(posterior.stakes)) + posterior.doubtful
        ranking = np.argsort(-priority.round(8), kind="stable")
        self._edits = edits = np.sort(ranking[~posterior.fixed[ranking]][:MOST_IN_PLAY])
        fit = posterior.fit
        self._terms, columns = fit.terms.only(edits)
        self._covariance = fit.posterior.covariance[np.ix_(columns, columns)]
        self._gains = self._terms.of(np.eye(len(edits)))
        self._in_scope = turns.in_scope[:, edits]
        self._reach = self._terms.of(np.eye(len(edits)), np.ones(len(edits)))
        self._chance = _chance_of_flip(posterior, edits)
        self._weights = posterior.weights[edits]
        self._conflicts = posterior.conflicts[np.ix_(edits, edits)]

    def expect(self, pairing: Pairing) -> None:
        """Update the covariance for a comparison. That does not depend on its scores, so they need not be in."""
        flips = (pairing.first - pairing.second)[self._edits]
        noise = self._posterior.fit.noise * (1 + LIKENESS * (len(pairing.rows) - 1))
        for row in pairing.rows:
            x = self._terms.of(flips, self._in_scope[row])
            covariance = self._covariance @ x
            self._covariance -= np.outer(covariance, covariance) / (noise + covariance @ x)

    def draw(self, samples: int) -> Iterator[Pairing]:
        """Comparisons of that many samples in all, unless the turns are used up first."""
        most = most_turns(2 * samples)
        least = samples // ENOUGH_COMPARISONS
        while samples > 0 and self._visits.min() < MOST_VISITS:
            rows = self._choose_turns(least, min(samples, most))
            pairing = Pairing(rows, *self._choose_sides(rows))
            self.expect(pairing)
            self._visits[rows] += 1
            samples -= len(rows)
            yield pairing

    def _choose_turns(self, least: int, most: int) -> list[int]:
        """The most informative turn, and those of its trajectory that the prefix cache makes as good a buy."""
        covariances = self._gains @ self._covariance
        outside, inside = np.diag(covariances) ** 2, (covariances * self._reach).sum(axis=1) ** 2
        weights = self._weights * self._chance
        information = weights @ outside + self._in_scope @ (weights * (inside - outside)) + 1e-12
        of_trajectory = np.bincount(self._turns.trajectory, self._visits)[self._turns.trajectory]
        information /= 1 + STALE * ((1 - LIKENESS) * self._visits + LIKENESS * of_trajectory)
        information[self._visits >= MOST_VISITS] = 0
        # Cost does not choose the first turn, or edits would be measured on short histories alone.
        rows = [int(self._order[_first_best(information[self._order])])]
        others = set(np.flatnonzero(self._turns.trajectory == self._turns.trajectory[rows[0]]).tolist()) - set(rows)
        for row in sorted(others, key=lambda row: (-round(information[row] / information[rows[0]], 6), -row)):
            if len(rows) == most or not information[row]:
                break
            if len(rows) < least or self._value([*rows, row], information) > self._value(rows, information):
                rows.append(row)
        return sorted(rows)

    def _value(self, rows: list[int], information: Array) -> float:
        """What a turn tells in this company, times how much cheaper it is than alone."""
        lengths = self._turns.lengths[rows]
        alone = FIXED_COST * len(rows) + lengths.sum()
        together = alone - (1 - CACHED) * (lengths.sum() - lengths.max())
        return float(information[rows].mean() / (1 + LIKENESS * (len(rows) - 1)) * (alone / together) ** THRIFT)

    def _choose_sides(self, rows: list[int]) -> tuple[Array, Array]:
        """The most informative of a few random ways to share out the flipped edits."""
        best, rng = self._posterior.best, self._rng
        in_scope = self._in_scope[rows].mean(axis=0)
        draw = rng.random(len(self._edits)) / self._chance
        flipped = draw <= max(draw.min(), 1)  # each by its chance, and at least one
        first, second = _random_sides(best[self._edits], self._conflicts, flipped, rng)
        x = self._terms.of(first - second, in_scope)
        covariances = x @ self._covariance
        variance = self._posterior.fit.noise + (covariances * x).sum(axis=1)
        pick = _first_best((covariances @ self._gains.T) ** 2 @ self._weights / variance)
        return self._whole(first[pick]), self._whole(second[pick])

    def _whole(self, in_play: Array) -> Array:
        """A side over all edits: those not in play are as in the best candidate, unless an alternative is in."""
        candidate: Array = self._posterior.best * (in_play @ self._posterior.conflicts[self._edits] == 0)
        candidate[self._edits] = in_play
        return candidate


def most_turns(evaluations: int) -> int:
    """The most turns of one comparison, in a round of that size. A round needs several to tell its edits apart."""
    return min(max(evaluations // (2 * LEAST_COMPARISONS), 1), MOST_TURNS)


def _first_best(information: Array) -> int:
    """The first index near the maximum. The last digits differ between machines, and must not break a tie."""
    return int((information >= information.max() * (1 - 1e-6)).argmax())


def _chance_of_flip(posterior: EditPosterior, edits: NDArray[np.intp]) -> Array:
    stubborn = [sum(posterior.doubtful) <= FEW and effect.stderr < STUBBORN_ERROR for effect in posterior.effects]
    settled = np.where(posterior.best, RECHECK_KEPT, RECHECK_DROPPED)
    chance = np.where(posterior.doubtful, np.where(stubborn, FLIP_STUBBORN, 1.0), settled)[edits]
    return chance * min(1.0, MOST_FLIPS / float(chance.sum()))


def _random_sides(
    best: Array, conflicts: Array, flipped: NDArray[np.bool_], rng: np.random.Generator
) -> tuple[Array, Array]:
    """A flipped edit goes to one side at random. The others stay on both sides as they are in the best candidate."""
    side = rng.random((CANDIDATES, len(flipped))) < 0.5
    candidates = np.where(flipped, np.array([side, ~side]), best)
    contested = np.flatnonzero(conflicts.any(axis=0))
    if len(contested):
        # Of alternatives that met, a flipped one beats a held one, and chance settles the rest.
        rank = candidates[..., contested] * (1 + flipped[contested] + rng.random((CANDIDATES, len(contested))))
        strongest_other = (rank[..., None, :] * conflicts[contested][:, contested]).max(axis=-1)
        candidates[..., contested] = rank > strongest_other
    return candidates[0], candidates[1]
