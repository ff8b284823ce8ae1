"""From auditors' scores to a corrected verdict."""

from collections.abc import Mapping, Sequence

from autoprompt.calibration.labelling.result import AuditedGain
from autoprompt.calibration.labelling.tested import TestedPair, key_of
from autoprompt.calibration.labels import OVERALL, weighted_mean
from autoprompt.run.result import Comparison
from autoprompt.run.verdict import LEAST_TRAJECTORIES, UNSEEN_SWING, finding_of, interval_of
from autoprompt.stats.gain import Gain
from autoprompt.stats.intervals import Estimate, mean_of_estimates
from autoprompt.stats.prediction_powered import Audited, Corrected, corrected_gain, is_complete

Scores = Mapping[str, Mapping[str, float]]
"""The auditors', in points: by each prediction's key, and then overall or by dimension."""


def audited_samples(pairs: Sequence[TestedPair], scores: Scores, weights: Mapping[str, float]) -> list[Audited]:
    samples = []
    for pair in pairs:
        cheap = (pair.best.score or 0) - (pair.seed.score or 0)
        trusted = _trusted_gain(pair, scores, weights) if pair.differs else None
        samples.append(Audited(pair.seed.unit, cheap, pair.mean_gain, trusted, pair.differs))
    return samples


def _trusted_gain(pair: TestedPair, scores: Scores, weights: Mapping[str, float]) -> float | None:
    """On what was scored on both sides."""
    given = {side.prompt: scores.get(key_of(side), {}) for side in pair.to_score}
    if not (names := set.intersection(*map(set, given.values()))):
        return None
    names = {OVERALL} if OVERALL in names else names
    points = {side: weighted_mean({name: own[name] for name in sorted(names)}, weights) for side, own in given.items()}
    return points.get("best", 0) - points.get("seed", 0)


def correct(domains: Sequence[Sequence[Audited]], judge: Comparison) -> AuditedGain:
    """On the mean of these domains, at the confidence of the judge's own verdict."""
    changed = [own for own in domains if any(each.differs for each in own)]
    samples = sum(each.trusted is not None for own in changed for each in own)
    known = AuditedGain(judge=judge, samples=samples, complete=all(map(is_complete, changed)))
    if not changed:
        reason = "Both sides predicted the same, so there is nothing to audit."
        return known.model_copy(
            update={"gain": 0, "gain_interval": (0, 0), "verdict": "inconclusive", "reason": reason}
        )
    parts = [part for own in changed if (part := corrected_gain(own))]
    if len(parts) < len(changed):
        reason = f"Too few were scored: an audit needs {LEAST_TRAJECTORIES} trajectories, and 3 in each domain."
        return known.model_copy(update={"reason": reason})
    gain, alone = _gains(changed, parts, len(domains), judge.confidence)
    low, high = interval = interval_of(gain, judge.confidence)
    trajectories = sum(part.clusters for part in parts)
    verdict, reason = finding_of(gain.estimate.mean, interval, trajectories, 1.0, judge.confidence)
    is_claimed = judge.verdict in ("improved", "worse") and trajectories >= LEAST_TRAJECTORIES
    found = {
        "gain": gain.estimate.mean,
        "gain_interval": interval,
        "verdict": verdict,
        "reason": reason.replace("test trajectories", "audited trajectories"),
        "labels_alone": alone.estimate.mean,
        "labels_alone_interval": interval_of(alone, judge.confidence),
        "variance_removed": _variance_removed(gain, alone, judge.confidence),
        "trajectories": trajectories,
        "overturned": is_claimed and verdict != judge.verdict and not low <= (judge.gain or 0) <= high,
    }
    return known.model_copy(update=found)


def _gains(
    changed: Sequence[Sequence[Audited]], parts: Sequence[Corrected], domains: int, confidence: float
) -> tuple[Gain, Gain]:
    """The corrected one, which is never the wider, and that of the labels alone."""
    unchanged = [Estimate(0.0, 0.0, 1.0)] * (domains - len(changed))
    # Only the samples that differ can hold a change that the draw missed.
    shares = [1 if is_complete(own) else sum(each.differs for each in own) / len(own) for own in changed]
    floor = UNSEEN_SWING * max(share / part.clusters for share, part in zip(shares, parts, strict=True)) / domains
    unseen = max(part.unseen for part in parts) / domains
    both = Gain(mean_of_estimates([*(part.estimate for part in parts), *unchanged]), max(floor, unseen))
    alone = Gain(mean_of_estimates([*(part.alone for part in parts), *unchanged]), floor)
    return min(alone, both, key=lambda gain: sum(gain.margins(confidence))), alone


def _variance_removed(gain: Gain, alone: Gain, confidence: float) -> float:
    """As far as it has narrowed the interval."""
    if gain is alone or not alone.estimate.stderr:
        return 0.0
    widths = sum(gain.margins(confidence)) / sum(alone.margins(confidence))
    return 1 - max(gain.estimate.stderr / alone.estimate.stderr, widths) ** 2
