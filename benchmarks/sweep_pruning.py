"""What a sweep's pruning saves and loses against scoring everything.

    python benchmarks/sweep_pruning.py FOLDER

FOLDER holds `cap-evolve-tau2/runs_run_full.json` and `llmbar-chatgpt-natural/*/result.json`; docs/benchmarks/sweeps.md
says where they come from. Regret is how far the winner's score on all examples lies below the best one's.
"""

import argparse
import json
import sys
from collections import deque
from pathlib import Path

import numpy as np

from autoprompt.run.steps import Measurement
from autoprompt.sweep.pruner import LAG, Pruner
from autoprompt.sweep.scoreboard import Scoreboard


def cap_evolve(folder):
    nodes = json.loads((folder / "cap-evolve-tau2" / "runs_run_full.json").read_text())["graph"]["nodes"]
    return 100 * np.array([[node["per_task"][task] for task in nodes[0]["per_task"]] for node in nodes])


def llmbar(folder):
    def score(row):
        return 50.0 * sum(str(row["results"][-1][f"swap = {s}"]["winner"]) == str(row["label"]) for s in (False, True))

    files = sorted((folder / "llmbar-chatgpt-natural").glob("*/result.json"))
    return np.array([[score(row) for row in json.loads(file.read_text())] for file in files])


def simulated(rng, prompts, examples, spread):
    effects = rng.normal(0, spread, (prompts, 1)) + rng.normal(0, 15, (1, examples))
    return np.clip(60 + effects + rng.normal(0, 15, (prompts, examples)), 0, 100)


def race(matrix):
    """The winner's row, and the evaluations spent."""
    board, pruner = Scoreboard([("all", 1)] * matrix.shape[1]), Pruner(len(matrix) - 1, matrix.size)
    for row in range(len(matrix)):
        board.enter(str(row))
    running = deque()
    while (tasks := pruner.next_rung(board, sys.maxsize)) or running:
        if tasks:
            board.plan(tasks)
            running.append(tasks)
        if len(running) > LAG or not tasks:  # as in a sweep, scores arrive after the next rung is planned
            scored = running.popleft()
            board.add(((key, number), [Measurement(matrix[int(key), number], 1)]) for key, number in scored)
            board.prune(pruner.losers(board))
    return int(board.ranking()[0]), board.spent


def measure(matrix, rng):
    matrix = rng.permutation(rng.permutation(matrix), axis=1)
    regrets = matrix.mean(axis=1).max() - matrix.mean(axis=1)
    winner, spent = race(matrix)
    evenly = matrix[:, : spent // len(matrix)].mean(axis=1).argmax()
    return spent / matrix.size, regrets[winner], regrets[evenly], regrets.mean()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--shuffles", type=int, default=500)
    args = parser.parse_args()
    rng, tau, bar = np.random.default_rng(2024), cap_evolve(args.folder), llmbar(args.folder)
    cases = {
        "cap-evolve, 11 × 50": lambda: tau,
        "LLMBar, 12 × 100": lambda: bar,
        "simulation, 24 × 40": lambda: simulated(rng, 24, 40, 3),
        "simulation of equal prompts, 12 × 100": lambda: simulated(rng, 12, 100, 0),
    }
    print("| Scores | Evaluations | Mean regret | 95th percentile | Same spend, evenly | A random pick |")
    print("|---|---|---|---|---|---|")
    for name, draw in cases.items():
        share, regret, evenly, blind = np.array([measure(draw(), rng) for _ in range(args.shuffles)]).T
        mean = f"{regret.mean():.2f} ± {regret.std() / len(regret) ** 0.5:.2f}"
        rest = f"{np.quantile(regret, 0.95):.1f} | {evenly.mean():.2f} | {blind.mean():.2f}"
        print(f"| {name} | {share.mean():.0%} | {mean} | {rest} |")


if __name__ == "__main__":
    main()
