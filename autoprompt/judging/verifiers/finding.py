"""What a verifier says of a prediction."""

from collections.abc import Callable
from dataclasses import dataclass

from autoprompt.data.trajectory import Sample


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
