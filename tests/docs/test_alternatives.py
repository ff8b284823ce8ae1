"""The ways to come from other tools run as they are written, with scripted models."""

import csv
from pathlib import Path

import pytest
import yaml

import autoprompt
from tests.docs.test_docs import ROOT, blocks
from tests.support import tickets, world
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.slow

PAGE = ROOT / "docs" / "alternatives.md"


def test_from_gepa_and_dspy(tmp_path, monkeypatch):
    import dspy

    monkeypatch.chdir(tmp_path)
    rows = [{"input": row["input"], "answer": row["output"], "additional_context": {}} for row in tickets.rows()]
    names = {
        "ask": tickets.reply,
        "trainset": rows[:60],
        "valset": rows[60:],
        "seed_candidate": {"system_prompt": tickets.SEED},
        "dspy": dspy,
        "dspy_metric": dspy.evaluate.answer_exact_match,
        "examples": [dspy.Example(question=row["input"], answer=row["answer"]).with_inputs("question") for row in rows],
    }
    with ScriptedServer(lambda body: world.proposal(*tickets.RULES.values())) as server:
        names["optimizer"] = {"model": "optimizer", "base_url": server.url}
        for code in blocks(PAGE, "python"):
            exec(code.replace('"kind": "task",', '"kind": "task", "tracking": {"mlflow": False},'), names)
            assert (names["tuned"].verdict, names["tuned"].score) == ("improved", 100)
    assert {run.name for run in Path("runs").iterdir()} >= {"from-gepa", "from-dspy"}


def test_from_promptfoo(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Path("tests.csv").open("w", newline="") as file:
        rows = [("French", f"cat {n}", f"chat {n}") for n in range(30)]
        csv.writer(file).writerows([("language", "text", "__expected"), *rows])

    def translate(messages):
        return messages[-1]["content"].replace("Into French: cat", "chat")

    (text,) = blocks(PAGE, "yaml")
    experiment = yaml.safe_load(text) | {"models": {"world": translate}, "tracking": {"mlflow": False}}
    assert autoprompt.evaluate(experiment, "run").score == 100
