"""A judge's agreement with human labels.

The judge prefers the prediction that it scores higher, since scores are what a search uses.
"""

from collections.abc import Sequence

from autoprompt.calibration.card import Agreement, agreement_figure, rate_figure
from autoprompt.calibration.judge_runner import Grades
from autoprompt.calibration.labels import LabelledPair, Rating
from autoprompt.calibration.perturbations import is_tie
from autoprompt.errors import InputError
from autoprompt.stats.agreement import kappa, rank_correlation, weighted_kappa


def check_scale(ratings: Sequence[Rating], scale: tuple[float, float]) -> None:
    for rating in ratings:
        if not scale[0] <= rating.score <= scale[1]:
            raise InputError(
                f"{rating.place}: the score {rating.score:g} is outside {scale[0]:g} to {scale[1]:g}. "
                "Correct it, or give your scale as `calibration: {label_scale: [WORST, BEST]}`."
            )


def against_scores(ratings: Sequence[Rating], grades: Grades, scale: tuple[float, float]) -> Agreement | None:
    if not ratings:
        return None
    low, high = scale
    rows = []
    for rating in ratings:
        score = grades[rating.case].score
        if score is not None:
            rows.append((rating.case.sample.trajectory.unit, rating.score, low + score / 100 * (high - low)))
    # Where people gave whole scores, the judge's are put in the same categories.
    whole = all(rating.score.is_integer() for rating in ratings)
    in_categories = [
        (unit, theirs, float(int(ours - low + 0.5) + low) if whole else ours) for unit, theirs, ours in rows
    ]
    return Agreement(
        kappa=agreement_figure(weighted_kappa, in_categories),
        rank_correlation=agreement_figure(rank_correlation, rows),
    )


def against_preferences(preferences: Sequence[LabelledPair], grades: Grades) -> Agreement | None:
    if not preferences:
        return None
    rows = []
    for pair in preferences:
        lead = grades.difference(pair.a, pair.b)
        if lead is not None:
            rows.append((pair.a.sample.trajectory.unit, pair.choice, lead))
    choices = [(unit, theirs, _choice(lead)) for unit, theirs, lead in rows]
    return Agreement(
        kappa=agreement_figure(kappa, choices),
        rank_correlation=agreement_figure(rank_correlation, rows),
        accuracy=rate_figure([(unit, theirs == ours) for unit, theirs, ours in choices if theirs]),
    )


def _choice(lead: float) -> int:
    """1 if the judge prefers the first of a pair, -1 if the second, and 0 for a tie."""
    if is_tie(lead):
        return 0
    return 1 if lead > 0 else -1
