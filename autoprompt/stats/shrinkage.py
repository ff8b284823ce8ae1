"""Regression where most coefficients are nothing, some are a few points and the odd one is huge."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

SCALES = np.array([0.1, 2.0, 5.0, 20.0])
"""A coefficient is drawn from one of these zero-mean normals, in points. The first stands for an idle edit."""
ACTIVE_SHARES = np.array([0.01, 0.15, 0.4, 0.7])
SIZE_MIXES = np.array([[0.85, 0.14, 0.01], [0.3, 0.5, 0.2]])
PRIORS = np.array([[1 - share, *(share * sizes)] for share in ACTIVE_SHARES for sizes in SIZE_MIXES])
"""Candidate weights for `SCALES`. The data choose among them, so a run of idle edits makes the fit sceptical."""
SWEEPS = 8


@dataclass(frozen=True)
class Posterior:
    mean: Array
    covariance: Array
    free_mean: Array
    """Each coefficient's estimate with the others shrunk, but not itself."""
    free_variance: Array


def shrink(precision: Array, pull: Array) -> Posterior:
    """The posterior for a Gaussian likelihood, X'X/σ² and X'y/σ², by expectation propagation."""
    site_precision, site_pull = np.full(len(pull), 1 / 100), np.zeros(len(pull))
    for sweep in range(SWEEPS + 1):
        covariance = np.linalg.inv(precision + np.diag(site_precision))
        mean, variance = covariance @ (pull + site_pull), np.diag(covariance)
        free_variance = 1 / np.maximum(1 / variance - site_precision, 1e-6)
        free_mean = (mean / variance - site_pull) * free_variance
        if sweep == SWEEPS:
            break
        target_mean, target_variance = _moments(free_mean, free_variance)
        # A site may not widen the likelihood: that would make the matrix indefinite.
        wanted = np.maximum(1 / target_variance - 1 / free_variance, 1e-3)
        wanted_pull = target_mean * (wanted + 1 / free_variance) - free_mean / free_variance
        site_precision += 0.6 * (wanted - site_precision)
        site_pull += 0.6 * (wanted_pull - site_pull)
    return Posterior(mean, covariance, free_mean, free_variance)


def _moments(estimate: Array, variance: Array) -> tuple[Array, Array]:
    """Each coefficient's posterior mean and variance, given one normal estimate of each."""
    total = variance[:, None] + SCALES**2
    log_fit = -0.5 * (np.log(total) + estimate[:, None] ** 2 / total)
    fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    evidence = fit @ PRIORS.T
    log_support = np.log(evidence).sum(axis=0)
    support = np.exp(log_support - log_support.max())
    chance = fit * ((support / support.sum() / evidence) @ PRIORS)
    kept = SCALES**2 / total
    means = kept * estimate[:, None]
    mean = (chance * means).sum(axis=1)
    return mean, (chance * (kept * variance[:, None] + (means - mean[:, None]) ** 2)).sum(axis=1)
