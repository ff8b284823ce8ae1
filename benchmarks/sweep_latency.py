"""How long a sweep takes against an `evaluate` of as many samples, when a few replies are slow. A simulation.

    python -m benchmarks.sweep_latency

A reply's latency is lognormal, with a median of 0.3 s and a 99th percentile 20 times that, and 64 calls may be in
flight. The time is real: about five minutes a seed. The test stays sealed.
"""

import argparse
import asyncio
import math
import random
import re
import time
from pathlib import Path
from statistics import fmean
from tempfile import TemporaryDirectory

import autoprompt
from benchmarks.slow_replies import CONCURRENCY, latency

GRID = {"variables": {"x": [0, 20, 40, 60, 80, 100], "y": [0, 33, 67, 100]}}
RANGES = {"variables": {name: {"low": 0, "high": 100, "step": 1} for name in "xy"}, "trials": 24}
CASES = {
    "grid of 24": (GRID, ["terminal"]),
    "TPE, 24 trials": (RANGES, ["terminal"]),
    "grid of 24, 3 domains": (GRID, ["terminal", "swe", "web"]),
}


def experiment(folder, seed, domains, trajectories, waits):
    """Settings differ by up to 20 points. A sample has 15 points of noise, and 15 of its own difficulty."""

    async def world(messages):
        rng = random.Random(f"{seed}{messages}")
        x, y = map(int, re.search(r"x=(\d+) y=(\d+)", messages[0]["content"]).groups())
        difficulty = random.Random(f"{seed}{messages[1:]}").gauss(0, 15)
        score = 65 - math.dist((x, y), (70, 30)) / 5 + difficulty + rng.gauss(0, 15)
        waits.append(latency(rng))
        await asyncio.sleep(waits[-1])
        return f"<predicted_observation>{min(max(score, 0), 100):.1f}</predicted_observation>"

    def turns(name):
        return [{"action": f"run {name} {turn}", "observation": "done"} for turn in range(4)]

    (folder / "seed.md.j2").write_text("You are a terminal. x={{ x }} y={{ y }}\n")
    names = [(domain, f"{domain}-{n}") for domain in domains for n in range(trajectories)]
    return {
        "data": [{"id": name, "domain": domain, "turns": turns(name)} for domain, name in names],
        "template": folder / "seed.md.j2",
        "variables": {"x": 50, "y": 50},
        "models": {"world": {"function": world, "concurrency": CONCURRENCY}},
        "metric": lambda sample, prediction: float(prediction) / 100,
        "seed": seed,
        "tracking": {"mlflow": False},
    }


def measure(case, seed):
    """The sweep's evaluations, its seconds, its mean calls in flight, and the seconds of `evaluate`."""
    space, domains = CASES[case]
    with TemporaryDirectory() as scratch:
        folder, waits = Path(scratch), []
        keys = {"sweep": space, "budget": {"evaluations": 3000 * len(domains)}}
        start = time.monotonic()
        swept = autoprompt.sweep(experiment(folder, seed, domains, 120, waits) | keys, folder / "sweep", test=False)
        seconds, evaluations = time.monotonic() - start, swept.usage.evaluations
        start = time.monotonic()
        autoprompt.evaluate(experiment(folder, seed, domains[:1], evaluations // 4, []), folder / "evaluate")
        return evaluations, seconds, sum(waits) / seconds, time.monotonic() - start


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--seeds", type=int, default=3)
    seeds = parser.parse_args().seeds
    print("| Sweep | Evaluations | Seconds | Calls in flight | `evaluate`, seconds | Times as long |")
    print("|---|---|---|---|---|---|")
    for case in CASES:
        rows = [measure(case, seed) for seed in range(seeds)]
        evaluations, seconds, in_flight, plain = map(fmean, zip(*rows, strict=True))
        figures = f"{evaluations:,.0f} | {seconds:.0f} | {in_flight:.0f} | {plain:.0f} | {seconds / plain:.1f}"
        print(f"| {case} | {figures} |", flush=True)


if __name__ == "__main__":
    main()
