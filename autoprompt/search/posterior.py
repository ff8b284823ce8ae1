"""Which edits are settled, and which are still in doubt."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from autoprompt.search.problem import EditRef
from autoprompt.search.selection import CLEARLY_GOOD, TIE, choose
from autoprompt.stats.effects import Fit
from autoprompt.stats.intervals import Estimate
from autoprompt.stats.shrinkage import Array

WORTH_FINDING = 0.7
CLEARLY_BAD = 1.5
"""An edit is dropped when it lies this many standard errors short of a gain worth finding."""
PRECISE = 0.25
"""A standard error at which more evidence would change little."""


@dataclass(frozen=True)
class EditPosterior:
    """A function of the evidence alone, so an edit reopens as soon as the evidence turns."""

    fit: Fit
    conflicts: Array
    """Edits × edits: one where two share a block."""
    best: Array
    effects: tuple[Estimate, ...]
    """What each edit adds to the rest of the best candidate."""
    doubtful: tuple[bool, ...]

    def state(self, edit: int) -> Literal["kept", "open", "dropped"]:
        return "kept" if self.best[edit] else "open" if self.doubtful[edit] else "dropped"


def settle(edits: Sequence[EditRef], fit: Fit) -> EditPosterior:
    conflicts = np.array([[a is not b and bool(a.blocks & b.blocks) for b in edits] for a in edits], dtype=float)
    best = choose(fit, np.array([edit.size for edit in edits], dtype=float), conflicts)
    effects = fit.effects(best)
    means = np.array([effect.mean for effect in effects])
    # Scaled by Student's t, since a few trajectories settle little.
    errors = np.array([effect.margin() / 1.96 for effect in effects])
    # An edit must beat the alternatives that it would displace.
    leads = means - (conflicts * best) @ means
    # A removal is worth finding even at a tie.
    wanted = np.array([WORTH_FINDING if edit.size >= 0 else -WORTH_FINDING for edit in edits])
    beaten = leads + CLEARLY_BAD * np.sqrt(errors**2 + (conflicts * best) @ errors**2) < wanted
    doubtful = ~np.where(best, leads - TIE > CLEARLY_GOOD * errors, beaten) & (errors > PRECISE)
    # A kept edit stays in play while an alternative to it does.
    doubtful |= (best * (conflicts @ doubtful)) > 0
    return EditPosterior(fit, conflicts, best, effects, tuple(doubtful.tolist()))
