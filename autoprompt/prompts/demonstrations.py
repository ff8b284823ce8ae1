"""Example turns from the train split: fixed ones, and ones retrieved by likeness."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Any

from autoprompt.data.layout import fenced
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.files import digest
from autoprompt.prompts.excerpts import clip
from autoprompt.prompts.template import Layout, Retrieval

_LONGEST = 2000
"""Characters shown of an action or an observation, and compared of a query."""


def format_turns(turns: Iterable[Turn], limit: int = _LONGEST, *, layout: Layout = "agentworld") -> str:
    """Plain turns read as the chat itself does, since a model would copy headings and fences."""
    if layout == "task":
        return "\n\n".join(f"Input: {clip(t.action, limit)}\nOutput: {clip(t.observation, limit)}" for t in turns)
    if layout == "plain":
        return "\n\n".join(f"user\n{clip(t.action, limit)}\nassistant\n{clip(t.observation, limit)}" for t in turns)
    return "\n\n".join(
        f"Action:\n{fenced(clip(turn.action, limit))}\nObservation:\n{fenced(clip(turn.observation, limit))}"
        for turn in turns
    )


def fixed_demonstrations(
    train: Sequence[Trajectory], count: int, *, limit: int, seed: int, layout: Layout = "agentworld"
) -> dict[str, str]:
    """The opening turns of `count` trajectories, each within `limit` characters, by the unit that they came from."""
    by_unit = {trajectory.unit: trajectory for trajectory in train if not trajectory.unanswered}
    heading = "An example:" if layout == "task" else "An example from another episode:"
    texts = {}
    for unit in sorted(by_unit, key=lambda unit: digest(seed, unit))[:count]:
        turns = by_unit[unit].turns
        openings = [format_turns(turns[:n], layout=layout) for n in (3, 2, 1)]
        shown = next(
            (text for text in openings if len(text) <= limit), format_turns(turns[:1], limit // 2, layout=layout)
        )
        texts[unit] = f"{heading}\n\n{shown}"
    return texts


class Retriever:
    """Finds the train turns whose actions share the most character trigrams with a sample's."""

    def __init__(self, train: Sequence[Trajectory]) -> None:
        self._pool = [sample for trajectory in train for sample in trajectory.samples() if sample.expected is not None]
        self._found: dict[tuple[str, str, str, int], tuple[Turn, ...]] = {}

    def find(self, sample: Sample, retrieval: Retrieval) -> tuple[Turn, ...]:
        """Reads no observation and no later action, and never draws on the sample's own trajectory or group."""
        if not self._pool:
            return ()
        own = sample.trajectory
        query = sample.action if retrieval.per == "turn" else f"{own.turns[0].action}\n{own.task}"
        key = own.key, own.unit, query, retrieval.count
        if key not in self._found:  # every candidate asks the same
            self._found[key] = self._search(own, query, retrieval.count)
        return self._found[key]

    def _search(self, own: Trajectory, query: str, count: int) -> tuple[Turn, ...]:
        vectorizer, matrix = self._index
        likeness = (matrix @ vectorizer.transform([_padded(query)]).T).toarray().ravel()
        found: dict[str, Turn] = {}
        for n in (-likeness.round(9)).argsort(kind="stable"):
            other = self._pool[n]
            if other.trajectory.unit != own.unit and other.trajectory.key != own.key:
                found.setdefault(other.action, other.trajectory.turns[other.index])
            if len(found) == count:
                break
        return tuple(reversed(found.values()))  # the likest stands nearest to the question

    @cached_property
    def _index(self) -> tuple[Any, Any]:
        from sklearn.feature_extraction.text import TfidfVectorizer

        vectorizer = TfidfVectorizer(analyzer="char", ngram_range=(3, 3), sublinear_tf=True)
        return vectorizer, vectorizer.fit_transform(_padded(sample.action) for sample in self._pool)


def _padded(text: str) -> str:
    return f"^^{text[:_LONGEST]}$$"  # so that the shortest action has trigrams too
