"""From a judge's marks to the figures of its report card."""

from collections.abc import Mapping, Sequence
from math import sqrt
from statistics import fmean, pstdev

from autoprompt.calibration import figures
from autoprompt.calibration.card import Calls, Figure, Harm, Harmless, Measures, Miss, Turing
from autoprompt.calibration.corruptions import CORRUPTIONS
from autoprompt.calibration.examiner import Grades
from autoprompt.calibration.harmless import HARMLESS
from autoprompt.calibration.probes import KINDS, REPEAT, TRICKS, Case, Probe, is_tie
from autoprompt.prompts.excerpts import around_difference, clip
from autoprompt.scoring.pairwise import Preference
from autoprompt.stats.agreement import order_agreement, rank_correlation

Drops = Sequence[tuple[Probe, float]]
"""Probes that were scored on both sides, with the points that the change lost."""

_EXCERPT = 600


def measure(probes: Sequence[Probe], marks: Grades, should_fall: Mapping[str, str], calls: Calls) -> Measures:
    """`should_fall` names a dimension for each kind of corruption that has one in this rubric."""
    drops: dict[str, list[tuple[Probe, float]]] = {kind: [] for kind in (*KINDS, REPEAT)}
    for probe in probes:
        if (drop := marks.difference(probe.reference, probe.changed)) is not None:
            drops[probe.kind].append((probe, drop))
    harmful = [row for kind in CORRUPTIONS for row in drops[kind]]
    truths = {probe.sample.id: probe.reference for probe, _ in harmful}.values()
    scores = [mark.score for mark in marks.by_key.values() if mark.score is not None]
    return Measures(
        truth=figures.mean([(case.sample.trajectory.unit, marks[case].score or 0) for case in truths], low=0),
        spread=pstdev(scores) if scores else None,
        caught=_passed(harmful),
        caught_untied=_passed([(probe, drop) for probe, drop in harmful if not is_tie(drop)]),
        harmful={kind: _harm(drops[kind], marks, should_fall.get(kind)) for kind in CORRUPTIONS},
        harmless={kind: _harmless(drops[kind]) for kind in HARMLESS},
        tricks={kind: figures.mean([(_unit(probe), -drop + 0.0) for probe, drop in drops[kind]]) for kind in TRICKS},
        noise=_noise(drops[REPEAT]),
        dimension_correlation=_correlations(marks),
        calls=calls,
        misses=tuple(miss for kind in KINDS if (miss := _worst_miss(drops[kind], marks))),
    )


def turing_test(simulated: Sequence[Case], comparisons: Sequence[Preference], identical: int) -> Turing:
    rows = [(c.sample.trajectory.unit, made) for c, made in zip(simulated, comparisons, strict=True) if not made.error]
    orders = [[made.choices[order] for _, made in rows] for order in (0, 1)]
    return Turing(
        accuracy=figures.rate([(unit, made.choices == ("first", "first")) for unit, made in rows]),
        per_order=figures.rate([(unit, choice == "first") for unit, made in rows for choice in made.choices]),
        first_position=figures.rate([(unit, made.first_position or 0) for unit, made in rows]),
        consistent=order_agreement(["first"] * len(rows), *orders).consistent if rows else None,
        identical=identical,
        unscored=len(simulated) - len(rows),
    )


def _unit(probe: Probe) -> str:
    return probe.sample.trajectory.unit


def _passed(drops: Drops) -> Figure:
    return figures.rate([(_unit(probe), probe.passes(drop)) for probe, drop in drops])


def _lost(drops: Drops) -> Figure:
    return figures.mean([(_unit(probe), drop) for probe, drop in drops])


def _harm(drops: Drops, marks: Grades, dimension: str | None) -> Harm:
    falls: dict[str, list[tuple[Probe, float]]] = {}
    for probe, _ in drops:
        for name, before in marks[probe.reference].dimensions.items():
            falls.setdefault(name, []).append((probe, before - marks[probe.changed].dimensions[name]))
    return Harm(
        caught=_passed(drops),
        tied=sum(is_tie(drop) for _, drop in drops),
        drop=_lost(drops),
        dimension=dimension,
        dimension_fell=_passed(falls.get(dimension or "", ())),
        dimension_drops={name: fmean(drop for _, drop in rows) for name, rows in falls.items()},
    )


def _harmless(drops: Drops) -> Harmless:
    punished = figures.rate([(_unit(probe), not probe.passes(drop)) for probe, drop in drops])
    return Harmless(punished=punished, drop=_lost(drops))


def _noise(drops: Drops) -> Figure:
    # The difference of two independent scores has twice the variance of one.
    variance = figures.mean([(_unit(probe), drop**2 / 2) for probe, drop in drops], low=0, high=100**2)
    if variance.value is None:
        return variance
    interval = variance.interval and (sqrt(variance.interval[0]), sqrt(variance.interval[1]))
    return variance.model_copy(update={"value": sqrt(variance.value), "interval": interval})


def _correlations(marks: Grades) -> dict[str, dict[str, float | None]]:
    rows = [mark.dimensions for mark in marks.by_key.values() if mark.dimensions]
    columns = {name: [row[name] for row in rows] for name in (rows[0] if rows else ())}
    return {a: {b: rank_correlation(columns[a], columns[b]) for b in columns if b != a} for a in columns}


def _worst_miss(drops: Drops, marks: Grades) -> Miss | None:
    if not (missed := [(abs(drop), probe) for probe, drop in drops if not probe.passes(drop)]):
        return None
    _, probe = max(missed, key=lambda row: row[0])
    reference, changed = around_difference(probe.reference.text, probe.changed.text, _EXCERPT)
    return Miss(
        kind=probe.kind,
        sample=probe.sample.id,
        action=clip(probe.sample.action, _EXCERPT),
        reference=reference,
        changed=changed,
        reference_score=marks[probe.reference].score or 0,
        changed_score=marks[probe.changed].score or 0,
    )
