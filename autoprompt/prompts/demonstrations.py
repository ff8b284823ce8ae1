"""Example turns from the train split: fixed ones, and ones retrieved by likeness."""

from collections.abc import Iterable, Sequence
from functools import cached_property, partial
from typing import Any

from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.files import digest
from autoprompt.prompts.examples import show_example, show_turns
from autoprompt.prompts.template import Layout, Retrieval

_LONGEST = 2000
"""Characters of an action or an observation that is retrieved whole, and that are compared of a query."""


def fixed_demonstrations(
    train: Sequence[Trajectory], count: int, *, limit: int, seed: int, layout: Layout = "agentworld"
) -> dict[str, str]:
    """The opening turns of `count` trajectories, each within `limit` characters, by the unit that they came from."""
    by_unit = {trajectory.unit: trajectory for trajectory in train if not trajectory.unanswered}
    heading = "An example:" if layout == "task" else "An example from another episode:"

    def whole_first(unit: str) -> tuple[bool, str]:
        return len(show_turns(by_unit[unit].turns[:1], layout)) > limit, digest(seed, unit)

    texts = {}
    for unit in sorted(by_unit, key=whole_first)[:count]:
        openings = (show_turns(by_unit[unit].turns[:n], layout) for n in (3, 2, 1))
        shown = next((text for text in openings if len(text) <= limit), None)
        texts[unit] = f"{heading}\n\n{shown or show_example(Sample(by_unit[unit], 0), layout, limit // 2)}"
    return texts


def retrieved_demonstrations(samples: Iterable[Sample], layout: Layout) -> str:
    return "\n\n".join(show_example(sample, layout, _LONGEST) for sample in samples)


class Retriever:
    """Finds the train turns whose actions share the most character trigrams with a sample's."""

    def __init__(self, train: Sequence[Trajectory]) -> None:
        # A run that format 1 began is given that release's two writers.
        self.write_fixed = partial(fixed_demonstrations, train)
        self.write_retrieved = retrieved_demonstrations
        self._pool = [sample for trajectory in train for sample in trajectory.samples() if sample.expected is not None]
        self._found: dict[tuple[str, str, str, int], tuple[Sample, ...]] = {}

    def show(self, sample: Sample, retrieval: Retrieval, layout: Layout) -> str:
        return self.write_retrieved(self.find(sample, retrieval), layout)

    def find(self, sample: Sample, retrieval: Retrieval) -> tuple[Sample, ...]:
        """The train turns most like the sample, from other trajectories and groups.

        The search reads no observation and no later action.
        """
        if not self._pool:
            return ()
        own = sample.trajectory
        query = sample.action if retrieval.per == "turn" else f"{own.turns[0].action}\n{own.task}"
        key = own.key, own.unit, query, retrieval.count
        if key not in self._found:  # every candidate asks the same
            self._found[key] = self._search(own, query, retrieval.count)
        return self._found[key]

    def _search(self, own: Trajectory, query: str, count: int) -> tuple[Sample, ...]:
        vectorizer, matrix = self._index
        likeness = (matrix @ vectorizer.transform([_padded(query)]).T).toarray().ravel()
        found: dict[str, Sample] = {}
        for n in (-likeness.round(9)).argsort(kind="stable"):
            other = self._pool[n]
            if other.trajectory.unit != own.unit and other.trajectory.key != own.key:
                found.setdefault(other.action, other)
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
