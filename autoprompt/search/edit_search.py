"""A search whose every decision is in the journal. The searches of a prompt and of a rubric are both one."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import partial

from autoprompt.experiment import Experiment
from autoprompt.prompts.edits import one_rule_each
from autoprompt.run.figures import mean
from autoprompt.run.folder import file_name
from autoprompt.run.journal import Journal
from autoprompt.run.result import Refusal, Round, RunStatus, Trial
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, Measurement, measure, stop_if_unscored
from autoprompt.search.agent.agent import Advice
from autoprompt.search.edit_pool import EditPool, Screened
from autoprompt.search.mixed_edits import MixedEdits
from autoprompt.search.problem import Candidate, Proposals, Rollout, Scores, SearchState
from autoprompt.search.strategy import History, Plan, Strategy, run_search

Shown = Sequence[tuple[Rollout, Sequence[Measurement]]]


@dataclass(frozen=True)
class Start:
    """What a search begins with."""

    edits: Screened
    train: tuple[tuple[str, ...], ...]
    """Sample ids, by trajectory. The test split is never among them."""
    validation: tuple[tuple[str, ...], ...]


@dataclass(frozen=True)
class _Recorded:
    strategy: Strategy
    journal: Journal
    name: str

    def plan(self, history: History) -> Plan:
        step = f"{self.name}/{len(history.steps) + 1}"
        return self.journal.decide_as(Plan, step, partial(self.strategy.plan, history))


class EditSearch(ABC):
    """It is the `Problem` of its own strategy."""

    cost = 1
    """Evaluations that one sample counts as."""

    def __init__(self, session: Session, domain: str, style: str | None, pool: EditPool) -> None:
        self.session, self.style, self.pool = session, style, pool
        self.name = "/".join(file_name(part) for part in (domain, style) if part)
        self.steps = f"search/{self.name}"
        """The prefix of its steps in the journal."""
        self.train: Sequence[Sequence[str]] = ()
        self.validation: Sequence[Sequence[str]] = ()
        self.states: list[SearchState] = []
        self.diagnoses: list[str] = []
        self.trials: list[Trial] = []
        self._domain = domain
        self._measured: dict[Rollout, Sequence[Measurement]] = {}

    @abstractmethod
    def batch(self, rollouts: Sequence[Rollout]) -> Batch:
        """A task for each sample of each rollout, in order."""

    @abstractmethod
    async def advise(self, step: str, state: SearchState, shown: Shown, room: int) -> Advice: ...

    @property
    def state(self) -> SearchState | None:
        return self.states[-1] if self.states else None

    @property
    def has_agent_edits(self) -> bool:
        return any(edit.source == "agent" for edit in self.pool.edits.values())

    def rounds(self) -> list[Round]:
        return [
            Round(round=s.round, style=self.style, evaluations=self.cost * s.spent, score=s.score, gain=s.gain)
            for s in self.states
        ]

    async def search(
        self, start: Callable[[], Start], strategy: Strategy, on_round: Callable[[], None] = lambda: None
    ) -> None:
        def note(state: SearchState) -> None:
            self.states.append(state)
            on_round()

        journal = self.session.journal
        begun = journal.decide_as(Start, f"{self.steps}/start", start)
        self.train, self.validation = begun.train, begun.validation
        last = await run_search(self, self.pool.add(begun.edits), _Recorded(strategy, journal, self.steps), note)
        self.states[-1:] = [last]

    async def measure(self, step: int, rollouts: Sequence[Rollout]) -> Scores:
        name = f"{self.steps}/{step}"
        check = partial(stop_if_unscored, f"step {step} of {self.name}")
        flat = iter(await measure(self.session, name, partial(self.batch, rollouts), check=check, cost=self.cost))
        measured = [[next(flat) for _ in rollout.samples] for rollout in rollouts]
        self._measured.update(zip(rollouts, measured, strict=True))
        self._note_trials(step, rollouts, measured)
        return [[each.score for each in own] for own in measured]

    async def propose(self, step: int, state: SearchState, shown: Sequence[Rollout], room: int) -> Proposals:
        name, seen = f"{self.steps}/{step}", [(rollout, self._measured[rollout]) for rollout in shown]
        advice = await self.ask(f"{name}/advice", partial(self.advise, name, state, seen, room))
        self.diagnoses += advice.diagnoses
        self.pool.refused += advice.unusable

        def screen() -> Screened:
            return self.pool.screen([rule for edit in advice.edits for rule in one_rule_each(edit)], room)

        return Proposals(self.pool.add(self.session.journal.decide_as(Screened, f"{name}/edits", screen)))

    async def ask(self, step: str, agent: Callable[[], Awaitable[Advice]]) -> Advice:
        """Advice is stored as edits, so it stands whatever wording a later release gives the question."""

        async def work() -> object:
            return (await agent()).model_dump()

        return Advice.model_validate(await self.session.journal.once(step, None, work))

    def _note_trials(self, step: int, rollouts: Sequence[Rollout], measured: Sequence[Sequence[Measurement]]) -> None:
        by_candidate: dict[Candidate, list[Measurement]] = {}
        for rollout, own in zip(rollouts, measured, strict=True):
            by_candidate.setdefault(rollout.candidate, []).extend(own)
        for candidate, own in by_candidate.items():
            scores = [each.score for each in own]
            score = mean(scores)
            trial = Trial(
                domain=self._domain,
                style=self.style,
                split="search",
                prompt_hash=own[0].prompt_hash,
                edits=tuple(sorted(candidate)),
                score=score,
                samples=len(own),
                unscored=scores.count(None),
                rounds=((step, score, len(own)),),
            )
            self.trials.append(trial)


def default_strategy(experiment: Experiment, evaluations: int) -> MixedEdits:
    return MixedEdits(evaluations, agent_rounds(experiment), experiment.seed)


def agent_rounds(experiment: Experiment) -> int:
    return experiment.search.rounds if experiment.models.optimizer else 0


def no_proposals(last: Refusal) -> tuple[RunStatus, str]:
    return "no_proposals", (
        f"Every proposal was refused, the last because {last.reason}. "
        "This is not a finished search. Check models.optimizer and search.ideas, and use a new --out."
    )
