"""Which edits are settled, and which are still in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from autoprompt.search.problem import EditRef
from autoprompt.search.selection import REMOVAL_LOSS, TIE, choose
from autoprompt.stats.effects import Fit
from autoprompt.stats.intervals import Estimate
from autoprompt.stats.shrinkage import Array

LEAST_STAKE = 0.03
"""An edit is in doubt while knowing its effect for certain would gain this many points, on average."""
PRECISE = 0.25
"""A standard error at which more evidence would change little."""


@dataclass(frozen=True)
class EditPosterior:
    """The best candidate, and what is still in doubt. It follows from the evidence alone, so any edit can reopen."""

    fit: Fit
    conflicts: Array
    """Edits × edits: one where two share a block."""
    best: Array
    effects: tuple[Estimate, ...]
    """What each edit adds to the rest of the best candidate."""
    doubtful: tuple[bool, ...]
    stakes: Array
    """Each edit's expected value of perfect information: the points gained by knowing its effect for certain."""
    weights: Array
    """How much of that a little more evidence gains."""
    promising: Array
    """The best candidate, with the edits in doubt that are likelier to help than to harm."""
    fixed: NDArray[np.bool_]
    """The pinned edits, and the alternatives of those that are pinned in. No more is spent on them."""

    def state(self, edit: int) -> Literal["kept", "open", "dropped"]:
        if self.best[edit]:
            return "kept"
        return "open" if self.doubtful[edit] else "dropped"


def settle(edits: Sequence[EditRef], fit: Fit) -> EditPosterior:
    conflicts = _conflicts(edits)
    sizes = np.array([edit.size for edit in edits], dtype=float)
    pins = np.array([{"in": 1, "out": -1, None: 0}[edit.pin] for edit in edits], dtype=float)
    fixed = (pins != 0) | (conflicts @ (pins > 0) > 0)
    best = choose(fit, sizes, conflicts, pins)
    effects = fit.effects(best)
    leads, spreads = _leads(fit, best, conflicts)
    z = abs(leads - TIE) / spreads
    density, tail = np.vectorize(NormalDist().pdf)(z), np.vectorize(NormalDist().cdf)(-z)
    stakes = spreads * (density - z * tail)
    waiting = (sizes < 0) & (best == 0) & [_may_be_harmless(effect) for effect in effects]
    doubtful = ((stakes > LEAST_STAKE) | (fit.clusters == 0) | waiting) & ~fixed
    promising = _with_alternatives_apart(best, np.where(doubtful, leads, 0), conflicts)
    # A kept edit stays in play while an alternative to it does.
    doubtful |= (best * (conflicts @ doubtful)) > 0
    weights = density / spreads + 1e-9
    return EditPosterior(fit, conflicts, best, effects, tuple(doubtful.tolist()), stakes, weights, promising, fixed)


def _conflicts(edits: Sequence[EditRef]) -> Array:
    claimants: dict[str, list[int]] = {}
    for number, edit in enumerate(edits):
        for block in edit.blocks:
            claimants.setdefault(block, []).append(number)
    conflicts = np.zeros((len(edits), len(edits)))
    for numbers in claimants.values():
        conflicts[np.ix_(numbers, numbers)] = 1
    np.fill_diagonal(conflicts, 0)
    return conflicts


def _leads(fit: Fit, best: Array, conflicts: Array) -> tuple[Array, Array]:
    """What each edit is expected to add, less the alternatives that it would displace, and the spread of that."""
    own = fit.own_terms(best)
    own -= (conflicts * best) @ own
    return own @ fit.posterior.mean, np.sqrt(((own @ fit.posterior.covariance) * own).sum(axis=1))


def _may_be_harmless(removal: Estimate) -> bool:
    """Whether a removal could still prove a tie. No points are at stake, but the shorter prompt is worth finding."""
    return removal.mean + removal.margin() > -REMOVAL_LOSS / 2 and removal.stderr > PRECISE


def _with_alternatives_apart(best: Array, leads: Array, conflicts: Array) -> Array:
    """Add the edits that lead, the furthest first, unless an alternative is in already."""
    candidate = best.copy()
    for edit in np.argsort(-leads.round(8), kind="stable"):
        if leads[edit] > 0 and not conflicts[edit] @ candidate:
            candidate[edit] = 1
    return candidate
