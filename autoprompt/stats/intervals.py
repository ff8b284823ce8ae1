"""Means and their intervals, where samples of one unit (a trajectory) are alike."""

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
    error: float
    """The standard error."""
    freedom: float
    """Degrees of freedom of the standard error."""
    skew: float = 0.0
    """The skewness of the mean, from -1 to 1. Near -1, a single unit lies far below the others."""

    def margin(self, confidence: float = 0.95) -> float:
        """Half the width of the two-sided t-interval."""
        return t_quantile(0.5 + confidence / 2, self.freedom) * self.error

    def skewed_margins(self, confidence: float = 0.95) -> tuple[float, float]:
        """The margins below and above. The side with the long tail is widened by Hall's (1992) transformation.

        A sample tends to hold too few of a rare outlier, and then its mean and its error both mislead.
        """
        quantile, bend = t_quantile(0.5 + confidence / 2, self.freedom), abs(self.skew) / 3
        plain = quantile * self.error
        if bend < 1e-6:
            return plain, plain
        wide = max((1 - math.cbrt(1 - 3 * bend * (quantile + bend / 2))) / bend * self.error, plain)
        return (wide, plain) if self.skew < 0 else (plain, wide)


def t_quantile(probability: float, freedom: float) -> float:
    from scipy.special import stdtrit

    return float(stdtrit(freedom, probability))


def clustered_mean(values: Sequence[float], units: Sequence[Hashable]) -> Estimate | None:
    """The mean over samples, with a leave-one-unit-out standard error. None under two units.

    With units of equal length this is the t-test on their means. Unequal lengths cost degrees of freedom,
    since a few long units then carry the mean.
    """
    if len(values) != len(units):
        raise ValueError(f"Each value needs a unit, but there are {len(values)} values and {len(units)} units.")
    numbers: dict[Hashable, int] = {}
    unit = np.array([numbers.setdefault(name, len(numbers)) for name in units])
    count = len(numbers)
    if count < 2:
        return None
    scores = np.asarray(values, dtype=float)
    mean, lengths = scores.mean(), np.bincount(unit)
    shifts = np.bincount(unit, scores - mean) / (len(scores) - lengths)
    error = np.sqrt((count - 1) / count * (shifts @ shifts))
    effective_units = len(scores) ** 2 / (lengths @ lengths)
    skew = (shifts**3).sum() / (shifts @ shifts) ** 1.5 if error > 1e-12 else 0.0
    return Estimate(float(mean), float(error), max(float(effective_units) - 1, 1.0), float(skew))


def mean_interval(values: Sequence[float], units: Sequence[Hashable], confidence: float = 0.95) -> Interval | None:
    """An interval for the mean of `values`, clustered by unit. None under two units. It is not cut to any scale."""
    if not 0 < confidence < 1:
        raise ValueError(f"confidence must lie between 0 and 1, not {confidence}.")
    estimate = clustered_mean(values, units)
    if estimate is None:
        return None
    margin = estimate.margin(confidence)
    return Interval(estimate.mean - margin, estimate.mean + margin)


def mean_of_estimates(estimates: Sequence[Estimate]) -> Estimate:
    """The plain mean of independent estimates, with Welch and Satterthwaite's degrees of freedom."""
    variances = np.array([estimate.error**2 for estimate in estimates])
    freedoms = np.array([estimate.freedom for estimate in estimates])
    total = variances.sum()
    freedom = 1 / ((variances / total) ** 2 / freedoms).sum() if total else freedoms.sum()
    mean = np.mean([estimate.mean for estimate in estimates])
    skew = (variances / total) ** 1.5 @ [estimate.skew for estimate in estimates] if total else 0.0
    return Estimate(float(mean), float(np.sqrt(total)) / len(estimates), float(freedom), float(skew))
