"""The guide to labels runs, with a scripted person at the spreadsheet."""

from pathlib import Path

import pytest
import yaml

from autoprompt import load_result
from tests.docs.test_docs import ROOT, commands, merged
from tests.support import labelling, world
from tests.support.cli import invoke
from tests.support.server import ScriptedServer

pytestmark = pytest.mark.slow


def test_the_guide_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "docs" / "labels.md"
    Path("data").mkdir()
    world.write_lines(Path("data/terminal.jsonl"), world.trajectories(80, turns=1))
    with ScriptedServer(labelling.respond) as server:
        for file, judge in (("experiment.yaml", "judge"), ("costly.yaml", "careful")):
            names = {"world": "world", "judge": judge, "optimizer": "optimizer"}
            keys = {"models": {role: {"model": name, "base_url": server.url} for role, name in names.items()}}
            keys |= {
                "search": {"ideas": [labelling.LONG]},
                "tracking": {"mlflow": False},
                "budget": {"evaluations": 400},
            }
            Path(file).write_text(yaml.safe_dump(merged(page) | keys))
        for words in commands(page):
            done = invoke(*words)
            assert done.exit_code == 0, (words, done.stderr)
            if words[:2] == ["rubric", "label"] and words[-1].endswith(".csv"):
                labelling.fill(Path(words[-1]), labelling.with_note)
    assert load_result("runs/card").cards[0].disagreements and "overturns" in done.stdout
