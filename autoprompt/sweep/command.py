"""`sweep`: try the points of a declared space on validation, then let the sealed test decide."""

from collections.abc import Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command, Outcomes, Wish, is_sealed, wants_test
from autoprompt.job.runner import out_folder, run_command
from autoprompt.models.batch import run_all
from autoprompt.prompts.parsing import parse_template
from autoprompt.run.final_test import Tested, final_test, left_open, record_finalist, tuned_result
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import is_migrated
from autoprompt.run.passes import Finalist
from autoprompt.run.protection import Protection, requirements
from autoprompt.run.result import ProtectedCase, RunStatus, Trial
from autoprompt.run.session import RunOptions, Session, scoring_models
from autoprompt.sweep import summary
from autoprompt.sweep.plan import SweepPlan, load_variants, plan_sweep
from autoprompt.sweep.result import SweepResult, SweepStudy
from autoprompt.sweep.study import Study
from autoprompt.sweep.variants import Variants


def sweep(
    experiment: ExperimentSource,
    out: Path | str | None = None,
    *,
    test: bool = True,
    workers: int = 1,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> SweepResult:
    """Try the space in the experiment's `sweep` section. The same call again resumes; `test=False` seals the test.

    >>> swept = autoprompt.sweep(experiment | {"sweep": {"demonstrations": [0, 2]}}, "runs/sweep")
    >>> len(swept.studies["custom"].trials)
    2
    """
    out = out_folder(experiment, out)
    return run_command(Sweep, experiment, RunOptions.of(out, replay, reuse, progress, workers), test=test)


def name_models(session: Session, variants: Variants) -> None:
    """Open each swept model, so that messages name its own keys and a price that a limit needs is asked for now."""
    for n, spec in enumerate(variants.models, 1):
        session.gateway.model(spec, "world", names={key: f"sweep.models.{n}.{key}" for key in type(spec).model_fields})


def _share(evaluations: int, studies: Sequence[Study]) -> int:
    """The first study's share of the evaluations, by what its trials cost to enter."""
    return evaluations * studies[0].plan.entry_cost // sum(study.plan.entry_cost for study in studies)


class Sweep(Command[SweepResult]):
    name = "sweep"
    result_type = SweepResult
    print_summary = staticmethod(summary.print_summary)

    def __init__(self, experiment: Experiment, inputs: Inputs, *, test: bool) -> None:
        super().__init__(experiment, inputs, scoring_models(experiment, experiment.search.objective))
        self.variants = load_variants(experiment, inputs.domains)
        self.hashes |= self.variants.hashes
        self.other_inputs |= self.variants.sources
        self.other_models = self.variants.models
        self.test = test
        self.studies: list[Study] = []
        self.protected: dict[str, tuple[ProtectedCase, ...]] = {}
        self.tested: Tested | None = None

    def check(self) -> None:
        plan_sweep(self.experiment, self.inputs.domains, self.variants)

    def wants(self, folder: RunFolder, finished: SweepResult) -> Wish:
        return "more" if self.test and wants_test(finished) else "nothing"

    def flags_of(self, finished: SweepResult) -> dict[str, Any]:
        return {"test": not is_sealed(finished)}

    @cached_property
    def plan(self) -> SweepPlan:
        format_1 = is_migrated(self.session.journal)
        policy = partial(plan_sweep, self.experiment, self.inputs.domains, self.variants, format_1=format_1)
        return self.session.journal.decide_as(SweepPlan, "budget", policy)

    async def run(self) -> tuple[RunStatus, str]:
        session, budget = self.session, self.plan.budget
        session.progress.warn(budget.warnings)
        name_models(session, self.variants)
        self.studies = [Study(session, self.inputs, self.variants, self.plan, own) for own in self.plan.studies]
        reserved = budget.protected + (budget.test if self.test else 0)
        session.progress.total = budget.search + reserved
        await self._run_studies(self.experiment.budget.evaluations - budget.test - budget.protected)
        session.progress.total = session.progress.done + reserved
        finalists = [self._finalist(domain) for domain in self.inputs.domains]
        required = requirements(self.experiment, self.inputs.domains)
        for each in finalists:
            protection = Protection(session, each.domain, required[each.domain.name])
            self.protected[each.domain.name] = await protection.check(each.best.template, each.world)
        if self.test:
            self.tested = await final_test(session, finalists, budget)
        shortfall = self.tested.shortfall if self.tested else left_open(session)
        return ("incomplete", shortfall) if shortfall else ("complete", "")

    def result(self, status: RunStatus, message: str = "") -> SweepResult:
        studies = {study.plan.name: study.result() for study in self.studies}
        result = tuned_result(
            self.session,
            self.inputs,
            self.tested,
            status=status,
            message=message,
            found={domain.name: self._found(domain, studies) for domain in self.inputs.domains},
            warnings=self.plan.budget.warnings,
        )
        pareto = self.variants.sweep.pareto
        return SweepResult(**dict(result), sampler=self.plan.sampler, pareto=pareto, studies=studies)

    def trials(self) -> list[Trial]:
        return [row for study in self.studies for row in study.rows()] + (self.tested.trials if self.tested else [])

    def outcomes(self) -> Outcomes:
        return {"outcomes.jsonl": self.tested.outcomes if self.tested else []}

    async def _run_studies(self, left: int) -> None:
        """All at once, each with a share of the evaluations that is fixed beforehand."""
        if not all(study.overlaps for study in self.studies):
            # A run that began before studies ran at once: each gets what those before it have left.
            for n, study in enumerate(self.studies):
                await study.run(_share(left, self.studies[n:]))
                left -= study.board.spent
            return
        # Those that cannot use their whole share come first, so that the others get the rest.
        studies = sorted(self.studies, key=lambda study: study.board.samples_at[-1] / study.plan.entry_cost)
        budgets = {}
        for n, study in enumerate(studies):
            budgets[study] = _share(left, studies[n:])
            left -= min(budgets[study], (self.plan.trials + 1) * study.board.samples_at[-1])
        await run_all(self.studies, lambda study: study.run(budgets[study]), limit=len(studies))

    def _study_of(self, domain: Domain) -> Study | None:
        return next((study for study in self.studies if domain.name in study.domains), None)

    def _finalist(self, domain: Domain) -> Finalist:
        best, world = domain.seed.template, None
        if study := self._study_of(domain):
            winner, baseline = study.winner, study.baseline
            if winner.templates[domain.name] != baseline.templates[domain.name]:
                best = winner.templates[domain.name]
            if study.world(winner).reply_keys() != study.world(baseline).reply_keys():
                world = study.world(winner)
        return record_finalist(self.session, domain, lambda: best, world)

    def _found(self, domain: Domain, studies: dict[str, SweepStudy]) -> dict[str, object]:
        # With its variables written in, as the winner's are, so that a diff shows which of them changed.
        baseline = self.variants.of({}, [domain]).templates[domain.name]
        seed_file = self.session.add_prompt(baseline.source, domain.name, "seed")
        found: dict[str, object] = {"seed_file": seed_file, "prompt_file": seed_file, **domain.describe(baseline)}
        found["protected"] = self.protected.get(domain.name, ())
        study = next((study for study in studies.values() if domain.name in study.domains), None)
        if study and study.winner:
            trial = study.baseline if study.winner.trial is None else study.trials[study.winner.trial]
            score = trial.score if len(study.domains) == 1 else None
            found |= {"prompt_file": study.winner.prompt_files[domain.name], "validation_score": score}
            found |= domain.describe(parse_template(self.session.files[study.winner.prompt_files[domain.name]]))
        return found
