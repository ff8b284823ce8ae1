"""A search whose every decision is in the journal. The searches of a prompt and of a rubric are both one."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial

from autoprompt.experiment import Experiment
from autoprompt.prompts.edits import PROPOSED, one_rule_each
from autoprompt.run.journal import Journal
from autoprompt.run.result import Refusal, Round, RunStatus, Trial
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, Measurement, measure, stop_if_unscored
from autoprompt.scoring.verifiers.rules import RULES_VERSION
from autoprompt.search.agent.agent import Advice
from autoprompt.search.edit_pool import EditPool, Screened
from autoprompt.search.mixed_edits import MixedEdits
from autoprompt.search.problem import Candidate, EditRef, Proposals, Rollout, Scores, SearchState
from autoprompt.search.recorded import Start, pack_plan, read_carried, search_name, unpack_plan
from autoprompt.search.review import Reviewer
from autoprompt.search.strategy import History, Plan, Step, Strategy, run_search

Shown = Sequence[tuple[Rollout, Sequence[Measurement]]]


@dataclass(frozen=True)
class _Recorded:
    """A strategy whose plans are written to the journal, and read from there on a resume."""

    strategy: Strategy
    journal: Journal
    name: str

    def plan(self, history: History) -> Plan:
        step = f"{self.name}/{history.next_number}"
        return unpack_plan(self.journal.decide(step, lambda: pack_plan(self.strategy.plan(history))))


class EditSearch(ABC):
    """The `Problem` that a strategy works on: it measures rollouts and asks for edits, through the journal."""

    cost = 1
    """Evaluations that one sample counts as."""

    def __init__(self, session: Session, domain: str, style: str | None, pool: EditPool) -> None:
        self.session, self.style, self.pool = session, style, pool
        self.name = search_name(domain, style)
        self.steps = f"search/{self.name}"
        """The prefix of its steps in the journal."""
        self.train: Sequence[Sequence[str]] = ()
        self.validation: Sequence[Sequence[str]] = ()
        self.states: list[SearchState] = []
        self.diagnoses: list[str] = []
        self.carried = read_carried(session.journal, self.steps)
        self.reviewer = Reviewer(session)
        self._domain, self._ended = domain, False
        self._measured: dict[int, Shown] = {}
        self._measuring: set[int] = set()
        self._trials: dict[int, list[Trial]] = {}

    @abstractmethod
    def batch(self, rollouts: Sequence[Rollout]) -> Batch:
        """A task for each sample of each rollout, in order."""

    @abstractmethod
    async def advise(self, step: str, state: SearchState, shown: Shown, room: int) -> Advice:
        """At most `room` edits for the failures in `shown`, which ran under `state.best`."""

    @abstractmethod
    def action(self, sample: str) -> str:
        """The text in which an edit's `when` is looked for."""

    @property
    def lengths(self) -> Mapping[str, int]:
        return {}

    @property
    def kinds(self) -> Mapping[str, str]:
        return {}

    @property
    def state(self) -> SearchState | None:
        return self.states[-1] if self.states else None

    @property
    def has_agent_edits(self) -> bool:
        return any(edit.source in (*PROPOSED, "reworded") for edit in self.pool.edits.values())

    def rounds(self) -> list[Round]:
        """A row for each round that has a score. Rounds overlap, so the first few begin with none."""
        measured = [state for state in self.states if state.score is not None]
        if self._ended and not measured:
            measured = self.states[-1:]
        return [
            Round(round=number, style=self.style, evaluations=self.cost * s.spent, score=s.score, gain=s.gain)
            for number, s in enumerate(measured, 1)
        ]

    def trials(self) -> list[Trial]:
        """A row for each candidate of each step. The list only grows at its end, whichever step ends first."""
        for step in sorted(self._measured.keys() - self._trials.keys()):
            if all(step < other for other in self._measuring):
                self._trials[step] = list(self._trials_of(step))
        return [trial for own in self._trials.values() for trial in own]

    async def search(
        self, start: Callable[[], Start], strategy: Strategy, on_round: Callable[[], None] = lambda: None
    ) -> None:
        def note(state: SearchState) -> None:
            self.states.append(state)
            on_round()

        journal, step, carried = self.session.journal, f"{self.steps}/start", self.carried

        async def reviewed() -> Start:
            planned = start()
            return replace(planned, edits=await self._reviewed(step, planned.edits), rules_version=RULES_VERSION)

        self.pool.take_over(carried)
        begun = await journal.decide_awaiting(Start, step, reviewed)
        self.train, self.validation = begun.train, begun.validation
        initial = [*(self._reference(edit.id) for edit in carried.edits), *self._admit(begun.edits)]
        paid = Plan("compare", SearchState(0, 0, frozenset(), None, 0, ()), carried.rollouts)
        earlier = [Step(paid, carried.scores, Proposals(()))] if carried.rollouts else []
        last = await run_search(self, initial, _Recorded(strategy, journal, self.steps), note, earlier)
        self.states[-1:], self._ended = [last], True

    async def measure(self, step: int, rollouts: Sequence[Rollout]) -> Scores:
        name = f"{self.steps}/{step}"
        check = partial(stop_if_unscored, f"step {step} of {self.name}")
        self._measuring.add(step)
        flat = iter(await measure(self.session, name, partial(self.batch, rollouts), check=check, cost=self.cost))
        measured = [[next(flat) for _ in rollout.samples] for rollout in rollouts]
        self._measured[step] = list(zip(rollouts, measured, strict=True))
        self._measuring.remove(step)
        return [[each.score for each in own] for own in measured]

    async def propose(self, step: int, state: SearchState, shown: Sequence[Rollout], room: int) -> Proposals:
        name = f"{self.steps}/{step}"

        def advise() -> Awaitable[Advice]:
            measured = dict(pair for own in self._measured.values() for pair in own)
            as_shown = replace(state, best=shown[-1].candidate)
            return self.advise(name, as_shown, [(rollout, measured[rollout]) for rollout in shown], room)

        advice = await self.ask(f"{name}/advice", advise)
        self.diagnoses += advice.diagnoses
        self.pool.refused += advice.unusable

        def screen() -> Awaitable[Screened]:
            rules = [rule for edit in advice.edits for rule in one_rule_each(edit)]
            return self._reviewed(name, self.pool.screen(rules, room))

        screened = await self.session.journal.decide_awaiting(Screened, f"{name}/edits", screen)
        return Proposals(self._admit(screened))

    async def split(self, step: int, edit: str, room: int) -> Proposals:
        def removals() -> Screened:
            edits = [each for each in self.pool.edits[edit].removals() if not self.pool.why_dropped(each)]
            # Notes come with the commonest kinds first. Of a text, the longest parts can do most harm.
            edits.sort(key=lambda each: 0 if each.source == "notes" else -len(each.text))
            return Screened(tuple(edits[:room]), ())

        screened = self.session.journal.decide_as(Screened, f"{self.steps}/{step}/edits", removals)
        return Proposals(self._admit(screened))

    async def ask(self, step: str, agent: Callable[[], Awaitable[Advice]]) -> Advice:
        """The agent's advice, asked for once. It is stored as edits, so a later release may reword the question."""

        async def work() -> object:
            return (await agent()).model_dump()

        return Advice.model_validate(await self.session.journal.once(step, None, work))

    def _admit(self, screened: Screened) -> tuple[EditRef, ...]:
        return tuple(map(self._reference, self.pool.add(screened)))

    def _reference(self, edit: str) -> EditRef:
        return replace(self.pool.reference(edit), scope=self._scope(edit))

    async def _reviewed(self, step: str, screened: Screened) -> Screened:
        return await self.reviewer.review(step, self._domain, self.pool, screened)

    def _scope(self, edit_id: str) -> frozenset[str] | None:
        """The samples that the edit's `when` names: by kind of action for notes, and else by the action's text."""
        edit = self.pool.edits[edit_id]
        if edit.source == "notes" and edit.when:
            wanted = set(edit.when)
            return frozenset(name for name in self._actions if self.kinds.get(name) in wanted)
        triggers = [text.casefold() for text in edit.when if text]
        if not triggers:
            return None
        return frozenset(name for name, action in self._actions.items() if any(text in action for text in triggers))

    @cached_property
    def _actions(self) -> dict[str, str]:
        return {name: self.action(name).casefold() for own in (*self.train, *self.validation) for name in own}

    def _trials_of(self, step: int) -> Iterator[Trial]:
        by_candidate: dict[Candidate, list[Measurement]] = {}
        for rollout, measured in self._measured[step]:
            by_candidate.setdefault(rollout.candidate, []).extend(measured)
        for candidate, own in by_candidate.items():
            scores = [each.score for each in own if each.score is not None]
            score = sum(scores) / len(scores) if scores else None
            yield Trial(
                domain=self._domain,
                style=self.style,
                split="search",
                prompt_hash=own[0].prompt_hash,
                edits=tuple(sorted(candidate)),
                score=score,
                samples=len(own),
                unscored=len(own) - len(scores),
                rounds=((step, score, len(own)),),
            )


def default_strategy(experiment: Experiment, evaluations: int) -> MixedEdits:
    return MixedEdits(evaluations, agent_rounds(experiment), experiment.seed)


def agent_rounds(experiment: Experiment) -> int:
    return experiment.search.rounds if experiment.has_proposer else 0


def no_proposals(last: Refusal) -> tuple[RunStatus, str]:
    return "no_proposals", (
        f"Every proposal was refused, the last because {last.reason}. "
        "This is not a finished search. Check models.optimizer, search.proposer and search.ideas, and use a new --out."
    )
