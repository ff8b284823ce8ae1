"""Which two mixes meet in each duel."""

import numpy as np

from autoprompt.search.settling import Belief
from autoprompt.stats.shrinkage import Array

RECHECK_KEPT = 0.2
RECHECK_DROPPED = 0.1
"""How often a settled edit is flipped all the same. This is how it reopens, and how pairs come to light."""
FLIP_DOUBTFUL = 0.95
MOST_FLIPS = 24
"""Edits that differ within a duel, on average. More would test prompts too unlike the best."""
CANDIDATES = 16


def draw_mixes(belief: Belief, count: int, rng: np.random.Generator) -> list[tuple[Array, Array]]:
    """Random pairs of mixes. Each is the most telling of a few candidates, given the pairs before it."""
    chance = np.where(belief.doubtful, FLIP_DOUBTFUL, np.where(belief.best, RECHECK_KEPT, RECHECK_DROPPED))
    chance *= min(1, MOST_FLIPS / chance.sum())
    edits = len(chance)
    covariance = belief.fit.posterior.covariance[:edits, :edits].copy()
    interest = chance / np.diag(covariance)
    pairs = []
    for _ in range(count):
        first, second = _candidates(belief, chance, rng)
        lessons = (first - second) @ covariance
        variance = belief.fit.noise + (lessons * (first - second)).sum(axis=1)
        pick = (lessons**2 @ interest / variance).argmax()
        covariance -= np.outer(lessons[pick], lessons[pick]) / variance[pick]
        pairs.append((first[pick], second[pick]))
    return pairs


def _candidates(belief: Belief, chance: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """A flipped edit goes to one side at random. The others stay on both sides as they are in the best mix."""
    luck = rng.random((CANDIDATES, len(chance))) / chance
    flipped = luck <= np.maximum(luck.min(axis=1, keepdims=True), 1)
    side = rng.random(flipped.shape) < 0.5
    mixes = np.where(flipped, [side, ~side], belief.best)
    if belief.rivals.any():
        # Of alternatives that met, a flipped one beats a held one, and chance settles the rest.
        rank = mixes * (1 + flipped + rng.random(flipped.shape))
        mixes *= rank > (rank[..., None, :] * belief.rivals).max(axis=-1)
    return mixes[0], mixes[1]
