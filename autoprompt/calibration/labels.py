"""People's scores and preferences."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from autoprompt.calibration.perturbations import Case
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.files import digest

Scale = tuple[float, float]
"""The worst and the best score."""
OVERALL = ""
"""The name of a score that is of no one dimension."""
_SCALE_CURE = "Correct it, or give your scale as `calibration: {label_scale: [WORST, BEST]}`."


@dataclass(frozen=True)
class Rating:
    """One person's scores of one prediction, on the labels' scale."""

    case: Case
    score: float | None
    """None where only dimensions were scored."""
    place: str
    dimensions: Mapping[str, float] = field(default_factory=dict)
    rater: str = ""
    note: str = ""
    chance: float | None = None
    """With which it was drawn, if that was at random."""
    key: str = ""
    """The `case_key` of the prediction as it was drawn."""

    @property
    def cases(self) -> tuple[Case, ...]:
        return (self.case,)

    @property
    def is_altered(self) -> bool:
        return self.key != case_key(self.case.sample.id, self.case.text)

    def overall(self, weights: Mapping[str, float]) -> float:
        return weighted_mean(self.dimensions, weights) if self.score is None else self.score


@dataclass(frozen=True)
class LabelledPair:
    a: Case
    b: Case
    choice: int
    """1 for `a`, -1 for `b` and 0 for a tie."""
    rater: str = ""
    note: str = ""

    @property
    def cases(self) -> tuple[Case, ...]:
        return self.a, self.b


@dataclass(frozen=True)
class Labelled:
    """A prediction or a pair of them, with all that people said of it."""

    ratings: tuple[Rating, ...] = ()
    preferences: tuple[LabelledPair, ...] = ()
    """Each has the same `a`."""

    @property
    def cases(self) -> tuple[Case, ...]:
        return (self.ratings or self.preferences)[0].cases

    @property
    def sample(self) -> Sample:
        return self.cases[0].sample

    @property
    def kind(self) -> str:
        return "scores" if self.ratings else "preferences"

    @property
    def id(self) -> str:
        return f"{self.sample.id}/{digest([case.text for case in self.cases])[:12]}"

    @property
    def choice(self) -> float:
        """From 1, where all prefer the first of a pair, to -1."""
        return fmean(each.choice for each in self.preferences)

    @property
    def changed(self) -> Case:
        """The one to show first. Of a pair, it is the one that people liked less."""
        return self.cases[-1] if self.ratings or self.choice > 0 else self.cases[0]

    def mean_scores(self) -> dict[str, float]:
        """By dimension, and `OVERALL`, as far as anyone gave them."""
        given: dict[str, list[float]] = {}
        for rating in self.ratings:
            for name, score in {OVERALL: rating.score, **rating.dimensions}.items():
                if score is not None:
                    given.setdefault(name, []).append(score)
        return {name: fmean(scores) for name, scores in given.items()}

    @property
    def notes(self) -> list[str]:
        return list(dict.fromkeys(each.note for each in self.ratings or self.preferences if each.note))


@dataclass(frozen=True)
class Labels:
    ratings: tuple[Rating, ...] = ()
    preferences: tuple[LabelledPair, ...] = ()
    warnings: tuple[str, ...] = ()

    @property
    def cases(self) -> list[Case]:
        return [case for each in self.by_case() for case in each.cases]

    def of(self, domain: str) -> "Labels":
        return Labels(
            tuple(rating for rating in self.ratings if rating.case.sample.trajectory.domain == domain),
            tuple(pair for pair in self.preferences if pair.a.sample.trajectory.domain == domain),
        )

    def by_case(self) -> list[Labelled]:
        ratings: dict[object, list[Rating]] = {}
        for rating in self.ratings:
            ratings.setdefault(rating.key or rating.case.key, []).append(rating)
        pairs: dict[object, list[LabelledPair]] = {}
        for pair in self.preferences:
            own = pairs.setdefault(frozenset((pair.a.key, pair.b.key)), [])
            is_swapped = bool(own) and own[0].a.key != pair.a.key
            own.append(LabelledPair(pair.b, pair.a, -pair.choice, pair.rater, pair.note) if is_swapped else pair)
        rated = [Labelled(ratings=tuple(own)) for own in ratings.values()]
        return rated + [Labelled(preferences=tuple(own)) for own in pairs.values()]


def case_key(sample: str, text: str) -> str:
    """A prediction's id, whatever a spreadsheet does to its text. The letter keeps it from being a number."""
    return f"c{digest(sample, text.splitlines())[:11]}"


def weighted_mean(scores: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """Where all of these dimensions weigh nothing, they count alike."""
    own = [weights.get(name, 1.0) for name in scores]
    return fmean(list(scores.values()), own if any(own) else None)


def to_points(score: float, scale: Scale) -> float:
    return 100 * (score - scale[0]) / (scale[1] - scale[0])


def from_points(points: float, scale: Scale) -> float:
    return scale[0] + points / 100 * (scale[1] - scale[0])


def check_scale(ratings: Sequence[Rating], scale: Scale, cure: str = _SCALE_CURE) -> None:
    for rating in ratings:
        for score in (rating.score, *rating.dimensions.values()):
            if score is not None and not scale[0] <= score <= scale[1]:
                raise InputError(f"{rating.place}: the score {score:g} is outside {scale[0]:g} to {scale[1]:g}. {cure}")
