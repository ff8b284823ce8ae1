"""How often an audit's interval covers the answer that all the labels give, on real judges' scores.

    python -m benchmarks.audit_study --arena scores.csv --hanna hanna_metric_scores_llm.csv

`--arena` has the columns policy, prompt_id, judge_score and oracle_label, from the Arena sample of cimo-labs/cje.
`--hanna` is the file of that name in dig-team/hanna-benchmark-asg. A sample takes two labels, one for each side.
"""

import argparse
import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas

from autoprompt.calibration.labelling.correction import correct
from autoprompt.run.result import Comparison
from autoprompt.stats.prediction_powered import Audited

LABELS = (30, 60, 120, 240)
CRITERIA = ["Relevance", "Coherence", "Empathy", "Surprise", "Engagement", "Complexity"]
HANNA_JUDGES = ("ChatGPT", "Beluga-13B", "Mistral-7B", "Llama-13B")


def arena(path):
    """Each policy against `base`, on the prompts where both have a label."""
    table = pandas.read_csv(path).pivot(index="prompt_id", columns="policy") * 100
    for policy in ("clone", "parallel_universe_prompt", "unhelpful"):
        cheap, trusted = (table[name][policy] - table[name]["base"] for name in ("judge_score", "oracle_label"))
        known = trusted.notna() & cheap.notna()
        yield f"Arena, `{policy}`", [(cheap[known].to_numpy(), trusted[known].to_numpy())]


def hanna(path):
    """Every pair of its 11 systems, on the mean of its six criteria."""
    table = pandas.read_csv(path)

    def points(columns):
        return 25 * np.mean([[json.loads(cell) for cell in table[column]] for column in columns], axis=0)

    people = points(CRITERIA)
    for judge in HANNA_JUDGES:
        cheap = points([f"{judge} AVG 1"])
        yield f"HANNA, {judge}", [(cheap[b] - cheap[a], people[b] - people[a]) for a, b in combinations(range(11), 2)]


def one_draw(rng, cheap, trusted, samples):
    chosen = set(rng.choice(len(cheap), samples, replace=False).tolist())
    audited = [Audited(n, own, own, trusted[n] if n in chosen else None) for n, own in enumerate(cheap)]
    result, truth = correct([audited], Comparison()), trusted.mean()
    (low, high), (alone_low, alone_high) = result.gain_interval, result.labels_alone_interval
    return {
        "covered": low <= truth <= high,
        "width": high - low,
        "alone": alone_high - alone_low,
        "removed": result.variance_removed,
        "error": (result.gain - truth) ** 2,
        "error alone": (result.labels_alone - truth) ** 2,
        "improved": result.verdict == "improved",
    }


def study(comparisons, labels, draws, rng):
    rows = [one_draw(rng, *comparisons[n % len(comparisons)], labels // 2) for n in range(draws)]
    return pandas.DataFrame(rows).mean()


def main(arguments):
    rng = np.random.default_rng(0)
    print(
        "| Data | Labels | Covered | Width | Width of labels alone | Variance removed | Error, of theirs | `improved` |"
    )
    print("|---" * 8 + "|")
    for name, comparisons in (*arena(arguments.arena), *hanna(arguments.hanna)):
        for labels in (count for count in LABELS if count // 2 < len(comparisons[0][0])):
            mean = study(comparisons, labels, arguments.draws, rng)
            ratio = (mean["error"] / mean["error alone"]) ** 0.5
            improved = f"{mean['improved']:.1%}" if len(comparisons) == 1 else ""
            figures = f"{mean['covered']:.1%} | {mean['width']:.1f} | {mean['alone']:.1f} | {mean['removed']:.0%}"
            print(f"| {name} | {labels} | {figures} | {ratio:.2f} | {improved} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--arena", type=Path, required=True)
    parser.add_argument("--hanna", type=Path, required=True)
    parser.add_argument("--draws", type=int, default=2200)
    main(parser.parse_args())
