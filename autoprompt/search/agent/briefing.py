"""What the agent reads, cut to fit its context."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from autoprompt.data.layout import fenced
from autoprompt.data.trajectory import Sample
from autoprompt.prompts.excerpts import around_difference, clip
from autoprompt.prompts.template import Template
from autoprompt.run.result import EditEffect, Refusal


@dataclass(frozen=True)
class Failure:
    sample: Sample
    prediction: str
    critique: str


def show_failure(failure: Failure, limit: int) -> str:
    """The latest history that fits, and both observations around their first difference."""
    sample, share = failure.sample, max(limit // 8, 120)
    real, predicted = around_difference(sample.observation, failure.prediction, 2 * share)
    case = (
        f"Action:\n{fenced(clip(sample.action, share))}\nReal:\n{fenced(real)}\nPredicted:\n{fenced(predicted)}\n"
        f"Critique: {clip(failure.critique, share)}"
    )
    earlier = [("Initial state", sample.trajectory.initial_state), ("Instruction", sample.trajectory.instruction)]
    earlier += [(f"Turn {n}", f"{turn.action}\n->\n{turn.observation}") for n, turn in enumerate(sample.history, 1)]
    for heading, text in reversed(earlier):
        shown = f"{heading}:\n{fenced(clip(text, share))}\n" if text else ""
        if len(shown) + len(case) > limit:
            return f"(What came before is left out.)\n{case}"
        case = shown + case
    return case


def show_failures(failures: Sequence[Failure], limit: int) -> str:
    return "\n\n".join(f"# Failure {n}\n{show_failure(f, limit // len(failures))}" for n, f in enumerate(failures, 1))


def show_prompt(template: Template, locked: Collection[str], limit: int) -> str:
    """Long blocks are cut first, so that as many as can be stay whole."""
    longest = limit
    while longest > 80 and sum(min(len(block.text), longest) + 20 for block in template.blocks) > limit:
        longest = longest * 3 // 4
    lines = []
    for block in template.blocks:
        fixed = not block.literal or block.id in locked or block.section in locked
        lines.append(f"[{block.id}{', fixed' if fixed else ''}]\n{clip(block.text, longest)}")
    return "\n\n".join(lines) or "(Empty so far. What you add follows each case's own system prompt.)"


def show_tried(edits: Sequence[EditEffect], refused: Sequence[Refusal], limit: int) -> str:
    lines = [f"- refused, because {refusal.reason}: {_line(refusal.text)}" for refusal in reversed(refused[-12:])]
    for edit in edits:
        effect = "not measured yet" if edit.effect is None else f"{edit.effect:+.1f}"
        if edit.source != "demonstration":
            lines.append(f"- {edit.id} ({edit.kind}, {edit.state}, {effect}): {_line(edit.text)}")
    return clip("\n".join(lines), limit) or "None."


def _line(text: str) -> str:
    return " ".join(clip(text, 400).split())
