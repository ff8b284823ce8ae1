"""Means and their intervals, where samples of one cluster (a trajectory) are alike."""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Interval:
    low: float
    high: float


@dataclass(frozen=True)
class Estimate:
    mean: float
    stderr: float
    df: float
    """Degrees of freedom of the standard error."""
    skew: float = 0.0
    """The skewness of the mean, from -1 to 1. Near -1, a single cluster lies far below the others."""

    def margin(self, confidence: float = 0.95) -> float:
        """Half the width of the two-sided t-interval."""
        return t_quantile(0.5 + confidence / 2, self.df) * self.stderr

    def skewed_margins(self, confidence: float = 0.95) -> tuple[float, float]:
        """The margins below and above. The side with the long tail is widened by Hall's (1992) transformation.

        A sample tends to hold too few of a rare outlier, and then its mean and its error both mislead.
        """
        quantile, bend = t_quantile(0.5 + confidence / 2, self.df), abs(self.skew) / 3
        plain = quantile * self.stderr
        if bend < 1e-6:
            return plain, plain
        wide = max((1 - math.cbrt(1 - 3 * bend * (quantile + bend / 2))) / bend * self.stderr, plain)
        return (wide, plain) if self.skew < 0 else (plain, wide)


def t_quantile(probability: float, df: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(df, probability))


def clustered_mean(values: Sequence[float], clusters: Sequence[Hashable]) -> Estimate | None:
    """The mean over samples, with a leave-one-cluster-out standard error. None under two clusters.

    With clusters of equal length this is the t-test on their means. Unequal lengths cost degrees of freedom,
    since a few long clusters then carry the mean.
    """
    if len(values) != len(clusters):
        raise ValueError(
            f"Each value needs a cluster, but there are {len(values)} values and {len(clusters)} clusters."
        )
    numbers: dict[Hashable, int] = {}
    cluster = np.array([numbers.setdefault(name, len(numbers)) for name in clusters])
    count = len(numbers)
    if count < 2:
        return None
    scores = np.asarray(values, dtype=float)
    mean, lengths = scores.mean(), np.bincount(cluster)
    shifts = np.bincount(cluster, scores - mean) / (len(scores) - lengths)
    stderr = np.sqrt((count - 1) / count * (shifts @ shifts))
    effective = len(scores) ** 2 / (lengths @ lengths)
    skew = (shifts**3).sum() / (shifts @ shifts) ** 1.5 if stderr > 1e-12 else 0.0
    return Estimate(float(mean), float(stderr), max(float(effective) - 1, 1.0), float(skew))


def mean_interval(values: Sequence[float], clusters: Sequence[Hashable]) -> Interval | None:
    """A 95% interval for the mean of `values`. None under two clusters. It is not cut to any scale."""
    estimate = clustered_mean(values, clusters)
    if estimate is None:
        return None
    margin = estimate.margin()
    return Interval(estimate.mean - margin, estimate.mean + margin)


def mean_of_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    variances = np.array([estimate.stderr**2 for estimate in estimates])
    dfs = np.array([estimate.df for estimate in estimates])
    total = variances.sum()
    df = 1 / ((variances / total) ** 2 / dfs).sum() if total else dfs.sum()
    mean = np.mean([estimate.mean for estimate in estimates])
    skew = (variances / total) ** 1.5 @ [estimate.skew for estimate in estimates] if total else 0.0
    return Estimate(float(mean), float(np.sqrt(total)) / len(estimates), float(df), float(skew))
