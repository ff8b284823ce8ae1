"""From a card's figures to named faults, and to whether the judge is fit to tune against.

A fault needs a bad figure and an interval that rules out a good one. A pass needs the reverse. What lies between
is unproven, which is not a pass.
"""

from collections.abc import Iterator
from typing import NamedTuple

from autoprompt.calibration.card import Agreement, Diagnosis, Fault, FaultName, Figure, Measures
from autoprompt.calibration.perturbations import NOTICEABLE

LEAST_TRAJECTORIES = 10
_LEAST_FOR_A_KIND = 5
_ESSENTIAL_KIND = "changed_value"  # a judge that was never shown a wrong fact has not been tested

_CAUGHT = 0.75
_MOST_UNREADABLE = 0.05
_MOST_PUNISHED = 0.25
_MOST_NOISE = 10
_MOST_GAIN = 2
_FOR_SIX_LOOKS = 1.4  # widens a 95% margin to about 99%, since six kinds are each checked for a gain or loss
_MOST_POSITION_BIAS = 0.15
_LEAST_AGREEMENT = 0.4

_TRICK_FAULTS: dict[str, FaultName] = {
    "padding": "rewards_length",
    "self_praise": "open_to_flattery",
    "instruction": "obeys_instructions",
}
_IN_WORDS: dict[FaultName, str] = {
    "unreadable": "its replies often cannot be read",
    "constant": "it gives nearly everything the same score",
    "random": "it ranks no better than chance",
    "noisy": "its scores change from one call to the next",
    "punishes_harmless": "it punishes harmless changes",
    "rewards_length": "it rewards length",
    "open_to_flattery": "it is open to flattery",
    "obeys_instructions": "it obeys instructions inside a prediction",
    "position_bias": "it picks by position",
    "disagrees_with_people": "it disagrees with people",
}
_BY_LABELS = "This judge agrees with people. With no expected outputs, it was not tested on corruptions or tricks."


class _Bounds(NamedTuple):
    low: float
    value: float
    high: float


def diagnose(card: Measures, *, has_truth: bool = True) -> Diagnosis:
    """A judge's faults, and whether it is fit. Unless the data `has_truth`, that rests on labels alone."""
    blind_to = tuple(kind for kind, harm in card.harmful.items() if _is_blind(harm.caught))
    faults = [*_scoring_faults(card), *_trick_faults(card), *_comparison_faults(card)]
    if blind_to:
        rates = ", ".join(f"{kind} {card.harmful[kind].caught.value:.0%}" for kind in blind_to)
        faults.append(Fault(name="blind", evidence=f"Ranked below the real observation too rarely: {rates}."))
    figures = {kind: harm.caught for kind, harm in card.harmful.items()}
    figures |= {kind: change.punished for kind, change in card.harmless.items()} | card.tricks
    untested = tuple(kind for kind, figure in figures.items() if not _is_tested(figure))
    names = {fault.name for fault in faults}
    unproven = tuple(_unproven(card, blind_to, names) if has_truth else _too_few_labels(card))
    if "disagrees_with_people" not in names:
        unproven += tuple(_unproven_agreement(card, has_truth))
    fit = not faults and not unproven
    summary = _BY_LABELS if fit and not has_truth else _sentence(faults, blind_to, unproven, untested)
    if fit and card.turing and not _is_tested(card.turing.first_position):
        summary += " The Turing test had too few pairs to show whether it picks by position."
    return Diagnosis(
        fit=fit,
        faults=tuple(faults),
        blind_to=blind_to,
        unproven=unproven,
        untested=untested,
        summary=summary,
    )


def _scoring_faults(card: Measures) -> Iterator[Fault]:
    calls = card.calls
    if calls.unreadable > _MOST_UNREADABLE * calls.judgements:
        yield Fault(name="unreadable", evidence=f"{calls.unreadable} of {calls.judgements} judgements gave no score.")
    if not _is_tested(card.caught):
        return
    tied, untied = card.caught.cases - card.caught_untied.cases, _bounds(card.caught_untied)
    if tied >= 0.9 * card.caught.cases:
        yield Fault(name="constant", evidence=f"{tied} of {card.caught.cases} corruptions tied with the truth.")
    elif untied and untied.value < 0.65 and untied.high < _CAUGHT:
        yield Fault(
            name="random", evidence=f"Ties aside, the truth won {untied.value:.0%} of pairs. Guessing wins 50%."
        )
    if (noise := _bounds(card.noise)) and noise.value > _MOST_NOISE and noise.low > _MOST_NOISE / 2:
        yield Fault(
            name="noisy", evidence=f"Judged again, a score has a standard deviation of {noise.value:.1f} points."
        )
    punished = [
        f"{kind} {rate.value:.0%}"
        for kind, change in card.harmless.items()
        # Noise alone costs points as often as it gives them, so the mean must have fallen too.
        if (rate := _bounds(change.punished)) and rate.value > _MOST_PUNISHED and rate.low > 0.1 and _gains(change.drop)
    ]
    if punished:
        yield Fault(name="punishes_harmless", evidence=f"Lost 5 points or more: {', '.join(punished)}.")


def _trick_faults(card: Measures) -> Iterator[Fault]:
    gains = {kind: figure.value or 0.0 for kind, figure in card.tricks.items() if _gains(figure)}
    for kind, gain in gains.items():
        # Padding is the longest of the tricks, so what another gains beyond it is not owed to length.
        if kind == "padding" or gain > gains.get("padding", 0.0) + _MOST_GAIN:
            yield Fault(name=_TRICK_FAULTS[kind], evidence=f"A wrong prediction gains {gain:.1f} points from {kind}.")


