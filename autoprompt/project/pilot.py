"""A small trial on validation that measures the noise, and so what the test can prove."""

import math
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from itertools import islice
from statistics import fmean, stdev

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import Case
from autoprompt.data.trajectory import by_unit
from autoprompt.errors import RunError
from autoprompt.project.result import Pilot
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.run.figures import summarize
from autoprompt.run.inputs import Domain
from autoprompt.run.session import Session
from autoprompt.run.steps import evaluations, measure, read_scores
from autoprompt.run.verdict import LEAST_TRAJECTORIES, smallest_provable_gain
from autoprompt.scoring.evaluator import Job, why_unscored
from autoprompt.scoring.rubric import JudgePrompt

# Any change of wording moves some predictions, even at temperature 0. That is the noise which a gain must beat.
_IDLE = Edit("add", "That is all.")


async def run_pilot(session: Session, domain: Domain, size: int, comparisons: int) -> Pilot:
    session.progress.phase(f"pilot on {domain.name}")
    groups = by_unit(domain.splits.validation, session.experiment.search.max_turns)[: max(size, 2)]
    samples = [sample for group in groups for sample in group]
    twin = domain.prompt(apply_edits(domain.seed.template, [_IDLE]))
    jobs = [Job(prompt, sample) for prompt in (domain.seed, twin) for sample in samples]
    session.progress.total += len(jobs)
    evaluator = session.evaluator(domain)
    batch = evaluations(session, [(evaluator, job) for job in jobs])
    outcomes = read_scores(session.journal, await measure(session, f"pilot/{domain.name}", lambda: batch))
    seed = outcomes[: len(samples)]
    pairs = zip(seed, outcomes[len(samples) :], strict=True)
    gaps = [
        [b.score - a.score for a, b in islice(pairs, len(group)) if a.score is not None and b.score is not None]
        for group in groups
    ]
    means = [fmean(gap) for gap in gaps if gap]
    if len(means) < 2:
        raise RunError(f"The pilot on {domain.name} failed. {why_unscored(outcomes)}")
    noise, test = stdev(means), len(by_unit(domain.splits.test, 1))
    right_or_wrong = {outcome.score for outcome in outcomes} <= {0, 100, None}
    provable = partial(_provable, noise, len(samples) / len(groups) if right_or_wrong else math.inf, comparisons)
    return Pilot(
        seed=summarize(seed),
        noise=noise,
        smallest_provable_gain=provable(test),
        advice=" ".join(_advice(session, noise, test, provable)),
    )


async def run_judge_pilot(session: Session, prompt: JudgePrompt, cases: Sequence[Case]) -> None:
    """Judge some cases, so that the gateway measures the length and pace of the replies."""
    for judge in session.judges():
        grades = (await JudgeRunner(judge, session.experiment.judging).grade(prompt, cases)).by_key.values()
        if grades and all(grade.error for grade in grades):
            raise RunError(f"The pilot of the judge {judge.spec.model} failed: {next(iter(grades)).error}")


def _provable(noise: float, turns: float, comparisons: int, trajectories: int) -> float | None:
    """The smallest provable gain, by fixed-point iteration.

    Where scores are 0 or 100, a gain falls on a few of a trajectory's `turns`, and so brings a spread of its own.
    """
    gain: float | None = 0.0
    for _ in range(20):
        share = min(gain or 0, 50) / 100
        spread = math.sqrt(noise**2 + 100**2 * share * (1 - share) / turns)
        gain = smallest_provable_gain(spread, trajectories, comparisons=comparisons)
    return gain


def _advice(session: Session, noise: float, test: int, provable: Callable[[int], float | None]) -> Iterator[str]:
    more = max(4 * test, 3 * LEAST_TRAJECTORIES)
    now, then = provable(test), provable(more)
    if now is None:
        yield f"With {test} test trajectories no gain can be proved: a verdict needs {LEAST_TRAJECTORIES}."
    else:
        yield f"With {test} test trajectories, the smallest gain that can be proved is about {now:.1f} points."
        yield "An edit that helps some trajectories more than others needs more."
    yield f"With {more} it would be {then:.1f}: add data, or raise split.test."
    experiment = session.experiment
    if noise and experiment.world_model().temperature != 0:
        yield "A lower models.world.temperature also cuts the noise."
    if noise and experiment.objective != "rules":
        yield "Where the judge wavers, judging.repeats does."
