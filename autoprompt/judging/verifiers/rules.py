"""The rule score: one measure of likeness, multiplied by the share that each other verifier allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Sample
from autoprompt.judging.verifiers.checks import obeys_checks
from autoprompt.judging.verifiers.exact import exact_match
from autoprompt.judging.verifiers.finding import Verifier
from autoprompt.judging.verifiers.text import text_overlap

RULES_VERSION = 1
"""Raised whenever a built-in verifier scores differently, so that old and new scores are not mixed in one run."""


@dataclass(frozen=True)
class RuleScore:
    score: float
    """From 0 to 100."""
    passed: bool
    """The binary result that AgentWorld's reward uses: no verifier found a fault."""
    reasons: tuple[str, ...] = ()
    obeyed: float | None = None
    """The share of this turn's `checks` that were met, from 0 to 100, or None if it has none."""


def verify(sample: Sample, prediction: str, extra: Sequence[Verifier] = ()) -> RuleScore:
    checks = obeys_checks(sample, prediction)
    likeness = exact_match(sample, prediction) or text_overlap(sample, prediction)
    findings = [found for found in (checks, *(verifier(sample, prediction) for verifier in extra), likeness) if found]
    share = math.prod(finding.share for finding in findings)
    reasons = tuple(finding.reason for finding in findings if finding.reason)
    return RuleScore(100 * share, share == 1, reasons, 100 * checks.share if checks else None)
