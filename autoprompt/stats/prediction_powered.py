"""A mean gain from a few trusted scores and many cheap ones: prediction-powered inference, by cluster.

The cheap scores give the gain on all samples, and the trusted ones correct it by how far it is off on theirs. This is
PPI++ (Angelopoulos, Duchi and Zrnic, 2023), with a jackknife over clusters for its error.
"""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np

from autoprompt.stats.intervals import Estimate, clustered_mean
from autoprompt.stats.shrinkage import Array


@dataclass(frozen=True)
class Audited:
    """One sample's gains."""

    cluster: Hashable
    cheap: float
    """By the cheap scores of the two predictions that could be drawn."""
    cheap_mean: float
    """By the cheap scores of all its passes."""
    trusted: float | None = None
    """None unless it was drawn, at random from those that differ."""
    differs: bool = True
    """Where both sides predicted the same, anyone would find no gain."""


@dataclass(frozen=True)
class Corrected:
    estimate: Estimate
    alone: Estimate
    """From the trusted scores alone."""
    weight: float
    """Of the cheap scores, from 0 to 1. It is 0 where they would not narrow the interval."""
    clusters: int
    """Those with a trusted score, or all if every sample that differs has one."""
    unseen: float = 0.0
    """How far `estimate` could be off if the cheap scores are wrong on a few samples that the draw missed."""


def corrected_gain(samples: Sequence[Audited]) -> Corrected | None:
    """None under three clusters with a trusted score, unless nothing is left to score."""
    if is_complete(samples):
        names = [each.cluster for each in samples]
        exact = clustered_mean([each.trusted or 0.0 for each in samples], names)
        return Corrected(exact, exact, 0.0, len(set(names))) if exact else None
    numbers: dict[Hashable, int] = {}
    clusters = [numbers.setdefault(each.cluster, len(numbers)) for each in samples]
    sums = np.zeros((len(numbers), 9))
    np.add.at(sums, clusters, [_terms(each) for each in samples])
    drawn = sums[:, 3]
    count = int((drawn > 0).sum())
    if count < 3:
        return None
    # The first row is all the data, and each of the others leaves one cluster out.
    totals = sums.sum(axis=0) - np.vstack([np.zeros(9), sums])
    df = max(float(drawn.sum() ** 2 / (drawn @ drawn)) - 1, 1.0)
    weights = _weights(totals)
    alone = _jackknife(_gains(totals, np.zeros(len(totals))), df)
    both = _jackknife(_gains(totals, weights), max(df - 1, 1.0))
    if weights[0] and sum(both.skewed_margins()) < sum(alone.skewed_margins()) and both.stderr < alone.stderr:
        # The rule of three: n draws can all miss something that is in 3/n of the whole.
        largest, differing = max(abs(each.cheap_mean) for each in samples), totals[0, 2] / totals[0, 0]
        return Corrected(both, alone, float(weights[0]), count, float(weights[0] * largest * differing * 3 / count))
    return Corrected(alone, alone, 0.0, count)


def is_complete(samples: Sequence[Audited]) -> bool:
    return all(each.trusted is not None for each in samples if each.differs)


def _terms(each: Audited) -> list[float]:
    """The sample's part of the sums that `_gains` and `_weights` read."""
    is_drawn, trusted = each.trusted is not None, each.trusted or 0.0
    cheap = each.cheap * is_drawn
    return [1, each.cheap_mean, each.differs, is_drawn, cheap, trusted, cheap**2, cheap * trusted, trusted**2]


def _weights(totals: Array) -> Array:
    """The slope of the trusted on the cheap gains, shrunk towards zero as far as it could be chance."""
    drawn, cheap, trusted, cheap_squared, product, trusted_squared = totals[:, 3:].T
    spread = np.maximum(cheap_squared - cheap**2 / drawn, 1e-9)
    shared = product - cheap * trusted / drawn
    explained = np.maximum(shared**2 / spread, 1e-9)
    noise = np.maximum(trusted_squared - trusted**2 / drawn - explained, 0) / np.maximum(drawn - 2, 1)
    weights: Array = np.clip(shared / spread * np.maximum(1 - noise / explained, 0), 0, 1)
    return np.where(spread > 1e-6, weights, 0.0)


def _gains(totals: Array, weights: Array) -> Array:
    count, cheap_everywhere, differing, drawn, cheap, trusted = totals[:, :6].T
    gains: Array = (weights * cheap_everywhere + differing * (trusted - weights * cheap) / drawn) / count
    return gains


def _jackknife(gains: Array, df: float) -> Estimate:
    shifts = gains[1:].mean() - gains[1:]
    squares = float(shifts @ shifts)
    skew = float((shifts**3).sum()) / squares**1.5 if squares > 1e-20 else 0.0
    return Estimate(float(gains[0]), float(np.sqrt(squares * (len(shifts) - 1) / len(shifts))), df, skew)