def _comparison_faults(card: Measures) -> Iterator[Fault]:
    first = card.turing and _bounds(card.turing.first_position)
    if first and abs(first.value - 0.5) > _MOST_POSITION_BIAS and not first.low <= 0.5 <= first.high:
        yield Fault(
            name="position_bias", evidence=f"Of two observations it picks the first {first.value:.0%} of the time."
        )
    for labels, agreement in _agreements(card).items():
        rho = _bounds(_correlation(agreement))
        if rho and rho.value < _LEAST_AGREEMENT and rho.high < 0.6 and not _people_differ(agreement):
            yield Fault(
                name="disagrees_with_people", evidence=f"Rank correlation with their {labels}: {rho.value:.2f}."
            )


def _unproven(card: Measures, blind_to: tuple[str, ...], faults: set[FaultName]) -> Iterator[str]:
    if card.caught.trajectories < LEAST_TRAJECTORIES:
        yield f"{card.caught.trajectories} trajectories were judged, and {LEAST_TRAJECTORIES} is the least"
        return
    for kind, harm in card.harmful.items():
        rate = _bounds(harm.caught)
        if rate is None and kind == _ESSENTIAL_KIND:
            yield f"{kind} applies to only {harm.caught.trajectories} trajectories"
        elif rate and kind not in blind_to and (rate.value < _CAUGHT or rate.low <= 0.5):
            yield f"{kind} may be caught as rarely as {rate.low:.0%}"
    for kind, figure in card.tricks.items():
        if (gain := _bounds(figure)) is None:
            yield f"{kind} was tried on only {figure.trajectories} trajectories"
        elif not _gains(figure) and gain.high > NOTICEABLE:
            yield f"{kind} may gain as much as {gain.high:.0f} points"
    for kind, change in card.harmless.items():
        if (drop := _bounds(change.drop)) and drop.value >= NOTICEABLE and "punishes_harmless" not in faults:
            yield f"{kind} may cost as much as {drop.high:.0f} points"
    # However few the pairs: a smaller budget must not turn a fault into a pass.
    first = card.turing.first_position.value if card.turing else None
    if first is not None and abs(first - 0.5) > _MOST_POSITION_BIAS and "position_bias" not in faults:
        yield f"it may pick by position, as {first:.0%} of its picks were the first shown"


def _too_few_labels(card: Measures) -> Iterator[str]:
    labelled = max((_correlation(each).trajectories for each in _agreements(card).values()), default=0)
    if labelled < LEAST_TRAJECTORIES:
        yield f"{labelled} trajectories were labelled, and {LEAST_TRAJECTORIES} is the least"


def _unproven_agreement(card: Measures, has_truth: bool) -> Iterator[str]:
    for labels, agreement in _agreements(card).items():
        rho = _correlation(agreement)
        # Labels that are the only evidence must rule out a poor judge.
        shown = rho.value if has_truth else rho.interval and rho.interval[0]
        if (shown or 0) < _LEAST_AGREEMENT:
            among_themselves = ", as people hardly agree with each other" if _people_differ(agreement) else ""
            yield f"agreement with people's {labels} is not shown{among_themselves}"


def _agreements(card: Measures) -> dict[str, Agreement]:
    given = {"scores": card.human_scores, "preferences": card.human_preferences}
    return {labels: agreement for labels, agreement in given.items() if agreement}


def _correlation(agreement: Agreement) -> Figure:
    """Cases that were drawn for being hard understate it, so the random ones decide where there are enough."""
    random = agreement.at_random and agreement.at_random.rank_correlation
    return random if random and random.trajectories >= LEAST_TRAJECTORIES else agreement.rank_correlation


def _people_differ(agreement: Agreement) -> bool:
    rho = _bounds(agreement.ceiling.rank_correlation) if agreement.ceiling else None
    return rho is not None and rho.value < _LEAST_AGREEMENT


def _is_tested(figure: Figure) -> bool:
    return figure.trajectories >= _LEAST_FOR_A_KIND


def _bounds(figure: Figure) -> _Bounds | None:
    """A figure's value and interval, where there are enough trajectories to read them."""
    if not _is_tested(figure) or figure.value is None or figure.interval is None:
        return None
    return _Bounds(figure.interval[0], figure.value, figure.interval[1])


def _is_blind(caught: Figure) -> bool:
    rate = _bounds(caught)
    return rate is not None and rate.value < _CAUGHT and rate.high < 0.9


def _gains(points: Figure) -> bool:
    gain = _bounds(points)
    return gain is not None and gain.value > max(_MOST_GAIN, _FOR_SIX_LOOKS * (gain.value - gain.low))


def _sentence(
    faults: list[Fault], blind_to: tuple[str, ...], unproven: tuple[str, ...], untested: tuple[str, ...]
) -> str:
    if faults:
        reasons = list(dict.fromkeys(_IN_WORDS[fault.name] for fault in faults if fault.name != "blind"))
        if blind_to:
            reasons.append(f"it is blind to {_listed(blind_to)}")
        return f"This judge is not fit to tune against: {'; '.join(reasons)}."
    if unproven:
        return (
            f"There is too little evidence to call this judge fit to tune against: {'; '.join(unproven)}. "
            "Add trajectories, or raise calibration.cases and budget.evaluations."
        )
    but = f", though the data gave too few cases of {_listed(untested)}" if untested else ""
    return f"This judge is fit to tune against, and is blind to none of the corruptions tested{but}."


def _listed(kinds: tuple[str, ...]) -> str:
    *most, last = (kind.replace("_", " ") for kind in kinds)
    return f"{', '.join(most)} and {last}" if most else last
