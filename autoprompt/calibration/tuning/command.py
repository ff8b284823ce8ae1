"""`rubric tune`: search for better guidance on validation, then let test trajectories decide."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from rich.console import Console

from autoprompt.calibration.label_files import label_files, load_labels, stored_labels
from autoprompt.calibration.labels import Labels
from autoprompt.calibration.perturbations import KINDS
from autoprompt.calibration.plan import ExamPlan, StoredPlan, fit_to_budget
from autoprompt.calibration.predictor import Predictor, judging_models, require_expected
from autoprompt.calibration.result import RubricTuneResult, TunedRubric
from autoprompt.calibration.summary import print_rubric_summary
from autoprompt.calibration.tuning.label_splits import split_labels
from autoprompt.calibration.tuning.questions import QUESTION_COST
from autoprompt.calibration.tuning.search import RubricSearch
from autoprompt.calibration.tuning.target import TuningTarget
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command
from autoprompt.job.runner import out_folder, run_command
from autoprompt.models.batch import run_all
from autoprompt.prompts.edits import PROPOSED
from autoprompt.run.budget import searchable
from autoprompt.run.figures import mean
from autoprompt.run.final_test import open_test
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.result import RunStatus, Trial
from autoprompt.run.session import RunOptions
from autoprompt.run.verdict import LEAST_TRAJECTORIES
from autoprompt.search.edit_search import agent_rounds, no_proposals
from autoprompt.search.proposer import proposer_hashes
from autoprompt.search.schedule import least_evaluations


def tune_rubric(
    experiment: ExperimentSource,
    out: Path | str | None = None,
    *,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> RubricTuneResult:
    """Tune each domain's rubric, and test it against the seed rubric on held-out cases. The same call again resumes.

    Edits to the rubric's guidance come from `search.ideas`, and from `models.optimizer`, which reads the cases that the
    judge got wrong. `calibration.tune_for` says what is raised: the share of the card's cases that are ranked right,
    Turing accuracy, or agreement with `calibration.labels`. The arguments are those of `optimize`, and
    `check(experiment, command="tune")` estimates the cost.

    Each of the result's `domains` has a `verdict`, and is `recommended` the `seed` or the `best`. Its `rubric_file` is
    relative to the run folder, so to use it, set an experiment's `rubric` to `Path(out) / tuned.rubric_file`. A better
    rubric may still be unfit: `calibrate` it next.
    """
    out = out_folder(experiment, out)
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
        optimizer = experiment.models.optimizer
        domains, labels, self.warnings = _what_to_tune(experiment, inputs)
        predictor = _predictor(experiment, domains)
        models = judging_models(experiment, predictor)
        super().__init__(experiment, inputs, [*models, (optimizer, "optimizer")] if optimizer else models)
        if predictor:
            self.hashes |= predictor.hashes
            self.other_inputs |= predictor.sources
        self.hashes |= proposer_hashes(experiment.search.proposer)
        if labels.cases:
            texts, hashes = stored_labels(experiment)
            self.other_inputs |= texts
            self.hashes |= hashes
        self.targets = [TuningTarget(experiment, domain, predictor, labels.of(domain.name)) for domain in domains]
        self.searches: list[RubricSearch] = []

    def check(self) -> None:
        divide_budget(self.experiment, self.targets)

    async def run(self) -> tuple[RunStatus, str]:
        session = self.session
        session.progress.warn(self.warnings)
        self.searches = [RubricSearch(session, target) for target in self.targets]
        try:
            plan = session.journal.decide_as(_Plan, "budget", partial(divide_budget, self.experiment, self.targets))
            tests = [plan.tests[own.domain.name].load(own.domain.samples, own.labels) for own in self.targets]
            searching = plan.questions * sum(target.question_cost for target in self.targets)
            session.progress.total = searching + sum(map(evaluations_to_test, tests))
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
            warnings=(*self.inputs.warnings, *self.warnings, *_less_alike(tuned)),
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


def _what_to_tune(experiment: Experiment, inputs: Inputs) -> tuple[Sequence[Domain], Labels, tuple[str, ...]]:
    """The domains, their labels where it tunes for those, and warnings."""
    files = label_files(experiment)
    if experiment.calibration.tune_for != "labels":
        require_expected(inputs.domains)
        domains, warnings = searchable(inputs.domains, has_agent=experiment.has_proposer)
        unused = "calibration.labels is not used here. To tune for agreement with it, set `tune_for: labels`."
        return domains, Labels(), (*warnings, unused) if files else warnings
    if not files:
        raise InputError("calibration.tune_for: `labels` needs calibration.labels. Draw some with `rubric label`.")
    labels = load_labels(files, inputs.domains, experiment.calibration.label_scale)
    tunable, notes = [], list(labels.warnings)
    cure = "Label 16 trajectories or more: `autoprompt rubric label` draws them."
    for domain in inputs.domains:
        if not (splits := split_labels(labels.of(domain.name), domain)):
            notes.append(f"{domain.name} has too few labels outside its test split, so it keeps its rubric.")
            continue
        tunable.append(domain)
        held_out = len({each.sample.trajectory.unit for each in splits["test"]})
        if held_out < LEAST_TRAJECTORIES:
            notes.append(f"With {held_out} trajectories held out, no gain can be proven in {domain.name}. {cure}")
    if not tunable:
        raise InputError(f"calibration.labels: there are too few outside the test split to tune on. {cure}")
    return tunable, labels, tuple(notes)


def _predictor(experiment: Experiment, domains: Sequence[Domain]) -> Predictor | None:
    if experiment.calibration.tune_for != "turing":
        return None
    samples = [sample for domain in domains for trajectory in domain.splits.all for sample in trajectory.samples()]
    if (predictor := Predictor.of(experiment, samples)) is None:
        raise InputError("calibration.tune_for: `turing` needs models.world or calibration.predictions. Add one.")
    return predictor


def divide_budget(experiment: Experiment, targets: Sequence[TuningTarget]) -> _Plan:
    """Divides `budget.evaluations` between the searches and the tests, which get half of it at most."""
    rounds = agent_rounds(experiment)
    edits = max(len(target.first_edits) for target in targets)
    if not edits and not rounds:
        raise InputError("There is nothing to try. Add models.optimizer, search.ideas or search.ablate.")
    budget, plans = experiment.budget.evaluations, {target.domain.name: target.plan_test() for target in targets}
    cost = sum(target.question_cost for target in targets)
    searching = cost * least_evaluations(edits, rounds=rounds)
    smallest = sum(evaluations_to_test(plan.first(1)) for plan in plans.values())
    if budget < searching + smallest:
        raise InputError(
            f"budget.evaluations is {budget}, too small to tune a rubric: the least that would do is "
            f"{searching + smallest}. Raise it."
        )
    room = max(min(budget // 2, budget - searching), smallest)
    cases = max(len(plan.labelled) for plan in plans.values()) or experiment.calibration.cases
    tests, _ = fit_to_budget(plans, cases, room, evaluations_to_test)
    questions = (budget - sum(map(evaluations_to_test, tests.values()))) // cost
    return _Plan({name: StoredPlan.of(test) for name, test in tests.items()}, questions)


def evaluations_to_test(plan: ExamPlan) -> int:
    """What it takes to test both the seed and the tuned rubric on a plan."""
    cost = QUESTION_COST if any(each.preferences for each in plan.labelled) else 1
    return 2 * (QUESTION_COST * (len(plan.perturbations) + len(plan.turing)) + cost * len(plan.labelled))


def _less_alike(tuned: Mapping[str, TunedRubric]) -> Iterator[str]:
    for name, own in tuned.items():
        if own.kappa and own.is_less_alike:
            yield (
                f"In {name} the tuned rubric's kappa with people fell from {own.kappa[0]:.2f} to {own.kappa[1]:.2f}, "
                "so it is not recommended. Giving every case a middling score can come closer, and tell nothing apart."
            )


def _status(searches: Sequence[RubricSearch]) -> tuple[RunStatus, str]:
    refused = [r for search in searches for r in search.pool.refused if r.source in PROPOSED or not search.pool.edits]
    if refused and not any(search.has_agent_edits for search in searches):
        return no_proposals(refused[-1])
    return "complete", ""
