"""One study of a sweep: ask Optuna for a batch of trials, run them rung by rung, and again.

Each batch and each rung is a step in the journal, so a resumed run and every worker follow the same trials. Rungs
overlap. Scores reach the scoreboard in the order of the rungs and a fixed lag behind, whenever they arrived.

The journal holds this file's dataclasses, so fields may be added to them, but none may change or leave.
"""

import asyncio
from collections import Counter, deque
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, partial
from itertools import count

from autoprompt.errors import RunError
from autoprompt.job.migration import sweep_pruner
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import Template
from autoprompt.run.inputs import Inputs
from autoprompt.run.journal import is_migrated
from autoprompt.run.result import Trial
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, Measurement, evaluations, measure
from autoprompt.scoring.evaluator import Evaluator, Job, unscored_message
from autoprompt.sweep.plan import StudyPlan, SweepPlan
from autoprompt.sweep.pruner import LAG, Pruner
from autoprompt.sweep.result import Setup, SweepStudy, SweepTrial, TrialState, Value
from autoprompt.sweep.sampler import importance, propose
from autoprompt.sweep.scoreboard import RungTask, Scoreboard, TrialScores
from autoprompt.sweep.variants import Variants


@dataclass(frozen=True)
class Entry:
    """A trial as it is recorded. Its model is not: that always comes from the user's experiment."""

    params: dict[str, Value]
    key: str
    templates: dict[str, Template]
    """By domain."""


@dataclass(frozen=True)
class Start:
    baseline: Entry
    evaluations: int
    lag: int = 0
    """How many of the latest rungs a decision goes without, so that they run on meanwhile."""


@dataclass(frozen=True)
class TrialBatch:
    entries: tuple[Entry, ...] = ()
    size: int = 0
    """Trials asked for. With none, the study ends."""
    until: int = 0
    """What the study may have planned by the batch's end."""


@dataclass(frozen=True)
class Rung:
    pruned: tuple[str, ...]
    """Before its tasks start."""
    tasks: tuple[RungTask, ...]
    """With none, the batch ends, unless the rung `waits`."""
    waits: bool = False
    """For the scores of a rung that is still running, to decide with those."""


