"""The best candidate on the evidence so far. At equal score the shorter prompt wins."""

import numpy as np

from autoprompt.compat.stats.effects import Fit
from autoprompt.compat.stats.intervals import Estimate
from autoprompt.compat.stats.shrinkage import Array

TIE = 0.2
"""Points that an edit of `RULE_CHARS` must be expected to gain. Longer ones need more, by the square root."""
RULE_CHARS = 100
FIRST_PENALTY, LAST_PENALTY, LATE = 0.3, 2.5, 24
"""Edits come with the most promising first. So the penalty grows, as a multiple of `TIE`, up to the `LATE`th edit."""
REMOVAL_LOSS = 1.0
"""An edit that shortens the prompt wins a tie, but only once its interval rules out a loss of this many points."""
BARRED = 1000.0
"""A penalty that no edit can pay."""
CLEARLY_GOOD = 2.5
"""Standard errors above a tie at which an edit has proved itself."""
JOINT_LEAD = 0.5
"""Edits that have not must lead by this many standard deviations together, or the weakest leaves."""


def choose(fit: Fit, sizes: Array, conflicts: Array) -> Array:
    """Comparisons are rounded, so that ties fall the same way on every machine."""
    alone = fit.effects(np.zeros(fit.edits))
    penalties = np.array([_penalty(edit, sizes[edit], effect) for edit, effect in enumerate(alone)])
    penalties[fit.clusters == 0] = BARRED
    # An edit with shorter alternatives must beat them by a margin.
    shorter = (conflicts * (sizes[:, None] > sizes)).sum(axis=1) / np.maximum(conflicts.sum(axis=1), 1)
    margins = shorter * np.array([min(effect.stderr, 1.0) for effect in alone])
    return _prune(fit, _thin(fit, _climb(fit, penalties + margins, conflicts), penalties), penalties)


def _penalty(place: int, size: float, effect: Estimate) -> float:
    """The expected gain that an edit needs to be worth keeping."""
    if size < 0:
        return -TIE if effect.mean - effect.margin() > -REMOVAL_LOSS else BARRED
    return float(TIE * np.interp(place, [0, LATE], [FIRST_PENALTY, LAST_PENALTY]) * np.sqrt(max(size / RULE_CHARS, 1)))


def _climb(fit: Fit, penalties: Array, conflicts: Array) -> Array:
    """From the seed, make the best move until none pays. A move flips an edit or a known pair, and evicts conflicts."""
    single = np.eye(fit.edits)
    moves = np.vstack([single, *(single[a] + single[b] for a, b in fit.pairs if not conflicts[a, b])])
    best, worth = np.zeros(fit.edits), 0.0
    while True:
        candidates = abs(best - moves) * ((moves * (1 - best)) @ conflicts == 0)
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


def _prune(fit: Fit, best: Array, penalties: Array) -> Array:
    """Many small gains can add up to a sure one. One or two by themselves are more likely luck."""
    strength = np.array([(effect.mean - TIE) / effect.stderr for effect in fit.effects(best)]).round(8)
    unproved = [
        edit
        for edit in np.argsort(strength, kind="stable")
        if best[edit] and penalties[edit] > 0 and strength[edit] < CLEARLY_GOOD
    ]
    while unproved:
        without = best.copy()
        without[unproved] = 0
        lead, spread = fit.lead(best, without)
        if lead - penalties[unproved].sum() > JOINT_LEAD * spread:
            break
        best[unproved.pop(0)] = 0
    return best
