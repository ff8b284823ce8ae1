"""A user's own function in the agent's place: what it is told, and what it answers."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any, Literal

from autoprompt.errors import InputError
from autoprompt.functions.calling import call, explain
from autoprompt.functions.code import FunctionCode
from autoprompt.functions.function import Function, name_of
from autoprompt.prompts import edits
from autoprompt.run.result import Refusal
from autoprompt.search.agent.agent import Advice
from autoprompt.search.agent.cases import Case
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import SearchState

_KEY = "search.proposer"


@dataclass(frozen=True)
class Edit:
    """A text to add to the prompt. The search measures it apart from the other edits.

    >>> autoprompt.Edit("Refunds go to billing.", when="refund").when
    ('refund',)
    """

    text: str
    """Literal text: nothing in it is filled in or run."""
    when: Sequence[str] = ()
    """It is expected to matter where the input holds one of these texts. The result lists them. The prompt does not."""
    replaces: str | None = None
    """The id of an earlier edit. The two are then alternatives, and never meet in one prompt."""

    def __post_init__(self) -> None:
        when = tuple(self.when) if isinstance(self.when, Iterable) and not isinstance(self.when, str) else (self.when,)
        if not isinstance(self.text, str):
            raise InputError(f"Edit: `text` is {self.text!r:.60}. Give the text to add, as a str.")
        if not all(isinstance(text, str) for text in when):
            raise InputError(f"Edit: `when` is {self.when!r:.60}. Give texts that the input may hold, or leave it out.")
        if not isinstance(self.replaces, str | None):
            raise InputError(f"Edit: `replaces` is {self.replaces!r:.60}. Give the `id` of one of `briefing.tried`.")
        object.__setattr__(self, "when", when)


@dataclass(frozen=True)
class TriedEdit:
    """An edit that the search has taken up, from whatever source."""

    id: str
    text: str
    state: Literal["kept", "open", "dropped"]
    """`open` is still in doubt."""
    effect: float | None
    """Its estimated gain in points. None until it is measured."""
    when: tuple[str, ...] = ()
    """As its proposer gave it."""
    in_prompt: bool = False
    """It was in the prompt for the briefing's cases. If one shows the fault that it is about, reword it."""
    overruled: bool = False
    """The user set its `state`, with `keep` or `drop`."""


@dataclass(frozen=True)
class Briefing:
    """What `search.proposer` is given. It returns a list of `Edit`s, the most promising first."""

    prompt: str
    """The prompt that answered the cases: the seed with the most promising edits so far."""
    room: int
    """How many edits are wanted. Further ones are left out."""
    cases: tuple[Case, ...]
    """The worst first. Successes are among them."""
    tried: tuple[TriedEdit, ...]
    """The most helpful first."""


def load_proposer(choice: Function | str) -> Callable[..., Any]:
    return choice.loaded(_KEY) if isinstance(choice, Function) else FunctionCode.read(choice).load(_KEY, "briefing")


def proposer_hashes(choice: Function | str | None) -> dict[str, str]:
    if isinstance(choice, str):
        return {_KEY: FunctionCode.read(choice).version()}
    return {_KEY: str(choice)} if choice else {}


async def ask_proposer(
    choice: Function | str, pool: EditPool, state: SearchState, prompt: str, cases: Sequence[Case], room: int
) -> Advice:
    function = load_proposer(choice)
    tried = tuple(
        TriedEdit(row.id, row.text, row.state, row.effect, row.when, row.id in state.best, row.overruled)
        for row in pool.table(state)
    )
    briefing = Briefing(prompt, room, tuple(sorted(cases, key=lambda case: case.score)), tried)
    try:
        answer = await call(function, briefing)
        is_list = isinstance(answer, Iterable) and not isinstance(answer, str | dict)
        proposed = list(answer) if is_list else [answer]
    except Exception as error:
        raise InputError(
            f"{_KEY}: {explain(error, function)}. Correct {name_of(function)}. Finished calls are kept."
        ) from error
    if not all(isinstance(edit, Edit | str) for edit in proposed):
        raise InputError(f"{_KEY}: {name_of(function)} returned {answer!r:.80}. Return a list of autoprompt.Edit.")
    return _as_advice([Edit(edit) if isinstance(edit, str) else edit for edit in proposed], pool)


def _as_advice(proposed: Sequence[Edit], pool: EditPool) -> Advice:
    usable, unusable = [], []
    for edit in proposed:
        earlier = pool.edits.get(edit.replaces or "")
        if edit.replaces and not earlier:
            reason = f"it replaces {edit.replaces!r}, which is the id of no earlier edit"
            unusable.append(Refusal(text=edit.text, reason=reason, source="proposer"))
            continue
        block = min(earlier.claims(pool.seed)) if earlier else ""
        section = earlier.section if earlier and earlier.kind == "add" else pool.guards.open_section
        usable.append(edits.Edit("add", edit.text.strip(), block, section, source="proposer", when=tuple(edit.when)))
    return Advice(edits=tuple(usable), unusable=tuple(unusable))
