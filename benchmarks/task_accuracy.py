"""A real local model tunes the `custom` starter, and its reported scores are counted again apart from the product.

    python -m benchmarks.task_accuracy FOLDER

The recount takes from the run only the prompt's text and which tickets were its test. It reads the table itself, writes
each request as an application would, asks the engine again with no gateway or ledger, and compares with `json.loads`.
"""

import asyncio
import csv
import json
import sys
from pathlib import Path

import yaml

import autoprompt
from autoprompt.files import BUILTIN
from autoprompt.models.calls import Message, Request
from autoprompt.models.local.transport import LocalTransport
from autoprompt.models.settings import ModelSpec

STARTER = BUILTIN / "experiments" / "custom"
NAME = "HuggingFaceTB/SmolLM2-1.7B-Instruct"
WORLD = {"model": f"local/{NAME}", "temperature": 0, "max_tokens": 40, "concurrency": 2}


def tune(out):
    keys = yaml.safe_load((STARTER / "experiment.yaml").read_text())
    keys |= {"data": STARTER / keys["data"], "template": STARTER / keys["template"]}
    keys["models"] = {"world": WORLD, "optimizer": WORLD | {"temperature": 0.7, "max_tokens": 150}}
    keys["search"]["context_chars"] = 4000
    return autoprompt.optimize(keys, out, progress=True)


async def accuracy(prompt, rows):
    engine, right = LocalTransport(NAME), 0
    for row in rows:
        request = Request((Message("system", prompt), Message("user", row["input"])))
        reply = await engine.send(request, ModelSpec(**WORLD))
        try:
            right += json.loads(reply.text) == json.loads(row["output"])
        except ValueError:
            continue
    return right


if __name__ == "__main__":
    result = tune(Path(sys.argv[1]))
    tuned, tested = result.domains["tickets"], set(autoprompt.load_table(result)["action"])
    with (STARTER / "tickets.csv").open(newline="") as file:
        rows = [row for row in csv.DictReader(file) if row["input"] in tested]
    sides = {"seed": ((STARTER / "prompt.txt").read_text(), tuned.baseline), "best": (tuned.prompt, tuned.score)}
    for side, (prompt, reported) in sides.items():
        right = asyncio.run(accuracy(prompt, rows))
        print(f"| {side} | {reported:.1f} | {right} of {len(rows)}: {100 * right / len(rows):.1f} |")
    print(f"{tuned.verdict}: {tuned.reason} Majority baseline {tuned.classification.majority_baseline:.1f}.")
    print(f"{result.usage.evaluations} evaluations. The best prompt:\n\n{tuned.prompt}")
