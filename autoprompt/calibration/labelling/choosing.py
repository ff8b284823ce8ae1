"""Which predictions are most worth a person's time."""

from collections import Counter
from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean

from autoprompt.calibration.labelling.tested import key_of
from autoprompt.data.layout import strip_marker
from autoprompt.files import digest
from autoprompt.reporting.predictions import Predicted
from autoprompt.run.inputs import Domain
from autoprompt.scoring.outcome import Outcome


@dataclass(frozen=True)
class Candidate:
    key: str
    unit: str
    predicted: Predicted
    doubt: float
    """How likely a person is to score it otherwise than the judge, in rough points."""


def candidates(
    predictions: Iterable[Predicted], domains: Sequence[Domain], skipped: Collection[str]
) -> list[Candidate]:
    """Distinct predictions outside the test. An exact match and a failure of the model need nobody's judgement."""
    by_name, found = {domain.name: domain for domain in domains}, {}
    for each in predictions:
        if each.status == "model_failed" or each.part == "free-running":
            continue
        sample = by_name[each.domain].samples[each.sample]
        if by_name[each.domain].split_of(sample) == "test":
            continue
        outcome = each.outcome()
        text, key = strip_marker(outcome.prediction), key_of(outcome)
        is_exact = sample.expected is not None and text == strip_marker(sample.observation)
        if text and not is_exact and key not in skipped:
            found[key] = Candidate(key, sample.trajectory.unit, each, _doubt(outcome))
    return list(found.values())


def choose(
    pool: Sequence[Candidate], count: int, random_share: float, seed: int
) -> list[tuple[Candidate, float | None]]:
    """`count` candidates: a `random_share`, each with its chance of being drawn, and then the most doubtful.

    They are shuffled, so that any first part is a fair one.
    """
    shuffled = sorted(pool, key=lambda each: digest("draw", seed, each.key))
    at_random = len(pool) if count >= len(pool) else round(random_share * count)
    chosen: list[tuple[Candidate, float | None]] = [(each, at_random / len(pool)) for each in shuffled[:at_random]]
    # Turns of one trajectory teach the same, so each trajectory's most doubtful comes before any second one.
    taken = Counter(each.unit for each, _ in chosen)
    ranked = []
    for each in sorted(shuffled[at_random:], key=lambda each: -each.doubt):
        ranked.append((taken[each.unit], each))
        taken[each.unit] += 1
    ranked.sort(key=lambda row: row[0])
    chosen += [(each, None) for _, each in ranked[: count - at_random]]
    return sorted(chosen, key=lambda row: digest("order", seed, row[0].key))


def _doubt(outcome: Outcome) -> float:
    """High where the judge and the rules differ, and in the middle of the scale, where raters differ most."""
    scores = [score for score in (outcome.rubric, outcome.rules) if score is not None]
    if not scores:  # the judge could not score it
        return 100
    return max(scores) - min(scores) + (50 - abs(fmean(scores) - 50)) / 2
