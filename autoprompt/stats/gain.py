"""A measured gain of one prompt over another: its interval, and what more data would show."""

import math
from dataclasses import dataclass, replace

from autoprompt.stats.intervals import Estimate, t_quantile

POWER = 0.8


@dataclass(frozen=True)
class Gain:
    estimate: Estimate
    floor: float
    """The least margin on either side. It falls in proportion to the number of clusters."""
    repeat_variance: float = 0.0
    """The part of the estimate's variance that more repeats of the same samples would average away."""

    def margins(self, confidence: float) -> tuple[float, float]:
        """Below and above."""
        below, above = self.estimate.skewed_margins(confidence)
        return max(below, self.floor), max(above, self.floor)

    def chance_positive(self) -> float:
        """The posterior probability, under a flat prior, that the true gain is above zero.

        Its scale is that of the 95% interval on the side of zero, so it is 97.5% just where that interval ends at zero.
        """
        mean, df = self.estimate.mean, self.estimate.df
        below, above = self.margins(0.95)
        scale = (below if mean > 0 else above) / t_quantile(0.975, df)
        return _t_probability(mean / scale, df)

    def chance_of_proof(self, confidence: float, done: float) -> float:
        """The predictive probability that the interval lies above zero after all repeats, of which a share is `done`.

        The same clusters are repeated, so only `repeat_variance` shrinks, and only it can move the mean.
        """
        variance = self.estimate.stderr**2
        movement = self.repeat_variance * (1 - done)
        last = replace(self.estimate, stderr=math.sqrt(max(variance - movement, variance * done)))
        lead = self.estimate.mean - replace(self, estimate=last).margins(confidence)[0]
        if not movement:
            return float(lead > 0)
        return _t_probability(lead / math.sqrt(movement), self.estimate.df)

    def data_needed(self, effect: float, confidence: float) -> float:
        """How many times as many clusters would prove a true difference of `effect`, with probability `POWER`."""
        times = 1.0
        while True:
            stderr, df = self.estimate.stderr / math.sqrt(times), (self.estimate.df + 1) * times - 1
            margin = max(t_quantile(0.5 + confidence / 2, df) * stderr, self.floor / times)
            if margin + t_quantile(POWER, df) * stderr < effect:
                return times
            times *= 1.1


def _t_probability(value: float, df: float) -> float:
    from scipy.special import stdtr

    return float(stdtr(df, value))
