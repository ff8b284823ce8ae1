"""How often the final test is wrong, how often it proves a gain, and what it spends. A simulation.

python -m benchmarks.verdict_study [PART ...] [--runs 1000] [--first-seed 0]
"""

import argparse
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np
from scipy import stats

from autoprompt.run.sequential import plan_looks, spent_risk, why_stop
from autoprompt.run.verdict import Pair, adopts, decide, pool


@dataclass(frozen=True)
class Case:
    """How the best prompt's scores differ from the seed's, in points."""

    gain: float = 0.0
    between: float = 4.0
    """Spread of the difference from trajectory to trajectory."""
    within: float = 15.0
    """Spread of the difference from turn to turn, which is the same in every pass."""
    noise: float = 0.0
    """Spread of the difference from pass to pass."""
    tails: float = np.inf
    """Degrees of freedom of that noise."""
    rare_loss: float = 0.0
    """One trajectory in twenty loses this much, in place of the gain."""
    flips: float = 0.0
    """If set, scores are 0 or 100, and in each pass this share of turns changes sides."""
    longest: int = 5
    """Trajectories have from one turn to this many, the short ones more often."""

    @property
    def truth(self):
        return 0.95 * self.gain - 0.05 * self.rare_loss if self.rare_loss else self.gain

    def draw(self, trajectories, rng, passes=1):
        """Each trajectory's differences, as an array of passes by turns."""
        lengths = np.ceil(self.longest * (1 - rng.random(trajectories)) ** 1.5).astype(int)
        return [self._trajectory((passes, length), rng) for length in lengths]

    def _trajectory(self, shape, rng):
        level = -self.rare_loss if self.rare_loss and rng.random() < 0.05 else self.gain
        if self.flips:
            wins = rng.random(shape) < 0.5 + level / (200 * self.flips)
            return (rng.random(shape) < self.flips) * np.where(wins, 100.0, -100.0)
        lasting = level + rng.normal(0, self.between) + rng.normal(0, self.within, shape[1])
        if self.tails == np.inf:
            return lasting + rng.normal(0, self.noise, shape)
        return lasting + self.noise * (1 - 2 / self.tails) ** 0.5 * rng.standard_t(self.tails, shape)


QUIET = {"between": 1.0, "within": 2.0}
CASES = {
    "no gain": Case(),
    "no gain, turns much alike, 1 to 40 of them": Case(between=12, within=6, longest=40),
    "no gain, scores of 0 or 100": Case(flips=0.1),
    "gains 2, loses 40 on one in twenty, quiet": Case(2, rare_loss=40, **QUIET),
    "gains 2, loses 40 on one in twenty, some noise": Case(2, between=2, within=4, rare_loss=40),
    "gains 2, loses 40 on one in twenty, noisy": Case(2, rare_loss=40),
    "gains 4, loses 80 on one in twenty, quiet": Case(4, rare_loss=80, **QUIET),
    "gains 2, quiet": Case(2, **QUIET),
    "gains 3, quiet": Case(3, **QUIET),
    "gains 3, some noise": Case(3, between=2, within=4),
    "gains 5, some noise": Case(5, between=2, within=4),
    "gains 3, noisy": Case(3),
    "gains 5, noisy": Case(5),
    "gains 8, noisy": Case(8),
}
SAMPLED = Case(between=3, within=7, noise=27, longest=7)
"""A score's noise of 19 points on either side, and about 115 samples in 35 trajectories."""
SHAPES = {
    "mostly sampling noise": SAMPLED,
    "heavy tails": replace(SAMPLED, tails=3),
    "scores of 0 or 100": replace(SAMPLED, flips=0.15),
    "mostly lasting differences": Case(between=8, within=15, noise=8, longest=7),
}
DESIGNS = {"1 pass": plan_looks(1), "2 passes": plan_looks(2), "up to 4": plan_looks(4)}
OTHER_DESIGNS = {
    "2, a look after each": plan_looks(2, every=1),
    "up to 4, a look after each": plan_looks(4, every=1),
    "4, no early look": plan_looks(4, every=4),
}
TRAJECTORIES = 35


def pairs_of(drawn, passes, domain=""):
    return [
        Pair(f"{domain}{unit}", 0.0, gap, domain, f"{unit}:{turn}")
        for unit, gaps in enumerate(drawn)
        for one_pass in gaps[:passes].tolist()
        for turn, gap in enumerate(one_pass)
    ]


def run_test(domains, looks):
    """Each domain's verdict, then the pooled one if there are several; and the passes that ran."""
    for look in looks:
        pairs = {str(n): pairs_of(drawn, look.passes, f"{n}/") for n, drawn in enumerate(domains)}
        stop = None if look == looks[-1] else why_stop(pairs, look, looks[-1])
        if stop:
            break
    share = spent_risk(look, stop)
    verdicts = [decide(own, comparisons=len(pairs), risk_share=share) for own in pairs.values()]
    if len(pairs) > 1:
        verdicts.append(pool([pair for own in pairs.values() for pair in own], risk_share=share))
    return verdicts, look.passes


def sequential_rates(case, looks, seeds):
    """The shares of runs called improved and of intervals that hold the truth, and the mean evaluations."""
    rows = []
    for seed in seeds:
        drawn = case.draw(TRAJECTORIES, np.random.default_rng(seed), passes=4)
        (verdict,), passes = run_test([drawn], looks)
        low, high = verdict.gain_interval
        rows.append((verdict.verdict == "improved", low <= case.truth <= high, 2 * verdict.samples * passes))
    return np.mean(rows, axis=0)


