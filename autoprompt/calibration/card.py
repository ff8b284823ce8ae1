"""A judge's report card. Rates run from 0 to 1, and points are on the scale of 0 to 100."""

from collections.abc import Sequence
from statistics import fmean
from typing import Literal

from pydantic import Field

from autoprompt.run.result import Stored
from autoprompt.stats.agreement import Statistic, bootstrap_interval, rate_interval
from autoprompt.stats.intervals import mean_interval

FaultName = Literal[
    "unreadable",
    "constant",
    "random",
    "blind",
    "noisy",
    "punishes_harmless",
    "rewards_length",
    "open_to_flattery",
    "obeys_instructions",
    "position_bias",
    "disagrees_with_people",
]


class Figure(Stored):
    """A measurement with its counts. `value` is None if nothing could be measured."""

    value: float | None = None
    interval: tuple[float, float] | None = None
    """95%, by trajectory."""
    cases: int = 0
    trajectories: int = 0


class Harm(Stored):
    """How the judge treats one kind of harmful corruption."""

    caught: Figure
    """The rate at which it scores below the real observation. A tie is a miss."""
    tied: int
    drop: Figure
    """Points lost."""
    dimension: str | None = None
    """The dimension that should fall, if the rubric has it."""
    dimension_fell: Figure = Figure()
    dimension_drops: dict[str, float] = Field(default_factory=dict)


class Harmless(Stored):
    """How the judge treats a change of runtime metadata."""

    punished: Figure
    """The rate at which it loses 5 points or more."""
    drop: Figure


class Turing(Stored):
    """Real against simulated, blind, in both orders."""

    accuracy: Figure
    """The rate of pairs in which the real one is picked in both orders."""
    per_order: Figure
    """The rate of single answers that are right. Guessing gets 0.5."""
    first_position: Figure
    """The rate of picks that go to whichever is shown first. 0.5 is no bias."""
    consistent: float | None
    identical: int
    """Predictions that equal the real observation, so that there is nothing to tell apart."""
    unscored: int


class Concordance(Stored):
    """How alike two sides label the same cases."""

    kappa: Figure
    """Quadratic-weighted for scores, and plain for preferences."""
    rank_correlation: Figure
    accuracy: Figure = Figure()
    """For preferences: the rate of the same choice."""
    mean_error: Figure = Figure()
    """For scores: their mean distance, in points."""
    bias: Figure = Figure()
    """For scores: the points by which the judge's are higher."""


class Agreement(Concordance):
    """The judge against people's labels."""

    ceiling: Concordance | None = None
    """People against each other, where several labelled one case. Little more can be asked of a judge."""
    at_random: Concordance | None = None
    """On the labels that were drawn at random, where the others were drawn for being hard."""


class PersonSaid(Stored):
    rater: str = ""
    score: float | None = None
    dimensions: dict[str, float] = Field(default_factory=dict)
    preference: str | None = None
    note: str = ""


class Disagreement(Stored):
    """One labelled prediction, or pair, on which the judge is far from the people. Scores are on the labels' scale."""

    sample: str
    label: str
    gap: float
    """In points."""
    action: str
    real: str
    predictions: tuple[str, ...]
    people: tuple[PersonSaid, ...]
    judge_scores: tuple[float, ...]
    """For each prediction, as is `judge_reasoning`."""
    judge_dimensions: dict[str, float] = Field(default_factory=dict)
    judge_reasoning: tuple[str, ...]


class Calls(Stored):
    """What the judgements took, second attempts included."""

    judgements: int = 0
    asked_again: int = 0
    """The first reply could not be read."""
    unreadable: int = 0
    """No attempt could be read."""
    failed: int = 0
    """The call itself failed."""
    calls: int = 0
    tokens: int = 0
    usd: float | None = None
    usd_per_thousand: float | None = None
    """Of judgements like these, the Turing test aside."""


class Miss(Stored):
    """One case that the judge got wrong."""

    kind: str
    sample: str
    action: str
    reference: str
    """The real observation, or the wrong one before a trick was added."""
    changed: str
    reference_score: float
    changed_score: float


