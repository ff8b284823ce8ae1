"""CPU for one evaluation when the model, the metric and the proposer are instant functions.

    python -m benchmarks.function_overhead

It times the whole call, with its data, journal, ledger, search, Optuna log and report. MLflow is off.
"""

import random
import statistics
import tempfile
import time
import zlib

import autoprompt
from tests.support import tickets

REPEATS = 5


def reply(messages):
    """Right at random, so that edits stay in doubt and the search uses its budget."""
    return "billing" if zlib.crc32(str(messages).encode()) % 2 else "shipping"


async def async_reply(messages):
    return reply(messages)


def metric(sample, prediction):
    return prediction == sample.expected


def propose(briefing):
    rng = random.Random(len(briefing.tried))
    return [f"Rule {rng.random()} applies here." for _ in range(briefing.room)]


def milliseconds(command, **keys):
    experiment = tickets.experiment(metric=metric, search={"proposer": propose}, **keys)
    with tempfile.TemporaryDirectory() as out:
        started = time.process_time()
        evaluations = command(experiment, out).usage.evaluations
        return 1000 * (time.process_time() - started) / evaluations


SEARCH = {"data": tickets.rows(400), "budget": {"evaluations": 1400}}
CASES = {
    "`optimize`, a task, 1,400 evaluations": (autoprompt.optimize, SEARCH | {"world": reply}),
    "The same with an async model": (autoprompt.optimize, SEARCH | {"world": async_reply}),
    "The same as a world model, with a built-in template": (
        autoprompt.optimize,
        SEARCH | {"world": reply, "kind": "world", "prompt": None},
    ),
    "`evaluate`, 2,000 rows": (autoprompt.evaluate, {"data": tickets.rows(2000), "budget": {}, "world": reply}),
}

if __name__ == "__main__":
    first = milliseconds(autoprompt.optimize, **SEARCH, world=reply)
    print(f"| The first search of a process, with its imports | {first:.2f} | |")
    for name, (command, keys) in CASES.items():
        times = [milliseconds(command, **keys) for _ in range(REPEATS)]
        print(f"| {name} | {statistics.median(times):.2f} | {min(times):.2f} to {max(times):.2f} |")
