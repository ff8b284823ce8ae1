"""Two judges on the same cases: will the cheaper one do?"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Literal, TypeVar

from autoprompt.calibration.card import Card, Figure, JudgePair, agreement_figure, mean_figure
from autoprompt.calibration.diagnosis import LEAST_TRAJECTORIES
from autoprompt.calibration.human_agreement import LabelReader
from autoprompt.calibration.judge_runner import Grades
from autoprompt.calibration.labels import Labelled
from autoprompt.calibration.perturbations import REPEAT, Case, Perturbation
from autoprompt.calibration.plan import ExamPlan
from autoprompt.stats.agreement import rank_correlation, weighted_kappa

MARGIN = 5.0
"""Points by which the cheaper judge may fall behind, and still do."""

T = TypeVar("T", Case, Perturbation, Labelled)
Judged = tuple[Card, Grades]
Answer = Literal["yes", "no", "unproven"]


def compare_judges(first: Judged, second: Judged, plan: ExamPlan, reader: LabelReader) -> JudgePair:
    """At equal or unknown prices, the second is taken for the cheaper."""
    prices = [card.calls.usd_per_thousand for card, _ in (first, second)]
    is_first_cheaper = prices[0] is not None and prices[1] is not None and prices[0] < prices[1]
    (costly, costly_grades), (cheap, cheap_grades) = (second, first) if is_first_cheaper else (first, second)

    def both(items: Iterable[T], value: Callable[[T, Grades], float | None]) -> list[tuple[str, float, float]]:
        rows = ((each.sample.trajectory.unit, value(each, costly_grades), value(each, cheap_grades)) for each in items)
        return [(unit, a, b) for unit, a, b in rows if a is not None and b is not None]

    def agreement(each: Labelled, grades: Grades) -> float | None:
        gap = reader.gap(each, grades)
        return None if gap is None else 100 - gap

    cases = {case.key: case for case in plan.cases if not case.repeat}.values()
    scores = both(cases, lambda case, grades: grades[case].score)
    right = _difference(both((each for each in plan.perturbations if each.kind != REPEAT), _is_right))
    with_people = _difference(both(plan.labels.by_case(), agreement))
    leads = {"the planted cases": right, "agreement with people": with_people}
    answer, reason = _will_do(cheap, costly, {name: lead for name, lead in leads.items() if lead.cases})
    return JudgePair(
        domain=costly.domain,
        judges=(first[0].judge, second[0].judge),
        rank_correlation=agreement_figure(rank_correlation, scores),
        kappa=agreement_figure(weighted_kappa, scores),
        cheaper=cheap.judge,
        usd_per_thousand=(prices[0], prices[1]),
        score_difference=_difference(scores),
        accuracy_difference=right,
        human_difference=with_people,
        will_do=answer,
        recommendation=" ".join([reason, *_prices(cheap, costly)]),
    )


def _is_right(perturbation: Perturbation, grades: Grades) -> float | None:
    drop = grades.difference(perturbation.reference, perturbation.changed)
    return None if drop is None else 100.0 * perturbation.passes(drop)


def _difference(rows: Sequence[tuple[str, float, float]]) -> Figure:
    return mean_figure([(unit, cheap - costly) for unit, costly, cheap in rows])


def _will_do(cheap: Card, costly: Card, leads: dict[str, Figure]) -> tuple[Answer, str]:
    if cheap.faults:
        faults = ", ".join(fault.name.replace("_", " ") for fault in cheap.faults)
        other = f"Neither will {costly.judge}." if costly.faults else f"Keep {costly.judge}."
        return "no", f"{cheap.judge} will not do, as it is not fit ({faults}). {other}"
    for name, lead in leads.items():
        if lead.value is not None and lead.interval and lead.value < -MARGIN and lead.interval[1] < 0:
            return (
                "no",
                f"{cheap.judge} will not do: on {name} it is {-lead.value:.0f} points behind. Keep {costly.judge}.",
            )
    doubt = f"It is not shown that {cheap.judge} will do"
    for name, lead in leads.items():
        if lead.trajectories < LEAST_TRAJECTORIES or not lead.interval:
            return "unproven", f"{doubt}: {name} rests on {lead.trajectories} trajectories. Add more."
        if lead.interval[0] < -MARGIN:
            return "unproven", f"{doubt}: on {name} it may be {-lead.interval[0]:.0f} points behind. Add cases."
    if not cheap.fit:
        return "unproven", f"{doubt}, as its own card has too little evidence. Add cases."
    on = " and ".join(leads)
    return "yes", f"{cheap.judge} will do: it is fit, and at most {MARGIN:g} points behind {costly.judge} on {on}."


def _prices(cheap: Card, costly: Card) -> Iterator[str]:
    low, high = cheap.calls.usd_per_thousand, costly.calls.usd_per_thousand
    if low is None or high is None or low == high:
        yield "No price tells them apart, so the one that is listed later was taken for the cheaper."
    else:
        yield f"A thousand judgements cost ${low:,.2f} with it, and ${high:,.2f} with {costly.judge}."
