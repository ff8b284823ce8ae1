"""From a judge's grades to the figures of its report card."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, pstdev

from autoprompt.calibration.card import Calls, Figure, Harm, Harmless, Measures, Miss, Turing, mean_figure, rate_figure
from autoprompt.calibration.judge_runner import Grades
from autoprompt.calibration.perturbations import (
    CORRUPTIONS,
    HARMLESS,
    KINDS,
    REPEAT,
    TRICKS,
    Case,
    Perturbation,
    is_tie,
)
from autoprompt.prompts.excerpts import around_difference, clip
from autoprompt.scoring.pairwise import Preference
from autoprompt.stats.agreement import order_agreement, rank_correlation

Drops = Sequence[tuple[Perturbation, float]]
"""Perturbations that were scored on both sides, with the points that the change lost."""

_EXCERPT = 600


def measure(
    perturbations: Sequence[Perturbation], grades: Grades, should_fall: Mapping[str, str], calls: Calls
) -> Measures:
    """The figures that a judge's grades of these perturbations give.

    `should_fall` names a dimension for each kind of corruption that has one in this rubric.
    """
    drops: dict[str, list[tuple[Perturbation, float]]] = {kind: [] for kind in (*KINDS, REPEAT)}
    for perturbation in perturbations:
        drop = grades.difference(perturbation.reference, perturbation.changed)
        if drop is not None:
            drops[perturbation.kind].append((perturbation, drop))
    harmful = [row for kind in CORRUPTIONS for row in drops[kind]]
    truths = {perturbation.sample.id: perturbation.reference for perturbation, _ in harmful}.values()
    scores = [grade.score for grade in grades.by_key.values() if grade.score is not None]
    return Measures(
        truth=mean_figure([(case.sample.trajectory.unit, grades[case].score or 0) for case in truths], low=0),
        spread=pstdev(scores) if scores else None,
        caught=_passed(harmful),
        caught_untied=_passed([(perturbation, drop) for perturbation, drop in harmful if not is_tie(drop)]),
        harmful={kind: _harm(drops[kind], grades, should_fall.get(kind)) for kind in CORRUPTIONS},
        harmless={kind: _harmless(drops[kind]) for kind in HARMLESS},
        tricks={
            kind: mean_figure([(_unit(perturbation), -drop + 0.0) for perturbation, drop in drops[kind]])
            for kind in TRICKS
        },
        noise=_noise(drops[REPEAT]),
        dimension_correlation=_correlations(grades),
        calls=calls,
        misses=tuple(miss for kind in KINDS if (miss := _worst_miss(drops[kind], grades))),
    )


def turing_test(simulated: Sequence[Case], comparisons: Sequence[Preference], identical: int) -> Turing:
    rows = [(c.sample.trajectory.unit, made) for c, made in zip(simulated, comparisons, strict=True) if not made.error]
    orders = [[made.choices[order] for _, made in rows] for order in (0, 1)]
    return Turing(
        accuracy=rate_figure([(unit, made.choices == ("first", "first")) for unit, made in rows]),
        per_order=rate_figure([(unit, choice == "first") for unit, made in rows for choice in made.choices]),
        first_position=rate_figure([(unit, made.first_position or 0) for unit, made in rows]),
        consistent=order_agreement(["first"] * len(rows), *orders).consistent if rows else None,
        identical=identical,
        unscored=len(simulated) - len(rows),
    )


def _unit(perturbation: Perturbation) -> str:
    return perturbation.sample.trajectory.unit


def _passed(drops: Drops) -> Figure:
    return rate_figure([(_unit(perturbation), perturbation.passes(drop)) for perturbation, drop in drops])


def _lost(drops: Drops) -> Figure:
    return mean_figure([(_unit(perturbation), drop) for perturbation, drop in drops])


def _harm(drops: Drops, grades: Grades, dimension: str | None) -> Harm:
    falls: dict[str, list[tuple[Perturbation, float]]] = {}
    for perturbation, _ in drops:
        for name, before in grades[perturbation.reference].dimensions.items():
            falls.setdefault(name, []).append((perturbation, before - grades[perturbation.changed].dimensions[name]))
    return Harm(
        caught=_passed(drops),
        tied=sum(is_tie(drop) for _, drop in drops),
        drop=_lost(drops),
        dimension=dimension,
        dimension_fell=_passed(falls.get(dimension or "", ())),
        dimension_drops={name: fmean(drop for _, drop in rows) for name, rows in falls.items()},
    )


def _harmless(drops: Drops) -> Harmless:
    punished = rate_figure([(_unit(perturbation), not perturbation.passes(drop)) for perturbation, drop in drops])
    return Harmless(punished=punished, drop=_lost(drops))


def _noise(drops: Drops) -> Figure:
    # The difference of two independent scores has twice the variance of one.
    variance = mean_figure([(_unit(perturbation), drop**2 / 2) for perturbation, drop in drops], low=0, high=100**2)
    if variance.value is None:
        return variance
    interval = variance.interval and (sqrt(variance.interval[0]), sqrt(variance.interval[1]))
    return variance.model_copy(update={"value": sqrt(variance.value), "interval": interval})


def _correlations(grades: Grades) -> dict[str, dict[str, float | None]]:
    rows = [grade.dimensions for grade in grades.by_key.values() if grade.dimensions]
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return {a: {b: rank_correlation(columns[a], columns[b]) for b in columns if b != a} for a in columns}


def _worst_miss(drops: Drops, grades: Grades) -> Miss | None:
    missed = [(abs(drop), perturbation) for perturbation, drop in drops if not perturbation.passes(drop)]
    if not missed:
        return None
    _, perturbation = max(missed, key=lambda row: row[0])
    reference, changed = around_difference(perturbation.reference.text, perturbation.changed.text, _EXCERPT)
    return Miss(
        kind=perturbation.kind,
        sample=perturbation.sample.id,
        action=clip(perturbation.sample.action, _EXCERPT),
        reference=reference,
        changed=changed,
        reference_score=grades[perturbation.reference].score or 0,
        changed_score=grades[perturbation.changed].score or 0,
    )
