"""Bayesian regression with a sparse prior: most coefficients are nothing, some a few points, and the odd one huge."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.floating[Any]]

SWEEPS = 8
DAMPING = 0.6


@dataclass(frozen=True)
class Prior:
    """Each coefficient comes from a mixture of the same few normals. Its shares depend on which hypothesis is true."""

    centres: Array
    scales: Array
    shares: Array
    """Coefficients × hypotheses × normals."""
    credence: Array
    """The weight of each hypothesis."""


@dataclass(frozen=True)
class Posterior:
    mean: Array
    covariance: Array
    prior_precision: Array
    """With `prior_pull`, the normal that stands in for each coefficient's prior. Taking it out unshrinks that one."""
    prior_pull: Array


def shrink(precision: Array, pull: Array, prior: Prior) -> Posterior:
    """The posterior, by expectation propagation. The Gaussian likelihood is `precision` X'X/σ² and `pull` X'y/σ²."""
    prior_precision, prior_pull = np.full(len(pull), 1 / 25), np.zeros(len(pull))
    covariance = np.linalg.inv(precision + np.diag(prior_precision))
    for _ in range(SWEEPS):
        mean, variance = covariance @ (pull + prior_pull), np.diag(covariance)
        cavity_precision = np.maximum(1 / variance - prior_precision, 1e-6)
        cavity_pull = mean / variance - prior_pull
        target_mean, target_variance = _moments(cavity_pull / cavity_precision, 1 / cavity_precision, prior)
        # A negative precision would match the moments better at times, but can make the matrix indefinite.
        wanted = np.maximum(1 / target_variance - cavity_precision, 1e-3)
        prior_precision += DAMPING * (wanted - prior_precision)
        prior_pull += DAMPING * (target_mean * (wanted + cavity_precision) - cavity_pull - prior_pull)
        covariance = np.linalg.inv(precision + np.diag(prior_precision))
    return Posterior(covariance @ (pull + prior_pull), covariance, prior_precision, prior_pull)


def _moments(estimate: Array, variance: Array, prior: Prior) -> tuple[Array, Array]:
    """Each coefficient's posterior mean and variance, given one normal estimate of each."""
    total = variance[:, None] + prior.scales**2
    log_fit = -0.5 * (np.log(total) + (estimate[:, None] - prior.centres) ** 2 / total)
    fit = np.exp(log_fit - log_fit.max(axis=1, keepdims=True))
    evidence = np.einsum("chn,cn->ch", prior.shares, fit)
    log_support = np.log(prior.credence) + np.log(evidence).sum(axis=0)
    support = np.exp(log_support - log_support.max())
    chance = fit * np.einsum("ch,chn->cn", support / support.sum() / evidence, prior.shares)
    kept = prior.scales**2 / total
    means = prior.centres + kept * (estimate[:, None] - prior.centres)
    mean = (chance * means).sum(axis=1)
    return mean, (chance * (kept * variance[:, None] + (means - mean[:, None]) ** 2)).sum(axis=1)
