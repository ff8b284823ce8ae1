"""How often the verdict is wrong, beside a plain t-interval on trajectory means. A simulation.

python -m benchmarks.verdict_study [--runs 400] [--first-seed 0]
"""

import argparse
from dataclasses import dataclass

import numpy as np
from scipy import stats

from autoprompt.run.verdict import Pair, decide


@dataclass(frozen=True)
class Case:
    """How the best prompt's scores differ from the seed's, in points."""

    gain: float = 0.0
    between: float = 4.0
    """Spread of the difference from trajectory to trajectory."""
    within: float = 15.0
    """Spread of the difference from turn to turn."""
    rare_loss: float = 0.0
    """One trajectory in twenty loses this much, in place of the gain."""
    flips: float = 0.0
    """If set, scores are 0 or 100, and this share of turns changes sides."""
    longest: int = 5
    """Trajectories have from one turn to this many, the short ones more often."""

    @property
    def truth(self):
        return 0.95 * self.gain - 0.05 * self.rare_loss if self.rare_loss else self.gain

    def draw(self, trajectories, rng):
        """Each trajectory's differences."""
        drawn = []
        for length in np.ceil(self.longest * (1 - rng.random(trajectories)) ** 1.5).astype(int):
            if self.flips:
                drawn.append(100.0 * (rng.random(length) < self.flips) * rng.choice([-1, 1]))
            else:
                level = -self.rare_loss if self.rare_loss and rng.random() < 0.05 else self.gain
                drawn.append(level + rng.normal(0, self.between) + rng.normal(0, self.within, length))
        return drawn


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


def rates(case, trajectories, seeds):
    """The shares of runs called improved and of intervals that hold the truth: ours, then the t-interval's."""
    rows = []
    for seed in seeds:
        drawn = case.draw(trajectories, np.random.default_rng([seed, trajectories]))
        verdict = decide([Pair(str(unit), 0.0, gap) for unit, gaps in enumerate(drawn) for gap in gaps.tolist()])
        low, high = verdict.gain_interval
        means = np.array([gaps.mean() for gaps in drawn])
        centre, margin = means.mean(), stats.t.ppf(0.975, trajectories - 1) * means.std(ddof=1) / trajectories**0.5
        ours = verdict.verdict == "improved", low <= case.truth <= high
        rows.append((*ours, centre > margin, abs(centre - case.truth) <= margin))
    return np.mean(rows, axis=0)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--runs", type=int, default=400)
    parser.add_argument("--first-seed", type=int, default=0)
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.runs)
    print("Per cent of runs: improved (t-interval's) / covered (t-interval's), at 10, 20 and 60 trajectories")
    for name, case in CASES.items():
        cells = ["{0:.1f} ({2:.1f}) / {1:.1f} ({3:.1f})".format(*100 * rates(case, n, seeds)) for n in (10, 20, 60)]
        print(" | ".join([name, *cells]), flush=True)


if __name__ == "__main__":
    main()
