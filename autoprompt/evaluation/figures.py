"""From outcomes to figures, each with its counts."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import fmean

from autoprompt.stats.intervals import mean_interval
from autoprompt.store.outcome import Outcome
from autoprompt.store.result import Figures


def summarize(outcomes: Sequence[Outcome]) -> Figures:
    counted = [outcome for outcome in outcomes if outcome.score is not None]
    statuses = Counter(outcome.status for outcome in outcomes)
    interval = mean_interval([outcome.score or 0 for outcome in counted], [outcome.unit for outcome in counted])
    names = dict.fromkeys(name for outcome in counted for name in outcome.dimensions)
    return Figures(
        score=mean(outcome.score for outcome in counted),
        interval=(max(interval.low, 0), min(interval.high, 100)) if interval else None,
        samples=len(outcomes),
        model_failed=statuses["model_failed"],
        unscored=statuses["unscored"],
        shortened=sum(outcome.shortened for outcome in outcomes),
        trajectories=len({outcome.unit for outcome in outcomes}),
        rubric=mean(outcome.rubric for outcome in counted),
        rules=mean(outcome.rules for outcome in counted),
        obeyed=mean(outcome.obeyed for outcome in counted),
        dimensions={name: fmean(outcome.dimensions.get(name, 0) for outcome in counted) for name in names},
        causes=dict(Counter(outcome.cause for outcome in outcomes if outcome.cause).most_common(10)),
    )


def failure_warnings(domains: Mapping[str, Figures]) -> Iterator[str]:
    for name, figures in domains.items():
        for cause, count in list(figures.causes.items())[:3]:
            yield f"{count} of {figures.samples} samples of {name} failed: {cause.rstrip('.')}."


def mean(values: Iterable[float | None]) -> float | None:
    """Of the values that exist."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None
