"""From a template and a sample to the messages that the world model gets. Nothing else writes them."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import combinations
from typing import Any

from autoprompt.data.kinds import sample_kind, tool_name
from autoprompt.data.layout import exchange
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError
from autoprompt.models.calls import Message
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.template import ACTION_KIND, SLOTS, Template

_HEADINGS = {"initial_state": "**Current State:**", "instruction": "**Simulation Instruction:**"}
_MARK = "\0"


@dataclass(frozen=True)
class Context:
    """What all the candidates of one domain share."""

    variables: Mapping[str, Any] = field(default_factory=dict)
    retriever: Retriever = field(default_factory=lambda: Retriever(()))
    row_template: Template | None = None
    """The template that rows' own system prompts were filled from."""
    max_history_chars: int | None = None

    def first_turn(self, sample: Sample) -> int:
        """The index of the oldest turn that is sent. It depends on no prompt, so all candidates see one history."""
        if self.max_history_chars is None:
            return 0
        room = self.max_history_chars
        for index in reversed(range(sample.index)):
            turn = sample.trajectory.turns[index]
            room -= len(turn.action) + len(turn.observation)
            if room < 0:
                return index + 1
        return 0

    def values(self, trajectory: Trajectory) -> dict[str, Any]:
        values = {
            "domain": trajectory.domain,
            "tool_definitions": _tool_lines(trajectory.tools),
            "tool_names": tuple(map(tool_name, trajectory.tools)),
            ACTION_KIND: "",
            "tools_inferred": trajectory.tools_inferred,
            "initial_state": trajectory.initial_state,
            "instruction": trajectory.instruction,
            "demonstrations": "",
            **self.variables,
        }
        if self.row_template is None or not trajectory.system_prompt:
            return values
        if (recovered := recover_slots(self.row_template, values, trajectory.system_prompt)) is None:
            raise InputError(
                f"The system_str of {trajectory.domain} row {trajectory.id} was not filled from "
                f"{self.row_template.origin}. Correct `row_template`, or remove it to add guidance to each row."
            )
        return recovered


@dataclass(frozen=True)
class Prompt:
    template: Template
    context: Context = field(default_factory=Context)

    def system(self, sample: Sample) -> str:
        values = self._values(sample)
        if self.template.retrieval and not self.template.retrieves_after_history:
            values["demonstrations"] = "\n\n".join(filter(None, [values["demonstrations"], self._retrieved(sample)]))
        text = self.template.render(values)
        own = sample.trajectory.system_prompt if self.context.row_template is None else None
        if not own:
            return text
        return f"{own}\n\n{text}" if text.strip() else own

    def after_history(self, sample: Sample) -> str:
        """What ends the last user message, with the blank line before it. Earlier turns never hold it."""
        if not self.template.has_after_history:
            return ""
        values = self._values(sample)
        if self.template.retrieval and self.template.retrieves_after_history:
            values["demonstrations"] = self._retrieved(sample)
        text = self.template.render_after_history(values)
        return f"\n\n{text}" if text else ""

    def messages(self, sample: Sample) -> tuple[Message, ...]:
        """The request for the sample's observation."""
        system, trajectory, first = self.system(sample), sample.trajectory, self.context.first_turn(sample)
        texts = [text for index in range(first, sample.index + 1) for text in self.exchange(trajectory, index)][:-1]
        if first and trajectory.task and not self.template.plain_turns:  # it stood in a turn that is left out
            texts[0] = f"**Task Instruction:**\n{trajectory.task}\n\n{texts[0]}"
        if not self.template.is_task:
            texts[0] = self._unslotted(trajectory) + texts[0]
        texts[-1] += self.after_history(sample)
        turns = [Message("assistant" if n % 2 else "user", text) for n, text in enumerate(texts)]
        if self.template.is_task:  # In a chat, one side may speak twice, or the assistant first.
            turns = [*(message for message in turns[:-1] if message.content), turns[-1]]
        return (Message("system", system), *turns) if system.strip() else tuple(turns)

    def exchange(self, trajectory: Trajectory, index: int) -> tuple[str, str]:
        """A turn's user and assistant texts, in this template's layout."""
        turn = trajectory.turns[index]
        return (turn.action, turn.observation) if self.template.plain_turns else exchange(trajectory, index)

    def _values(self, sample: Sample) -> dict[str, Any]:
        values = self.context.values(sample.trajectory)
        if ACTION_KIND in self.template.names and ACTION_KIND not in self.context.variables:
            values[ACTION_KIND] = sample_kind(sample)
        return values

    def _retrieved(self, sample: Sample) -> str:
        assert self.template.retrieval
        return self.context.retriever.show(sample, self.template.retrieval, self.template.layout)

    def _unslotted(self, trajectory: Trajectory) -> str:
        """A state or an instruction that the template has no slot for opens the first turn, so it is never lost."""
        return "".join(
            f"{heading}\n{text}\n\n"
            for slot, heading in _HEADINGS.items()
            if (text := getattr(trajectory, slot)) and slot not in self.template.names
        )


def _tool_lines(tools: Sequence[Mapping[str, Any]]) -> str:
    return "\n".join(json.dumps(tool, ensure_ascii=False) for tool in tools)


def recover_slots(template: Template, values: Mapping[str, Any], prompt: str) -> dict[str, Any] | None:
    """The values for which `template` renders as a row's `prompt`, outer white space apart, or None."""
    used = [slot for slot in SLOTS if slot in template.names]
    # An empty slot can take its heading with it, so each choice of filled slots has its own frame.
    for count in range(len(used), -1, -1):
        for filled in combinations(used, count):
            for inferred in (False, True):
                known = {**values, **dict.fromkeys(SLOTS, ""), "tools_inferred": inferred}
                frame = template.render(known | {slot: f"{_MARK}{slot}{_MARK}" for slot in filled})
                found = _match(frame.strip().split(_MARK), prompt.strip())
                if found is not None and template.render(known | found).strip() == prompt.strip():
                    return known | found
    return None


def _match(pieces: list[str], prompt: str) -> dict[str, str] | None:
    """`pieces` is text, slot, text, …, text. An empty slot at either end has taken its white space with it."""
    head, tail = pieces[0].rstrip(), pieces[-1].lstrip()
    if not prompt.startswith(head) or not prompt.endswith(tail):
        return None
    found, at = {}, len(pieces[0])
    for n in range(1, len(pieces), 2):
        following = pieces[n + 1]
        is_last = n == len(pieces) - 2
        end = len(prompt) - len(following) if is_last else prompt.find(following.rstrip() or following, at)
        if end < 0:
            return None
        found[pieces[n]], at = prompt[at:end], end + len(following)
    return found
