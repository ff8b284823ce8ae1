"""A prediction's score, with its reasons."""

from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Score:
    """All figures run from 0 to 100."""

    value: float | None
    """The objective's score, or None if the judge failed."""
    rules: float
    rubric: float | None = None
    dimensions: Mapping[str, float] = field(default_factory=dict)
    critique: str = ""
    """What the judge and the rule verifiers found wrong, for the agent and the report."""
    rubric_hash: str | None = None
    error: str = ""
    """Why `value` is None."""
    passed: bool = False
    """The binary rule result: an exact match but for runtime metadata, with no verifier objecting."""
    obeyed: float | None = None
    """The share of this turn's `checks` that the prediction met, or None if the turn has none."""
