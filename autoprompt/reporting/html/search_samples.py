"""Which of a search's predictions the page lists. There can be a hundred thousand."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from autoprompt.reporting.predictions import Predicted

Compared = tuple[Predicted, ...]
"""A prediction alone, or the two that a search compared. The one with fewer edits comes first."""


def search_rows(predictions: Iterable[Predicted]) -> list[Compared]:
    """All that came before the test, the most telling first."""
    rows: dict[object, list[Predicted]] = {}
    for number, each in enumerate(predictions):
        if each.part in ("search", "sweep", "playoff", "protect"):
            rows.setdefault(number if each.pair is None else (each.step, each.pair, each.sample), []).append(each)
    compared = [tuple(sorted(own, key=lambda each: len(each.setting.edits or ()))) for own in rows.values()]
    return [compared[number] for number in dict.fromkeys(_in_turn(compared))]


def _in_turn(rows: Sequence[Compared]) -> Iterator[int]:
    """Each edit in turn gives its next largest difference, and each part its next failure and its next lowest."""
    queues: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number in sorted(range(len(rows)), key=lambda number: _rank(rows[number])):
        first, last = rows[number][0], rows[number][-1]
        differing = (first.setting.edits or frozenset()) ^ (last.setting.edits or frozenset())
        for name in sorted(differing) or [first.part]:
            queues[first.domain, name].append(number)
        if first.cause or last.cause:
            queues[first.domain, first.part, "failed"].append(number)
    return (number for turn in zip_longest(*queues.values()) for number in turn if number is not None)


def _rank(row: Compared) -> tuple[float, float]:
    scores = [each.score for each in row if each.score is not None] or [0]
    return min(scores) - max(scores), min(scores)
