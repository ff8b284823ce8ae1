"""How well two raters agree, and intervals for such figures by trajectory. A figure that is undefined is None."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np

from autoprompt.stats.intervals import t_quantile

_TAIL = (1 - 0.95) / 2
_RESAMPLES = 400
_LEAST_CLUSTERS = 5  # with fewer, a bootstrap has too few distinct resamples to mean anything

Statistic = Callable[[Sequence[float], Sequence[float]], float | None]


@dataclass(frozen=True)
class OrderAgreement:
    """Shares of pairs, each of which was judged in both orders."""

    straight: float
    swapped: float
    both: float
    """Right in both orders."""
    consistent: float
    """The same choice in both orders, right or wrong."""

    @property
    def average(self) -> float:
        return (self.straight + self.swapped) / 2


def order_agreement(labels: Sequence[object], straight: Sequence[object], swapped: Sequence[object]) -> OrderAgreement:
    """Accuracy of a pairwise judge, as LLMBar defines it. A choice names an item, not a position."""
    rows = [
        (a == label, b == label, a == b == label, a == b) for label, a, b in zip(labels, straight, swapped, strict=True)
    ]
    return OrderAgreement(*(float(share) for share in np.mean(rows, axis=0)))


def kappa(first: Sequence[Hashable], second: Sequence[Hashable]) -> float | None:
    """Cohen's kappa of two raters' categories."""
    observed = sum(a == b for a, b in zip(first, second, strict=True))
    by_chance = sum(first.count(category) * second.count(category) for category in set(first))
    pairs = len(first) ** 2
    return None if by_chance == pairs else (observed * len(first) - by_chance) / (pairs - by_chance)


def weighted_kappa(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Cohen's kappa with quadratic weights, for scores on one scale: a near miss costs less than a far one."""
    if len({*first, *second}) < 2:
        return None
    a, b = np.asarray(first, float), np.asarray(second, float)
    return float(1 - np.mean((a - b) ** 2) / (a.var() + b.var() + (a.mean() - b.mean()) ** 2))


def rank_correlation(first: Sequence[float], second: Sequence[float]) -> float | None:
    """Spearman's rho, with ties at their mean rank."""
    if len(set(first)) < 2 or len(set(second)) < 2:
        return None
    from scipy.stats import rankdata

    return float(np.corrcoef(rankdata([first, second], axis=1))[0, 1])


def rate_interval(hits: Sequence[float], clusters: Sequence[str]) -> tuple[float, float] | None:
    """Wilson's 95% interval for a share, at the sample size that is left once cases of one cluster count as alike.

    Unlike a t-interval it keeps a width when every case is a hit. Nothing then says how alike a cluster's cases are,
    so each cluster counts once.
    """
    groups = _indexes_by_cluster(clusters)
    if len(groups) < 2:
        return None
    values = np.asarray(hits, float)
    rate, sizes = float(values.mean()), np.array([len(group) for group in groups])
    z = NormalDist().inv_cdf(1 - _TAIL)
    size = least = float(len(values) ** 2 / (sizes**2).sum())
    residuals = np.array([values[group].sum() for group in groups]) - rate * sizes
    variance = float((residuals**2).sum()) * len(groups) / (len(groups) - 1) / len(values) ** 2
    if variance > 1e-12:
        for_few_clusters = (z / t_quantile(1 - _TAIL, len(groups) - 1)) ** 2
        size = max(least, min(rate * (1 - rate) / variance, len(values)) * for_few_clusters)
    centre = (rate + z**2 / (2 * size)) / (1 + z**2 / size)
    half = z * sqrt(rate * (1 - rate) / size + z**2 / (4 * size**2)) / (1 + z**2 / size)
    return max(0.0, min(rate, centre - half)), min(1.0, max(rate, centre + half))


def bootstrap_interval(
    statistic: Statistic, first: Sequence[float], second: Sequence[float], clusters: Sequence[str]
) -> tuple[float, float] | None:
    """A 95% percentile interval from resampling whole clusters. It runs narrow with under about 20 of them."""
    groups = _indexes_by_cluster(clusters)
    if len(groups) < _LEAST_CLUSTERS:
        return None
    a, b = np.asarray(first), np.asarray(second)
    values = []
    for drawn in np.random.default_rng(0).integers(len(groups), size=(_RESAMPLES, len(groups))):
        rows = [row for group in drawn for row in groups[group]]
        if (value := statistic(a[rows].tolist(), b[rows].tolist())) is not None:
            values.append(value)
    if len(values) < _RESAMPLES / 2:
        return None
    low, high = np.quantile(values, [0.025, 0.975])
    return float(low), float(high)


def _indexes_by_cluster(clusters: Sequence[str]) -> list[list[int]]:
    groups = defaultdict(list)
    for index, cluster in enumerate(clusters):
        groups[cluster].append(index)
    return [groups[cluster] for cluster in sorted(groups)]
