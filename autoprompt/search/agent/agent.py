"""The agent's two jobs: propose edits from failures, and draft a template in a style."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from pydantic import BaseModel

from autoprompt.data.trajectory import Trajectory
from autoprompt.models.calls import Model
from autoprompt.prompts.demonstrations import format_turns
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.excerpts import clip
from autoprompt.prompts.template import Layout
from autoprompt.run.result import Refusal
from autoprompt.search.agent.briefing import Case, show_failure, show_failures, show_prompt, show_tried
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import SearchState

SMALL_CONTEXT = 8000
"""Under this many characters the agent is asked for one rule a failure, which a small model can manage."""
SMALL_READS = 4
"""Failures that it is then shown in a round. Each is a slow call, and further rules mostly repeat the first."""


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
    """Replaces the signature's own, for a text other than a world model's prompt."""
    is_task: bool = False

    @property
    def _signatures(self) -> Any:
        from autoprompt.search.agent import signatures, task_signatures

        return task_signatures if self.is_task else signatures

    def reads(self, room: int) -> int:
        """How many failures it can read at once."""
        return min(room, SMALL_READS) if self.context_chars < SMALL_CONTEXT else min(self.context_chars // 3000, 16)

    async def propose(self, pool: EditPool, state: SearchState, failures: Sequence[Case], room: int) -> Advice:
        if self.context_chars < SMALL_CONTEXT:
            return await self._propose_rules(pool, state, failures)
        reply = await self._ask(
            self._signatures.ProposeEdits,
            state.round,
            prompt=show_prompt(pool.template(state.best), pool.guards.locked, self.context_chars // 3),
            tried=show_tried(pool.table(state), pool.refused, self.context_chars // 6),
            failures=show_failures(failures, self.context_chars // 2, self.is_task),
            style=self.style,
            most_edits=room,
        )
        if isinstance(reply, Refusal):
            return Advice(unusable=(reply,))
        return Advice(
            edits=tuple(_as_edit(pool, change) for change in reply.edits),
            diagnoses=tuple(
                cause.cause if self.is_task else f"{cause.cause} ({cause.values})" for cause in reply.causes
            ),
            unusable=() if reply.edits else (Refusal(text="", reason="the reply proposed no edit"),),
        )

    async def draft(self, pool: EditPool, train: Sequence[Trajectory], attempt: int) -> Advice:
        """A new text for each section that holds plain text and no locked block."""
        seed, locked = pool.seed, pool.guards.locked
        fixed = {block.section for block in seed.blocks if block.id in locked or block.section in locked}
        plain = dict.fromkeys(b.section for b in seed.blocks if b.literal and b.text and b.section not in fixed)
        sections = list(plain) or [pool.guards.open_section]
        layout: Layout = "task" if self.is_task else "agentworld"
        turns = [trajectory.turns[0] for trajectory in train[:8]]
        reply = await self._ask(
            self._signatures.DraftTemplate,
            attempt,
            prompt=show_prompt(seed, locked, self.context_chars // 2),
            examples=clip(format_turns(turns, self.context_chars // 48, layout=layout), self.context_chars // 3),
            style=self.style,
            sections=", ".join(sections),
            refused=show_tried((), pool.refused, self.context_chars // 6),
        )
        if isinstance(reply, Refusal):
            return Advice(unusable=(reply,))
        texts = {part.section.strip().lower(): part.text.strip() for part in reply.parts}
        kind: Any = "rewrite" if plain else "add"
        return Advice(edits=tuple(Edit(kind, texts.get(name.lower(), ""), section=name) for name in sections))

    async def _propose_rules(self, pool: EditPool, state: SearchState, failures: Sequence[Case]) -> Advice:
        tried = show_tried(pool.table(state), pool.refused[-2:], self.context_chars // 4)
        examples = () if self.instructions else self._signatures.RULE_EXAMPLES  # they are about a prompt
        replies = [
            await self._ask(
                self._signatures.ProposeRule,
                state.round,
                examples,
                tried=tried,
                failure=show_failure(f, self.context_chars // 2, self.is_task),
            )
            for f in failures
        ]
        rules = [reply for reply in replies if not isinstance(reply, Refusal)]
        section = pool.guards.open_section
        return Advice(
            edits=tuple(Edit("add", r.instruction.strip(), section=section, reason=r.mistake) for r in rules),
            diagnoses=tuple(rule.mistake for rule in rules),
            unusable=tuple(reply for reply in replies if isinstance(reply, Refusal)),
        )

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


def _as_edit(pool: EditPool, change: Any) -> Edit:
    target = change.target.strip(" []").removesuffix(", fixed")
    names = (*pool.seed.sections, *(block.id for block in pool.seed.blocks))
    target = next((name for name in names if name.lower() == target.lower()), target.lower())
    edit = Edit(change.kind, change.text.strip(), reason=change.reason)
    if change.kind == "add":
        section = target.partition(".")[0]
        return replace(edit, section=section if section in pool.seed.sections else pool.guards.open_section)
    if change.kind == "rewrite":
        return replace(edit, section=target.partition(".")[0])
    if change.kind == "delete":
        return replace(edit, text="", block=target)
    # Rewording an earlier edit makes an alternative to it.
    earlier = pool.edits.get(target.removeprefix("new."))
    if earlier and earlier.kind == "add":
        return replace(edit, kind="add", block=min(earlier.claims(pool.seed)), section=earlier.section)
    return replace(edit, block=earlier.block if earlier else target)
