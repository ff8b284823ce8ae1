"""True gain per evaluation, AutoPrompt's search beside GEPA's. A simulation: no model is involved.

python -m benchmarks.search_study [--seeds 40] [--first-seed 0] [--budgets 600 800 1200 2400] [--only GEPA]
"""

import argparse
from functools import partial

import numpy as np

from benchmarks.search_adapters import search_with_autoprompt, search_with_gepa
from benchmarks.search_world import PURE_NOISE, REGIMES, World

SEARCHES = {
    "AutoPrompt, whole proposals": search_with_autoprompt,
    "AutoPrompt, by rule": partial(search_with_autoprompt, split=True),
    "GEPA, validation 100": partial(search_with_gepa, validation=100, minibatch=3),
    "GEPA, validation 30": partial(search_with_gepa, validation=30, minibatch=3),
    "GEPA, validation 30, minibatch 8": partial(search_with_gepa, validation=30, minibatch=8),
}


def outcomes(search, regime, budget, seeds):
    """A row for each seed: true gain, idle rules kept, harmful rules kept, all rules kept, evaluations spent."""
    rows = []
    for seed in seeds:
        world = World(seed, regime)
        prompt = search(world, budget)
        idle, harmful = (sum(rule.startswith(kind) for rule in prompt) for kind in ("idle", "harm"))
        rows.append((world.true_gain(prompt), idle, harmful, len(prompt), world.spent))
    return np.array(rows)


def report(label, search, budget, seeds):
    results = np.array([outcomes(search, regime, budget, seeds) for regime in REGIMES.values()])
    noise = outcomes(search, PURE_NOISE, budget, seeds)
    gain, idle, harmful, _, spent = results.mean(axis=(0, 1))
    # The regimes share their seeds, so the seed is the unit of the standard error.
    error = results[:, :, 0].mean(axis=0).std(ddof=1) / len(seeds) ** 0.5
    cells = [label, budget, *(f"{mean:.1f}" for mean in results[:, :, 0].mean(axis=1)), f"{gain:.2f} ± {error:.2f}"]
    cells += [f"{idle:.2f}", f"{harmful:.2f}", f"{spent:.0f}"]
    cells += [f"{np.count_nonzero(noise[:, 3])} of {len(seeds)}", f"{noise[:, 3].mean():.2f}"]
    return " | ".join(map(str, cells))


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0, help="the search was tuned on seeds from 1000 up")
    parser.add_argument("--budgets", type=int, nargs="+", default=[600, 800, 1200, 2400])
    parser.add_argument("--only", default="", help="run the searches whose name starts with this")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    columns = ["search", "budget", *REGIMES, "mean", "idle", "harmful", "spent", "noise: changed", "noise: rules"]
    print(" | ".join(columns))
    for label, search in SEARCHES.items():
        if label.startswith(arguments.only):
            for budget in arguments.budgets:
                print(report(label, search, budget, seeds), flush=True)


if __name__ == "__main__":
    main()
