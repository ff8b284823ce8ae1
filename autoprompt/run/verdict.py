"""The one comparison on sealed data: is the best prompt better than the seed?"""

import math
from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean, stdev

from autoprompt.run.result import Comparison, Finding
from autoprompt.run.settings import Recommend
from autoprompt.stats.gain import POWER, Gain
from autoprompt.stats.intervals import Estimate, clustered_mean, mean_of_estimates, t_quantile

LEAST_TRAJECTORIES = 10
LEAST_POOLED = 3
LEAST_COVERAGE = 0.95
SIDE_COVERAGE = (1 + LEAST_COVERAGE) / 2
"""Either side of a test may lose half of what the verdict can bear, or else it stays open for the next run."""
RISK = 0.05
UNSEEN_SWING = 50.0
"""A small test can miss a rare, large change. So no interval is narrower than the shift in the mean that
one trajectory would cause by moving this many points."""
LEAST_DIFFERENCE = 1.0
"""Advice on more data aims at no smaller difference, since one near zero would take any amount."""


@dataclass(frozen=True)
class Pair:
    """One test sample under both prompts. None is unscored, and takes the sample out of both sides."""

    unit: str
    seed: float | None
    best: float | None
    domain: str = ""
    sample: str = ""
    """Pairs that name the same sample are its passes."""

    @cached_property
    def gain(self) -> float | None:
        # Rounding keeps floating-point dust from counting as a win.
        return None if self.seed is None or self.best is None else round(self.best - self.seed, 10)


class Verdict(Comparison):
    """A comparison with its counts. `verdict` is None when under 95% of the samples were scored on both sides."""

    samples: int
    """Samples scored on both sides, in some pass. Wins, losses and ties add up to it."""
    trajectories: int
    unscored: int = 0

    def of_seed_alone(self, noun: str) -> "Verdict":
        """Where the seed stood on both sides. `noun` is what was tuned."""
        reason = f"Nothing beat the seed on validation, so there was no other {noun} to test."
        alone = {"reason": reason, "gain_interval": (0.0, 0.0), "chance_better": None, "more_trajectories": None}
        return self.model_copy(update=alone) if self.verdict else self


@dataclass(frozen=True)
class _Scored:
    """A domain's pairs that have both scores."""

    units: list[str]
    seed: list[float]
    gains: list[float]
    by_sample: list[list[float]]
    """The same gains, with each sample's passes together."""

    def repeat_variance(self, estimate: Estimate) -> float:
        """Of the mean gain, from the spread between a sample's passes. After one pass, all of it could be that."""
        repeated = [(own, fmean(own)) for own in self.by_sample if len(own) > 1]
        if not repeated:
            return estimate.stderr**2
        total = sum((gain - centre) ** 2 * len(own) / (len(own) - 1) for own, centre in repeated for gain in own)
        return total / len(self.gains) ** 2


def decide(pairs: Sequence[Pair], *, comparisons: int = 1, risk_share: float = 1.0) -> Verdict:
    """Compare on all samples alike.

    `comparisons` is how many verdicts share the 5% risk (Bonferroni). `risk_share` is this look's part of one's risk.
    """
    return _verdict([pairs], comparisons, risk_share)


def pool(pairs: Sequence[Pair], *, risk_share: float = 1.0) -> Verdict:
    """Compare on the mean of domains, so that each domain counts alike whatever its size."""
    domains = pooled_domains(pairs)
    verdict = _verdict(list(domains.values()), comparisons=1, risk_share=risk_share)
    if not (stray := sorted({pair.domain for pair in pairs} - domains.keys())):
        return verdict
    note = f"Left out, with under {LEAST_POOLED} trajectories: {', '.join(stray)}."
    return verdict.model_copy(update={"reason": f"{verdict.reason} {note}"})


def pooled_domains(pairs: Sequence[Pair]) -> dict[str, list[Pair]]:
    """The pairs by domain, without a domain of so few trajectories that its noise would drown the others."""
    domains = {name: [pair for pair in pairs if pair.domain == name] for name in sorted({p.domain for p in pairs})}
    kept = {
        name: own
        for name, own in domains.items()
        if len({pair.unit for pair in own}) >= LEAST_POOLED or scored_share(own) < LEAST_COVERAGE
    }
    return kept or domains


def adopts(comparison: Comparison, recommend: Recommend) -> bool:
    """Whether a best that differs from the seed is recommended. A test with no verdict recommends nothing."""
    if recommend == "likely" and comparison.verdict == "inconclusive" and comparison.gain is not None:
        # A tie leaves the word to validation, where the best won.
        return round(comparison.gain, 9) >= 0
    return comparison.verdict == "improved"


def smallest_provable_gain(spread: float, trajectories: int, *, comparisons: int = 1) -> float | None:
    """The true gain that would be called `improved` with probability `POWER`. None if the test is too small.

    `spread` is the standard deviation, over trajectories, of a trajectory's mean difference between two prompts.
    """
    if trajectories < LEAST_TRAJECTORIES:
        return None
    noise = Estimate(0.0, spread / math.sqrt(trajectories), trajectories - 1)
    margin = max(noise.margin(nominal_confidence(comparisons)), UNSEEN_SWING / trajectories)
    return margin + t_quantile(POWER, noise.df) * noise.stderr