def rates(case, trajectories, seeds):
    """Of one pass, the shares called improved and of intervals that hold the truth: ours, then the t-interval's."""
    rows = []
    for seed in seeds:
        drawn = case.draw(trajectories, np.random.default_rng([seed, trajectories]))
        verdict = decide(pairs_of(drawn, 1))
        low, high = verdict.gain_interval
        means = np.array([gaps.mean() for gaps in drawn])
        centre, margin = means.mean(), stats.t.ppf(0.975, trajectories - 1) * means.std(ddof=1) / trajectories**0.5
        ours = verdict.verdict == "improved", low <= case.truth <= high
        rows.append((*ours, centre > margin, abs(centre - case.truth) <= margin))
    return np.mean(rows, axis=0)


def false_rate(seeds):
    """No true gain, on five times the runs. Per cent improved / covered (evaluations)."""
    many = range(seeds.start, seeds.start + 5 * len(seeds))
    yield "", *DESIGNS
    for name, shape in SHAPES.items():
        cells = (sequential_rates(shape, looks, many) for looks in DESIGNS.values())
        yield name, *(f"{100 * improved:.2f} / {100 * held:.1f} ({spent:.0f})" for improved, held, spent in cells)


def power(seeds):
    """Per cent improved (evaluations)."""
    yield "", *DESIGNS
    for name, shape in SHAPES.items():
        for gain in (4, 7):
            yield f"{name}, gains {gain}", *(_power(replace(shape, gain=gain), own, seeds) for own in DESIGNS.values())


def looks(seeds):
    """Other placings of the looks, with mostly sampling noise. Per cent improved (evaluations)."""
    yield "", "no gain", "gains 4", "gains 7"
    for name, design in (DESIGNS | OTHER_DESIGNS).items():
        yield name, *(_power(replace(SAMPLED, gain=gain), design, seeds) for gain in (0, 4, 7))


def _power(case, design, seeds):
    improved, _, spent = sequential_rates(case, design, seeds)
    return f"{100 * improved:.1f} ({spent:.0f})"


def domains(seeds):
    """Three domains, up to 4 passes. Per cent improved."""
    yield "true gains", "any domain with no gain", "pooled", "passes"
    for gains in ((0, 0, 0), (6, 0, -6), (3, 3, 3)):
        rows = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            drawn = [replace(SAMPLED, gain=gain).draw(TRAJECTORIES, rng, passes=4) for gain in gains]
            (*own, pooled), passes = run_test(drawn, DESIGNS["up to 4"])
            wrong = any(verdict.verdict == "improved" for verdict, gain in zip(own, gains, strict=True) if gain <= 0)
            rows.append((100 * wrong, 100 * (pooled.verdict == "improved"), passes))
        yield str(gains), *(f"{figure:.1f}" for figure in np.mean(rows, axis=0))


def advice(seeds):
    """Two passes, with true gains drawn from a normal distribution. Points that a user ends up with, and for
    inconclusive runs the mean `chance_better` against the per cent that are truly better."""
    yield "true gains", "proven", "likely", "likely adopts a loss", "chance_better", "truly better"
    for centre, spread in ((3, 2.5), (0, 2.5), (-1, 0.5)):
        runs = []
        for seed in seeds:
            rng = np.random.default_rng(seed)
            gain = rng.normal(centre, spread)
            drawn = replace(SAMPLED, gain=gain).draw(TRAJECTORIES, rng, passes=2)
            runs.append((gain, decide(pairs_of(drawn, 2))))
        kept = [fmean(gain * adopts(verdict, rule) for gain, verdict in runs) for rule in ("proven", "likely")]
        unsure = [(gain, verdict) for gain, verdict in runs if verdict.verdict == "inconclusive"]
        shares = (
            fmean(gain < 0 and adopts(verdict, "likely") for gain, verdict in runs),
            fmean(verdict.chance_better for _, verdict in unsure),
            fmean(gain > 0 for gain, _ in unsure),
        )
        yield f"{centre} ± {spread}", *(f"{points:+.2f}" for points in kept), *(f"{share:.0%}" for share in shares)


def interval(seeds):
    """One pass. Per cent improved (t-interval's) / covered (t-interval's)."""
    yield "trajectories", "10", "20", "60"
    for name, case in CASES.items():
        yield (
            name,
            *("{0:.1f} ({2:.1f}) / {1:.1f} ({3:.1f})".format(*100 * rates(case, n, seeds)) for n in (10, 20, 60)),
        )


PARTS = {part.__name__: part for part in (false_rate, power, looks, domains, advice, interval)}


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}; all by default")
    parser.add_argument("--runs", type=int, default=1000)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    if unknown := [name for name in arguments.parts if name not in PARTS]:
        parser.error(f"there is no part '{unknown[0]}'. Choose from {', '.join(PARTS)}.")
    for name in arguments.parts or PARTS:
        print(f"\n{name}: {' '.join(PARTS[name].__doc__.split())}")
        for row in PARTS[name](range(arguments.first_seed, arguments.first_seed + arguments.runs)):
            print(f"| {' | '.join(row)} |", flush=True)


if __name__ == "__main__":
    main()
