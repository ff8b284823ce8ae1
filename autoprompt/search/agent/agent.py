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
    """Replaces the signature's own, for a rubric."""
    is_task: bool = False

    @property
    def _signatures(self) -> Any:
        from autoprompt.search.agent import signatures, task_signatures

        if self.instructions:
            return signatures.RUBRIC
        return task_signatures.TASK if self.is_task else signatures.WORLD

    def reads(self, room: int) -> int:
        """How many failures it can read at once."""
        return min(room, SMALL_READS) if self.context_chars < SMALL_CONTEXT else min(self.context_chars // 3000, 16)

    async def propose(self, pool: EditPool, state: SearchState, failures: Sequence[Case], room: int) -> Advice:
        """`state.best` is the candidate under which the failures happened."""
        if self.context_chars < SMALL_CONTEXT:
            return await self._propose_rules(pool, state, failures)
        reply = await self._ask(
            self._signatures.edits,
            state.round,
            prompt=show_prompt(pool.template(state.best), pool.guards, self.context_chars // 3),
            tried=show_tried(pool.table(state), pool.refused, self.context_chars // 6, state.best),
            failures=show_failures(failures, self.context_chars // 2, self.is_task),
            style=self.style,
            most_edits=room,
        )
        if isinstance(reply, Refusal):
            return Advice(unusable=(reply,))
        return Advice(
            edits=tuple(_as_edit(pool, change) for change in reply.edits),
            diagnoses=tuple(cause.describe() for cause in reply.causes),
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
            self._signatures.draft,
            attempt,
            prompt=show_prompt(seed, pool.guards, self.context_chars // 2),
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
        replies = [
            await self._ask(
                self._signatures.rule,
                state.round,
                self._signatures.rule_examples,
                tried=tried,
                failure=show_failure(f, self.context_chars // 2, self.is_task),
            )
            for f in failures
        ]
        rules = [(reply, f) for reply, f in zip(replies, failures, strict=True) if not isinstance(reply, Refusal)]
        return Advice(
            edits=tuple(_as_rule(pool, rule, failure) for rule, failure in rules),
            diagnoses=tuple(rule.mistake for rule, _ in rules),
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


def _as_rule(pool: EditPool, rule: Any, failure: Case) -> Edit:
    from autoprompt.search.agent.signatures import as_triggers

    # A small model also copies the examples' triggers, or a word of the observation.
    when = tuple(text for text in as_triggers(rule.get("when")) if text in failure.sample.action)
    return Edit("add", rule.instruction.strip(), section=pool.guards.open_section, reason=rule.mistake, when=when)


def _as_edit(pool: EditPool, change: Any) -> Edit:
    target = _name_in(pool, change.target)
    edit = Edit(change.kind, change.text.strip(), reason=change.reason, when=tuple(getattr(change, "when", ())))
    if change.kind == "delete":
        return replace(edit, text="", block=target)
    earlier = _tried(pool, _name_in(pool, change.replaces))
    if earlier is None and change.kind == "replace":
        earlier = _tried(pool, target)
    if earlier:
        return _rewording(pool, edit, earlier)
    section = target.partition(".")[0]
    if change.kind == "add":
        may_choose = section in pool.seed.sections and pool.guards.placement == "system"
        return replace(edit, section=section if may_choose else pool.guards.open_section)
    if change.kind == "rewrite":
        return replace(edit, section=section)
    return replace(edit, block=target)


def _name_in(pool: EditPool, written: str) -> str:
    """A section, a block or an edit, as the template spells it."""
    wanted = written.strip(" []").removesuffix(", fixed").lower()
    names = (*pool.seed.sections, *(block.id for block in pool.seed.blocks))
    return next((name for name in names if name.lower() == wanted), wanted)


def _tried(pool: EditPool, name: str) -> Edit | None:
    """By its id, or by that of the block which it adds. Retrieval has no wording."""
    edit = pool.edits.get(name.removeprefix("new."))
    return edit if edit and edit.kind != "retrieve" else None


def _rewording(pool: EditPool, edit: Edit, earlier: Edit) -> Edit:
    """It claims what `earlier` claims, so the two are alternatives."""
    if earlier.kind == "add":
        return replace(edit, kind="add", block=min(earlier.claims(pool.seed)), section=earlier.section)
    if earlier.kind == "rewrite":
        return replace(edit, kind="rewrite", block=earlier.id, section=earlier.section)
    return replace(edit, kind="replace", block=earlier.block)
