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
from autoprompt.run.result import Refusal
from autoprompt.run.session import Session
from autoprompt.search.edit_pool import EditPool, Screened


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
    """One for a run, so that one question is open at a time. Measuring goes on meanwhile."""

    def __init__(self, session: Session, function: Callable[[Proposal], Any]) -> None:
        self._session, self._function = session, function
        self._turn = asyncio.Lock()

    async def review(self, step: str, domain: str, pool: EditPool, screened: Screened) -> Screened:
        """Each answer is recorded at once, so none is asked for twice. The user's own ideas pass unasked."""
        admitted: list[Edit] = []
        refused, dropped = list(screened.refused), []
        for edit in screened.admitted:
            answer = True
            if edit.source != "idea":
                others = [*admitted, *(each for each in screened.admitted if each is not edit)]
                ask = partial(self._ask, domain, pool, edit, others)
                answer = await self._session.journal.once(f"{step}/review/{edit.id}", None, ask)
            if isinstance(answer, str):
                admitted.append(_reworded(edit, answer))
                dropped.append(edit)  # or the agent could bring the same question again
            elif answer:
                admitted.append(edit)
            else:
                reason = f"the user refused it, as edit {edit.id}"
                refused.append(Refusal(text=pool.describe(edit), reason=reason, source=edit.source))
                dropped.append(edit)
        return Screened(tuple(admitted), tuple(refused), tuple(dropped))

    async def _ask(self, domain: str, pool: EditPool, edit: Edit, others: list[Edit]) -> bool | str:
        old = "" if edit.kind == "delete" else "\n".join(block.text for block in edit.touches(pool.seed))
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
                    objection = pool.guards.refusal(_reworded(edit, answer), [*pool.edits.values(), *others]) or ""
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


def _reworded(edit: Edit, text: str) -> Edit:
    return replace(edit, text=text.strip(), parts=(), source="reworded")
