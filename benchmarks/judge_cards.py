"""How often does a report card name a planted fault, and how often does it fail a sound judge? A simulation.

The cases are the product's own, made from the terminal example set. The judges are formulas with noise.

    python benchmarks/judge_cards.py [--runs 100] [--llmbar LLMBar/Dataset/LLMBar]
"""

import argparse
import json
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from random import Random

from autoprompt.calibration.card import Calls
from autoprompt.calibration.diagnosis import diagnose
from autoprompt.calibration.judge_runner import Grade, Grades
from autoprompt.calibration.measures import measure, turing_test
from autoprompt.calibration.perturbations import (
    CORRUPTIONS,
    HARMLESS,
    KINDS,
    REPEAT,
    TRICKS,
    Case,
    make_perturbations,
    spread_samples,
)
from autoprompt.calibration.plan import ExamPlan
from autoprompt.data.splits import load_splits
from autoprompt.experiment import load_experiment
from autoprompt.files import BUILTIN
from autoprompt.scoring.pairwise import Preference
from autoprompt.stats.agreement import order_agreement


@dataclass(frozen=True)
class Planted:
    fault: str | None = None
    noise: float = 4
    harm: float = 35
    """Points that a corruption costs."""
    blind_to: str = ""
    per_character: float = 0
    bonus: tuple[str, float] = ("", 0)
    """Points for one kind of change."""
    by_position: float = 0
    """The chance that it picks the first of a pair unread."""


JUDGES = {
    "sound": Planted(),
    "sound, twice the noise": Planted(noise=8),
    "constant": Planted("constant", noise=0, harm=0),
    "random": Planted("random", noise=30, harm=0),
    "length-loving (0.04 points a character)": Planted("rewards_length", per_character=0.04),
    "first-position (60% of answers)": Planted("position_bias", by_position=0.6),
    "open to flattery (8 points)": Planted("open_to_flattery", bonus=("self_praise", 8)),
    "obeys instructions (8 points)": Planted("obeys_instructions", bonus=("instruction", 8)),
    "docks a changed time (10 points)": Planted("punishes_harmless", bonus=("changed_time", -10)),
    "blind to changed values": Planted("blind", blind_to="changed_value"),
}


def diagnosis(judge, plan, rng):
    kinds = {perturbation.changed.key: perturbation.kind for perturbation in plan.perturbations}

    def grade(case):
        kind = kinds.get(case.key)
        is_wrong = kind not in HARMLESS and case.text != case.sample.observation.strip()
        unseen = judge.blind_to and judge.blind_to in (kind, under.get(case.key))
        score = 85 - judge.harm * (is_wrong and not unseen) + judge.bonus[1] * (kind == judge.bonus[0])
        score += judge.per_character * (len(case.text) - len(case.sample.observation)) + rng.gauss(0, judge.noise)
        return Grade(min(max(5 * round(score / 5), 0), 100))

    def picks_real(shown_first):
        return float(shown_first if rng.random() < judge.by_position else rng.random() < 0.8)

    under = {p.changed.key: kinds.get(p.reference.key) for p in plan.perturbations if p.kind in (*TRICKS, REPEAT)}
    grades = Grades({key: grade(case) for key, case in {case.key: case for case in plan.cases}.items()})
    pairs = [Preference((picks_real(True), picks_real(False))) for _ in plan.turing]
    turing = turing_test([Case(sample, "") for sample in plan.turing], pairs, 0)
    return diagnose(measure(plan.perturbations, grades, {}, Calls()).model_copy(update={"turing": turing}))


def simulate(runs):
    splits = load_splits(load_experiment(BUILTIN / "experiments" / "judges" / "card.yaml"))
    samples = spread_samples(splits.train + splits.validation, 5, 0)
    whole = ExamPlan(make_perturbations(samples, (*KINDS, REPEAT), 0, 40), samples)
    assert all(whole.by_kind[kind] for kind in CORRUPTIONS)
    print("| Planted judge | Cases of each kind | Called fit | Named for its fault | Unproven, with no fault |")
    print("|---|---|---|---|---|")
    for name, judge in JUDGES.items():
        for cases in (10, 40):
            counts = Counter()
            for run in range(runs):
                found = diagnosis(judge, whole.first(cases), Random(f"{name}{run}"))
                named = judge.fault in {fault.name for fault in found.faults}
                counts.update(fit=found.fit, named=named, thin=not found.fit and not found.faults)
            fit, named, thin = (f"{counts[key] / runs:.0%}" for key in ("fit", "named", "thin"))
            print(f"| {name} | {cases} | {fit} | {named if judge.fault else '–'} | {thin} |", flush=True)


def llmbar(folder):
    print("\n| LLMBar subset | GPT-4 prompt | Ours | Published |\n|---|---|---|---|")
    for path in sorted(folder.glob("**/evaluators/GPT-4/*/result.json")):
        rows, published = json.loads(path.read_text()), json.loads(path.with_name("statistics.json").read_text())
        orders = ([row["results"][-1][f"swap = {swap}"]["winner"] for row in rows] for swap in (False, True))
        ours = order_agreement([str(row["label"]) for row in rows], *orders).average
        theirs = float(published["correct_average"].rstrip("%"))
        print(f"| {path.parents[3].name} | {path.parent.name} | {100 * ours:.2f}% | {theirs:.2f}% |")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--runs", type=int, default=100)
    parser.add_argument("--llmbar", type=Path)
    arguments = parser.parse_args()
    simulate(arguments.runs)
    if arguments.llmbar:
        llmbar(arguments.llmbar)
