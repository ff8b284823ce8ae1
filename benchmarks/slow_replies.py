"""The latency that the benchmarks of searches and sweeps share."""

import math
from statistics import NormalDist

CONCURRENCY = 64
_MEDIAN = 0.3
_SIGMA = math.log(20) / NormalDist().inv_cdf(0.99)


def latency(rng):
    """Seconds: lognormal, with a 99th percentile 20 times the median."""
    return rng.lognormvariate(math.log(_MEDIAN), _SIGMA)
