"""How the search's own CPU time and memory grow with the number of ideas. A simulation, with an instant model.

    python -m benchmarks.search_scaling

Each idea brings 50 evaluations to the budget. One idea in ten is worth a point, and one in ten costs a point. A score
has 20 points of noise, so that the search does not settle early.
"""

import random
import re
import resource
import time
import zlib
from concurrent.futures import ProcessPoolExecutor
from tempfile import TemporaryDirectory

import autoprompt

EVALUATIONS_PER_IDEA = 50


def true_gain(prompt):
    endings = [number[-1] for number in re.findall(r"Rule (\d+):", prompt)]
    return endings.count("0") - endings.count("1")


def measure(ideas):
    rng = random.Random(0)

    def world(messages):
        score = 40 + true_gain(messages[0]["content"]) + rng.gauss(0, 20)
        return f"<predicted_observation>{min(max(score, 0), 100):.1f}</predicted_observation>"

    def turns(number):
        return [{"action": f"run {number} {turn}", "observation": "done"} for turn in range(4)]

    experiment = {
        "data": [{"domain": "custom", "turns": turns(number)} for number in range(300)],
        "prompt": "Answer inside <predicted_observation></predicted_observation> tags.",
        "models": {"world": world},
        "metric": lambda sample, prediction: float(prediction) / 100,
        "search": {
            "ideas": [f"Rule {n}: mind {zlib.crc32(bytes(n)):x} and {zlib.adler32(bytes(n)):x}." for n in range(ideas)],
            "notes": False,
        },
        "budget": {"evaluations": EVALUATIONS_PER_IDEA * ideas},
        "tracking": {"mlflow": False},
    }
    with TemporaryDirectory() as out:
        start = time.process_time()
        result = autoprompt.optimize(experiment, out)
    seconds, found = time.process_time() - start, result.domains["custom"]
    megabytes = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    figures = f"{result.usage.evaluations:,} | {seconds:.1f} | {megabytes:.0f} | {true_gain(found.prompt)}"
    return f"| {len(found.edits)} | {figures} |"


def main():
    print("| Ideas | Evaluations | CPU seconds | Peak memory, MB | True gain |\n|---|---|---|---|---|")
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as pool:
        for row in pool.map(measure, (120, 400)):
            print(row, flush=True)


if __name__ == "__main__":
    main()
