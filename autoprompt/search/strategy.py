"""The seam between a search's policy and its record: a strategy plans one step from the steps before it.

Plans are stored in run folders, so fields may be added to them, but none may change or leave.
"""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

from autoprompt.search.problem import EditRef, Problem, Proposals, Rollout, Scores, SearchState


@dataclass(frozen=True)
class Plan:
    kind: Literal["propose", "compare", "split", "wait", "stop"]
    """`propose` runs train rollouts and asks for edits, and only one may run at a time. `compare` runs validation
    rollouts, two by two. `split` offers a bundle's parts for removal. `wait` starts nothing. `stop` comes when nothing
    is running."""
    state: SearchState
    """Where the search stands as the step begins. That of `stop` is its result."""
    rollouts: tuple[Rollout, ...] = ()
    shown_again: tuple[Rollout, ...] = ()
    """Earlier train rollouts that the proposer also sees."""
    room: int = 0
    """How many edits are wanted."""
    checkpoint: dict[str, Any] = field(default_factory=dict)
    """A strategy's notes to itself. It must manage without them, since another may have planned the last step."""
    left_running: tuple[int, ...] = ()
    """The steps, by number, that the next plan does not wait for. It sees nothing of them even if they have ended,
    so timing changes no plan."""
    edit: str = ""
    """The bundle that `split` is about."""


@dataclass(frozen=True)
class Step:
    plan: Plan
    scores: Scores
    proposals: Proposals


@dataclass(frozen=True)
class History:
    train: Sequence[Sequence[str]]
    """Sample ids, by trajectory."""
    validation: Sequence[Sequence[str]]
    initial: Sequence[EditRef]
    lengths: Mapping[str, int] = field(default_factory=dict)
    kinds: Mapping[str, str] = field(default_factory=dict)
    steps: list[Step] = field(default_factory=list)
    """Those that have been waited for, in that order."""
    running: dict[int, Plan] = field(default_factory=dict)
    """The others, by number."""
    earlier: Sequence[Step] = ()
    """Comparisons that an earlier run paid for."""

    @property
    def next_number(self) -> int:
        return len(self.steps) + len(self.running) + 1

    @property
    def plans(self) -> list[Plan]:
        return [*(step.plan for step in self.steps), *self.running.values()]

    @property
    def edits(self) -> list[EditRef]:
        """In the order in which they came. An id that comes again names the same edit."""
        found: dict[str, EditRef] = {}
        for edits in (self.initial, *(step.proposals.edits for step in self.steps)):
            for edit in edits:
                found.setdefault(edit.id, edit)
        return list(found.values())

    @property
    def spent(self) -> int:
        measured = sum(len(rollout.samples) for step in self.steps for rollout in step.plan.rollouts)
        return measured + sum(step.proposals.cost for step in self.steps)

    def of_kind(self, kind: str) -> list[Step]:
        return [step for step in self.steps if step.plan.kind == kind]


class Strategy(Protocol):
    def plan(self, history: History) -> Plan:
        """The next step. It keeps no state between calls, so it can take up any search at any step."""


async def run_search(
    problem: Problem,
    initial: Sequence[EditRef],
    strategy: Strategy,
    on_round: Callable[[SearchState], None] = lambda state: None,
    earlier: Sequence[Step] = (),
) -> SearchState:
    """Carry out the strategy's plans until it stops."""
    history = History(problem.train, problem.validation, initial, problem.lengths, problem.kinds, earlier=earlier)
    tasks: dict[int, asyncio.Task[Step]] = {}
    rounds = 0
    try:
        while True:
            plan = strategy.plan(history)
            if plan.state.round > rounds:
                rounds = plan.state.round
                on_round(plan.state)
            if plan.kind == "stop":
                return plan.state
            number = history.next_number
            history.running[number] = plan
            tasks[number] = asyncio.create_task(_carry_out(problem, number, plan))
            for due in [number for number in tasks if number not in plan.left_running]:
                # An interrupt must stop all steps at once, or the next would take this one's slots.
                await asyncio.wait([tasks[due]])
                history.steps.append(tasks[due].result())
                del tasks[due], history.running[due]
    finally:
        for task in tasks.values():
            task.cancel()
        await asyncio.gather(*tasks.values(), return_exceptions=True)


async def _carry_out(problem: Problem, number: int, plan: Plan) -> Step:
    scores = await problem.measure(number, plan.rollouts) if plan.rollouts else ()
    proposals = Proposals(())
    if plan.kind == "propose":
        proposals = await problem.propose(number, plan.state, plan.shown_again + plan.rollouts, plan.room)
    elif plan.kind == "split":
        proposals = await problem.split(number, plan.edit, plan.room)
    return Step(plan, scores, proposals)
