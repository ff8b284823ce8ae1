"""The one comparison on sealed data: is the best prompt better than the seed?"""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from autoprompt.run.result import Comparison, Finding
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


@dataclass(frozen=True)
class Pair:
    """One test sample under both prompts. None is unscored, and takes the sample out of both sides."""

    unit: str
    seed: float | None
    best: float | None
    domain: str = ""


class Verdict(Comparison):
    """A comparison with its counts. `verdict` is None when under 95% of the samples were scored on both sides."""

    samples: int
    """Samples scored on both sides. Wins, losses and ties add up to it."""
    trajectories: int
    unscored: int = 0

    def of_seed_alone(self, noun: str) -> "Verdict":
        """Where the seed stood on both sides. `noun` is what was tuned."""
        reason = f"Nothing beat the seed on validation, so there was no other {noun} to test."
        return self.model_copy(update={"reason": reason, "gain_interval": (0.0, 0.0)}) if self.verdict else self


@dataclass(frozen=True)
class _Scored:
    """A domain's pairs that have both scores."""

    units: list[str]
    seed: list[float]
    gains: list[float]
    coverage: float


def decide(pairs: Sequence[Pair], *, comparisons: int = 1) -> Verdict:
    """Compare on all samples alike. `comparisons` is how many verdicts share the 5% risk (Bonferroni)."""
    return _verdict([pairs], comparisons)


def pool(pairs: Sequence[Pair], *, comparisons: int = 1) -> Verdict:
    """Compare on the mean of domains, so that each domain counts alike whatever its size.

    A stray domain of a few trajectories would drown the others in its noise, so it is left out, and named.
    """
    domains = {name: [pair for pair in pairs if pair.domain == name] for name in sorted({p.domain for p in pairs})}
    stray = [
        name
        for name, own in domains.items()
        if len({pair.unit for pair in own}) < LEAST_POOLED and _scored(own).coverage >= LEAST_COVERAGE
    ]
    if len(stray) in (0, len(domains)):
        return _verdict(list(domains.values()), comparisons)
    verdict = _verdict([own for name, own in domains.items() if name not in stray], comparisons)
    note = f"Left out, with under {LEAST_POOLED} trajectories: {', '.join(stray)}."
    return verdict.model_copy(update={"reason": f"{verdict.reason} {note}"})


def smallest_provable_gain(
    spread: float, trajectories: int, *, comparisons: int = 1, power: float = 0.8
) -> float | None:
    """The true gain that would be called `improved` with probability `power`. None if the test is too small.

    `spread` is the standard deviation, over trajectories, of a trajectory's mean difference between two prompts.
    """
    if trajectories < LEAST_TRAJECTORIES:
        return None
    noise = Estimate(0.0, spread / math.sqrt(trajectories), trajectories - 1)
    margin = max(noise.margin(_confidence(comparisons)), UNSEEN_SWING / trajectories)
    return margin + t_quantile(power, noise.df) * noise.stderr


def _verdict(domains: Sequence[Sequence[Pair]], comparisons: int) -> Verdict:
    confidence = _confidence(comparisons)
    everything = [_scored(pairs) for pairs in domains]
    parts = [part for part in everything if part.gains]
    gains = [gain for part in parts for gain in part.gains]
    trajectories = len({unit for part in parts for unit in part.units})
    baseline = fmean(fmean(part.seed) for part in parts) if parts else None
    gain = fmean(fmean(part.gains) for part in parts) if parts else None
    interval = _interval(parts, confidence) if trajectories > 1 else None
    coverage = min((part.coverage for part in everything), default=1.0)
    finding, reason = _finding(gain, interval, trajectories, coverage, confidence)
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
        unscored=sum(map(len, domains)) - len(gains),
        confidence=confidence,
    )


def _confidence(comparisons: int) -> float:
    if comparisons < 1:
        raise ValueError(f"comparisons must be at least 1, not {comparisons}.")
    return 1 - RISK / comparisons


def _scored(pairs: Sequence[Pair]) -> _Scored:
    # Rounding keeps floating-point dust from counting as a win.
    rows = [(p.unit, p.seed, round(p.best - p.seed, 10)) for p in pairs if p.seed is not None and p.best is not None]
    coverage = len(rows) / len(pairs) if pairs else 1.0
    return _Scored([row[0] for row in rows], [row[1] for row in rows], [row[2] for row in rows], coverage)


def _interval(parts: Sequence[_Scored], confidence: float) -> tuple[float, float]:
    # A domain with one trajectory cannot show its own spread, so it is given that of all samples.
    spread = stdev(gain for part in parts for gain in part.gains)
    estimate = mean_of_estimates(
        [clustered_mean(part.gains, part.units) or Estimate(fmean(part.gains), spread, 1.0) for part in parts]
    )
    least = UNSEEN_SWING / (len(parts) * min(len(set(part.units)) for part in parts))
    below, above = (max(margin, least) for margin in estimate.skewed_margins(confidence))
    return max(estimate.mean - below, -100.0), min(estimate.mean + above, 100.0)


def _finding(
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
    return "inconclusive", f"The score moved by {gain:+.1f} points, but the {span} includes zero."
