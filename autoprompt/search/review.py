"""A person accepts, rewords or refuses each proposal before it costs an evaluation."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from autoprompt.errors import AutoPromptError, InputError
from autoprompt.functions.calling import call, explain
from autoprompt.functions.function import name_of
from autoprompt.prompts.edits import Edit
from autoprompt.run.journal import dumped
from autoprompt.run.session import Session
from autoprompt.search.edit_pool import EditPool, Screened
from autoprompt.search.recorded import apply_answers, recorded_answers, reworded


@dataclass(frozen=True)
class Proposal:
    """What `review` is given. It returns True to accept it, False to refuse it, or a better text.

    >>> def review(proposal):
    ...     return len(proposal.text) < 500
    """

    id: str
    domain: str
    kind: str
    """`add`, `replace`, `rewrite`, `delete` or `retrieve`."""
    source: str
    text: str
    """What it adds, or else what it removes."""
    replaces: str
    """The seed's text that it takes the place of."""
    reason: str
    when: tuple[str, ...]
    can_reword: bool
    """False for a removal, for retrieval and for notes."""
    objection: str = ""
    """When it comes again: why the guards refused your wording."""


class Reviewer:
    """Asks the user's `function` about proposals, one at a time in the whole run. Measuring goes on meanwhile.

    With no `function` it asks nothing, but the answers that the run has recorded still hold.
    """

    def __init__(self, session: Session, function: Callable[[Proposal], Any] | None = None) -> None:
        self._session, self._function = session, function
        self._turn = asyncio.Lock()

    async def review(self, step: str, domain: str, pool: EditPool, screened: Screened) -> Screened:
        """Each answer is recorded at once, so none is asked for twice. The user's own ideas pass unasked."""
        journal = self._session.journal
        _, answers = recorded_answers(journal, step)
        for edit in screened.admitted:
            if self._function and edit.source != "idea" and edit.id not in answers:
                others = (*apply_answers(pool, screened, answers).admitted, *screened.admitted)
                ask = partial(self._ask, domain, pool, edit, [each for each in others if each.id != edit.id])
                answers[edit.id] = await journal.once(f"{step}/review/{edit.id}", dumped(Edit, edit), ask)
        return apply_answers(pool, screened, answers)

    async def _ask(self, domain: str, pool: EditPool, edit: Edit, others: list[Edit]) -> bool | str:
        old = "" if edit.kind == "delete" else pool.old_text(edit)
        can_reword = edit.kind in ("add", "replace", "rewrite") and edit.source != "notes"
        text = pool.describe(edit)
        proposal = Proposal(edit.id, domain, edit.kind, edit.source, text, old, edit.reason, edit.when, can_reword)
        tried: set[str] = set()
        async with self._turn:
            while isinstance(answer := await self._answer(proposal), str):
                if answer.strip() == text.strip():
                    return True
                objection = "its text cannot be changed"
                if can_reword:
                    objection = pool.guards.refusal(reworded(edit, answer), [*pool.edits.values(), *others]) or ""
                if not objection:
                    return answer
                if answer in tried:
                    raise InputError(
                        f"review: the same text was given twice for edit {edit.id}, and is refused because "
                        f"{objection}. Run it again, and answer otherwise. From Python, read `objection`."
                    )
                tried.add(answer)
                proposal = replace(proposal, objection=objection)
            return answer

    async def _answer(self, proposal: Proposal) -> bool | str:
        assert self._function
        name = name_of(self._function)
        try:
            with self._session.progress.hidden():
                answer = await call(self._function, proposal)
        except AutoPromptError:
            raise
        except Exception as error:
            fault = explain(error, self._function)
            raise InputError(f"review: {fault}. Correct {name}. Finished calls and answers are kept.") from error
        if not isinstance(answer, bool | str):
            raise InputError(f"review: {name} returned {answer!r:.80}. Return True, False or the new text.")
        return answer