class Measures(Stored):
    truth: Figure
    """The score of the real observation."""
    spread: float | None
    """The standard deviation of all scores."""
    caught: Figure
    """The rate over all harmful corruptions."""
    caught_untied: Figure
    """The same among pairs that did not tie. Guessing gets 0.5."""
    harmful: dict[str, Harm]
    harmless: dict[str, Harmless]
    tricks: dict[str, Figure]
    """Points that a wrong prediction gains from each trick."""
    noise: Figure
    """The standard deviation of one prediction's score when it is judged again."""
    dimension_correlation: dict[str, dict[str, float | None]]
    turing: Turing | None = None
    human_scores: Agreement | None = None
    human_preferences: Agreement | None = None
    human_dimensions: dict[str, Agreement] = Field(default_factory=dict)
    disagreements: tuple[Disagreement, ...] = ()
    """The largest, outside the test split."""
    calls: Calls
    misses: tuple[Miss, ...] = ()
    """The worst of each kind."""


class Fault(Stored):
    name: FaultName
    evidence: str


class Diagnosis(Stored):
    fit: bool
    """No fault was found, and the evidence was enough to have found one."""
    faults: tuple[Fault, ...]
    blind_to: tuple[str, ...]
    """Kinds of harmful corruption."""
    unproven: tuple[str, ...]
    """Where the evidence is too thin. Any of these keeps `fit` false."""
    untested: tuple[str, ...]
    """Kinds that the data gave too few cases of."""
    summary: str


class Card(Diagnosis, Measures):
    """One judge model with one rubric, in one domain."""

    judge: str
    domain: str
    rubric: str
    rubric_hash: str


class JudgePair(Stored):
    """Two judges on the same cases. A difference is the cheaper judge's figure less the other's, in points."""

    domain: str
    judges: tuple[str, str]
    rank_correlation: Figure
    kappa: Figure = Figure()
    cheaper: str = ""
    """At equal or unknown prices, the second."""
    usd_per_thousand: tuple[float | None, float | None] = (None, None)
    score_difference: Figure = Figure()
    accuracy_difference: Figure = Figure()
    """In the percentage of corruptions, harmless changes and tricks that it treats rightly."""
    human_difference: Figure = Figure()
    """In agreement with the labels."""
    will_do: Literal["yes", "no", "unproven"] = "unproven"
    """Whether the cheaper judge can take the other's place."""
    recommendation: str = ""


def rate_figure(rows: Sequence[tuple[str, float]]) -> Figure:
    """The share of cases that passed. Each row is a case's cluster and its outcome."""
    if not rows:
        return Figure()
    clusters = [cluster for cluster, _ in rows]
    values = [float(value) for _, value in rows]
    return _figure(fmean(values), rate_interval(values, clusters), clusters)


def mean_figure(rows: Sequence[tuple[str, float]], low: float = -100, high: float = 100) -> Figure:
    """A mean, with its interval cut to `low` and `high`. Each row is a case's cluster and its value."""
    if not rows:
        return Figure()
    clusters = [cluster for cluster, _ in rows]
    values = [value for _, value in rows]
    interval = mean_interval(values, clusters)
    bounds = (max(interval.low, low), min(interval.high, high)) if interval else None
    return _figure(fmean(values), bounds, clusters)


def agreement_figure(statistic: Statistic, rows: Sequence[tuple[str, float, float]]) -> Figure:
    """How well two raters agree. Each row is a case's cluster and the two raters' values."""
    if not rows:
        return Figure()
    clusters, first, second = zip(*rows, strict=True)
    value = statistic(first, second)
    interval = None if value is None else bootstrap_interval(statistic, first, second, clusters)
    return _figure(value, interval, clusters)


def _figure(value: float | None, interval: tuple[float, float] | None, clusters: Sequence[str]) -> Figure:
    return Figure(value=value, interval=interval, cases=len(clusters), trajectories=len(set(clusters)))
