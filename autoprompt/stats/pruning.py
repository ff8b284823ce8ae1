"""Paired comparisons of a sweep's trials. Rows are trials, columns are samples, and NaN is unscored."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from autoprompt.stats.shrinkage import Array

Labels = NDArray[np.intp]

_ERRORS_BEHIND = 1.65
_POOLED_CLUSTERS = 8
"""A pair's own spread is blended with this many trajectories' worth of the field's, as a few ties would show none."""


@dataclass(frozen=True)
class SampleGroups:
    """Each sample's trajectory and domain, as numbers from 0."""

    clusters: Labels
    domains: Labels

    def means(self, values: Array) -> Array:
        """Each row's mean of domains. NaN for a row with no score."""
        weights = self._weights(values)
        return np.where(weights.any(axis=1), (weights * np.nan_to_num(values)).sum(axis=1), np.nan)

    def variances(self, values: Array) -> Array:
        """Of those means, clustered by trajectory."""
        parts = self._weights(values) * np.nan_to_num(values - self.means(values)[:, None])
        sums = np.array([np.bincount(self.clusters[: values.shape[1]], row) for row in parts])
        count = sums.shape[1]
        return np.asarray((sums**2).sum(axis=1) * count / max(count - 1, 1))

    def _weights(self, values: Array) -> Array:
        known, domains = ~np.isnan(values), self.domains[: values.shape[1]]
        counts = np.array([np.bincount(domains, row) for row in known])
        return np.asarray(known / np.maximum(counts[:, domains] * (counts > 0).sum(axis=1, keepdims=True), 1))


def losers(scores: Array, tokens: Array | None, columns: SampleGroups) -> list[int]:
    """The rows that have a chance of under about 5% to pass their leader by the end of validation.

    `scores` holds the samples met so far, and `columns` all of them. The leader is the best row; with `tokens`, the
    best of those that cost no more. This is a rule for spending, not a test: looks are repeated and the leader is
    the luckiest of many, so an equally good trial is often dropped. That costs no score.
    """
    means = np.nan_to_num(columns.means(scores), nan=-np.inf)
    costs = np.zeros(len(scores)) if tokens is None else np.nan_to_num(columns.means(tokens), nan=np.inf)
    leaders = np.where(costs[None, :] <= costs[:, None], means[None, :], -np.inf).argmax(axis=1)
    gaps = scores[leaders] - scores
    known = ~np.isnan(scores)
    typical = np.nan_to_num(scores).sum(axis=0) / np.maximum(known.sum(axis=0), 1)
    pooled = 2 * columns.variances(scores - typical).sum() / max(len(scores) - 1, 1)
    df = int(columns.clusters[scores.shape[1] - 1])
    variances = (df * columns.variances(gaps) + _POOLED_CLUSTERS * pooled) / (df + _POOLED_CLUSTERS)
    unseen = 1 - scores.shape[1] / len(columns.clusters)
    behind = np.nan_to_num(columns.means(gaps)) > _ERRORS_BEHIND * np.sqrt(variances * unseen) + 1e-9
    # With samples missing, a gap on the shared ones can point the other way than the means.
    return [row for row in np.flatnonzero(behind).tolist() if means[leaders[row]] > means[row]]


def corrected_means(values: Array, met: Labels, columns: SampleGroups) -> Array:
    """Each row's mean, shifted by how the rows that met the most samples did on its own against on all of theirs.

    `met` is how many samples each row met. One that met them all keeps its plain mean.
    """
    deepest = values[met == met.max()]
    counts = (~np.isnan(deepest)).sum(axis=0)
    typical = np.where(counts > 0, np.nan_to_num(deepest).sum(axis=0) / np.maximum(counts, 1), np.nan)
    shifts = columns.means(typical[None, :]) - columns.means(np.where(np.isnan(values), np.nan, typical))
    return columns.means(values) + np.nan_to_num(shifts)
