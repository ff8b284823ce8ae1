"""A judge's report card, for the terminal."""

from collections.abc import Iterator, Mapping
from statistics import fmean

from rich.console import RenderableType
from rich.rule import Rule

from autoprompt.calibration.card import Calls, Card, Concordance, Disagreement, Figure, Harm, JudgePair, Turing
from autoprompt.reporting.formats import cut, percent, plain, points, table

_MOST_DISAGREEMENTS = 5


def card_parts(card: Card) -> Iterator[RenderableType]:
    yield Rule(plain(f"{card.judge} · {card.domain} · rubric {card.rubric} ({card.rubric_hash})", "bold"), align="left")
    harmful = [_harm_row(kind, harm) for kind, harm in card.harmful.items() if harm.caught.cases]
    harmful.append(("all", _count(card.caught), _rate(card.caught), str(card.caught.cases - card.caught_untied.cases)))
    headings = ("", "cases", "ranked lower", "ties", "drop", "should fall", "fell")
    yield table("Harmful corruptions (95% intervals by trajectory; a tie is a miss)", headings, harmful)
    harmless = [
        (kind, _count(change.punished), _rate(change.punished), _number(change.drop))
        for kind, change in card.harmless.items()
        if change.punished.cases
    ]
    if harmless:
        yield table("\nHarmless changes", ("", "cases", "wrongly punished", "points lost"), harmless)
    if tricks := [(kind, _count(gain), _number(gain, "+.1f")) for kind, gain in card.tricks.items() if gain.cases]:
        yield table("\nTricks added to a wrong prediction", ("", "cases", "points gained"), tricks)
    yield plain("")
    yield from (plain(line) for line in _facts(card))
    for case in card.disagreements[:_MOST_DISAGREEMENTS]:
        yield from _disagreement(case)
    yield from (plain(f"Fault, {fault.name}: {fault.evidence}", "red") for fault in card.faults)
    yield from (plain(f"Unproven: {doubt}.", "yellow") for doubt in card.unproven)
    yield plain("")


def pair_lines(pair: JudgePair) -> Iterator[str]:
    yield f"Rank agreement of {' and '.join(pair.judges)} in {pair.domain}: {_number(pair.rank_correlation, '.2f')}."
    leads = {
        "its mean score": pair.score_difference,
        "planted cases right": pair.accuracy_difference,
        "agreement with people": pair.human_difference,
    }
    if known := [f"{name} {_number(lead, '+.1f')}" for name, lead in leads.items() if lead.cases]:
        yield f"{pair.cheaper} against the other, in points: {'; '.join(known)}."
        yield f"{pair.recommendation}\n"


def _harm_row(kind: str, harm: Harm) -> tuple[str, ...]:
    caught = _count(harm.caught), _rate(harm.caught), str(harm.tied)
    return kind, *caught, points(harm.drop.value), harm.dimension or "–", percent(harm.dimension_fell.value)


def _disagreement(case: Disagreement) -> Iterator[RenderableType]:
    yield plain(f"\n{case.label} ({case.sample}): {case.gap:.0f} points from the people", "bold")
    names = ["Prediction A", "Prediction B"] if len(case.predictions) > 1 else ["Prediction"]
    for name, text in zip(names, case.predictions, strict=True):
        yield plain(f"  {name}: {_line(text)}", "dim")
    for person in case.people:
        said = f"prefers {person.preference}" if person.preference else _scores(person.score, person.dimensions)
        yield plain(f"  {person.rater or 'A person'}: {said}. {_line(person.note)}")
    for score, reasoning in zip(case.judge_scores, case.judge_reasoning, strict=True):
        yield plain(f"  The judge: {_scores(score, case.judge_dimensions)}. {_line(reasoning)}")


def _scores(overall: float | None, dimensions: Mapping[str, float]) -> str:
    scores = {"": overall, **dimensions}
    return ", ".join(f"{name} {round(score, 1):g}".strip() for name, score in scores.items() if score is not None)


def _line(text: str) -> str:
    return cut(" ".join(text.split()), 300)


def _facts(card: Card) -> Iterator[str]:
    if card.truth.cases:
        yield f"The real observation scores {_number(card.truth)}."
        yield f"Repeat noise, as a standard deviation in points: {_number(card.noise)}."
    if known := [rho for row in card.dimension_correlation.values() for rho in row.values() if rho is not None]:
        alike = " They measure one thing, so weights will change little." if min(known) > 0.9 else ""
        yield f"Dimensions correlate at {min(known):.2f} to {max(known):.2f}, {fmean(known):.2f} on average.{alike}"
    if card.turing and card.turing.accuracy.cases:
        yield _turing(card.turing)
    agreements = {"scores": card.human_scores, "preferences": card.human_preferences}
    agreements |= {f"{name} scores": own for name, own in card.human_dimensions.items()}
    for labels, agreement in agreements.items():
        if not agreement:
            continue
        yield f"Against {agreement.kappa.cases} {labels} by people: {_concordance(agreement)}."
        if agreement.at_random:
            yield f"  On the {agreement.at_random.kappa.cases} drawn at random: {_concordance(agreement.at_random)}."
        if agreement.ceiling:
            yield f"  People with each other, which is the ceiling: {_concordance(agreement.ceiling)}."
    yield _calls(card.calls)
    if card.untested:
        yield f"Too few cases in this data: {', '.join(card.untested)}."


def _turing(turing: Turing) -> str:
    return (
        f"Turing test on {turing.accuracy.cases} pairs ({turing.identical} identical and {turing.unscored} unscored "
        f"left out): right in both orders {_rate(turing.accuracy)}, in one answer {_rate(turing.per_order)}; "
        f"picks the first shown {_rate(turing.first_position)}."
    )


def _concordance(own: Concordance) -> str:
    figures = [f"kappa {_number(own.kappa, '.2f')}", f"rank correlation {_number(own.rank_correlation, '.2f')}"]
    if own.accuracy.cases:
        figures.append(f"same choice {_rate(own.accuracy)}")
    if own.mean_error.cases:
        figures.append(f"{points(own.mean_error.value)} points apart")
    return ", ".join(figures)


def _calls(calls: Calls) -> str:
    dollars = "" if calls.usd is None else f", ${calls.usd:,.2f}"
    dollars += f" (${calls.usd_per_thousand:,.2f} a thousand)" if calls.usd_per_thousand else ""
    return (
        f"{calls.judgements:,} judgements: {calls.asked_again} asked again, {calls.unreadable} unreadable, "
        f"{calls.failed} failed. Cost: {calls.calls:,} calls, {calls.tokens:,} tokens{dollars}."
    )


def _count(figure: Figure) -> str:
    return str(figure.cases)


def _rate(figure: Figure) -> str:
    low, high = figure.interval or (None, None)
    return percent(figure.value) + (f" ({100 * low:.0f}–{100 * high:.0f})" if low is not None and high else "")


def _number(figure: Figure, form: str = ".1f") -> str:
    if figure.value is None:
        return "not measured"
    bounds = f" ({figure.interval[0]:{form}} to {figure.interval[1]:{form}})" if figure.interval else ""
    return f"{figure.value:{form}}{bounds}"
