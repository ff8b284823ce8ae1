"""The agent's three jobs: describe each kind of action, propose edits from failures, and draft a template."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from autoprompt.data.trajectory import Trajectory
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.notes.forms import Kind
from autoprompt.notes.offers import Notes
from autoprompt.prompts.edits import Edit, Per
from autoprompt.prompts.examples import show_example
from autoprompt.prompts.excerpts import clip
from autoprompt.prompts.template import Layout
from autoprompt.run.result import Refusal
from autoprompt.search.agent.briefing import show_prompt, show_targets, show_tried
from autoprompt.search.agent.cases import Case, show_case, show_cases
from autoprompt.search.agent.changes import as_edit, as_rule
from autoprompt.search.agent.logs import show_logs
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import SearchState

SMALL_CONTEXT = 8000
"""Under this many characters the agent is asked for one rule a failure, which a small model can manage."""
SMALL_READS = 4
"""Failures that it is then shown in a round. Each is a slow call, and further rules mostly repeat the first."""
SUCCESSES = 3
KIND_CHARS = 2000
"""What the agent reads of one kind of action, at least, when it describes it."""
MOST_DESCRIBING_CALLS = 4
NOTE_CHARS = 800


class Advice(BaseModel):
    edits: tuple[Edit, ...] = ()
    diagnoses: tuple[str, ...] = ()
    unusable: tuple[Refusal, ...] = ()
    """Replies that held no edit."""


@dataclass(frozen=True)
class Agent:
    model: Model
    context_chars: int
    style: str = "Plain and precise."
    instructions: str | None = None
    """Replaces the signature's own, for a rubric."""
    is_task: bool = False
    notes: Notes | None = None
    """The logs that it may read."""

    @property
    def _signatures(self) -> Any:
        from autoprompt.search.agent import signatures, task_signatures

        if self.instructions:
            return signatures.RUBRIC
        return task_signatures.TASK if self.is_task else signatures.WORLD

    def reads(self, room: int) -> int:
        """How many failures it can read at once."""
        return min(room, SMALL_READS) if self.context_chars < SMALL_CONTEXT else min(self.context_chars // 3000, 16)

    async def describe(self, pool: EditPool, ways: Sequence[Per]) -> Advice:
        """A short note for each of the commonest kinds of action, offered in these ways."""
        assert self.notes
        size = self.context_chars // KIND_CHARS
        kinds = self.notes.kinds[: size * MOST_DESCRIBING_CALLS]
        calls = math.ceil(len(kinds) / size)
        replies = await run_all([kinds[n::calls] for n in range(calls)], self._describe, limit=calls)
        refused = [reply for reply in replies if isinstance(reply, Refusal)]
        # A message that one trajectory alone shows may still be the environment's, and a note must quote it.
        guards = replace(pool.guards, max_edit_chars=NOTE_CHARS, case_values=())
        texts = {}
        for note in (note for reply in replies if not isinstance(reply, Refusal) for note in reply.notes):
            # One bad note must not cost the others.
            text = " ".join(note.note.split())
            if text and (reason := guards.refusal_of_text(Edit("add", text))):
                refused.append(Refusal(text=text, reason=reason))
            elif text:
                texts[note.action.strip(" `#")] = text
        unusable = tuple(refusal.model_copy(update={"source": "notes"}) for refusal in refused)
        return Advice(edits=tuple(self.notes.description_edits(texts, ways)), unusable=unusable)

    async def propose(
        self, pool: EditPool, state: SearchState, failures: Sequence[Case], room: int, successes: Sequence[Case] = ()
    ) -> Advice:
        """`state.best` is the candidate under which the cases ran."""
        if self.context_chars < SMALL_CONTEXT:
            return await self._propose_rules(pool, state, failures)
        fields = self._briefing(pool, state, failures, successes)
        reply = await self._ask(self._signatures.edits, state.round, **fields, style=self.style, most_edits=room)
        if isinstance(reply, Refusal):
            return Advice(unusable=(reply,))
        return Advice(
            edits=tuple(as_edit(pool, change) for change in reply.edits),
            diagnoses=tuple(cause.describe() for cause in reply.causes),
            unusable=() if reply.edits else (Refusal(text="", reason="the reply proposed no edit"),),
        )

    async def draft(self, pool: EditPool, train: Sequence[Trajectory], attempt: int) -> Advice:
        """A new text for each section that holds plain text and no locked block."""
        seed, locked = pool.seed, pool.guards.locked
        fixed = {block.section for block in seed.blocks if block.is_in(locked)}
        plain = dict.fromkeys(b.section for b in seed.blocks if b.literal and b.text and b.section not in fixed)
        sections = list(plain) or [pool.guards.open_section]
        prompt = show_prompt(seed, pool.guards, self.context_chars // 2)
        refused = show_tried(pool, (), self.context_chars // 6)
        room = self.context_chars - len(prompt) - len(refused)
        if self.notes:
            examples = show_logs(self.notes, self.notes.kinds, room)
        else:
            layout: Layout = "task" if self.is_task else "agentworld"
            samples = [sample for trajectory in train[:8] for sample in trajectory.samples()[:1]]
            examples = "\n\n".join(show_example(sample, layout, room // 20) for sample in samples)
        fields = {"prompt": prompt, "examples": examples, "sections": ", ".join(sections), "refused": refused}
        reply = await self._ask(self._signatures.draft, attempt, **fields, style=self.style)
        if isinstance(reply, Refusal):
            return Advice(unusable=(reply,))
        texts = {part.section.strip().lower(): part.text.strip() for part in reply.parts}
        edits = (Edit("rewrite" if plain else "add", texts.get(name.lower(), ""), section=name) for name in sections)
        return Advice(edits=tuple(edits))

    def _briefing(
        self, pool: EditPool, state: SearchState, failures: Sequence[Case], successes: Sequence[Case]
    ) -> dict[str, str]:
        """The failures get all the room that the other parts leave, and the logs what the failures then leave."""
        whole = self.context_chars
        in_prompt = [edit for name, edit in pool.edits.items() if name in state.best]
        fields = {
            "prompt": show_prompt(pool.template(state.best), pool.guards, whole // 3, in_prompt),
            "targets": clip(show_targets(pool.guards), whole // 12),
            "tried": show_tried(pool, pool.table(state), whole // 6, state.best),
        }
        if not self.instructions:
            fields["successes"] = show_cases(successes, whole // 12, title="Success", is_task=self.is_task) or "None."
        room = whole - sum(map(len, fields.values()))
        for_logs = whole // 8 if self.notes else 0
        fields["failures"] = show_cases(
            failures, room - for_logs, title="Failure", is_task=self.is_task, scores=not self.instructions
        )
        if not self.instructions and not self.is_task:
            room = min(room - len(fields["failures"]), whole // 3)
            fields["logs"] = show_logs(self.notes, self.notes.kinds, room) if self.notes else "None."
        return fields

    async def _describe(self, kinds: Sequence[Kind]) -> Any:
        from autoprompt.search.agent.signatures import DescribeActions

        assert self.notes
        logs = show_logs(self.notes, kinds, self.context_chars, in_depth=True)
        return await self._ask(DescribeActions, 0, logs=logs, most_characters=NOTE_CHARS * 3 // 4)

    async def _propose_rules(self, pool: EditPool, state: SearchState, failures: Sequence[Case]) -> Advice:
        tried = show_tried(pool, pool.table(state), self.context_chars // 4)
        examples = self._signatures.rule_examples
        edits, diagnoses, unusable = [], [], []
        for failure in failures:
            shown = show_case(failure, self.context_chars // 2, self.is_task)
            rule = await self._ask(self._signatures.rule, state.round, examples, tried=tried, failure=shown)
            if isinstance(rule, Refusal):
                unusable.append(rule)
            elif any(rule.instruction.strip() == example["instruction"] for example in examples):
                unusable.append(Refusal(text=rule.instruction, reason="it copies an example from its instructions"))
            else:
                edits.append(as_rule(pool, rule, failure))
                diagnoses.append(rule.mistake)
        return Advice(edits=tuple(edits), diagnoses=tuple(diagnoses), unusable=tuple(unusable))

    async def _ask(
        self, signature: Any, repeat: int, examples: Sequence[Mapping[str, str]] = (), /, **inputs: Any
    ) -> Any:
        """The reply's fields, or a `Refusal` that says why it has none."""
        from autoprompt.search.agent.bridge import UnusableReplyError, ask

        try:
            return await ask(
                self.model, signature, inputs, repeat=repeat, instructions=self.instructions, examples=examples
            )
        except UnusableReplyError as error:
            return Refusal(text="", reason=str(error))
