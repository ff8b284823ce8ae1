"""A search as its journal holds it: for what reads a run, and for a run that goes on from it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import count, product
from typing import Any, Literal, get_args

from autoprompt.prompts.blocks import FURTHER_RULES
from autoprompt.prompts.edits import Edit, Kind, Source
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Retrieval, Template
from autoprompt.run.folder import file_name
from autoprompt.run.journal import Journal, dumped, loaded
from autoprompt.run.result import EditEffect, Refusal
from autoprompt.run.steps import Measurement
from autoprompt.search.edit_pool import Carried, EditPool, Screened
from autoprompt.search.problem import Rollout
from autoprompt.search.strategy import Plan


@dataclass(frozen=True)
class Start:
    """What a search begins with."""

    edits: Screened
    train: tuple[tuple[str, ...], ...]
    """Sample ids, by trajectory. The test split is never among them."""
    validation: tuple[tuple[str, ...], ...]
    rules_version: int = 1


@dataclass(frozen=True)
class RecordedSearch:
    pool: EditPool
    carried: Carried = field(default_factory=Carried)
    plans: Mapping[int, Plan] = field(default_factory=dict)
    asked: Mapping[str, tuple[int, int]] = field(default_factory=dict)
    """By edit: which call of the proposer brought it, and its place in that call's list."""
    rules_version: int = 1


def search_name(domain: str, style: str | None) -> str:
    return "/".join(file_name(part) for part in (domain, style) if part)


def read_search(journal: Journal, domain: str, style: str | None, seed: Template) -> RecordedSearch:
    steps = f"search/{search_name(domain, style)}"
    if draft := (journal.outcome(f"{steps}/draft") or {}).get("template"):
        seed = loaded(Template, draft)
    pool, carried = EditPool(Guards(seed)), read_carried(journal, steps)
    pool.take_over(carried)
    if (stored := journal.plan(f"{steps}/start")) is None:
        _add_answered(journal, f"{steps}/start", pool)
        return RecordedSearch(pool, carried, asked=carried.asked)
    start = loaded(Start, stored)
    pool.add(start.edits)
    plans, asked, calls = {}, dict(carried.asked), count()
    for number in count(1):
        if (stored := journal.plan(f"{steps}/{number}")) is None:
            break
        plan = plans[number] = unpack_plan(stored)
        if (stored := journal.plan(f"{steps}/{number}/edits")) is not None:
            added = pool.add(loaded(Screened, stored))
            if plan.kind == "propose":
                call = next(calls)
                asked |= {edit: (call, rank) for rank, edit in enumerate(added)}
        elif plan.kind == "propose":
            _add_answered(journal, f"{steps}/{number}", pool)
    return RecordedSearch(pool, carried, plans, asked, start.rules_version)


def recorded_answers(journal: Journal, step: str) -> tuple[list[Edit], dict[str, bool | str]]:
    """The proposals of one step that the user has answered, and each answer by the edit's id."""
    edits, answers = [], {}
    for name in journal.steps(f"{step}/review/"):
        if (answer := journal.outcome(name)) is not None:
            edits.append(loaded(Edit, journal.plan(name)))
            answers[edits[-1].id] = answer
    return edits, answers


def apply_answers(pool: EditPool, screened: Screened, answers: Mapping[str, bool | str]) -> Screened:
    """What the user's answers leave of some proposals. One with no answer passes."""
    admitted, refused, dropped = [], list(screened.refused), []
    for edit in screened.admitted:
        answer = answers.get(edit.id, True)
        if answer is True:
            admitted.append(edit)
            continue
        dropped.append(edit)  # a reworded one too, or the agent could bring the same question again
        if isinstance(answer, str):
            admitted.append(reworded(edit, answer))
        else:
            reason = f"the user refused it, as edit {edit.id}"
            refused.append(Refusal(text=pool.describe(edit), reason=reason, source=edit.source))
    return Screened(tuple(admitted), tuple(refused), tuple(dropped))


