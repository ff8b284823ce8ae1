"""What a verifier says of a prediction."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeVar

from autoprompt.data.trajectory import Sample

T = TypeVar("T")
NEARLY = 0.95
"""The most that a prediction with any fault can get, however long the part that is right."""


@dataclass(frozen=True)
class Finding:
    share: float
    """From 0 (wrong) to 1 (right)."""
    reason: str = ""
    """What is wrong, for the agent and the report."""


Verifier = Callable[[Sample, str], Finding | None]
"""Takes the sample and the extracted prediction. None: it does not apply here."""


def excerpt(text: str, limit: int = 100) -> str:
    return repr(text if len(text) <= limit else text[:limit] + "…")


def overlap(real: Counter[T], predicted: Counter[T]) -> float:
    """The F1 of two bags, so that what is added costs as much as what is left out."""
    size = real.total() + predicted.total()
    return 2 * (real & predicted).total() / size if size else 1.0
