"""One study of a sweep: ask Optuna for a batch of trials, race them, and again.

The ledger records each batch and each heat, and the first writer wins. So a resumed run, a replay and every worker
follow the same trials.
"""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from autoprompt.errors import RunError
from autoprompt.run.pieces import Piece
from autoprompt.run.result import Trial
from autoprompt.run.session import Session
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.sweep.heat import measure_heat, why_unusable
from autoprompt.sweep.plan import StudyPlan, SweepPlan
from autoprompt.sweep.pruner import Leg, Mark, Race, Runner
from autoprompt.sweep.result import Setup, SweepStudy, SweepTrial, Value
from autoprompt.sweep.sampler import batch_sizes, importance, propose
from autoprompt.sweep.space import reply_keys
from autoprompt.sweep.variants import Variant


class Study:
    def __init__(self, session: Session, sweep: SweepPlan, plan: StudyPlan) -> None:
        self.session, self.sweep, self.plan = session, sweep, plan
        self.race = self._race(sweep.budget.search)
        self.baseline = sweep.variants.of({}, plan.domains)
        self.finished = False
        self._variants = {self.baseline.key: self.baseline}
        self._entries: list[tuple[dict[str, Value], str]] = [({}, self.baseline.key)]
        """Each trial's parameters and runner. The first is the baseline."""
        self._evaluators: dict[str, Evaluator] = {}
        self._heats = 0
        self._importance: dict[str, float] = {}

    @property
    def winner(self) -> Variant:
        return self._variants[next(iter(self.race.ranking(self.baseline.key)), self.baseline.key)]

    async def run(self, evaluations: int, on_change: Callable[[], None]) -> None:
        self.race = race = self._race(evaluations)
        race.enter(self.baseline.key)
        entered, everyone = 0, self.sweep.trials + 1
        for batch, size in enumerate(batch_sizes(self.sweep.sampler, self.sweep.trials)):
            self._enter(batch, size)
            on_change()
            # Each batch gets its share of what is left, so what pruning saves goes to the later ones.
            newcomers = size + (batch == 0)
            until = race.spent + (evaluations - race.spent) * newcomers // (everyone - entered)
            entered += newcomers
            while legs := race.next_heat(until - race.spent):
                left = sum(not runner.pruned for runner in race.runners.values())
                self.session.progress.phase(f"sweeping {self.plan.name}, {left} of {len(race.runners)} in the race")
                race.note(zip(legs, await self._heat(legs), strict=True))
                on_change()
        if not self.session.guest:
            self._importance = self._recorded(
                "importance", lambda: importance(self.sweep.variants.space.parameters, self._trials()[1:])
            )
        self.finished = True
        on_change()

    def result(self) -> SweepStudy:
        """Also saves the prompts that it names."""
        baseline, *trials = self._trials()
        ranking = self.race.ranking(self.baseline.key)
        front = self.race.front() if self.finished and self.sweep.sweep.pareto else []
        return SweepStudy(
            domains=tuple(domain.name for domain in self.plan.domains),
            space=self.sweep.variants.space.parameters,
            baseline=baseline,
            trials=tuple(trials),
            winner=self._setup(ranking[0]) if ranking else None,
            front=tuple(self._setup(key, numbered=True) for key in front),
            importance=self._importance,
            evaluations=self.race.spent,
        )

    def rows(self) -> list[Trial]:
        return [
            Trial(domain=self.plan.name, split="search", prompt_hash=key, score=trial.score, samples=trial.samples)
            for (_, key), trial in zip(self._entries, self._trials(), strict=True)
        ]

    def _race(self, evaluations: int) -> Race:
        units, sweep = [(domain.name, len(samples)) for domain, samples in self.plan.units], self.sweep.sweep
        reach = len(units) * evaluations // ((self.sweep.trials + 1) * sum(size for _, size in units))
        return Race(units, prune=sweep.prune, pareto=sweep.pareto, horizon=min(2 * reach, len(units)) or 1)

    def _enter(self, batch: int, size: int) -> None:
        sweep, seed = self.sweep, self.session.experiment.seed
        space, past = sweep.variants.space.parameters, self._trials()[1:]
        for params in self._recorded(
            f"batch-{batch}", lambda: propose(space, sweep.sampler, past, size, seed=seed, pareto=sweep.sweep.pareto)
        ):
            variant = sweep.variants.of(params, self.plan.domains)
            self._variants.setdefault(variant.key, variant)
            self._entries.append((params, variant.key))
            self.race.enter(variant.key)

    async def _heat(self, legs: Sequence[Leg]) -> list[list[Mark]]:
        self._heats += 1
        name, progress = self._name(f"heat-{self._heats}"), self.session.progress
        done_before = progress.done
        if (stored := self._stored(name)) is None:
            stored = self.session.ledger.close_record(name, await self._measure(name, legs))
        progress.advance(done_before + sum(map(len, stored)) - progress.done)  # the other workers' part
        return [[Mark(*mark) for mark in marks] for marks in stored]

    async def _measure(self, name: str, legs: Sequence[Leg]) -> list[list[Mark]]:
        found = await measure_heat(self.session, name, [self._piece(leg) for leg in legs])
        for params, key in self._entries:
            own = [marks for leg, marks in zip(legs, found, strict=True) if leg.runner == key]
            if fault := why_unusable(own, is_first=not self.race.runners[key].depth):
                trial = ", ".join(f"{name}={value}" for name, value in params.items()) or "the baseline"
                raise RunError(f"The sweep of {self.plan.name} stopped at {trial}: {fault}")
        return found

    def _piece(self, leg: Leg) -> Piece:
        variant, (domain, samples) = self._variants[leg.runner], self.plan.units[leg.unit]
        if domain.name not in self._evaluators:
            self._evaluators[domain.name] = self.session.evaluator(
                domain.name, self.session.experiment.search.objective
            )
        evaluator = replace(self._evaluators[domain.name], world=self.session.gateway.model(variant.world, "world"))
        return Piece(evaluator, domain.prompt(variant.templates[domain.name]), samples)

    def _name(self, what: str) -> str:
        return f"sweep/{self.session.manifest.hash}/{self.plan.name}/{what}"

    def _stored(self, name: str) -> Any:
        if (stored := self.session.ledger.record(name)) is None and self.session.replay:
            raise RunError(
                f"The sweep of {self.plan.name} never finished, so it cannot be replayed. Run it without --replay."
            )
        return stored

    def _recorded(self, what: str, make: Callable[[], Any]) -> Any:
        stored = self._stored(name := self._name(what))
        return self.session.ledger.close_record(name, make()) if stored is None else stored

    def _trials(self) -> list[SweepTrial]:
        estimates, front = self.race.estimates(), self.race.front()
        trials = []
        for place, (params, key) in enumerate(self._entries):
            runner, estimate = self.race.runners.get(key) or Runner(), estimates.get(key)
            trials.append(
                SweepTrial(
                    number=place - 1 if place else None,
                    params=params,
                    state="pruned" if runner.pruned else "complete" if self.finished else "running",
                    score=estimate.score if estimate else None,
                    tokens=estimate.tokens if estimate else None,
                    samples=len(runner.marks),
                    model_failed=sum(mark.score is not None and bool(mark.cause) for mark in runner.marks),
                    unscored=sum(mark.score is None for mark in runner.marks),
                    curve=tuple(runner.curve),
                    on_front=key in front,
                )
            )
        return trials

    def _setup(self, key: str, *, numbered: bool = False) -> Setup:
        place, params = next((n, params) for n, (params, runner) in enumerate(self._entries) if runner == key)
        variant, names = self._variants[key], [f"trial-{place - 1}" if place else "baseline"] * numbered
        files = {
            domain: self.session.folder.save_prompt(template.source, domain, *names)
            for domain, template in variant.templates.items()
        }
        return Setup(
            trial=place - 1 if place else None, params=params, world=reply_keys(variant.world), prompt_files=files
        )
