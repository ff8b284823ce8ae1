"""`rubric tune` against the preferences of LLMBar's authors, with SmolLM3-3B as the judge.

    python -m benchmarks.llmbar_tuning LLMBar/Dataset/LLMBar runs/llmbar --optimizer http://localhost:8001/v1

It takes the short pairs of Natural and Adversarial/Neighbor, since a CPU reads slowly. The same command resumes.
"""

import argparse
import json
from pathlib import Path

from rich.console import Console

import autoprompt
from autoprompt.calibration.summary import print_rubric_summary

MOST_CHARS = 900
RUBRIC = {
    "dimensions": {"quality": "How good is the output, as a response to the input?"},
    "reasoning": False,
    "prompt": {
        "system": "You grade the output that a model wrote for an input, from 1 (worst) to 5 (best).\n"
        "{% for rule in guidance %}\n{{ rule }}\n{% endfor %}\n{{ reply_format }}",
        "user": "Input:\n{{ action | fenced }}\n\nOutput:\n{{ prediction | fenced }}",
    },
}


def short_pairs(folder):
    for subset in ("Natural", "Adversarial/Neighbor"):
        for number, row in enumerate(json.loads((folder / subset / "dataset.json").read_text("utf-8"))):
            if len(row["input"]) + len(row["output_1"]) + len(row["output_2"]) <= MOST_CHARS:
                yield f"{subset}-{number}", row


def main(arguments):
    pairs = dict(short_pairs(arguments.llmbar))
    labels = arguments.out / "labels.jsonl"
    labels.parent.mkdir(parents=True, exist_ok=True)
    with labels.open("w", encoding="utf-8") as file:
        for name, row in pairs.items():
            sides = {"prediction_a": row["output_1"], "prediction_b": row["output_2"], "preference": row["label"]}
            print(json.dumps({"id": name, "turn": 1, **sides}), file=file)
    judge = {"model": "local/HuggingFaceTB/SmolLM3-3B", "max_tokens": 16, "concurrency": 1}
    experiment = {
        "name": "llmbar",
        "kind": "task",
        "data": [{"id": name, "input": row["input"]} for name, row in pairs.items()],
        "split": {"train": 0.25, "validation": 0.35, "test": 0.4},
        "prompt": "Follow the instruction.",
        "rubric": RUBRIC,
        "judging": {"expected_value": True},
        "models": {
            "judge": judge | {"extra_body": {"chat_template_kwargs": {"enable_thinking": False}}},
            "optimizer": {"model": "optimizer", "base_url": arguments.optimizer, "max_tokens": 8192, "timeout": 3600},
        },
        "calibration": {"labels": labels, "tune_for": "labels"},
        "search": {"rounds": 2, "max_edit_chars": 300, "demonstrations": {"fixed": 1}},
        "budget": {"evaluations": arguments.evaluations},
        "tracking": {"mlflow": False},
    }
    print(f"{len(pairs)} pairs", flush=True)
    result = autoprompt.tune_rubric(experiment, arguments.out / "run", reuse=arguments.reuse, progress=True)
    print_rubric_summary(result, Console(width=110))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("llmbar", type=Path)
    parser.add_argument("out", type=Path)
    parser.add_argument("--optimizer", required=True, metavar="URL", help="an OpenAI-style endpoint")
    parser.add_argument("--evaluations", type=int, default=360)
    parser.add_argument("--reuse", nargs="*", default=(), metavar="RUN")
    main(parser.parse_args())
