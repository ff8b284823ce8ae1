"""A judge against people's labels. Its preference is that of its two scores, since those are what a search uses."""

from collections.abc import Sequence

from autoprompt.calibration import figures
from autoprompt.calibration.card import Agreement
from autoprompt.calibration.examiner import Grades
from autoprompt.calibration.labels import LabelledPair, Rating
from autoprompt.calibration.probes import is_tie
from autoprompt.errors import InputError
from autoprompt.stats.agreement import kappa, rank_correlation, weighted_kappa


def check_scale(ratings: Sequence[Rating], scale: tuple[float, float]) -> None:
    for rating in ratings:
        if not scale[0] <= rating.score <= scale[1]:
            raise InputError(
                f"{rating.place}: the score {rating.score:g} is outside {scale[0]:g} to {scale[1]:g}. "
                "Correct it, or give your scale as `calibration: {label_scale: [WORST, BEST]}`."
            )


def against_scores(ratings: Sequence[Rating], marks: Grades, scale: tuple[float, float]) -> Agreement | None:
    if not ratings:
        return None
    low, high = scale
    rows = [
        (rating.case.sample.trajectory.unit, rating.score, low + score / 100 * (high - low))
        for rating in ratings
        if (score := marks[rating.case].score) is not None
    ]
    # Where people gave whole scores, the judge's are put in the same categories.
    whole = all(rating.score.is_integer() for rating in ratings)
    in_categories = [
        (unit, theirs, float(int(ours - low + 0.5) + low) if whole else ours) for unit, theirs, ours in rows
    ]
    return Agreement(
        kappa=figures.agreement(weighted_kappa, in_categories),
        rank_correlation=figures.agreement(rank_correlation, rows),
    )


def against_preferences(preferences: Sequence[LabelledPair], marks: Grades) -> Agreement | None:
    if not preferences:
        return None
    rows = [
        (pair.a.sample.trajectory.unit, pair.choice, lead)
        for pair in preferences
        if (lead := marks.difference(pair.a, pair.b)) is not None
    ]
    choices = [(unit, theirs, 0 if is_tie(lead) else 1 if lead > 0 else -1) for unit, theirs, lead in rows]
    return Agreement(
        kappa=figures.agreement(kappa, choices),
        rank_correlation=figures.agreement(rank_correlation, rows),
        accuracy=figures.rate([(unit, theirs == ours) for unit, theirs, ours in choices if theirs]),
    )
