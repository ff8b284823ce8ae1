"""From outcomes to figures with their counts, and what a guess with no model scores."""

import json
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from autoprompt.data.kinds import sample_kind
from autoprompt.data.trajectory import Sample
from autoprompt.files import digest
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import Journal, is_migrated
from autoprompt.run.result import Classification, Comparison, Figures, NoModel
from autoprompt.run.verdict import Pair
from autoprompt.scoring.outcome import Outcome
from autoprompt.stats.intervals import mean_interval


def summarize(outcomes: Sequence[Outcome], classification: Classification | None = None) -> Figures:
    """One prompt's figures. Over several passes, a sample is unscored if all of them are, and failed if any did."""
    counted = [outcome for outcome in outcomes if outcome.score is not None]
    samples = _count_samples(outcomes)
    causes = dict.fromkeys((outcome.cause, outcome.sample) for outcome in outcomes if outcome.cause)
    interval = mean_interval([outcome.score or 0 for outcome in counted], [outcome.unit for outcome in counted])
    return Figures(
        score=mean(outcome.score for outcome in counted),
        interval=(max(interval.low, 0), min(interval.high, 100)) if interval else None,
        samples=samples,
        model_failed=_count_samples(outcome for outcome in outcomes if outcome.status == "model_failed"),
        unscored=samples - _count_samples(counted),
        shortened=_count_samples(outcome for outcome in outcomes if outcome.shortened),
        judge_shortened=_count_samples(outcome for outcome in outcomes if outcome.judge_shortened),
        trajectories=len({outcome.unit for outcome in outcomes}),
        rubric=mean(outcome.rubric for outcome in counted),
        rules=mean(outcome.rules for outcome in counted),
        obeyed=mean(outcome.obeyed for outcome in counted),
        dimensions=mean_dimensions([outcome.dimensions for outcome in counted]),
        criteria=_passing(counted),
        causes=dict(Counter(cause for cause, _ in causes).most_common(10)),
        classification=classification,
    )


def _passing(outcomes: Iterable[Outcome]) -> dict[str, float]:
    failed: dict[str, list[float]] = {}
    for outcome in outcomes:
        for finding in outcome.criteria:
            failed.setdefault(finding.name, []).append(finding.failed)
    return {name: 100 * (1 - fmean(shares)) for name, shares in failed.items()}


def _count_samples(outcomes: Iterable[Outcome]) -> int:
    return len({outcome.sample for outcome in outcomes})


def failure_warnings(domains: Mapping[str, Figures]) -> Iterator[str]:
    for name, figures in domains.items():
        for cause, count in list(figures.causes.items())[:3]:
            yield f"{count} of {figures.samples} samples of {name} failed: {cause.rstrip('.')}."
        if figures.judge_shortened:
            yield (
                f"{figures.judge_shortened} of {figures.samples} samples of {name} were too long for the judge, which "
                "saw only their latest turns. It cannot check a prediction against the earlier ones."
            )


def mean(values: Iterable[float | None]) -> float | None:
    """The mean of the values that are not None."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def mean_dimensions(scores: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """The mean of each dimension. Where a prediction lacks one, as when the model failed, it counts as 0."""
    names = dict.fromkeys(name for own in scores for name in own)
    return {name: fmean(own.get(name, 0) for own in scores) for name in names}


def _echo(sample: Sample) -> str:
    """In a terminal: the last prompt, the typed keys and that prompt again."""
    try:
        keys = "".join(step["keystrokes"] for step in json.loads(sample.action))
    except (ValueError, TypeError, KeyError):
        return sample.action
    prompt = sample.before.rstrip().rpartition("\n")[2]
    return f"{prompt} {keys}{prompt}".strip()


GUESSES: dict[str, Callable[[Sample], str]] = {
    "echo the action": _echo,
    "repeat the last observation": lambda sample: sample.before,
    "answer nothing": lambda sample: "",
}


async def no_model_baseline(
    journal: Journal,
    domain: Domain,
    samples: Sequence[Sample],
    best: Sequence[Outcome] = (),
    decide: Callable[[Sequence[Pair]], Comparison] | None = None,
) -> NoModel | None:
    """The rule score of the best guess that needs no model. With `decide`, the `best` outcomes are compared with it.

    A user's own metric may be costly, and is not asked about predictions that no model made.
    """
    metric = domain.scoring.metric
    if not samples or (metric and not metric.is_builtin) or any(sample.expected is None for sample in samples):
        return None
    scorer = domain.scoring.scorer(())
    if domain.seed.template.is_task:
        guesses = _task_guesses(domain)
    else:  # a run that format 1 began must come out as it would have
        guesses = GUESSES if is_migrated(journal) else GUESSES | _lookup(domain, samples)
    scores = {
        name: {s.id: (await scorer.score(s, guess(s), objective="rules")).rules or 0 for s in samples}
        for name, guess in guesses.items()
    }
    name = max(scores, key=lambda name: fmean(scores[name].values()))
    baseline = NoModel(guess=name, rules=fmean(scores[name].values()))
    if decide is None:
        return baseline
    lead = decide([Pair(each.unit, scores[name][each.sample], each.rules, domain.name, each.sample) for each in best])
    return baseline.model_copy(update={"lead": lead.gain, "lead_interval": lead.gain_interval, "verdict": lead.verdict})


def _lookup(domain: Domain, samples: Sequence[Sample]) -> dict[str, Callable[[Sample], str]]:
    """A guess from train: the commonest result of the same kind of action, which a prompt of examples must beat.

    It never looks up a trajectory that is being scored.
    """
    scored = {sample.trajectory.unit for sample in samples}
    counts: Counter[tuple[str, str]] = Counter()
    commonest: dict[str, tuple[int, Sample]] = {}
    unseen = [trajectory for trajectory in domain.splits.train if trajectory.unit not in scored]
    for sample in (sample for trajectory in unseen for sample in trajectory.samples()):
        kind = sample_kind(sample)
        result = kind, digest(sample.observation)
        counts[result] += 1
        if kind not in commonest or counts[result] > commonest[kind][0]:
            commonest[kind] = counts[result], sample

    def guess(sample: Sample) -> str:
        found = commonest.get(sample_kind(sample))
        return found[1].observation if found else ""

    return {"the commonest result of its kind in train": guess} if commonest else {}


def _task_guesses(domain: Domain) -> dict[str, Callable[[Sample], str]]:
    outputs = Counter(sample.observation for trajectory in domain.splits.train for sample in trajectory.samples())
    commonest = max(sorted(outputs), key=outputs.__getitem__, default="")
    return {"the commonest output of train": lambda sample: commonest, "echo the input": lambda sample: sample.action}
