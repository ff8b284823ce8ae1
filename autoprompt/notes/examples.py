"""Which real turns stand for a kind of action."""

from collections.abc import Sequence

from rapidfuzz import fuzz

from autoprompt.data.trajectory import Sample, spread
from autoprompt.notes.forms import Kind
from autoprompt.prompts.examples import is_whole
from autoprompt.stats.sampling import round_robin

MOST_EXAMPLES = 8
"""Of one kind."""
_CANDIDATES = 40
"""Turns of one form that are compared with each other."""
_COMPARED_CHARS = 300
_TWIN = 90
"""A likeness, from 0 to 100, at which a second example teaches nothing."""


def choose_examples(kind: Kind, limit: int) -> list[Sample]:
    """A kind's examples, the most telling first.

    The usual form alternates with the other forms, since a model that saw mostly errors would predict them. `limit` is
    the length of an action or observation that can be shown whole.
    """
    usual, *others = (_varied(samples, limit) for samples in kind.forms.values())
    return round_robin([usual, [own[0] for own in others]])[:MOST_EXAMPLES]


def _varied(samples: Sequence[Sample], limit: int) -> list[Sample]:
    """The most typical one, and then each time the one that is least like those before it."""
    whole = [sample for sample in samples if is_whole(sample, limit)]
    candidates = spread(whole or samples, _CANDIDATES)
    texts = [f"{sample.action[-_COMPARED_CHARS:]}\n{sample.observation[:_COMPARED_CHARS]}" for sample in candidates]
    likeness = [[fuzz.ratio(one, other) for other in texts] for one in texts]
    chosen = [max(range(len(texts)), key=lambda n: round(sum(likeness[n]), 6))]
    while len(chosen) < (MOST_EXAMPLES if whole else 2):
        nearest = [max(row[n] for n in chosen) for row in likeness]
        if min(nearest) >= _TWIN:
            break
        chosen.append(nearest.index(min(nearest)))
    return [candidates[n] for n in chosen]
