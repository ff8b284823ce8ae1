"""The effect model: one regression credits every edit from every comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoprompt.stats.intervals import Estimate
from autoprompt.stats.paired import PairedComparison, Whitened, whiten
from autoprompt.stats.shrinkage import Array, Posterior, shrink

MOST_PAIRS = 8
VAGUE = 1e-4
"""The precision of a prior that says only that scores run from 0 to 100."""


@dataclass(frozen=True)
class Fit:
    """A term for each edit, then one for each of `pairs`."""

    edits: int
    pairs: tuple[tuple[int, int], ...]
    """Edits that together do something other than the sum of their parts."""
    posterior: Posterior
    noise: float
    misfit: Array
    """Clusters × terms: how hard each cluster's residuals pull on each term."""
    clusters: Array
    """For each edit, the clusters on which it has been flipped."""

    def gain(self, mixes: Array) -> Array:
        """The expected gain over the seed of each row of zeros and ones. Shrunk, so made for choosing."""
        return _terms(mixes, self.pairs) @ self.posterior.mean

    def lead(self, mix: Array, other: Array) -> tuple[float, float]:
        """How far `mix` is expected to be ahead of `other`, and the standard deviation of that."""
        difference = _terms(mix, self.pairs) - _terms(other, self.pairs)
        return float(difference @ self.posterior.mean), math.sqrt(difference @ self.posterior.covariance @ difference)

    def effects(self, mix: Array) -> tuple[Estimate, ...]:
        """What each edit adds to the rest of `mix`. Not shrunk, so that the intervals can be read as usual."""
        posterior, single = self.posterior, np.eye(self.edits)
        own = _terms(np.maximum(mix, single), self.pairs) - _terms(mix * (1 - single), self.pairs)
        # Take the prior off an edit's own terms, and leave it on the others.
        lifted = posterior.prior_precision - VAGUE
        weights = own / (1 - lifted * np.diag(posterior.covariance))
        for edit in np.flatnonzero(own.sum(axis=1) > 1):
            terms = np.flatnonzero(own[edit])
            block = np.eye(len(terms)) - lifted[terms, None] * posterior.covariance[terms][:, terms]
            weights[edit, terms] = np.linalg.solve(block, np.ones(len(terms)))
        influence = weights @ posterior.covariance
        means = weights @ posterior.mean - (influence * own) @ posterior.prior_pull
        # The model gives all edits one unevenness. Residuals by cluster show when an edit has more.
        df = np.maximum(self.clusters - 1, 1)
        robust = ((influence @ self.misfit.T) ** 2).sum(axis=1) * (df + 1) / df
        errors = np.sqrt(np.maximum((influence * own).sum(axis=1), robust))
        return tuple(map(Estimate, means.tolist(), errors.tolist(), df.tolist()))


def fit_effects(comparisons: Sequence[PairedComparison], edits: int) -> Fit:
    """Regress the gaps on the edits that differed. A pair gets a term only when the residuals demand one."""
    data = whiten(comparisons, edits)
    y = data.rows(data.gap).ravel()
    pairs: list[tuple[int, int]] = []
    while True:
        x = data.rows(_terms(data.first, pairs) - _terms(data.second, pairs))
        posterior = shrink(x.T @ x, x.T @ y)
        left = y - x @ posterior.mean
        pair = _missing_pair(data, x, left, posterior) if len(pairs) < MOST_PAIRS else None
        if pair is None or pair in pairs:
            break
        pairs.append(pair)
    misfit = (x * left[:, None]).reshape(len(data.gap), -1, x.shape[1]).sum(axis=1)
    clusters = (data.first != data.second).any(axis=1).sum(axis=0)
    return Fit(edits, tuple(pairs), posterior, data.noise, misfit, clusters)


def _terms(mixes: Array, pairs: Sequence[tuple[int, int]]) -> Array:
    if not pairs:
        return mixes
    return np.concatenate([mixes, *((mixes[..., a] * mixes[..., b])[..., None] for a, b in pairs)], axis=-1)


def _missing_pair(data: Whitened, x: Array, left: Array, posterior: Posterior) -> tuple[int, int] | None:
    """The pair that best explains the residuals, if it does so beyond what the luckiest of all pairs would."""
    edits = data.first.shape[2]
    found, bar = None, 2 * math.log(edits**2 / 2) + 6
    first, second = data.first - 0.5, data.second - 0.5
    for a in range(edits - 1):
        both = data.rows(first[..., a, None] * first[..., a + 1 :] - second[..., a, None] * second[..., a + 1 :])
        explained = x.T @ both
        information = (both**2).sum(axis=0) - (explained * (posterior.covariance @ explained)).sum(axis=0)
        strength = ((left @ both) ** 2 / (information + 1e-3)).round(6)
        if strength.max() > bar:
            found, bar = (a, a + 1 + int(strength.argmax())), strength.max()
    return found
