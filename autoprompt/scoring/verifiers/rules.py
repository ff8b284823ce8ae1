"""The rule score: one measure of likeness, multiplied by the share that each other verifier allows."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.checks import obeys_checks
from autoprompt.scoring.verifiers.elements import element_overlap
from autoprompt.scoring.verifiers.exact import exact_match
from autoprompt.scoring.verifiers.finding import Finding, Verifier
from autoprompt.scoring.verifiers.json_values import json_match
from autoprompt.scoring.verifiers.leak import answer_kept
from autoprompt.scoring.verifiers.outcome import same_outcome
from autoprompt.scoring.verifiers.terminal import terminal_body
from autoprompt.scoring.verifiers.text import text_overlap

RULES_VERSION = 1
"""Raised whenever a built-in verifier scores differently, so that a test never compares old scores with new."""

MEASURES: tuple[Verifier, ...] = (exact_match, element_overlap, json_match, terminal_body)
"""Of likeness. The first that applies is used, and plain text overlap if none does."""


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
    findings = [checks, answer_kept(sample, prediction), *(verifier(sample, prediction) for verifier in extra)]
    # A recording that was made without the instruction is no standard for a prediction that must obey it.
    recorded = obeys_checks(sample, strip_marker(sample.observation))
    if recorded is None or recorded.share == 1:
        findings += _against_truth(sample, prediction)
    share = math.prod(finding.share for finding in findings if finding)
    reasons = tuple(finding.reason for finding in findings if finding and finding.reason)
    return RuleScore(100.0 * share, share == 1, reasons, 100 * checks.share if checks else None)


def _against_truth(sample: Sample, prediction: str) -> list[Finding | None]:
    likeness = next(filter(None, (measure(sample, prediction) for measure in MEASURES)), None)
    likeness = likeness or text_overlap(sample, prediction)
    return [likeness] if likeness.share == 1 else [same_outcome(sample, prediction), likeness]
