"""The best candidate on the evidence so far. At equal score the shorter prompt wins."""

import numpy as np

from autoprompt.stats.effects import Fit
from autoprompt.stats.intervals import Estimate
from autoprompt.stats.shrinkage import Array

TIE = 0.05
"""Points that an edit of `RULE_CHARS` must be expected to gain. Longer ones need more, by the square root."""
RULE_CHARS = 100
REMOVAL_TIE = 0.2
"""An expected loss that is still a tie for a removal."""
REMOVAL_LOSS = 1.0
"""An edit that shortens the prompt wins a tie, but only once its interval rules out a loss of this many points."""
BARRED = 1000.0
"""A penalty that no edit can pay."""


def choose(fit: Fit, sizes: Array, conflicts: Array, pins: Array) -> Array:
    """`pins` is 1 where an edit must be in, and -1 where it must be out.

    Comparisons are rounded, so that ties fall the same way on every machine.
    """
    alone = fit.effects(np.zeros(fit.edits))
    penalties = np.array([_penalty(size, effect) for size, effect in zip(sizes, alone, strict=True)])
    penalties[fit.clusters == 0] = BARRED
    penalties = np.where(pins, -BARRED * pins, penalties)
    # An edit with shorter alternatives must beat them by a margin.
    shorter = (conflicts * (sizes[:, None] > sizes)).sum(axis=1) / np.maximum(conflicts.sum(axis=1), 1)
    margins = shorter * np.array([min(effect.stderr, 1.0) for effect in alone])
    return _thin(fit, _climb(fit, penalties + margins, conflicts), penalties)


def _penalty(size: float, effect: Estimate) -> float:
    """The expected gain that an edit needs to be worth keeping."""
    if size < 0:
        return -REMOVAL_TIE if effect.mean - effect.margin() > -REMOVAL_LOSS else BARRED
    return float(TIE * np.sqrt(max(size / RULE_CHARS, 1)))


def _climb(fit: Fit, penalties: Array, conflicts: Array) -> Array:
    """From the seed, make the best move until none pays. A move flips an edit or a known pair, and evicts conflicts."""
    single = np.eye(fit.edits)
    moves = np.vstack([single, *(single[a] + single[b] for a, b in fit.pairs if not conflicts[a, b])])
    contested = np.flatnonzero(conflicts.any(axis=0))
    best, worth = np.zeros(fit.edits), 0.0
    while True:
        candidates = abs(best - moves)
        candidates[:, contested] *= (moves * (1 - best))[:, contested] @ conflicts[np.ix_(contested, contested)] == 0
        worths = (fit.gain(candidates) - candidates @ penalties).round(8)
        if worths.max() <= worth:
            return best
        best, worth = candidates[worths.argmax()], worths.max()


def _thin(fit: Fit, best: Array, penalties: Array) -> Array:
    """Of two edits that do the same job, the second must show that it adds something."""
    for pair in fit.pairs:
        effects = fit.effects(best)
        weaker = min(pair, key=lambda edit: effects[edit].mean - penalties[edit])
        unproved = penalties[weaker] > 0 and effects[weaker].mean - penalties[weaker] < effects[weaker].margin(0.8)
        if unproved and best[list(pair)].all():
            best[weaker] = 0
    return best