def reworded(edit: Edit, text: str) -> Edit:
    return replace(edit, text=text.strip(), parts=(), source="reworded")


def _add_answered(journal: Journal, step: str, pool: EditPool) -> None:
    """Add the answered proposals of a review that was stopped halfway."""
    edits, answers = recorded_answers(journal, step)
    pool.add(apply_answers(pool, Screened(tuple(edits), ()), answers))


def read_carried(journal: Journal, steps: str) -> Carried:
    stored = journal.plan(f"{steps}/carried")
    return Carried() if stored is None else loaded(Carried, stored)


def search_from_result(rows: Sequence[EditEffect], seed: Template) -> RecordedSearch:
    """The edits of a run that has no journal, rebuilt from its result.

    A result lacks each edit's block and section. But an id is a hash of them, so each pair is tried.
    """
    blocks = ["", *(block.id for block in seed.blocks), *(f"new.{row.id}" for row in rows)]
    sections = dict.fromkeys(["task", "rules", "demonstrations", FURTHER_RULES, *seed.sections])
    kinds: dict[str, Kind] = {kind: kind for kind in get_args(Kind)}
    sources: dict[str, Source] = {source: source for source in get_args(Source)}
    edits = []
    for row in rows:
        if row.kind not in kinds or row.source not in sources:
            continue
        text = "" if row.kind in ("delete", "retrieve") else row.text
        edit = Edit(kinds[row.kind], text, reason=row.reason, source=sources[row.source], when=row.when)
        if row.kind == "retrieve":  # its text is "Show 3 similar turns from train, chosen once per turn."
            per: Literal["turn", "trajectory"] = "turn" if row.text.endswith("per turn.") else "trajectory"
            edit = replace(edit, retrieval=Retrieval(int(row.text.split()[1]), per))
        guesses = (replace(edit, block=block, section=section) for block, section in product(blocks, sections))
        edits += [guess for guess in guesses if guess.id == row.id]
    pool = EditPool(Guards(seed))
    pool.add(Screened(tuple(edits), ()))
    return RecordedSearch(pool)


def recorded_scores(journal: Journal, step: str) -> dict[int, Measurement]:
    """A step's measurements, by task. If it is still open, those that are in so far."""
    outcome = journal.outcome(step)
    rows = journal.notes(step, any_release=True) if outcome is None else dict(enumerate(outcome))
    return {task: Measurement(*row) for task, row in rows.items()}


def tasks_of(rollouts: Sequence[Rollout]) -> Iterator[tuple[int, Rollout, str]]:
    """A step's tasks in order: each one's rollout, by number too, and its sample."""
    return ((number, rollout, sample) for number, rollout in enumerate(rollouts) for sample in rollout.samples)


def pack_plan(plan: Plan) -> dict[str, Any]:
    """A plan as JSON. A candidate is stored as the numbers of its edits, since a large run has 100,000 candidates."""
    rollouts = {"rollouts": plan.rollouts, "shown_again": plan.shown_again}
    edits = sorted({edit for own in rollouts.values() for rollout in own for edit in rollout.candidate})
    numbers = {edit: number for number, edit in enumerate(edits)}
    packed: dict[str, Any] = dumped(Plan, replace(plan, rollouts=(), shown_again=()))
    for name, own in rollouts.items():
        packed[name] = [(each.samples, sorted(map(numbers.__getitem__, each.candidate)), each.repeat) for each in own]
    return packed | {"edits": edits}


def unpack_plan(packed: dict[str, Any]) -> Plan:
    edits = packed.pop("edits")

    def unpack(name: str) -> tuple[Rollout, ...]:
        return tuple(
            Rollout(tuple(samples), frozenset(map(edits.__getitem__, numbers)), repeat)
            for samples, numbers, repeat in packed.pop(name)
        )

    rollouts, shown_again = unpack("rollouts"), unpack("shown_again")
    return replace(loaded(Plan, packed), rollouts=rollouts, shown_again=shown_again)
