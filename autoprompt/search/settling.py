"""Which mix is best so far, and how sure the search is about each edit."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np

from autoprompt.search.problem import Option
from autoprompt.stats.effects import Fit
from autoprompt.stats.intervals import Estimate
from autoprompt.stats.shrinkage import Array

TIE = 0.25
"""Scores this close, in points, are equal, and the shorter prompt wins."""
CAUTION = 0.15
"""An edit must also gain this many standard errors."""
REMOVAL_LOSS = 1.0
"""An edit that shortens the prompt wins a tie once a loss of this many points is unlikely."""
CLEARLY_GOOD = 2.5
CLEARLY_BAD = 1.3
"""Standard errors from a tie at which an edit is settled."""
PRECISE = 0.25
"""A standard error at which more evidence would change little."""


@dataclass(frozen=True)
class Belief:
    """A function of the evidence alone, so an edit reopens as soon as the evidence turns."""

    fit: Fit
    rivals: Array
    """Edits × edits: one where two share a block."""
    best: Array
    effects: tuple[Estimate, ...]
    """What each edit adds to the rest of the best mix."""
    doubtful: tuple[bool, ...]

    def state(self, edit: int) -> Literal["kept", "open", "dropped"]:
        return "kept" if self.best[edit] else "open" if self.doubtful[edit] else "dropped"


def settle(options: Sequence[Option], fit: Fit) -> Belief:
    rivals = np.array([[a is not b and bool(a.blocks & b.blocks) for b in options] for a in options], dtype=float)
    alone = fit.effects(np.zeros(len(options)))
    tolls = np.array([_toll(option, effect) for option, effect in zip(options, alone, strict=True)])
    sizes = np.array([option.size for option in options])
    # Among alternatives, the longer must lead by a margin.
    longer = (rivals * (sizes[:, None] > sizes)).sum(axis=1) / np.maximum(rivals.sum(axis=1), 1)
    best = _climb(fit, tolls + longer * np.maximum(tolls, TIE), rivals)
    effects = fit.effects(best)
    doubtful = []
    for edit, effect in enumerate(effects):
        displaced = [effects[other] for other in np.flatnonzero(rivals[edit] * best)]
        lead = effect.mean - sum(other.mean for other in displaced) - (TIE if sizes[edit] >= 0 else -TIE)
        error = effect.margin() / 1.96
        clear = lead > CLEARLY_GOOD * error if best[edit] else lead < -CLEARLY_BAD * error
        doubtful.append(not clear and error > PRECISE)
    return Belief(fit, rivals, best, effects, tuple(doubtful))


def _toll(option: Option, effect: Estimate) -> float:
    """The expected gain that an edit needs to be worth keeping."""
    toll = TIE + CAUTION * effect.error
    return toll if option.size >= 0 else max(min(toll, effect.margin(0.8) - REMOVAL_LOSS), -TIE)


def _climb(fit: Fit, tolls: Array, rivals: Array) -> Array:
    """From the seed, make the best move until none pays. A move flips an edit or a known pair, and evicts rivals."""
    single = np.eye(fit.edits)
    moves = np.vstack([single, *(single[a] + single[b] for a, b in fit.pairs)])
    best, worth = np.zeros(fit.edits), 0.0
    while True:
        mixes = abs(best - moves) * ((moves * (1 - best)) @ rivals == 0)
        worths = fit.gain(mixes) - mixes @ tolls
        if worths.max() <= worth + 1e-9:
            return best
        best, worth = mixes[worths.argmax()], worths.max()
