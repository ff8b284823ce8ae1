"""`score`: the reference script's figures, and those that it lacks."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from statistics import mean

from pydantic import BaseModel, ConfigDict

from autoprompt.bench.judged import SCALE, TOTAL, JudgedRow, read_judged
from autoprompt.scoring.reference import DIMENSIONS
from autoprompt.stats.intervals import clustered_mean, mean_of_estimates

_Values = Sequence[tuple[str, float]]
"""Scores from 0 to 100, each with its trajectory."""


class MeanScore(BaseModel):
    model_config = ConfigDict(frozen=True)

    score: float | None
    interval: tuple[float, float] | None = None
    """95%, clustered by trajectory. None if a domain has fewer than two."""


class DomainScores(MeanScore):
    """`score` counts model failures as 0, and leaves unscored rows out."""

    samples: int
    trajectories: int
    model_failed: int
    unscored: int
    valid: int
    valid_only: MeanScore
    """The script's `total_score`."""
    dimensions: dict[str, float | None]
    """Over the valid rows."""


class BenchScores(MeanScore):
    """`score` is the mean of the domains' scores, with model failures as 0."""

    overall: MeanScore
    """As the script computes it: valid rows of all domains, pooled."""
    mean_of_domains: MeanScore
    """The paper's figure: over valid rows, each domain weighing the same."""
    pooled: MeanScore
    """`overall`, with model failures as 0."""
    without_unknown: MeanScore
    """`score`, if every empty prediction of unknown cause was the network's fault."""
    samples: int
    valid: int
    model_failed: int
    unscored: int
    causes: dict[str, int]
    """Why rows are not scored."""
    judges: tuple[str, ...]
    rubrics: tuple[str, ...]
    comparable: bool | None
    """Whether the reference prompts were used. None where the file does not say, as the script's do not."""
    domains: dict[str, DomainScores]

    @property
    def coverage(self) -> float:
        return 1 - self.unscored / self.samples


def score(predictions: Path) -> BenchScores:
    return summarize(read_judged(predictions))


def summarize(rows: Iterable[JudgedRow]) -> BenchScores:
    rows = list(rows)
    grouped: defaultdict[str, list[JudgedRow]] = defaultdict(list)
    for row in sorted(rows, key=lambda row: row.domain):
        grouped[row.domain].append(row)
    statuses = Counter(row.status for row in rows)
    rubrics = sorted({row.rubric for row in rows if row.rubric})
    known = ([row for row in domain if row.cause != "unknown"] for domain in grouped.values())
    return BenchScores(
        **dict(_figure(map(_counted, grouped.values()))),
        overall=_as_the_script(rows),
        mean_of_domains=_figure(map(_valid, grouped.values())),
        pooled=_figure([_counted(rows)]),
        without_unknown=_figure(map(_counted, known)),
        samples=len(rows),
        valid=len(_valid(rows)),
        model_failed=statuses["model_failed"],
        unscored=statuses["unscored"],
        causes=Counter(sorted(row.cause for row in rows if row.cause)),
        judges=tuple(sorted({row.judge for row in rows if row.judge})),
        rubrics=tuple(rubrics),
        comparable=rubrics == ["reference"] if rubrics else None,
        domains={name: _domain(domain) for name, domain in grouped.items()},
    )


def _domain(rows: Sequence[JudgedRow]) -> DomainScores:
    statuses: Mapping[str, int] = Counter(row.status for row in rows)
    return DomainScores(
        **dict(_figure([_counted(rows)])),
        samples=len(rows),
        trajectories=len({row.unit for row in rows}),
        model_failed=statuses["model_failed"],
        unscored=statuses["unscored"],
        valid=sum(row.valid for row in rows),
        valid_only=_as_the_script(rows),
        dimensions={name: _stored_mean(rows, name) for name in DIMENSIONS},
    )


def _valid(rows: Iterable[JudgedRow]) -> _Values:
    return [(f"{row.domain}/{row.unit}", SCALE.percent(row.stored[TOTAL])) for row in rows if TOTAL in row.stored]


def _counted(rows: Iterable[JudgedRow]) -> _Values:
    return [(f"{row.domain}/{row.unit}", row.score) for row in rows if row.score is not None]


def _as_the_script(rows: Sequence[JudgedRow]) -> MeanScore:
    return MeanScore(score=_stored_mean(rows, TOTAL), interval=_figure([_valid(rows)]).interval)


def _stored_mean(rows: Iterable[JudgedRow], name: str) -> float | None:
    """The exact mean first and the scale after, as the script has it, so that even the last digit agrees."""
    values = [row.stored[name] for row in rows if name in row.stored]
    return SCALE.percent(mean(values)) if values else None


def _figure(domains: Iterable[_Values]) -> MeanScore:
    """The mean over the domains that have a score."""
    columns = [([value for _, value in values], [unit for unit, _ in values]) for values in domains if values]
    if not columns:
        return MeanScore(score=None)
    centre = mean(mean(scores) for scores, _ in columns)
    estimates = [estimate for scores, units in columns if (estimate := clustered_mean(scores, units))]
    if len(estimates) < len(columns):
        return MeanScore(score=centre)
    margin = mean_of_estimates(estimates).margin()
    return MeanScore(score=centre, interval=(max(centre - margin, 0), min(centre + margin, 100)))
