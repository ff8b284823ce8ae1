"""Scores by kind of action: where a model fails, and where a gain came from."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from autoprompt.data.kinds import sample_kind
from autoprompt.run.inputs import Domain
from autoprompt.run.result import KindFigures
from autoprompt.scoring.outcome import Outcome

MOST_KINDS = 50
OTHER_KINDS = "(other kinds)"


class KindScore(NamedTuple):
    kind: str
    sample: str
    score: float
    baseline: float | None = None


def by_kind(scores: Iterable[KindScore]) -> tuple[KindFigures, ...]:
    """Those that lose most points come first. The rarest of very many share a last row."""
    kinds: dict[str, list[KindScore]] = {}
    for each in scores:
        kinds.setdefault(each.kind, []).append(each)
    total = sum(map(len, kinds.values()))
    commonest = sorted(kinds, key=lambda kind: (-len(kinds[kind]), kind))
    rows = [_figures(kind, kinds[kind], total) for kind in commonest[:MOST_KINDS]]
    rows.sort(key=lambda row: -round(row.points_lost, 9))
    if others := [each for kind in commonest[MOST_KINDS:] for each in kinds[kind]]:
        rows.append(_figures(OTHER_KINDS, others, total))
    return tuple(rows)


def outcomes_by_kind(
    domain: Domain, outcomes: Sequence[Outcome], seed: Sequence[Outcome] = ()
) -> tuple[KindFigures, ...]:
    """`seed` holds the other side of each outcome. A task's inputs have no kinds."""
    if domain.seed.template.is_task:
        return ()
    kinds = {name: sample_kind(domain.samples[name]) for name in {each.sample for each in outcomes}}
    baselines = [each.score for each in seed] or [None] * len(outcomes)
    return by_kind(
        KindScore(kinds[each.sample], each.sample, each.score, baseline)
        for each, baseline in zip(outcomes, baselines, strict=True)
        if each.score is not None and (baseline is not None or not seed)
    )


def _figures(kind: str, scores: Sequence[KindScore], total: int) -> KindFigures:
    share, score = len(scores) / total, fmean(each.score for each in scores)
    samples = len({each.sample for each in scores})
    figures = KindFigures(kind=kind, samples=samples, score=score, points_lost=share * (100 - score))
    if not (baselines := [each.baseline for each in scores if each.baseline is not None]):
        return figures
    gain = score - fmean(baselines)
    return figures.model_copy(update={"baseline": fmean(baselines), "gain": gain, "points_gained": share * gain})
