"""`rubric tune`: search for better guidance on validation, then let test trajectories decide."""

from collections.abc import Sequence
from pathlib import Path

from autoprompt.calibration.perturbations import KINDS
from autoprompt.calibration.plan import ExamPlan, fit_to_budget
from autoprompt.calibration.predictor import Predictor, judging_models
from autoprompt.calibration.result import RubricTuneResult
from autoprompt.calibration.tuning.search import RubricSearch
from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.job import save_result
from autoprompt.optimize.plan import searchable
from autoprompt.run.figures import mean
from autoprompt.run.final_test import open_test
from autoprompt.run.inputs import Domain, load_inputs
from autoprompt.run.result import RunStatus
from autoprompt.run.session import RunOptions, open_session, run_blocking
from autoprompt.search.edit_search import agent_rounds, no_proposals
from autoprompt.search.pacing import least_evaluations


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
    domains, too_small = searchable(inputs.domains, has_agent=experiment.models.optimizer is not None)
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
            open_test(session, domains)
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
            warnings=(*inputs.warnings, *too_small),
            tuned_for=experiment.calibration.tune_for,
            domains=tuned,
        )
        save_result(session, result)
        return result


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


def _divide_budget(experiment: Experiment, searches: Sequence[RubricSearch]) -> tuple[dict[str, ExamPlan], int]:
    """The tests, which get half of the budget at most, and the questions that each search may ask."""
    rounds = agent_rounds(experiment)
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
    return 4 * (len(plan.perturbations) + len(plan.turing))


def _status(searches: Sequence[RubricSearch]) -> tuple[RunStatus, str]:
    refused = [r for search in searches for r in search.book.refused if r.source == "agent" or not search.book.edits]
    if refused and not any(search.has_agent_edits for search in searches):
        return no_proposals(refused[-1])
    return "complete", ""
