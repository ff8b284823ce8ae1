"""From auditors' scores to a corrected verdict."""

from collections.abc import Mapping, Sequence

from autoprompt.calibration.labelling.result import AuditedGain
from autoprompt.calibration.labelling.tested import TestedPair, key_of
from autoprompt.run.result import Comparison
from autoprompt.run.verdict import LEAST_TRAJECTORIES, UNSEEN_SWING, finding_of, interval_of
from autoprompt.stats.gain import Gain
from autoprompt.stats.intervals import Estimate, mean_of_estimates
from autoprompt.stats.prediction_powered import Audited, corrected_gain


def audited_samples(pairs: Sequence[TestedPair], scores: Mapping[str, float]) -> list[Audited]:
    """`scores` are the auditors', in points, by each prediction's key."""
    samples = []
    for pair in pairs:
        trusted = None
        if pair.differs and all(key_of(side) in scores for side in pair.to_score):
            seed, best = (scores[key_of(side)] if side.status == "scored" else 0 for side in (pair.seed, pair.best))
            trusted = best - seed
        cheap = (pair.best.score or 0) - (pair.seed.score or 0)
        samples.append(Audited(pair.seed.unit, cheap, pair.mean_gain, trusted, pair.differs))
    return samples


def correct(domains: Sequence[Sequence[Audited]], judge: Comparison) -> AuditedGain:
    """On the mean of these domains, at the confidence of the judge's own verdict."""
    drawn = [(number, each) for number, own in enumerate(domains) for each in own if each.trusted is not None]
    counts = {"samples": len(drawn), "trajectories": len({(number, each.cluster) for number, each in drawn})}
    changed = [own for own in domains if any(each.differs for each in own)]
    if not changed:
        reason = "Both sides predicted the same, so there is nothing to audit."
        return AuditedGain(judge=judge, gain=0, gain_interval=(0, 0), verdict="inconclusive", reason=reason)
    parts = [part for own in changed if (part := corrected_gain(own))]
    if len(parts) < len(changed):
        reason = f"Too few were scored: an audit needs {LEAST_TRAJECTORIES} trajectories, and 3 in each domain."
        return AuditedGain(judge=judge, reason=reason, **counts)
    unchanged = [Estimate(0.0, 0.0, 1.0)] * (len(domains) - len(changed))
    # Only the samples that differ can hold a change that the draw missed.
    shares = [sum(each.differs for each in own) / len(own) for own in changed]
    floor = UNSEEN_SWING * max(share / part.clusters for share, part in zip(shares, parts, strict=True)) / len(domains)
    both = Gain(mean_of_estimates([*(part.estimate for part in parts), *unchanged]), floor)
    alone = Gain(mean_of_estimates([*(part.alone for part in parts), *unchanged]), floor)
    # Never wider than the labels alone, at any confidence and over any domains.
    both = min(both, alone, key=lambda gain: sum(gain.margins(judge.confidence)))
    low, high = interval = interval_of(both, judge.confidence)
    verdict, reason = finding_of(both.estimate.mean, interval, counts["trajectories"], 1.0, judge.confidence)
    is_claimed = judge.verdict in ("improved", "worse") and judge.gain is not None
    is_sound = counts["trajectories"] >= LEAST_TRAJECTORIES
    return AuditedGain(
        gain=both.estimate.mean,
        gain_interval=interval,
        verdict=verdict,
        reason=reason.replace("test trajectories", "audited trajectories"),
        judge=judge,
        labels_alone=alone.estimate.mean,
        labels_alone_interval=interval_of(alone, judge.confidence),
        variance_removed=1 - (both.estimate.stderr / alone.estimate.stderr) ** 2 if alone.estimate.stderr else 0,
        overturned=is_claimed and is_sound and verdict != judge.verdict and not low <= (judge.gain or 0) <= high,
        **counts,
    )
