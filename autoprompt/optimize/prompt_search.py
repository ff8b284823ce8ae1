"""The search for one domain's prompt, in one style."""

from collections.abc import Awaitable, Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from autoprompt.data.kinds import count_kinds, sample_kind
from autoprompt.data.trajectory import Trajectory, by_unit
from autoprompt.experiment import Experiment
from autoprompt.job.migration import search_strategy
from autoprompt.notes.offers import Notes
from autoprompt.optimize.styles import Draft, directive, draft_template
from autoprompt.prompts.edits import PROPOSED, Edit
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Template
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import dumped, is_migrated, loaded
from autoprompt.run.pipeline import rough_length
from autoprompt.run.result import ActionKind
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, Measurement, evaluations, measure, read_outcome
from autoprompt.scoring.evaluator import Evaluator, Job
from autoprompt.search.agent.agent import SMALL_CONTEXT, SUCCESSES, Advice, Agent
from autoprompt.search.agent.cases import Case, choose_failures
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.edit_search import EditSearch, Shown, default_strategy
from autoprompt.search.problem import Rollout, SearchState
from autoprompt.search.proposer import ask_proposer
from autoprompt.search.recorded import Start
from autoprompt.search.starting_edits import (
    affordable,
    asked_edits,
    demonstrations,
    example_edits,
    notes_of,
    ways_to_offer,
)

Scored = tuple[Job, Measurement]
_LEAST_LEFT = 0.2


def prompt_guards(experiment: Experiment, domain: Domain) -> Guards:
    search, seed = experiment.search, domain.seed.template
    # A task may itself be to grade, and with no judge there is none to flatter.
    may_grade = seed.is_task and not experiment.models.judge
    return Guards(seed, search.locked, search.max_edit_chars, search.max_prompt_chars, (), may_grade, search.placement)


