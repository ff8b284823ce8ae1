"""A small trial on validation that measures the noise, and so what the test can prove."""

from collections.abc import Iterator, Sequence
from itertools import islice
from statistics import fmean, stdev

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import Case
from autoprompt.data.trajectory import by_unit
from autoprompt.errors import InputError, RunError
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
    if len(groups) < 2:
        raise InputError(f"--pilot: {domain.name} has under 2 trajectories in validation. Add data, or leave it out.")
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
    if len(means := [fmean(gap) for gap in gaps if gap]) < 2:
        raise RunError(f"The pilot on {domain.name} failed. {why_unscored(outcomes)}")
    noise, test = stdev(means), len(by_unit(domain.splits.test, 1))
    return Pilot(
        seed=summarize(seed),
        noise=noise,
        smallest_provable_gain=smallest_provable_gain(noise, test, comparisons=comparisons),
        advice=" ".join(_advice(session, noise, test, comparisons)),
    )


async def run_judge_pilot(session: Session, prompt: JudgePrompt, cases: Sequence[Case]) -> None:
    """For the length and pace of the judges' replies."""
    for judge in session.judges():
        grades = (await JudgeRunner(judge, session.experiment.judging).grade(prompt, cases)).by_key.values()
        if grades and all(grade.error for grade in grades):
            raise RunError(f"The pilot of the judge {judge.spec.model} failed: {next(iter(grades)).error}")


def _advice(session: Session, noise: float, test: int, comparisons: int) -> Iterator[str]:
    more = max(4 * test, 3 * LEAST_TRAJECTORIES)
    now, then = (smallest_provable_gain(noise, count, comparisons=comparisons) for count in (test, more))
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
