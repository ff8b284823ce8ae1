"""The search for one domain's prompt, in one style."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from functools import cache, cached_property, partial

from autoprompt.data.trajectory import Trajectory, by_unit
from autoprompt.job.migration import search_strategy
from autoprompt.optimize.styles import Draft, directive, draft_template
from autoprompt.prompts.edits import PROPOSED
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Template
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import dumped, loaded
from autoprompt.run.pipeline import rough_length
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, evaluations, measure, read_outcome
from autoprompt.scoring.evaluator import Evaluator, Job
from autoprompt.search.agent.agent import Advice, Agent
from autoprompt.search.agent.briefing import Case
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.edit_search import EditSearch, Shown, Start, default_strategy
from autoprompt.search.problem import Rollout, SearchState
from autoprompt.search.proposer import ask_proposer
from autoprompt.search.starting_edits import starting_edits


class PromptSearch(EditSearch):
    """`case_values` are the names and ids of single train cases, which no rule of the agent's may hold."""

    def __init__(self, session: Session, domain: Domain, style: str | None, case_values: Collection[str]) -> None:
        search = session.experiment.search
        # A task may itself be to grade, and with no judge there is none to flatter.
        may_grade = domain.seed.template.is_task and not session.experiment.models.judge
        guards = Guards(
            domain.seed.template, search.locked, search.max_edit_chars, search.max_prompt_chars, case_values, may_grade
        )
        super().__init__(session, domain.name, style, EditPool(replace(guards, placement=search.placement)))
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
        if self.drafted or self.has_agent_edits:
            return False
        return any(refusal.source in PROPOSED or not self.pool.edits for refusal in self.pool.refused)

    @property
    def lengths(self) -> Mapping[str, int]:
        if self.session.experiment.search.placement == "after_history":
            return {}
        jobs = self._jobs([Rollout(tuple(samples), frozenset()) for samples in self.validation])
        return {job.sample.id: rough_length(job) for job in jobs}

    def action(self, sample: str) -> str:
        return self.domain.samples[sample].action

    async def run(self, budget: int, on_round: Callable[[], None]) -> None:
        self.begun = True
        if self.style:
            await self._draft()
            if not self.drafted:
                return
        strategy = default_strategy(self.session.experiment, budget)
        await self.search(self._start, search_strategy(self.session.journal, self.steps, strategy), on_round)

    def batch(self, rollouts: Sequence[Rollout]) -> Batch:
        return evaluations(self.session, [(self._evaluator, job) for job in self._jobs(rollouts)])

    async def advise(self, step: str, state: SearchState, shown: Shown, room: int) -> Advice:
        if proposer := self.session.experiment.search.proposer:
            prompt = self.domain.describe(self.pool.template(state.best))["prompt"]
            return await ask_proposer(proposer, self.pool, state, prompt, await self._cases(step, shown), room)
        if self._agent is None:
            return Advice()
        failures = await self._cases(step, shown, failures=self._agent.reads(room))
        return await self._agent.propose(self.pool, state, failures, room) if failures else Advice()

    @cached_property
    def _evaluator(self) -> Evaluator:
        return self.session.evaluator(self.domain, self.session.experiment.search.objective)

    @cached_property
    def _agent(self) -> Agent | None:
        experiment = self.session.experiment
        if experiment.models.optimizer is None:
            return None
        model = self.session.gateway.model(experiment.models.optimizer, "optimizer")
        agent = Agent(model, experiment.search.context_chars, is_task=self.domain.seed.template.is_task)
        return replace(agent, style=directive(self.style)) if self.style else agent

    def _start(self) -> Start:
        experiment, splits = self.session.experiment, self.domain.splits
        start = starting_edits(experiment.search, self.pool.seed, splits.train, experiment.seed)
        train = [trajectory for trajectory in splits.train if trajectory.unit not in start.shown_units]
        return Start(self.pool.screen(start.edits), self._sample_ids(train), self._sample_ids(splits.validation))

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

    async def _cases(self, step: str, shown: Shown, failures: int | None = None) -> list[Case]:
        """The worst first, one to a sample: that many `failures`, or else all that were scored."""
        journal, jobs = self.session.journal, self._jobs([rollout for rollout, _ in shown])
        measured = [each for _, own in shown for each in own]
        scored = {
            job.sample.id: (job, each)
            for job, each in zip(jobs, measured, strict=True)
            if each.score is not None and (each.score < 100 or failures is None)
        }
        worst = sorted(scored.values(), key=lambda pair: pair[1].score or 0)[:failures]
        objective = self.session.experiment.objective
        if self._evaluator.objective == "rules" and objective != "rules" and failures:
            # The search runs on a cheaper signal, but the judge still writes the critiques.
            critic = replace(self._evaluator, objective=objective)
            journal.decide(f"{step}/critiques", lambda: [job.sample.id for job, _ in worst])
            batch = partial(evaluations, self.session, [(critic, job) for job, _ in worst])
            judged = await measure(self.session, f"{step}/critiques", batch, cost=0)
            worst = [(job, old if new.score is None else new) for (job, old), new in zip(worst, judged, strict=True)]
        outcomes = [(job, read_outcome(journal, each.details)) for job, each in worst]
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
