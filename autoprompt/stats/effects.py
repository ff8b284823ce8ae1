"""The effect model: one regression credits every edit from every duel of two mixes."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autoprompt.stats.shrinkage import Array, shrink


@dataclass(frozen=True)
class Duels:
    first: Array
    second: Array
    gap: Array
    turns: Array
    unit: NDArray[np.int64]


@dataclass(frozen=True)
class Fit:
    mean: Array
    covariance: Array
    free_mean: Array
    free_error: Array


def fit_effects(duels: Duels) -> Fit:
    weight = 1 / np.sqrt(0.3 + 0.7 / duels.turns)
    x, y = (duels.first - duels.second) * weight[:, None], duels.gap * weight
    noise = (y @ y + 100) / (len(y) + 1)
    for _ in range(3):
        posterior = shrink(x.T @ x / noise, x.T @ y / noise)
        left = y - x @ posterior.mean
        noise = (left @ left + np.sum(x.T @ x * posterior.covariance) + 100) / (len(y) + 1)
    return Fit(posterior.mean, posterior.covariance, posterior.free_mean, np.sqrt(posterior.free_variance))
