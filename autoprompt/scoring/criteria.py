"""A rubric's pass-or-fail criteria, and what failing them costs."""

from collections.abc import Collection, Sequence

from autoprompt.scoring.outcome import CriterionFinding
from autoprompt.scoring.rubric import JudgePrompt


def find_criteria(prompt: JudgePrompt, failed: Sequence[Collection[str]]) -> tuple[CriterionFinding, ...]:
    """`failed` has, for each judgement of one prediction, the criteria that it failed."""
    scale = prompt.scale
    return tuple(
        CriterionFinding(
            name=name,
            failed=sum(name in own for own in failed) / (len(failed) or 1),
            cap=100 if criterion.cap is None else scale.percent(criterion.cap),
            penalty=scale.percent(scale.low + criterion.penalty),
        )
        for name, criterion in prompt.criteria.items()
    )


def apply_criteria(points: float, findings: Sequence[CriterionFinding]) -> float:
    """Penalties come off first, and then caps apply. Where judges differ, a failure counts by its share."""
    points = max(points - sum(each.failed * each.penalty for each in findings), 0.0)
    for each in sorted(findings, key=lambda each: -each.cap):
        points -= each.failed * max(points - each.cap, 0)
    return points
