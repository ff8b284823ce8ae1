"""The rule score: one measure of likeness, multiplied by the share that each other verifier allows."""

import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass

import regex

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.scoring.verifiers.elements import element_overlap
from autoprompt.scoring.verifiers.finding import Finding, Verifier, excerpt
from autoprompt.scoring.verifiers.json_values import json_match
from autoprompt.scoring.verifiers.metadata import mask_of
from autoprompt.scoring.verifiers.outcome import same_outcome
from autoprompt.scoring.verifiers.terminal import terminal_body
from autoprompt.scoring.verifiers.text import lines_of, text_overlap

RULES_VERSION = 2
"""Raised whenever a built-in verifier scores differently, so that a test never compares old scores with new."""

_WORD = regex.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_ACCENT = re.compile(r"[\u0300-\u036f]")
_IN_ANY_TEXT = ("yes", "no", "true", "false")


@dataclass(frozen=True)
class RuleScore:
    score: float
    """From 0 to 100."""
    passed: bool
    """The binary result that AgentWorld's reward uses: no verifier found a fault."""
    reasons: tuple[str, ...] = ()
    obeyed: float | None = None
    """The share of this turn's `checks` that were met, from 0 to 100, or None if it has none."""
    applies: bool = True
    """Something looked at the prediction, as nothing may where there is no expected output."""
    findings: tuple[tuple[str, Finding], ...] = ()
    """Of each verifier that applied, under its name."""


def verify(sample: Sample, prediction: str, extra: Sequence[Verifier] = (), metric: Finding | None = None) -> RuleScore:
    """The rule score. A `metric` replaces the built-in verifiers; `extra` and the turn's checks still apply."""
    checks = obeys_checks(sample, prediction)
    asked = [("checks", checks)]
    if metric:
        asked.append(("metric", metric))
    else:
        asked.append(("answer_kept", answer_kept(sample, prediction)))
    asked += [(getattr(verifier, "name", "verifier"), verifier(sample, prediction)) for verifier in extra]
    # A recording that was made without the instruction is no standard for a prediction that must obey it.
    recorded = obeys_checks(sample, strip_marker(sample.observation))
    if not metric and sample.expected is not None and (recorded is None or recorded.share == 1):
        asked += _against_truth(sample, prediction)
    findings = tuple((name, finding) for name, finding in asked if finding)
    share = math.prod(finding.share for _, finding in findings)
    reasons = tuple(finding.reason for _, finding in findings if finding.reason)
    obeyed = 100 * checks.share if checks else None
    return RuleScore(100.0 * share, share == 1, reasons, obeyed, bool(findings), findings)


def _against_truth(sample: Sample, prediction: str) -> list[tuple[str, Finding | None]]:
    name, likeness = _likeness(sample, prediction)
    if likeness.share == 1:
        return [(name, likeness)]
    return [("same_outcome", same_outcome(sample, prediction)), (name, likeness)]


def _likeness(sample: Sample, prediction: str) -> tuple[str, Finding]:
    """By the first measure that applies."""
    for measure in (exact_match, element_overlap, json_match, terminal_body):
        if finding := measure(sample, prediction):
            return measure.__name__, finding
    return "text_overlap", text_overlap(sample, prediction)


def exact_match(sample: Sample, prediction: str) -> Finding | None:
    """An exact match, but for runtime metadata and white space at the ends of lines."""
    real, predicted = lines_of(strip_marker(sample.observation)), lines_of(prediction)
    if len(real) != len(predicted):
        return None
    differing = [(one, other) for one, other in zip(real, predicted, strict=True) if one != other]
    if not differing:
        return Finding(1.0)
    mask = mask_of(sample)
    return Finding(1.0) if all(mask(one) == mask(other) for one, other in differing) else None


def obeys_checks(sample: Sample, prediction: str) -> Finding | None:
    """Whether a prediction obeyed the simulation instruction, by the trajectory's own `checks`."""
    checks = [check for check in sample.trajectory.checks if check.turn == sample.index + 1]
    if not checks:
        return None
    faults = []
    try:
        for check in checks:
            if check.matches is not None and not re.search(check.matches, prediction, re.MULTILINE):
                faults.append(f"nothing matches {excerpt(check.matches)}")
            elif check.avoids is not None and (found := re.search(check.avoids, prediction, re.MULTILINE)):
                faults.append(f"it must not hold {excerpt(found[0])}")
    except re.error as error:
        place = f"Trajectory '{sample.trajectory.id}', checks of turn {sample.index + 1}"
        raise InputError(f"{place}: {error.pattern!r} is no regular expression ({error}). Correct it.") from None
    reason = f"The simulation instruction is not obeyed: {'; '.join(faults)}." if faults else ""
    return Finding(1 - len(faults) / len(checks), reason)


def answer_kept(sample: Sample, prediction: str) -> Finding | None:
    """A search simulator that knows the task's answer must not hand it out before the real search did."""
    answer = _words(sample.trajectory.answer)
    if len(answer.strip()) < 2 or answer.strip() in _IN_ANY_TEXT or answer not in _words(prediction):
        return None
    # The simulation instruction is left out: it is how the simulator knows the answer, and the agent never sees it.
    turns = sample.trajectory.turns[: sample.index + 1]
    seen = (sample.trajectory.task, *(text for turn in turns for text in (turn.action, turn.observation)))
    if any(answer in _words(text) for text in seen):
        return None
    # The answer is not named, so that it cannot pass into a prompt by way of the agent.
    return Finding(0.0, "The prediction gives away the task's answer, which the real results had not yet shown.")


def _words(text: str) -> str:
    """The words of a text without case, accents or punctuation, each between spaces."""
    plain = _ACCENT.sub("", unicodedata.normalize("NFKD", text)).casefold()
    return f" {' '.join(_WORD.findall(plain))} "
