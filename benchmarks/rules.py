"""How well the rule score tracks a real model judge.

    python benchmarks/rules.py FOLDER

FOLDER holds tau2-base.json and tau2-optimized.json from github.com/experientiallabs/experiential: a world model's
predictions, each with the real observation and a judge's score. Every other trajectory, in the order of their ids, is
the development half, whose disagreements `--show` prints. The verifiers are never changed on sight of the other half.
"""

import argparse
import json
from itertools import groupby
from pathlib import Path

import numpy as np
import pandas as pd
from rapidfuzz.distance import Indel

from autoprompt.data.loading import load_trajectories
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.files import BUILTIN
from autoprompt.scoring.verifiers.outcome import is_error
from autoprompt.scoring.verifiers.rules import verify
from autoprompt.scoring.verifiers.terminal import split_screen

MEASURES = ("rules", "exact match", "character similarity")


def measure(folder: Path) -> pd.DataFrame:
    rows = []
    for path in sorted(folder.rglob("tau2-*.json")):
        (benchmark,) = json.loads(path.read_text()).values()
        for trace, group in groupby(benchmark["results"], key=lambda step: step["trace_id"]):
            steps = list(group)
            turns = tuple(Turn(step["action"], step["actual"]) for step in steps)
            trajectory = Trajectory(turns, domain="mcp", task=steps[0]["task"] or "")
            for index, step in enumerate(steps):
                rules = verify(Sample(trajectory, index), step["predicted"])
                rows.append(
                    {
                        **step,
                        "trace": trace,
                        "judge": 100 * step["score"],
                        "rules": rules.score,
                        "reasons": " ".join(rules.reasons),
                        "exact match": 100.0 * (step["actual"].strip() == step["predicted"].strip()),
                        "character similarity": 100 * Indel.normalized_similarity(step["actual"], step["predicted"]),
                    }
                )
    if not rows:
        raise SystemExit(f"{folder} holds no tau2-*.json.")
    table = pd.DataFrame(rows)
    table["development"] = table.trace.isin(sorted(set(table.trace))[::2])
    return table


def spearman(table: pd.DataFrame, name: str) -> str:
    """With a 95% interval from resampling trajectories."""
    if table[name].nunique() < 2:
        return "n/a"
    groups = [group[[name, "judge"]].to_numpy() for _, group in table.groupby("trace")]
    random = np.random.default_rng(0)
    draws = (np.concatenate([groups[n] for n in random.integers(len(groups), size=len(groups))]) for _ in range(1000))
    low, high = np.nanpercentile([pd.DataFrame(draw).corr("spearman").iloc[0, 1] for draw in draws], [2.5, 97.5])
    return f"{table[name].corr(table.judge, method='spearman'):.2f} ({low:.2f} to {high:.2f})"


def echo_alone() -> str:
    """What a prediction with no model behind it earns on the terminal set's turns that print something."""
    rules, characters = [], []
    for trajectory in load_trajectories([BUILTIN / "experiments" / "terminal" / "trajectories.jsonl"]).trajectories:
        for sample in trajectory.samples():
            screen = split_screen(sample.action, sample.observation)
            if screen.body:
                echo = "\n".join(screen.echo + screen.prompt)
                rules.append(verify(sample, echo).score)
                characters.append(100 * Indel.normalized_similarity(sample.observation, echo))
    return f"{len(rules)} turns: rules {np.mean(rules):.1f}, character similarity {np.mean(characters):.1f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--show", type=int, default=0, help="print the development half's widest disagreements")
    arguments = parser.parse_args()
    table = measure(arguments.folder)
    print("| Half | Predictions | Measure | Spearman | Spearman, inexact only | Mean gap |\n" + "|---" * 6 + "|")
    for half, part in (("development", table[table.development]), ("held out", table[~table.development])):
        inexact = part[part["exact match"] == 0]
        for name in MEASURES:
            cells = half, f"{len(part)} ({len(inexact)} inexact)", name, spearman(part, name), spearman(inexact, name)
            print(f"| {' | '.join(cells)} | {(part[name] - part.judge).abs().mean():.1f} |")
    flags = [
        (is_error(row[side]), row[f"is_error_{side}"])
        for _, row in table.iterrows()
        for side in ("actual", "predicted")
    ]
    print("\n(is_error, the data's own flag):", pd.Series(flags).value_counts().to_dict())
    print("Prompt and echo alone,", echo_alone())
    development = table[table.development].drop_duplicates(["actual", "predicted"])
    widest = (development.rules - development.judge).abs().nlargest(arguments.show).index
    for _, row in development.loc[widest].iterrows():
        print(f"\njudge {row.judge:.0f}, rules {row.rules:.0f}: {row.action[:150]}")
        for name in ("actual", "predicted", "reasons", "critique"):
            print(f"  {name}: {row[name][:260]}")


if __name__ == "__main__":
    main()
