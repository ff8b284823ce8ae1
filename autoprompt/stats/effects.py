"""The effect model: one regression credits every edit from every comparison."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from autoprompt.stats.intervals import Estimate
from autoprompt.stats.paired import PairedComparison, Whitened, whiten
from autoprompt.stats.prior import Traits, prior_of
from autoprompt.stats.shrinkage import Array, Posterior, shrink

MOST_PAIRS = 8
PAIR_SUSPECTS = 32
"""Pairs are looked for among this many edits, those flipped most, since all pairs of hundreds would take minutes."""
VAGUE = 1e-4
"""The precision of a prior that says only that scores run from 0 to 100."""
RARE = 0.08
"""An edit for a smaller share of the turns than this is expected to gain less in all, since a turn has only so much."""


@dataclass(frozen=True)
class Terms:
    """The regression's columns: each edit's effect on all turns, what a scoped one adds in its scope, what a family
    shares, and pairs."""

    shares: Array
    """For each edit, the share of turns in its scope, or 0 if it has none."""
    pairs: tuple[tuple[int, int], ...] = ()
    """Edits that together do something other than the sum of their parts."""
    families: tuple[tuple[int, ...], ...] = ()

    @cached_property
    def scoped(self) -> NDArray[np.intp]:
        return np.flatnonzero(self.shares)

    def of(self, candidates: Array, in_scope: Array | None = None) -> Array:
        """The design matrix for rows of zeros and ones: on turns in these edits' scopes, or else the average turn."""
        reach = (self.shares if in_scope is None else in_scope) / np.maximum(self.shares, RARE)
        products = ((candidates[..., a] * candidates[..., b])[..., None] for a, b in self.pairs)
        shared = (candidates[..., list(family)].sum(axis=-1, keepdims=True) for family in self.families)
        return np.concatenate([candidates, (candidates * reach)[..., self.scoped], *shared, *products], axis=-1)

    def only(self, edits: NDArray[np.intp]) -> tuple["Terms", NDArray[np.intp]]:
        """The terms of these edits without their pairs, and the columns that those have here."""
        numbers = {edit: number for number, edit in enumerate(edits.tolist())}
        families = tuple(tuple(numbers[edit] for edit in family if edit in numbers) for family in self.families)
        scoped = len(self.shares) + np.flatnonzero(np.isin(self.scoped, edits))
        shared = len(self.shares) + len(self.scoped) + np.arange(len(families))
        return Terms(self.shares[edits], families=families), np.r_[edits, scoped, shared]


@dataclass(frozen=True)
class Fit:
    """The fitted regression. A candidate is a row of zeros and ones, by edit."""

    terms: Terms
    posterior: Posterior
    noise: float
    misfit: Array
    """Clusters × terms: how hard each cluster's residuals pull on each term."""
    clusters: Array
    """For each edit, the clusters on which it has been flipped."""

    @property
    def edits(self) -> int:
        return len(self.terms.shares)

    @property
    def pairs(self) -> tuple[tuple[int, int], ...]:
        return self.terms.pairs

    def gain(self, candidates: Array) -> Array:
        """The expected gain over the seed of each row of zeros and ones. Shrunk, so made for choosing."""
        return self.terms.of(candidates) @ self.posterior.mean

    def own_terms(self, candidate: Array) -> Array:
        """Edits × terms: what each edit adds to the rest of `candidate`."""
        single = np.eye(self.edits)
        return self.terms.of(np.maximum(candidate, single)) - self.terms.of(candidate * (1 - single))

    def effects(self, candidate: Array) -> tuple[Estimate, ...]:
        """What each edit adds to the rest of `candidate`. Not shrunk, so that the intervals can be read as usual."""
        posterior, own = self.posterior, self.own_terms(candidate)
        # Take the prior off an edit's own terms, and leave it on the others.
        lifted = posterior.prior_precision - VAGUE
        weights = own / (1 - lifted * np.diag(posterior.covariance))
        for edit in np.flatnonzero(np.count_nonzero(own, axis=1) > 1):
            terms = np.flatnonzero(own[edit])
            block = np.eye(len(terms)) - lifted[terms, None] * posterior.covariance[terms][:, terms]
            weights[edit, terms] = np.linalg.solve(block, own[edit, terms])
        influence = weights @ posterior.covariance
        means = weights @ posterior.mean - (influence * own) @ posterior.prior_pull
        # The model gives all edits one unevenness. Residuals by cluster show when an edit has more.
        df = np.maximum(self.clusters - 1, 1)
        robust = ((influence @ self.misfit.T) ** 2).sum(axis=1) * (df + 1) / df
        stderrs = np.sqrt(np.maximum((influence * own).sum(axis=1), robust))
        return tuple(map(Estimate, means.tolist(), stderrs.tolist(), df.tolist()))


def fit_effects(comparisons: Sequence[PairedComparison], traits: Traits) -> Fit:
    """Regress the gaps on the edits that differed. A pair gets a term only when the residuals demand one."""
    data = whiten(comparisons, len(traits.shares))
    terms = Terms(traits.shares, families=traits.families)
    y = data.rows(data.gap).ravel()
    while True:
        x = data.rows(terms.of(data.first, data.in_scope) - terms.of(data.second, data.in_scope))
        posterior = shrink(x.T @ x, x.T @ y, prior_of(traits, len(terms.pairs)))
        residuals = y - x @ posterior.mean
        pair = _missing_pair(data, x, residuals, posterior) if len(terms.pairs) < MOST_PAIRS else None
        if pair is None or pair in terms.pairs:
            break
        terms = replace(terms, pairs=(*terms.pairs, pair))
    misfit = (x * residuals[:, None]).reshape(len(data.gap), -1, x.shape[1]).sum(axis=1)
    clusters = (data.first != data.second).any(axis=1).sum(axis=0)
    return Fit(terms, posterior, data.noise, misfit, clusters)


def _missing_pair(data: Whitened, x: Array, residuals: Array, posterior: Posterior) -> tuple[int, int] | None:
    """The pair that best explains the residuals, if it does so beyond what the luckiest of all pairs would."""
    flips = (data.first != data.second).sum(axis=(0, 1))
    suspects = np.sort(np.argsort(-flips, kind="stable")[:PAIR_SUSPECTS]).tolist()
    found, threshold = None, 2 * math.log(len(suspects) ** 2 / 2) + 6
    first, second = data.first[..., suspects] - 0.5, data.second[..., suspects] - 0.5
    for a in range(len(suspects) - 1):
        both = data.rows(first[..., a, None] * first[..., a + 1 :] - second[..., a, None] * second[..., a + 1 :])
        explained = x.T @ both
        information = (both**2).sum(axis=0) - (explained * (posterior.covariance @ explained)).sum(axis=0)
        strength = ((residuals @ both) ** 2 / (information + 1e-3)).round(6)
        if strength.max() > threshold:
            found, threshold = (suspects[a], suspects[a + 1 + int(strength.argmax())]), strength.max()
    return found
