"""Which two mixes meet in each duel."""

import numpy as np
from numpy.typing import NDArray

from autoprompt.search.settling import Belief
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
"""Edits that differ within a duel, on average. More would test prompts too unlike the best."""
CANDIDATES = 32


def draw_mixes(belief: Belief, count: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Random pairs of mixes. Each is the most telling of a few candidates, given the pairs before it."""
    chance = _chance_of_flip(belief)
    covariance = belief.fit.posterior.covariance[: len(chance), : len(chance)].copy()
    interest = chance / np.diag(covariance)
    pairs = []
    for _ in range(count):
        luck = rng.random(len(chance)) / chance
        first, second = _candidates(belief, luck <= max(luck.min(), 1), rng)
        lessons = (first - second) @ covariance
        variance = belief.fit.noise + (lessons * (first - second)).sum(axis=1)
        worth = lessons**2 @ interest / variance
        # Many candidates tie, and the last digits, which differ between machines, must not choose among them.
        pick = (worth >= worth.max() * (1 - 1e-6)).argmax()
        covariance -= np.outer(lessons[pick], lessons[pick]) / variance[pick]
        pairs.append((first[pick], second[pick]))
    return pairs


def _chance_of_flip(belief: Belief) -> Array:
    stubborn = [sum(belief.doubtful) <= FEW and effect.error < STUBBORN_ERROR for effect in belief.effects]
    settled = np.where(belief.best, RECHECK_KEPT, RECHECK_DROPPED)
    chance = np.where(belief.doubtful, np.where(stubborn, FLIP_STUBBORN, 1.0), settled)
    return chance * min(1.0, MOST_FLIPS / float(chance.sum()))


def _candidates(belief: Belief, flipped: NDArray[np.bool_], rng: np.random.Generator) -> tuple[Array, Array]:
    """A flipped edit goes to one side at random. The others stay on both sides as they are in the best mix."""
    side = rng.random((CANDIDATES, len(flipped))) < 0.5
    mixes = np.where(flipped, np.array([side, ~side]), belief.best)
    contested = np.flatnonzero(belief.rivals.any(axis=0))
    if len(contested):
        # Of alternatives that met, a flipped one beats a held one, and chance settles the rest.
        rank = mixes[..., contested] * (1 + flipped[contested] + rng.random((CANDIDATES, len(contested))))
        strongest_rival = (rank[..., None, :] * belief.rivals[contested][:, contested]).max(axis=-1)
        mixes[..., contested] = rank > strongest_rival
    return mixes[0], mixes[1]
