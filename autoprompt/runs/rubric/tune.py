"""`rubric tune`: search for better guidance on validation, then let test trajectories decide."""

from collections.abc import Sequence
from pathlib import Path

from autoprompt.calibration.plan import Plan, fit_to_budget
from autoprompt.calibration.probes import KINDS
from autoprompt.calibration.result import RubricTuneResult
from autoprompt.config.experiment import Experiment, load_experiment
from autoprompt.data.trajectory import by_unit
from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.evaluation.figures import mean
from autoprompt.runs.domains import Domain, load_inputs
from autoprompt.runs.rubric.inputs import Simulator, judging_models, save
from autoprompt.runs.rubric.search import RubricTrack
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
    simulator = _simulator(experiment, domains)
    models = judging_models(experiment, simulator)
    if experiment.models.optimizer:
        models.append((experiment.models.optimizer, "optimizer"))
    tracks = [RubricTrack(experiment, domain, simulator) for domain in domains]
    tests, questions = _divide_budget(experiment, tracks)
    hashes = inputs.hashes | (simulator.hashes if simulator else {})

    async with open_session(experiment, "rubric tune", options, inputs=hashes, models=models) as session:
        session.progress.total = 2 * questions * len(tracks) + sum(map(_test_cost, tests.values()))
        try:
            for track in tracks:
                await track.search(session, questions)
            for track in tracks:
                await track.test(session, tests[track.name], comparisons=len(tracks))
            status, message = _status(tracks)
        except (LimitReachedError, RunError) as error:
            status, message = "paused" if isinstance(error, LimitReachedError) else "incomplete", str(error)
        # A replay that falls short must not replace the rubric that the run itself found.
        kept = [] if options.replay and status not in ("complete", "no_proposals") else tracks
        tuned = {track.domain.name: track.save(session) for track in kept}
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


def _simulator(experiment: Experiment, domains: Sequence[Domain]) -> Simulator | None:
    if experiment.calibration.tune_for != "turing":
        return None
    samples = [sample for domain in domains for trajectory in domain.splits.all for sample in trajectory.samples()]
    if (simulator := Simulator.of(experiment, samples)) is None:
        raise InputError("calibration.tune_for: `turing` needs models.world or calibration.predictions. Add one.")
    return simulator


def _divide_budget(experiment: Experiment, tracks: Sequence[RubricTrack]) -> tuple[dict[str, Plan], int]:
    """The tests, which get half of the budget at most, and the questions that each search may ask."""
    rounds = experiment.search.rounds if experiment.models.optimizer else 0
    if not (options := max(len(track.first_edits) for track in tracks)) and not rounds:
        raise InputError("There is nothing to try. Add models.optimizer, search.ideas or search.ablate.")
    budget, plans = experiment.budget.evaluations, {track.name: track.plan_test() for track in tracks}
    searches = 2 * len(tracks) * least_evaluations(options, rounds=rounds)
    smallest = sum(_test_cost(plan.first(1)) for plan in plans.values())
    if budget < searches + smallest:
        raise InputError(
            f"budget.evaluations is {budget}, too small to tune a rubric: the least that would do is "
            f"{searches + smallest}. Raise it."
        )
    room = max(min(budget // 2, budget - searches), smallest)
    tests, _ = fit_to_budget(plans, experiment.calibration.cases, room, _test_cost)
    return tests, (budget - sum(map(_test_cost, tests.values()))) // (2 * len(tracks))


def _test_cost(plan: Plan) -> int:
    """Two texts a question, under two rubrics."""
    return 4 * (len(plan.probes) + len(plan.turing))


def _status(tracks: Sequence[RubricTrack]) -> tuple[RunStatus, str]:
    refused = [refusal for track in tracks for refusal in track.book.refused if refusal.source == "agent"]
    if refused and not any(edit.source == "agent" for track in tracks for edit in track.book.edits.values()):
        return "no_proposals", (
            f"Every proposal of the optimizer was refused, the last because {refused[-1].reason}. "
            "This is not a finished search. Check models.optimizer, and run again in a new folder with --reuse."
        )
    return "complete", ""
