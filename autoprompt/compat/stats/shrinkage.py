"""Regression where most coefficients are nothing, some are a few points and the odd one is huge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]

CENTRES = np.array([0.0, 1.5, -1.5, 0.0, 0.0])
SCALES = np.array([0.1, 1.3, 1.3, 5.0, 20.0])
"""A coefficient comes from one of five normals, in points: idle, helpful, harmful, large and huge."""
PRIORS = np.array(
    [
        [0.97, 0.01, 0.01, 0.005, 0.005],
        [0.80, 0.02, 0.02, 0.08, 0.08],
        [0.50, 0.05, 0.40, 0.04, 0.01],
        [0.35, 0.25, 0.35, 0.04, 0.01],
        [0.55, 0.30, 0.10, 0.04, 0.01],
        [0.30, 0.45, 0.20, 0.04, 0.01],
        [0.25, 0.50, 0.05, 0.18, 0.02],
        [0.25, 0.15, 0.15, 0.30, 0.15],
    ]
)
"""Candidate shares of the five. The data weigh them, so a run of idle edits makes the fit sceptical."""
SWEEPS = 8
DAMPING = 0.6


@dataclass(frozen=True)
class Posterior:
    mean: Array
    covariance: Array
    prior_precision: Array
    """With `prior_pull`, the normal that stands in for each coefficient's prior. Taking it out unshrinks that one."""
    prior_pull: Array


def shrink(precision: Array, pull: Array) -> Posterior:
    """The posterior for a Gaussian likelihood, X'X/σ² and X'y/σ², by expectation propagation."""
    prior_precision, prior_pull = np.full(len(pull), 1 / 25), np.zeros(len(pull))
    covariance = np.linalg.inv(precision + np.diag(prior_precision))
    for _ in range(SWEEPS):
        mean, variance = covariance @ (pull + prior_pull), np.diag(covariance)
        free_precision = np.maximum(1 / variance - prior_precision, 1e-6)
        free_pull = mean / variance - prior_pull
        target_mean, target_variance = _moments(free_pull / free_precision, 1 / free_precision)
        # A negative precision would match the moments better at times, but can make the matrix indefinite.
        wanted = np.maximum(1 / target_variance - free_precision, 1e-3)
        prior_precision += DAMPING * (wanted - prior_precision)
        prior_pull += DAMPING * (target_mean * (wanted + free_precision) - free_pull - prior_pull)
        covariance = np.linalg.inv(precision + np.diag(prior_precision))
    return Posterior(covariance @ (pull + prior_pull), covariance, prior_precision, prior_pull)


def _moments(estimate: Array, variance: Array) -> tuple[Array, Array]:
    """Each coefficient's posterior mean and variance, given one normal estimate of each."""
    total = variance[:, None] + SCALES**2
    log_fit = -0.5 * (np.log(total) + (estimate[:, None] - CENTRES) ** 2 / total)
    fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    evidence = fit @ PRIORS.T
    log_support = np.log(evidence).sum(axis=0)
    support = np.exp(log_support - log_support.max())
    chance = fit * ((support / support.sum() / evidence) @ PRIORS)
    kept = SCALES**2 / total
    means = CENTRES + kept * (estimate[:, None] - CENTRES)
    mean = (chance * means).sum(axis=1)
    return mean, (chance * (kept * variance[:, None] + (means - mean[:, None]) ** 2)).sum(axis=1)