class Study:
    def __init__(self, session: Session, inputs: Inputs, variants: Variants, sweep: SweepPlan, plan: StudyPlan) -> None:
        self.session, self.variants, self.sweep, self.plan = session, variants, sweep, plan
        self.domains = {name: inputs.domain(name) for name in plan.domains}
        self.board = Scoreboard([(domain, len(samples)) for domain, samples in plan.trajectories])
        self.entries = [self._entry({})]
        """The first is the baseline."""
        self.finished = False
        self._steps = f"sweep/{plan.name}"
        self._evaluations = self._rungs = self._lag = 0
        self._running: deque[tuple[Rung, asyncio.Task[list[Measurement]]]] = deque()
        """The rungs whose scores are not on the board yet, the earliest first."""
        self._ranking: list[str] = []
        self._importance: dict[str, float] = {}

    @property
    def baseline(self) -> Entry:
        return self.entries[0]

    @property
    def winner(self) -> Entry:
        return self._first_with(self._ranking[0]) if self._ranking else self.baseline

    @property
    def overlaps(self) -> bool:
        """False in a run that began before rungs and studies ran at once, which goes on as it began."""
        journal = self.session.journal
        start = journal.plan(f"{self._steps}/start")
        return not is_migrated(journal) and (start is None or bool(start.get("lag")))

    def world(self, entry: Entry) -> ModelSpec:
        return self.variants.world(entry.params)

    async def run(self, budget: int) -> None:
        journal = self.session.journal
        lag = LAG if self.overlaps else 0
        start = journal.decide_as(Start, f"{self._steps}/start", lambda: Start(self.baseline, budget, lag))
        self.entries, self._evaluations, self._lag = [start.baseline], start.evaluations, start.lag
        self.board.enter(self.baseline.key)
        try:
            await self._run_batches()
        finally:
            for _, task in self._running:
                task.cancel()
            await asyncio.gather(*(task for _, task in self._running), return_exceptions=True)
        self._ranking = journal.decide(f"{self._steps}/ranking", lambda: self.board.ranking(self.baseline.key))
        weigh = partial(importance, self.variants.space.parameters, self._trials()[1:])
        self._importance = journal.decide(f"{self._steps}/importance", weigh)
        self.finished = True

    def result(self) -> SweepStudy:
        baseline, *trials = self._trials()
        ranking = self._ranking or self.board.ranking(self.baseline.key)
        front = self.board.front() if self.finished and self.variants.sweep.pareto else []
        return SweepStudy(
            domains=self.plan.domains,
            space=self.variants.space.parameters,
            baseline=baseline,
            trials=tuple(trials),
            winner=self._setup(ranking[0]) if ranking else None,
            front=tuple(self._setup(key, numbered=True) for key in front),
            importance=self._importance,
            evaluations=self.board.spent,
            baseline_params=self.variants.baseline_params(next(iter(self.domains.values()))),
        )

    def rows(self) -> list[Trial]:
        return [
            Trial(domain=self.plan.name, split="search", prompt_hash=entry.key, score=row.score, samples=row.samples)
            for entry, row in zip(self.entries, self._trials(), strict=True)
        ]

    async def _run_batches(self) -> None:
        sizes: list[int] = []
        for number in count():
            step = f"{self._steps}/batch-{number}"
            batch = self.session.journal.decide_as(TrialBatch, step, partial(self._plan_batch, step, sizes))
            if not batch.size:
                break
            sizes.append(batch.size)
            await self._run_batch(step, batch)
        await self._collect(leaving=0)

    async def _run_batch(self, name: str, batch: TrialBatch) -> None:
        for entry in batch.entries:
            self.entries.append(entry)
            self.board.enter(entry.key)
        first = self._rungs + 1
        for number in count(first):
            step = f"{name}/rung-{number}"
            rung = self.session.journal.decide_as(Rung, step, partial(self._plan_rung, batch.until, number > first))
            self.board.prune(rung.pruned)
            if not rung.tasks and not rung.waits:
                return
            self._rungs = number
            if rung.tasks:
                self._start(step, rung)
            await self._collect(leaving=len(self._running) - 1 if rung.waits else self._lag)

    def _start(self, step: str, rung: Rung) -> None:
        left, entered = len(self.board.alive), len(self.board.trials)
        self.session.progress.phase(f"sweeping {self.plan.name}, {left} of {entered} trials left")
        self.board.plan(rung.tasks)
        batch, check = partial(self._batch, rung.tasks), partial(self._check, rung.tasks)
        earlier = self._running[-1][1] if self._running else None
        task = asyncio.create_task(measure(self.session, step, batch, check=check, after=earlier))
        self._running.append((rung, task))

    async def _collect(self, leaving: int) -> None:
        """Wait for all but the latest rungs, and put their scores on the board."""
        while len(self._running) > leaving:
            rung, task = self._running[0]
            await asyncio.wait([task])  # An interrupt must stop all rungs at once, or the next would take its slots.
            self._running.popleft()
            self.board.add(zip(rung.tasks, self._by_task(rung.tasks, task.result()), strict=True))

    def _pruner(self) -> Pruner:
        settings = self.variants.sweep
        kind = sweep_pruner(self.session.journal, self._steps, self._rungs + 1, Pruner)
        return kind(self.sweep.trials, self._evaluations, self.sweep.sampler, settings.prune, settings.pareto)

    def _plan_batch(self, step: str, earlier: Sequence[int]) -> TrialBatch:
        if (planned := self._pruner().next_batch(self.board, earlier)) is None:
            return TrialBatch()
        size, until = planned
        space, past = self.variants.space.parameters, self._trials()[1:]
        seed, pareto = self.session.experiment.seed, self.variants.sweep.pareto
        points = self.session.journal.decide(
            f"{step}/points", partial(propose, space, self.sweep.sampler, past, size, seed=seed, pareto=pareto)
        )
        return TrialBatch(tuple(map(self._entry, points)), size, until)

    def _plan_rung(self, until: int, after_rung: bool) -> Rung:
        pruner = self._pruner()
        pruned = pruner.losers(self.board) if after_rung else []
        tasks = pruner.next_rung(self.board.without(pruned), until - self.board.planned)
        # Where the budget has run out, the next look may prune enough for the others to go on.
        waits = not tasks and bool(self._running) and until >= self._evaluations
        return Rung(tuple(pruned), tuple(tasks), waits)

    def _entry(self, params: dict[str, Value]) -> Entry:
        variant = self.variants.of(params, list(self.domains.values()))
        return Entry(params, variant.key, variant.templates)

    def _batch(self, tasks: Sequence[RungTask]) -> Batch:
        objective = self.session.experiment.search.objective

        @cache
        def setup(key: str, name: str) -> tuple[Evaluator, Prompt]:
            entry, domain = self._first_with(key), self.domains[name]
            return self.session.evaluator(domain, objective, self.world(entry)), domain.prompt(entry.templates[name])

        jobs = []
        for key, number in tasks:
            name, samples = self.plan.trajectories[number]
            evaluator, prompt = setup(key, name)
            jobs += [(evaluator, Job(prompt, self.domains[name].samples[sample])) for sample in samples]
        return evaluations(self.session, jobs)

    def _by_task(self, tasks: Sequence[RungTask], measured: Sequence[Measurement]) -> list[list[Measurement]]:
        flat = iter(measured)
        return [[next(flat) for _ in self.plan.trajectories[number][1]] for _, number in tasks]

    def _check(self, tasks: Sequence[RungTask], measured: Sequence[Measurement]) -> None:
        """Stop if most of a trial's rung is unscored: a model that is down must not just lose the sweep.

        A late rung of one or two trajectories passes, since the fault may be theirs.
        """
        by_trial: dict[str, list[list[Measurement]]] = {}
        for (key, _), own in zip(tasks, self._by_task(tasks, measured), strict=True):
            by_trial.setdefault(key, []).append(own)
        for key, trajectories in by_trial.items():
            causes = Counter(each.cause for own in trajectories for each in own if each.score is None)
            total = sum(map(len, trajectories))
            if 2 * causes.total() > total and (len(trajectories) > 2 or (key, 0) in tasks):
                params = self._first_with(key).params
                trial = ", ".join(f"{name}={value}" for name, value in params.items()) or "the baseline"
                raise RunError(f"The sweep of {self.plan.name} stopped at {trial}: {unscored_message(causes, total)}")

    def _trials(self) -> list[SweepTrial]:
        estimates, front = self.board.estimates(), self.board.front()
        unpruned: TrialState = "complete" if self.finished else "running"
        trials = []
        for place, entry in enumerate(self.entries):
            own, estimate = self.board.trials.get(entry.key) or TrialScores(), estimates.get(entry.key)
            trials.append(
                SweepTrial(
                    number=_trial_number(place),
                    params=entry.params,
                    state="pruned" if own.pruned else unpruned,
                    score=estimate.score if estimate else None,
                    tokens=estimate.tokens if estimate else None,
                    samples=len(own.measured),
                    model_failed=sum(each.score is not None and bool(each.cause) for each in own.measured),
                    unscored=sum(each.score is None for each in own.measured),
                    curve=tuple(own.curve),
                    on_front=entry.key in front,
                )
            )
        return trials

    def _first_with(self, key: str) -> Entry:
        return next(entry for entry in self.entries if entry.key == key)

    def _setup(self, key: str, *, numbered: bool = False) -> Setup:
        entry = self._first_with(key)
        number = _trial_number(self.entries.index(entry))
        name = "baseline" if number is None else f"trial-{number}"
        names = [name] if numbered else []
        files = {
            domain: self.session.add_prompt(template.source, domain, *names)
            for domain, template in entry.templates.items()
        }
        world = self.world(entry).reply_keys()
        return Setup(trial=number, params=entry.params, world=world, prompt_files=files)


def _trial_number(place: int) -> int | None:
    """Optuna's number for an entry. The first entry is the baseline, which has none."""
    return place - 1 if place else None
