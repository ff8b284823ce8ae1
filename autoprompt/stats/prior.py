"""What is believed of edits before they are measured."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from autoprompt.stats.shrinkage import Array, Prior

CENTRES = np.array([0.0, 1.3, -1.1, 0.0, 0.0, 6.0])
SCALES = np.array([0.1, 0.9, 0.7, 4.0, 20.0, 6.0])
"""An effect comes from one of six normals, in points: idle, helpful, harmful, large, huge, and that of evidence."""

# What is not known of a run's edits as a whole. A row is a possible value and its weight, which the data revise.
HELPFUL = np.array([[0.02, 0.1], [0.5, 0.25], [1.5, 1.0], [4.0, 0.5]])
"""Helpful edits for each idle one, at the top of the queue."""
HARMFUL = np.array([[0.03, 0.1], [0.55, 1.0]])
LARGE = np.array([[0.01, 1.0], [0.5, 0.2]])
HALF_LIFE = np.array([[4.0, 1.0], [1000.0, 0.1]])
"""Places down the queue after which the odds of a helpful edit have halved."""
AIMED = np.array([[1.0, 1.0], [0.0, 0.1]])
"""Whether edits act in their scopes."""
HUGE_SHARE = 0.2
"""Huge effects for each large one."""
ELSEWHERE = np.array([1.0, 0.05, 0.33, 0.15, 0.15, 0.0])
"""How the odds of each normal change where an edit does not act."""
PAIR = np.array([1.0, 0.5, 0.5, 1.0, 0.3, 0.0])
FAMILY = np.array([1.0, 1.0, 0.3, 0.5, 0.5, 2.0])
"""For real examples in a prompt. Others have measured about 2 points in most domains, and 10 to 30 on tool calls."""
RULE_CHARS = 200
BOLD = 1.5
"""What each further rule's length of text adds to the odds of a large effect."""


@dataclass(frozen=True)
class Traits:
    """What is known of each edit without running it."""

    places: Array
    """How far down the queue it came."""
    sizes: Array
    """Characters added or removed."""
    shares: Array
    """The share of turns in its scope, or 0 if it has none."""
    families: tuple[tuple[int, ...], ...] = ()
    """Alternative ways to show the same real examples, which share most of their effect."""


def prior_of(traits: Traits, pairs: int) -> Prior:
    """For the columns of `effects.Terms`."""
    cases = np.array(list(product(HELPFUL, HARMFUL, LARGE, HALF_LIFE, AIMED)))
    helpful, harmful, large, half_life, aimed = cases[..., 0].T
    large = large + BOLD * np.maximum(traits.sizes[:, None] / RULE_CHARS - 1, 0)
    fresh = 0.5 ** (traits.places[:, None] / half_life)
    huge = HUGE_SHARE * cases[:, 2, 0]
    odds = np.stack(np.broadcast_arrays(1.0, helpful * fresh, harmful, large, huge, 0.0), axis=-1)

    scoped = traits.shares > 0
    in_scope = np.where(aimed[:, None], 1, ELSEWHERE) * odds[scoped]
    odds[scoped] *= np.where(aimed[:, None], ELSEWHERE, 1)
    of_families = np.broadcast_to(FAMILY, (len(traits.families), len(cases), len(FAMILY)))
    odds = np.concatenate([odds, in_scope, of_families, np.broadcast_to(PAIR, (pairs, len(cases), len(PAIR)))])
    return Prior(CENTRES, SCALES, odds / odds.sum(axis=-1, keepdims=True), cases[..., 1].prod(axis=1))
