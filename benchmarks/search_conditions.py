"""The search on planted edits under awkward conditions, and how often the edit table's intervals hold the truth.

A simulation: python -m benchmarks.search_conditions [--seeds 40] [--first-seed 0] [--only NAME]
"""

import argparse

import numpy as np

from benchmarks.search_planted import Planted


def planted(points, idle=2):
    return {"good": points, "good too": points, "bad": -points, "bad too": -points} | {
        f"idle {k}": 0 for k in range(idle)
    }


CONDITIONS = {
    "effects of 4": (800, {"effects": planted(4)}),
    "effects of 1": (8000, {"effects": planted(1)}),
    "effects of 10, small budget": (150, {"effects": planted(10)}),
    "one of 30 among effects of 3": (1500, {"effects": planted(3) | {"huge": -30}}),
    "40 edits": (1500, {"effects": planted(4, idle=36)}),
    "40 edits, small budget": (160, {"effects": planted(15, idle=36)}),
    "effects differ by trajectory": (1500, {"effects": planted(4), "uneven": 5}),
    "rounds drift": (800, {"effects": planted(4), "drift": 8}),
    "scores of 0 or 100": (1500, {"effects": planted(12), "binary": True}),
    "a deterministic model": (800, {"effects": planted(4), "deterministic": True}),
    "a fifth unscored": (800, {"effects": planted(4), "unscored": 0.2}),
    "an edit makes the model fail": (800, {"effects": planted(4) | {"fatal": -50}, "breaks": "fatal"}),
    "3 trajectories": (800, {"effects": planted(4), "trajectories": 3, "uneven": 1}),
    "3,000 trajectories of one turn": (50_000, {"effects": planted(4), "trajectories": 3000, "turns": 1}),
    "two edits work only together": (800, {"effects": planted(0), "together": {("good", "good too"): 8}}),
    "two good edits clash": (800, {"effects": planted(6), "together": {("good", "good too"): -12}}),
    "nothing works": (800, {"effects": planted(0)}),
}


def one_run(budget, settings, seed):
    """Points short of the best possible mix, idle and harmful edits kept, evaluations spent, and coverage."""
    problem = Planted(**settings, seed=seed)
    standing = problem.search(budget)
    helpful = frozenset(edit for edit, points in problem.effects.items() if points > 0).union(*problem.together)
    possible = max(problem.gain(mix) for mix in (helpful, helpful - {"good"}))
    truths = {
        e.id: problem.gain(standing.best | {e.id}) - problem.gain(standing.best - {e.id}) for e in standing.effects
    }
    # What a failing model loses depends on the rest of the mix, so that edit has no one true effect.
    covered = [e.interval[0] <= truths[e.id] <= e.interval[1] for e in standing.effects if e.id != problem.breaks]
    idle, harmful = sum(truths[edit] == 0 for edit in standing.best), sum(truths[edit] < 0 for edit in standing.best)
    return possible - problem.gain(standing.best), idle, harmful, standing.spent, 100 * np.mean(covered)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seeds", type=int, default=40)
    parser.add_argument("--first-seed", type=int, default=0)
    parser.add_argument("--only", default="", help="run the conditions whose name holds this")
    arguments = parser.parse_args()
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    print("condition | budget | points missed | idle kept | harmful kept | spent | intervals that hold the truth")
    for name, (budget, settings) in CONDITIONS.items():
        if arguments.only in name:
            means = np.mean([one_run(budget, settings, seed) for seed in seeds], axis=0)
            print("{} | {} | {:.2f} | {:.2f} | {:.2f} | {:.0f} | {:.1f}%".format(name, budget, *means), flush=True)


if __name__ == "__main__":
    main()
