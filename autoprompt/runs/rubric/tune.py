"""`rubric tune`: search for better guidance on validation, then let test trajectories decide."""

from collections.abc import Sequence
from pathlib import Path

from autoprompt.calibration.plan import ExamPlan, fit_to_budget
from autoprompt.calibration.probes import KINDS
from autoprompt.calibration.result import RubricTuneResult
from autoprompt.config.experiment import Experiment, load_experiment
from autoprompt.data.trajectory import by_unit
from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.evaluation.figures import mean
from autoprompt.runs.domains import Domain, load_inputs
from autoprompt.runs.rubric.inputs import Predictor, judging_models, save
from autoprompt.runs.rubric.search import RubricSearch
from autoprompt.runs.session import RunOptions, open_session, run_blocking
from autoprompt.search.loop import least_evaluations
from autoprompt.store.result import RunStatus


def tune_rubric(
    experiment: Experiment | Path | str,
    out: Path | str,
    *,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> RubricTuneResult:
    """Tune each domain's rubric. The same call again resumes."""
    return run_blocking(_tune(load_experiment(experiment), RunOptions(Path(out), replay, reuse, progress)))


async def _tune(experiment: Experiment, options: RunOptions) -> RubricTuneResult:
    _check(experiment)
    inputs = load_inputs(experiment)
    small = {d.name: fault for d in inputs.domains if (fault := _too_few(d, experiment.models.optimizer is not None))}
    if not (domains := [domain for domain in inputs.domains if domain.name not in small]):
        raise InputError(next(iter(small.values())))
    predictor = _predictor(experiment, domains)
    models = judging_models(experiment, predictor)
    if experiment.models.optimizer:
        models.append((experiment.models.optimizer, "optimizer"))
    searches = [RubricSearch(experiment, domain, predictor) for domain in domains]
    tests, questions = _divide_budget(experiment, searches)
    hashes = inputs.hashes | (predictor.hashes if predictor else {})

    async with open_session(experiment, "rubric tune", options, inputs=hashes, models=models) as session:
        session.progress.total = 2 * questions * len(searches) + sum(map(_test_cost, tests.values()))
        try:
            for search in searches:
                await search.run(session, questions)
            for search in searches:
                await search.test(session, tests[search.name], comparisons=len(searches))
            status, message = _status(searches)
        except (LimitReachedError, RunError) as error:
            status, message = "paused" if isinstance(error, LimitReachedError) else "incomplete", str(error)
        # A replay that falls short must not replace the rubric that the run itself found.
        kept = [] if options.replay and status not in ("complete", "no_proposals") else searches
        tuned = {search.domain.name: search.save(session) for search in kept}
        result = RubricTuneResult(
            name=experiment.name,
            status=status,
            message=message,
            score=mean(domain.score for domain in tuned.values()) if status == "complete" else None,
            usage=session.usage(),
            warnings=(*inputs.warnings, *(f"{fault} Its rubric is not tuned." for fault in small.values())),
            tuned_for=experiment.calibration.tune_for,
            domains=tuned,
        )
        save(session, result)
        return result


def _check(experiment: Experiment) -> None:
    if experiment.judging.reference_repo:
        raise InputError("judging.reference_repo: the reference prompts cannot be tuned. Remove the key.")
    if set(KINDS) <= set(experiment.calibration.held_out) and experiment.calibration.tune_for == "card":
        raise InputError("calibration.held_out: it names every kind, so nothing is left to tune on. Remove some.")


def _too_few(domain: Domain, has_agent: bool) -> str | None:
    splits = domain.splits
    train, validation, test = (len(by_unit(part, 1)) for part in (splits.train, splits.validation, splits.test))
    if train >= has_agent and validation >= 2 and test >= 1:
        return None
    return f"data: {domain.name} has {train}, {validation} and {test} trajectories in its splits. Add more: 30 or so."


def _predictor(experiment: Experiment, domains: Sequence[Domain]) -> Predictor | None:
    if experiment.calibration.tune_for != "turing":
        return None
    samples = [sample for domain in domains for trajectory in domain.splits.all for sample in trajectory.samples()]
    if (predictor := Predictor.of(experiment, samples)) is None:
        raise InputError("calibration.tune_for: `turing` needs models.world or calibration.predictions. Add one.")
    return predictor


def _divide_budget(experiment: Experiment, searches: Sequence[RubricSearch]) -> tuple[dict[str, ExamPlan], int]:
    """The tests, which get half of the budget at most, and the questions that each search may ask."""
    rounds = experiment.search.rounds if experiment.models.optimizer else 0
    if not (options := max(len(search.first_edits) for search in searches)) and not rounds:
        raise InputError("There is nothing to try. Add models.optimizer, search.ideas or search.ablate.")
    budget, plans = experiment.budget.evaluations, {search.name: search.plan_test() for search in searches}
    searching = 2 * len(searches) * least_evaluations(options, rounds=rounds)
    smallest = sum(_test_cost(plan.first(1)) for plan in plans.values())
    if budget < searching + smallest:
        raise InputError(
            f"budget.evaluations is {budget}, too small to tune a rubric: the least that would do is "
            f"{searching + smallest}. Raise it."
        )
    room = max(min(budget // 2, budget - searching), smallest)
    tests, _ = fit_to_budget(plans, experiment.calibration.cases, room, _test_cost)
    return tests, (budget - sum(map(_test_cost, tests.values()))) // (2 * len(searches))


def _test_cost(plan: ExamPlan) -> int:
    """Two texts a question, under two rubrics."""
    return 4 * (len(plan.probes) + len(plan.turing))


def _status(searches: Sequence[RubricSearch]) -> tuple[RunStatus, str]:
    refused = [refusal for search in searches for refusal in search.book.refused if refusal.source == "agent"]
    if refused and not any(edit.source == "agent" for search in searches for edit in search.book.edits.values()):
        return "no_proposals", (
            f"Every proposal of the optimizer was refused, the last because {refused[-1].reason}. "
            "This is not a finished search. Check models.optimizer, and run again in a new folder with --reuse."
        )
    return "complete", ""