def nominal_confidence(comparisons: int, risk_share: float = 1.0) -> float:
    if comparisons < 1:
        raise ValueError(f"comparisons must be at least 1, not {comparisons}.")
    return 1 - risk_share * RISK / comparisons


def scored_share(pairs: Sequence[Pair]) -> float:
    return sum(pair.gain is not None for pair in pairs) / len(pairs) if pairs else 1.0


def by_sample(pairs: Sequence[Pair]) -> list[list[Pair]]:
    samples: dict[Hashable, list[Pair]] = {}
    for number, pair in enumerate(pairs):
        samples.setdefault((pair.domain, pair.sample or number), []).append(pair)
    return list(samples.values())


def estimate_gain(domains: Sequence[Sequence[Pair]]) -> Gain | None:
    """Of the mean of domains. None under two trajectories."""
    return _gain(_scored(domains))


def _verdict(domains: Sequence[Sequence[Pair]], comparisons: int, risk_share: float) -> Verdict:
    confidence, parts = nominal_confidence(comparisons), _scored(domains)
    gains = [round(fmean(own), 9) for part in parts for own in part.by_sample]
    trajectories = len({unit for part in parts for unit in part.units})
    baseline = fmean(fmean(part.seed) for part in parts) if parts else None
    gain = fmean(fmean(part.gains) for part in parts) if parts else None
    measured = _gain(parts)
    interval = interval_of(measured, nominal_confidence(comparisons, risk_share)) if measured else None
    coverage = min(map(scored_share, domains), default=1.0)
    finding, reason = finding_of(gain, interval, trajectories, coverage, confidence)
    wins, losses = sum(gain > 0 for gain in gains), sum(gain < 0 for gain in gains)
    return Verdict(
        verdict=finding,
        reason=reason,
        baseline=baseline,
        score=None if baseline is None or gain is None else baseline + gain,
        gain=gain,
        gain_interval=interval,
        wins=wins,
        losses=losses,
        ties=len(gains) - wins - losses,
        samples=len(gains),
        trajectories=trajectories,
        unscored=sum(len(by_sample(pairs)) for pairs in domains) - len(gains),
        confidence=confidence,
        chance_better=measured.chance_positive() if measured and finding else None,
        more_trajectories=_more_needed(measured, trajectories, confidence) if finding == "inconclusive" else None,
    )


def _scored(domains: Sequence[Sequence[Pair]]) -> list[_Scored]:
    parts = []
    for pairs in domains:
        if scored := [pair for pair in pairs if pair.gain is not None]:
            units, seed = [pair.unit for pair in scored], [pair.seed or 0.0 for pair in scored]
            passes = [[pair.gain or 0.0 for pair in own] for own in by_sample(scored)]
            parts.append(_Scored(units, seed, [pair.gain or 0.0 for pair in scored], passes))
    return parts


def _gain(parts: Sequence[_Scored]) -> Gain | None:
    if len({unit for part in parts for unit in part.units}) < 2:
        return None
    gains = [gain for part in parts for gain in part.gains]
    # A domain with one trajectory cannot show its own spread, so it is given that of all samples.
    estimates = [
        clustered_mean(part.gains, part.units) or Estimate(fmean(part.gains), stdev(gains), 1.0) for part in parts
    ]
    floor = UNSEEN_SWING / (len(parts) * min(len(set(part.units)) for part in parts))
    repeat_variance = sum(map(_Scored.repeat_variance, parts, estimates)) / len(parts) ** 2
    return Gain(mean_of_estimates(estimates), floor, repeat_variance)


def interval_of(gain: Gain, confidence: float) -> tuple[float, float]:
    below, above = gain.margins(confidence)
    return max(gain.estimate.mean - below, -100.0), min(gain.estimate.mean + above, 100.0)


def _more_needed(gain: Gain | None, trajectories: int, confidence: float) -> int:
    """How many more trajectories would settle it. It is rough, so it is rounded up to two digits."""
    times = gain.data_needed(max(abs(gain.estimate.mean), LEAST_DIFFERENCE), confidence) if gain else 1.0
    more = max(math.ceil(times * trajectories), LEAST_TRAJECTORIES, trajectories + 1) - trajectories
    step: int = 10 ** max(len(str(more)) - 2, 0)
    return math.ceil(more / step) * step


def finding_of(
    gain: float | None, interval: tuple[float, float] | None, trajectories: int, coverage: float, confidence: float
) -> tuple[Finding | None, str]:
    if coverage < LEAST_COVERAGE:
        share = math.floor(100 * coverage)
        return None, f"Only {share}% of the samples were scored on both sides, and a verdict needs 95%."
    if gain is None or interval is None or trajectories < LEAST_TRAJECTORIES:
        return "inconclusive", f"A verdict needs {LEAST_TRAJECTORIES} test trajectories, and this has {trajectories}."
    low, high = interval
    span = f"{100 * confidence:.4g}% interval, {low:+.1f} to {high:+.1f},"
    if low > 0:
        return "improved", f"The score rose by {gain:.1f} points, and the {span} lies above zero."
    if high < 0:
        return "worse", f"The score fell by {-gain:.1f} points, and the {span} lies below zero."
    return "inconclusive", f"The score moved by {gain:+z.1f} points, but the {span} includes zero."
