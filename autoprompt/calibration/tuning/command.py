"""`rubric tune`: search for better guidance on validation, then let test trajectories decide."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from autoprompt.calibration.perturbations import KINDS
from autoprompt.calibration.plan import ExamPlan, StoredPlan, fit_to_budget
from autoprompt.calibration.predictor import Predictor, judging_models, require_expected
from autoprompt.calibration.questions import QUESTION_COST
from autoprompt.calibration.result import RubricTuneResult
from autoprompt.calibration.summary import print_rubric_summary
from autoprompt.calibration.tuning.search import RubricSearch
from autoprompt.calibration.tuning.target import TuningTarget
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command
from autoprompt.job.runner import run_command
from autoprompt.models.batch import run_all
from autoprompt.prompts.edits import PROPOSED
from autoprompt.run.budget import searchable
from autoprompt.run.figures import mean
from autoprompt.run.final_test import open_test
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.result import RunStatus, Trial
from autoprompt.run.session import RunOptions
from autoprompt.search.edit_search import agent_rounds, no_proposals
from autoprompt.search.proposer import proposer_hashes
from autoprompt.search.schedule import least_evaluations


def tune_rubric(
    experiment: ExperimentSource,
    out: Path | str,
    *,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> RubricTuneResult:
    """Tune each domain's rubric. The same call again resumes."""
    return run_command(TuneRubric, experiment, RunOptions.of(out, replay, reuse, progress))


@dataclass(frozen=True)
class _Plan:
    tests: dict[str, StoredPlan]
    """By domain."""
    questions: int
    """That each search may ask."""


class TuneRubric(Command[RubricTuneResult]):
    name = "rubric tune"
    result_type = RubricTuneResult

    def __init__(self, experiment: Experiment, inputs: Inputs) -> None:
        _check(experiment)
        require_expected(inputs.domains)
        optimizer = experiment.models.optimizer
        domains, self.too_small = searchable(inputs.domains, has_agent=experiment.has_proposer)
        predictor = _predictor(experiment, domains)
        models = judging_models(experiment, predictor)
        super().__init__(experiment, inputs, [*models, (optimizer, "optimizer")] if optimizer else models)
        if predictor:
            self.hashes |= predictor.hashes
            self.other_inputs |= predictor.sources
        self.hashes |= proposer_hashes(experiment.search.proposer)
        self.targets = [TuningTarget(experiment, domain, predictor) for domain in domains]
        self.searches: list[RubricSearch] = []

    def check(self) -> None:
        divide_budget(self.experiment, self.targets)

    async def run(self) -> tuple[RunStatus, str]:
        session = self.session
        self.searches = [RubricSearch(session, target) for target in self.targets]
        try:
            plan = session.journal.decide_as(_Plan, "budget", partial(divide_budget, self.experiment, self.targets))
            tests = [plan.tests[target.domain.name].load(target.domain.samples) for target in self.targets]
            session.progress.total = QUESTION_COST * plan.questions * len(tests) + sum(map(evaluations_to_test, tests))
            for search in self.searches:
                await search.run(plan.questions)
            open_test(session, [target.domain for target in self.targets])
            planned = zip(self.searches, tests, strict=True)
            await run_all(planned, lambda own: own[0].test(own[1], comparisons=len(tests)), limit=len(tests))
        except RunError as error:
            return "incomplete", str(error)
        return _status(self.searches)

    def result(self, status: RunStatus, message: str = "") -> RubricTuneResult:
        tuned = {search.target.domain.name: search.result() for search in self.searches}
        return RubricTuneResult(
            name=self.experiment.name,
            status=status,
            message=message,
            score=mean(domain.score for domain in tuned.values()) if status == "complete" else None,
            usage=self.session.usage(),
            warnings=(*self.inputs.warnings, *self.too_small),
            tuned_for=self.experiment.calibration.tune_for,
            domains=tuned,
        )

    def trials(self) -> list[Trial]:
        return [trial for search in self.searches for trial in search.trials()]

    @staticmethod
    def print_summary(result: RubricTuneResult, folder: RunFolder, console: Console) -> None:
        print_rubric_summary(result, console)


def _check(experiment: Experiment) -> None:
    if experiment.judging.reference_repo:
        raise InputError("judging.reference_repo: the reference prompts cannot be tuned. Remove the key.")
    if set(KINDS) <= set(experiment.calibration.held_out) and experiment.calibration.tune_for == "card":
        raise InputError("calibration.held_out: it names every kind, so nothing is left to tune on. Remove some.")


def _predictor(experiment: Experiment, domains: Sequence[Domain]) -> Predictor | None:
    if experiment.calibration.tune_for != "turing":
        return None
    samples = [sample for domain in domains for trajectory in domain.splits.all for sample in trajectory.samples()]
    if (predictor := Predictor.of(experiment, samples)) is None:
        raise InputError("calibration.tune_for: `turing` needs models.world or calibration.predictions. Add one.")
    return predictor


def divide_budget(experiment: Experiment, targets: Sequence[TuningTarget]) -> _Plan:
    """The tests get half of it at most."""
    rounds = agent_rounds(experiment)
    if not (options := max(len(target.first_edits) for target in targets)) and not rounds:
        raise InputError("There is nothing to try. Add models.optimizer, search.ideas or search.ablate.")
    budget, plans = experiment.budget.evaluations, {target.domain.name: target.plan_test() for target in targets}
    searching = QUESTION_COST * len(targets) * least_evaluations(options, rounds=rounds)
    smallest = sum(evaluations_to_test(plan.first(1)) for plan in plans.values())
    if budget < searching + smallest:
        raise InputError(
            f"budget.evaluations is {budget}, too small to tune a rubric: the least that would do is "
            f"{searching + smallest}. Raise it."
        )
    room = max(min(budget // 2, budget - searching), smallest)
    tests, _ = fit_to_budget(plans, experiment.calibration.cases, room, evaluations_to_test)
    questions = (budget - sum(map(evaluations_to_test, tests.values()))) // (QUESTION_COST * len(targets))
    return _Plan({name: StoredPlan.of(test) for name, test in tests.items()}, questions)


def evaluations_to_test(plan: ExamPlan) -> int:
    """Under two rubrics."""
    return 2 * QUESTION_COST * (len(plan.perturbations) + len(plan.turing))


def _status(searches: Sequence[RubricSearch]) -> tuple[RunStatus, str]:
    refused = [r for search in searches for r in search.pool.refused if r.source in PROPOSED or not search.pool.edits]
    if refused and not any(search.has_agent_edits for search in searches):
        return no_proposals(refused[-1])
    return "complete", ""