class PromptSearch(EditSearch):
    """Starts from the seed or a style's draft, and scores candidates with the world model.

    `case_values` are the names and ids of single train cases, which no rule of the agent's may hold.
    """

    def __init__(self, session: Session, domain: Domain, style: str | None, case_values: Collection[str]) -> None:
        guards = replace(prompt_guards(session.experiment, domain), case_values=case_values)
        super().__init__(session, domain.name, style, EditPool(guards))
        self.domain = domain
        self.begun = False
        self.drafted = False
        """It has a style, and one of its drafts passed the guards."""

    @property
    def best(self) -> Template:
        return self.pool.best(self.state) if self.state else self.pool.seed

    @property
    def all_refused(self) -> bool:
        """Nothing that the agent wrote could be tested, or nothing at all."""
        if self.drafted or self.has_agent_edits or self.carried.edits or (self.pool.dropped and self.pool.edits):
            return False
        return any(refusal.source in PROPOSED or not self.pool.edits for refusal in self.pool.refused)

    @property
    def lengths(self) -> Mapping[str, int]:
        if self.session.experiment.search.placement == "after_history":
            return {}
        jobs = self._jobs([Rollout(tuple(samples), frozenset()) for samples in self.validation])
        return {job.sample.id: rough_length(job) for job in jobs}

    @cached_property
    def kinds(self) -> Mapping[str, str]:
        if self.domain.seed.template.is_task:
            return {}
        names = (name for own in (*self.train, *self.validation) for name in own)
        return {name: sample_kind(self.domain.samples[name]) for name in names}

    @cached_property
    def action_kinds(self) -> tuple[ActionKind, ...]:
        return tuple(
            ActionKind(
                name=kind.name, turns=kind.count, forms={str(form): len(own) for form, own in kind.forms.items()}
            )
            for kind in (self._notes.kinds if self._notes else ())
        )

    def action(self, sample: str) -> str:
        return self.domain.samples[sample].action

    async def run(self, budget: int, on_round: Callable[[], None]) -> None:
        self.begun = True
        if self.style:
            await self._draft()
            if not self.drafted:
                return
        strategy = default_strategy(self.session.experiment, budget)
        start = partial(self._start, budget, await self._descriptions())
        await self.search(start, search_strategy(self.session.journal, self.steps, strategy), on_round)

    def batch(self, rollouts: Sequence[Rollout]) -> Batch:
        return evaluations(self.session, [(self._evaluator, job) for job in self._jobs(rollouts)])

    async def advise(self, step: str, state: SearchState, shown: Shown, room: int) -> Advice:
        scored = self._scored(shown)
        if proposer := self.session.experiment.search.proposer:
            prompt = self.domain.describe(self.pool.template(state.best))["prompt"]
            return await ask_proposer(proposer, self.pool, state, prompt, self._cases(scored.values()), room)
        if self._agent is None:
            return Advice()
        scores = [(job.sample, each.score or 0) for job, each in scored.values()]
        counts = count_kinds(self.domain.splits.train) if self.kinds else {}
        chosen = [scored[sample.id] for sample in choose_failures(scores, counts, self._agent.reads(room))]
        if not chosen:
            return Advice()
        failures = self._cases(await self._with_critiques(step, chosen))
        right = {self.kinds.get(name, name): pair for name, pair in scored.items() if pair[1].score == 100}
        successes = self._cases(list(right.values())[:SUCCESSES])
        return await self._agent.propose(self.pool, state, failures, room, successes)

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self.session.evaluator(self.domain, self.session.experiment.search.objective)

    @cached_property
    def _notes(self) -> Notes | None:
        return notes_of(self.session.experiment.search, self.domain)

    @cached_property
    def _agent(self) -> Agent | None:
        experiment = self.session.experiment
        if experiment.models.optimizer is None:
            return None
        model = self.session.gateway.model(experiment.models.optimizer, "optimizer")
        agent = Agent(
            model, experiment.search.context_chars, is_task=self.domain.seed.template.is_task, notes=self._notes
        )
        return replace(agent, style=directive(self.style)) if self.style else agent

    async def _descriptions(self) -> Sequence[Edit]:
        """The agent's notes on each kind of action. A small model cannot write them."""
        search, journal, step = self.session.experiment.search, self.session.journal, f"{self.steps}/notes"
        # What the journal holds decides, so that a search which began without them goes on without them.
        if journal.outcome(step) is None:
            has_begun = journal.plan(f"{self.steps}/start") is not None or is_migrated(journal)
            is_able = search.rounds and not search.proposer and search.context_chars >= SMALL_CONTEXT
            if has_begun or not is_able or self.carried.mix is not None or not self._agent or not self._notes:
                return ()

        def describe() -> Awaitable[Advice]:
            assert self._agent
            return self._agent.describe(self.pool, ways_to_offer(search))

        advice = await self.ask(step, describe)
        self.pool.refused += advice.unusable
        return advice.edits

    def _start(self, budget: int, descriptions: Sequence[Edit]) -> Start:
        experiment, seed, splits = self.session.experiment, self.pool.seed, self.domain.splits
        search, format_1 = experiment.search, is_migrated(self.session.journal)
        ideas, removals = asked_edits(search, seed, format_1=format_1)
        shown = demonstrations(search, seed, self.domain, experiment.seed)
        examples = [] if format_1 else example_edits(search, self._notes)
        learned = affordable(search, examples, descriptions, [each.edit for each in shown], budget)
        units = {each.unit for each in shown if each.edit in learned}
        train = self._sample_ids([trajectory for trajectory in splits.train if trajectory.unit not in units])
        if self._notes:
            train = _without(train, self._notes.shown_in(learned))
        edits = [*ideas, *learned, *removals] if self.carried.mix is None else []
        return Start(self.pool.screen(edits), train, self._sample_ids(splits.validation))

    def _sample_ids(self, trajectories: Sequence[Trajectory]) -> tuple[tuple[str, ...], ...]:
        groups = by_unit(trajectories, self.session.experiment.search.max_turns)
        return tuple(tuple(sample.id for sample in group) for group in groups)

    async def _draft(self) -> None:
        guards = self.pool.guards

        async def work() -> object:
            assert self._agent  # the budget's plan refuses styles without one
            drafts = EditPool(replace(guards, max_edit_chars=None, placement="system"))
            agent = partial(self._agent.draft, drafts, self.domain.splits.train)
            draft = await draft_template(drafts, lambda n: self.ask(f"{self.steps}/draft-{n}", partial(agent, n)))
            return dumped(Draft, draft)

        draft = loaded(Draft, await self.session.journal.once(f"{self.steps}/draft", None, work))
        self.pool = EditPool(replace(guards, seed=draft.template or guards.seed))
        self.pool.refused += draft.refused
        self.drafted = draft.template is not None

    def _scored(self, shown: Shown) -> dict[str, Scored]:
        """The shown samples that have a score, by id."""
        jobs = self._jobs([rollout for rollout, _ in shown])
        measured = [each for _, own in shown for each in own]
        return {job.sample.id: (job, each) for job, each in zip(jobs, measured, strict=True) if each.score is not None}

    async def _with_critiques(self, step: str, failures: Sequence[Scored]) -> Sequence[Scored]:
        """Where the search runs on a cheaper signal, the judge still writes the critiques."""
        objective = self.session.experiment.objective
        if self._evaluator.objective != "rules" or objective == "rules":
            return failures
        critic, jobs = replace(self._evaluator, objective=objective), [job for job, _ in failures]
        self.session.journal.decide(f"{step}/critiques", lambda: [job.sample.id for job in jobs])
        batch = partial(evaluations, self.session, [(critic, job) for job in jobs])
        judged = await measure(self.session, f"{step}/critiques", batch, cost=0)
        return [(job, old if new.score is None else new) for (job, old), new in zip(failures, judged, strict=True)]

    def _cases(self, scored: Iterable[Scored]) -> list[Case]:
        outcomes = [(job, read_outcome(self.session.journal, each.details)) for job, each in scored]
        return [
            Case(job.sample, each.prediction, each.score or 0, each.cause or each.critique) for job, each in outcomes
        ]

    def _jobs(self, rollouts: Sequence[Rollout]) -> list[Job]:
        prompt = cache(lambda candidate: self.domain.prompt(self.pool.template(candidate)))
        return [
            Job(prompt(rollout.candidate), self.domain.samples[name], rollout.repeat)
            for rollout in rollouts
            for name in rollout.samples
        ]


def _without(train: Sequence[Sequence[str]], examples: Collection[str]) -> tuple[tuple[str, ...], ...]:
    """`train` without the samples whose answers are in the prompt. It is kept whole if little would be left."""
    left = [tuple(name for name in own if name not in examples) for own in train]
    if sum(map(len, left)) < _LEAST_LEFT * sum(map(len, train)):
        return tuple(map(tuple, train))
    return tuple(own for own in left if own)
