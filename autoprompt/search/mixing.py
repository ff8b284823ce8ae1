"""Which two candidates meet in each comparison."""

import numpy as np
from numpy.typing import NDArray

from autoprompt.search.posterior import EditPosterior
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
CANDIDATES = 32


def draw_pairs(posterior: EditPosterior, count: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Random pairs of candidates. Each is the most telling of a few draws, given the pairs before it."""
    chance = _chance_of_flip(posterior)
    covariance = posterior.fit.posterior.covariance[: len(chance), : len(chance)].copy()
    interest = chance / np.diag(covariance)
    pairs = []
    for _ in range(count):
        luck = rng.random(len(chance)) / chance
        first, second = _draws(posterior, luck <= max(luck.min(), 1), rng)
        lessons = (first - second) @ covariance
        variance = posterior.fit.noise + (lessons * (first - second)).sum(axis=1)
        worth = lessons**2 @ interest / variance
        # Many draws tie, and the last digits, which differ between machines, must not choose among them.
        pick = (worth >= worth.max() * (1 - 1e-6)).argmax()
        covariance -= np.outer(lessons[pick], lessons[pick]) / variance[pick]
        pairs.append((first[pick], second[pick]))
    return pairs


def _chance_of_flip(posterior: EditPosterior) -> Array:
    stubborn = [sum(posterior.doubtful) <= FEW and effect.stderr < STUBBORN_ERROR for effect in posterior.effects]
    settled = np.where(posterior.best, RECHECK_KEPT, RECHECK_DROPPED)
    chance = np.where(posterior.doubtful, np.where(stubborn, FLIP_STUBBORN, 1.0), settled)
    return chance * min(1.0, MOST_FLIPS / float(chance.sum()))


def _draws(posterior: EditPosterior, flipped: NDArray[np.bool_], rng: np.random.Generator) -> tuple[Array, Array]:
    """A flipped edit goes to one side at random. The others stay on both sides as they are in the best candidate."""
    side = rng.random((CANDIDATES, len(flipped))) < 0.5
    candidates = np.where(flipped, np.array([side, ~side]), posterior.best)
    contested = np.flatnonzero(posterior.conflicts.any(axis=0))
    if len(contested):
        # Of alternatives that met, a flipped one beats a held one, and chance settles the rest.
        rank = candidates[..., contested] * (1 + flipped[contested] + rng.random((CANDIDATES, len(contested))))
        strongest_other = (rank[..., None, :] * posterior.conflicts[contested][:, contested]).max(axis=-1)
        candidates[..., contested] = rank > strongest_other
    return candidates[0], candidates[1]
