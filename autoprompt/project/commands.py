"""Each command that `check` can price: what it would refuse, whom it would call, and how often."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from autoprompt.calibration.command import Calibrate
from autoprompt.calibration.perturbations import Case
from autoprompt.calibration.tuning.command import TuneRubric
from autoprompt.evaluation.command import Evaluate
from autoprompt.experiment import Experiment
from autoprompt.optimize.budget import plan_budget
from autoprompt.project.rubric_workload import calibrate_workload, cases_of, tune_workload
from autoprompt.project.workload import Workload, evaluate_workload, optimize_workload, sweep_workload
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.session import Models, scoring_models, search_models
from autoprompt.scoring.rubric import JudgePrompt
from autoprompt.sweep.plan import load_variants, plan_sweep
from autoprompt.sweep.variants import Variants

CommandName = Literal["evaluate", "optimize", "sweep", "calibrate", "tune"]


@dataclass(frozen=True)
class Planned:
    models: Models
    workload: Workload
    predicted: Sequence[Domain] = ()
    """Where a pilot runs the world model."""
    judged: Sequence[tuple[JudgePrompt, Sequence[Case]]] = ()
    """What it shows the judges instead, for a command about them."""
    warnings: Sequence[str] = ()
    variants: Variants | None = None


def plan_command(name: CommandName, experiment: Experiment, inputs: Inputs) -> Planned:
    planners = {"evaluate": _evaluate, "optimize": _optimize, "sweep": _sweep, "calibrate": _calibrate, "tune": _tune}
    return planners[name](experiment, inputs)


def _evaluate(experiment: Experiment, inputs: Inputs) -> Planned:
    command = Evaluate(experiment, inputs, split="all", limit=None, free_running=False)
    command.check()
    return Planned(command.models, evaluate_workload(experiment, inputs.domains), inputs.domains)


def _optimize(experiment: Experiment, inputs: Inputs) -> Planned:
    models, plan = search_models(experiment), plan_budget(experiment, inputs.domains)
    workload = optimize_workload(experiment, inputs.domains, plan)
    return Planned(models, workload, [inputs.domain(name) for name in plan.searched], warnings=plan.warnings)


def _sweep(experiment: Experiment, inputs: Inputs) -> Planned:
    models = scoring_models(experiment, experiment.search.objective)
    variants = load_variants(experiment, inputs.domains)
    plan = plan_sweep(experiment, inputs.domains, variants)
    caveat = (
        f"The estimate is for the baseline's prompt and model, with none of the {plan.trials} trials of a study "
        "pruned. Longer prompts and dearer models cost more."
    )
    workload = sweep_workload(experiment, inputs.domains, plan.budget, plan.trials)
    searched = [inputs.domain(name) for name in plan.budget.searched]
    return Planned(models, workload, searched, warnings=(*plan.budget.warnings, caveat), variants=variants)


def _calibrate(experiment: Experiment, inputs: Inputs) -> Planned:
    command = Calibrate(experiment, inputs)
    exams = command.checked_exams()
    judged = [(exam.prompt, cases_of(exam.plan)) for exam in exams]
    return Planned(command.models, calibrate_workload(command, exams), judged=judged, warnings=command.labels.warnings)


def _tune(experiment: Experiment, inputs: Inputs) -> Planned:
    command = TuneRubric(experiment, inputs)
    judged = [(each.seed, cases_of(each.plan_search("validation", 64))) for each in command.targets]
    return Planned(command.models, tune_workload(command), judged=judged, warnings=command.warnings)
