"""What the agent reads, cut to fit its context."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from autoprompt.data.layout import fenced
from autoprompt.data.trajectory import Sample
from autoprompt.prompts.excerpts import around_difference, clip
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Template
from autoprompt.run.result import EditEffect, Refusal

_AFTER_HISTORY = "(The system prompt stays as it is. What you add is sent after the history and the latest action.)"


@dataclass(frozen=True)
class Case:
    """A sample of `train`, as the prompt that is shown with it answered it."""

    sample: Sample
    prediction: str
    score: float
    """From 0 to 100."""
    critique: str
    """What the metric, the rules or the judge found wrong, or why the model failed."""


def show_failure(failure: Case, limit: int, is_task: bool = False) -> str:
    """The latest history that fits, and both observations around their first difference."""
    sample, share = failure.sample, max(limit // 8, 120)
    real, predicted = around_difference(sample.observation, failure.prediction, 2 * share)
    parts = {"Action": clip(sample.action, share), "Real": real, "Predicted": predicted}
    if is_task:  # whose input is often long, and its output short
        room = max(5 * share - len(real) - len(predicted), share)
        expected = {} if sample.expected is None else {"Expected": real}
        parts = {"Input": clip(sample.action, room), **expected, "Output": predicted}
    case = "".join(f"{name}:\n{fenced(text)}\n" for name, text in parts.items())
    case += f"Critique: {clip(failure.critique, share)}"
    earlier = [("Initial state", sample.trajectory.initial_state), ("Instruction", sample.trajectory.instruction)]
    earlier += [(f"Turn {n}", f"{turn.action}\n->\n{turn.observation}") for n, turn in enumerate(sample.history, 1)]
    for heading, text in reversed(earlier):
        shown = f"{heading}:\n{fenced(clip(text, share))}\n" if text else ""
        if len(shown) + len(case) > limit:
            return f"(What came before is left out.)\n{case}"
        case = shown + case
    return case


def show_failures(failures: Sequence[Case], limit: int, is_task: bool = False) -> str:
    shown = (show_failure(failure, limit // len(failures), is_task) for failure in failures)
    return "\n\n".join(f"# Failure {n}\n{text}" for n, text in enumerate(shown, 1))


def show_prompt(template: Template, guards: Guards, limit: int) -> str:
    """Long blocks are cut first, so that as many as can be stay whole."""
    longest = limit
    while longest > 80 and sum(min(len(block.text), longest) + 20 for block in template.blocks) > limit:
        longest = longest * 3 // 4
    lines, locked = [], guards.fixed
    for block in template.blocks:
        fixed = not block.literal or block.id in locked or block.section in locked
        lines.append(f"[{block.id}{', fixed' if fixed else ''}]\n{clip(block.text, longest)}")
    if guards.placement == "after_history":
        lines.append(_AFTER_HISTORY)
    return "\n\n".join(lines) or "(Empty so far. What you add follows each case's own system prompt.)"


def show_tried(
    edits: Sequence[EditEffect], refused: Sequence[Refusal], limit: int, in_prompt: Collection[str] = ()
) -> str:
    """The edits `in_prompt` come first, where they are the last to be cut."""
    written = [edit for edit in edits if edit.source != "demonstration"]
    lines = [_show_edit(edit, "in the prompt, ") for edit in written if edit.id in in_prompt]
    lines += [f"- refused, because {refusal.reason}: {_line(refusal.text)}" for refusal in reversed(refused[-12:])]
    lines += [_show_edit(edit) for edit in written if edit.id not in in_prompt]
    return clip("\n".join(lines), limit) or "None."


def _show_edit(edit: EditEffect, mark: str = "") -> str:
    effect = "not measured yet" if edit.effect is None else f"{edit.effect:+.1f}"
    when = f", when {_line(json.dumps(edit.when, ensure_ascii=False))}" if edit.when else ""
    return f"- {edit.id} ({mark}{edit.kind}, {edit.state}, {effect}{when}): {_line(edit.text)}"


def _line(text: str) -> str:
    return " ".join(clip(text, 400).split())
