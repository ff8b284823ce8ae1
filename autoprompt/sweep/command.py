"""`sweep`: race the points of a declared space on validation, then let the sealed test decide."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, suppress
from pathlib import Path

from autoprompt.errors import LimitReachedError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.job import save_standing
from autoprompt.run.final_test import Finalist, Tested, final_test
from autoprompt.run.guests import check_workers
from autoprompt.run.inputs import Domain, Inputs, load_inputs
from autoprompt.run.result import RunStatus
from autoprompt.run.search_result import finish_search, search_result
from autoprompt.run.session import RunOptions, Session, open_session, run_blocking, scoring_models, start_guests
from autoprompt.sweep.plan import SweepPlan, plan_sweep
from autoprompt.sweep.result import SweepResult, SweepStudy
from autoprompt.sweep.space import reply_keys
from autoprompt.sweep.study import Study
from autoprompt.tracking.optuna_studies import write_studies

_PUBLISH_EVERY = 2.0


def sweep(
    experiment: Experiment | Path | str,
    out: Path | str,
    *,
    test: bool = True,
    workers: int = 1,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> SweepResult:
    """Try the space in the experiment's `sweep` section. The same call again resumes; `test=False` seals the test."""
    options = RunOptions(Path(out), replay, reuse, progress, workers)
    return run_blocking(run_sweep(load_experiment(experiment), options, test))


async def run_sweep(experiment: Experiment, options: RunOptions, test: bool) -> SweepResult:
    models, inputs = scoring_models(experiment, experiment.search.objective), load_inputs(experiment)
    plan = plan_sweep(experiment, inputs.domains)
    check_workers(options.workers, [(spec, "world") for spec in plan.models])
    hashes = inputs.hashes | plan.variants.hashes
    async with open_session(experiment, "sweep", options, inputs=hashes, models=models) as session:
        name_models(session, plan)
        run = _Sweep(session, inputs, plan)
        try:
            with start_guests(session, options, test):
                await run.search(test)
            shortfall = run.tested.shortfall if run.tested else ""
            result = run.result("incomplete" if shortfall else "complete", shortfall)
        except LimitReachedError as error:
            result = run.result("paused", str(error))
        await finish_search(session, result, run.tested, [row for study in run.studies for row in study.rows()])
        return result


def name_models(session: Session, plan: SweepPlan) -> None:
    """So that a message about a swept model names its own keys. It also asks now for a price that a limit needs."""
    for n, spec in enumerate(plan.models, 1):
        session.gateway.model(spec, "world", names={key: f"sweep.models.{n}.{key}" for key in type(spec).model_fields})


class _Sweep:
    def __init__(self, session: Session, inputs: Inputs, plan: SweepPlan) -> None:
        self.session, self.inputs, self.plan = session, inputs, plan
        self.studies = [Study(session, plan, own) for own in plan.studies]
        self.tested: Tested | None = None
        self._changed = False

    async def search(self, test: bool) -> None:
        progress, budget = self.session.progress, self.plan.budget
        reserved, left = budget.test if test else 0, self.session.experiment.budget.evaluations - budget.test
        progress.total = budget.search + reserved
        async with self._publishing():
            for n, study in enumerate(self.studies):
                share = left * study.plan.entry_cost // sum(later.plan.entry_cost for later in self.studies[n:])
                await study.run(share, self._on_change)
                left -= study.race.spent
            progress.total = progress.done + reserved
            if test:
                self.tested = await final_test(self.session, [self._finalist(d) for d in self.inputs.domains])

    def result(self, status: RunStatus, message: str = "") -> SweepResult:
        studies = {study.plan.name: study.result() for study in self.studies}
        result = search_result(
            self.session,
            self.inputs,
            self.tested,
            status=status,
            message=message,
            found={domain.name: self._found(domain, studies) for domain in self.inputs.domains},
            warnings=self.plan.budget.warnings,
        )
        return SweepResult(**dict(result), sampler=self.plan.sampler, pareto=self.plan.sweep.pareto, studies=studies)

    def _on_change(self) -> None:
        self._changed = True

    @asynccontextmanager
    async def _publishing(self) -> AsyncIterator[None]:
        """Keeps `result.json` and the Optuna studies current, beside the work and never in its way."""
        session, ended = self.session, asyncio.Event()

        async def publish() -> None:
            while not ended.is_set() and not session.guest and not session.replay:
                if self._changed:
                    self._changed = False
                    save_standing(session, result := self.result("running"))
                    async with session.crew.turn("mirror"):
                        with suppress(Exception):  # The end of the run tries again, and warns.
                            where = (session.folder.path, session.experiment.storage, session.manifest.key)
                            await asyncio.to_thread(write_studies, *where, result)
                with suppress(TimeoutError):
                    await asyncio.wait_for(ended.wait(), _PUBLISH_EVERY)

        task = asyncio.create_task(publish())
        try:
            yield
        finally:
            ended.set()
            await task

    def _finalist(self, domain: Domain) -> Finalist:
        if (study := next((s for s in self.studies if domain.name in s.baseline.templates), None)) is None:
            return Finalist(domain, domain.seed)
        winner, baseline = study.winner, study.baseline
        template = winner.templates[domain.name]
        best = domain.seed if template == baseline.templates[domain.name] else domain.prompt(template)
        return Finalist(domain, best, None if reply_keys(winner.world) == reply_keys(baseline.world) else winner.world)

    def _found(self, domain: Domain, studies: dict[str, SweepStudy]) -> dict[str, object]:
        # With its variables written in, as the winner's are, so that a diff shows which of them changed.
        baseline = self.plan.variants.of({}, [domain]).templates[domain.name]
        seed_file = self.session.folder.save_prompt(baseline.source, domain.name, "seed")
        found: dict[str, object] = {"seed_file": seed_file, "prompt_file": seed_file}
        study = next((study for study in studies.values() if domain.name in study.domains), None)
        if study and study.winner:
            trial = study.baseline if study.winner.trial is None else study.trials[study.winner.trial]
            score = trial.score if len(study.domains) == 1 else None
            found |= {"prompt_file": study.winner.prompt_files[domain.name], "validation_score": score}
        return found
