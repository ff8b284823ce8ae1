"""The tuning guide's two days, and the pages that read its runs. The logs are real, and the models scripted."""

import json
import os
import shutil
from pathlib import Path

import pytest
import yaml

import autoprompt
from tests.docs.test_docs import ROOT, blocks, commands, merged
from tests.support.cli import invoke
from tests.support.server import ScriptedServer
from tests.support.world import judge, proposal, system_of

pytestmark = pytest.mark.slow

DOCS = ROOT / "docs"
KEYS = merged(DOCS / "tuning.md")
HELPFUL, DROPPED, KEPT = KEYS["search"]["ideas"]
PUBLIC_LOGS = ("openai-chat/tau-bench-airline", "openai-chat/livemcpbench", "otel-genai/tau2")


def respond(body):
    """One idea mends the requests of even length, and another half of the rest."""
    if body["model"] == "optimizer":
        return proposal("Answer as the tool would.", f"{DROPPED} Always.")
    if body["model"] == "judge":
        return judge(body)
    rule = {0: HELPFUL, 2: HELPFUL, 1: DROPPED, 3: "Nothing mends these."}[len(body["messages"][-1]["content"]) % 4]
    return f"<predicted_observation>{'fine' if rule in system_of(body) else 'WRONG'}</predicted_observation>"


def run(words):
    done = invoke(*words)
    assert done.exit_code == 0, (words, done.stderr)
    return done.stdout


@pytest.mark.parametrize("logs", ["the example data", "public logs"])
def test_two_days_of_work(logs, request, tmp_path, monkeypatch):
    public = request.getfixturevalue("public_data") if logs == "public logs" else None
    monkeypatch.chdir(tmp_path)
    start, *rest = commands(DOCS / "tuning.md")
    run(start)
    os.chdir("mine")
    if public:
        shutil.rmtree("data")
        for name in PUBLIC_LOGS:
            shutil.copytree(public / name, Path("data", name), ignore=shutil.ignore_patterns("LICENSE"))
    with ScriptedServer(respond) as server:
        models = {role: {"model": role, "base_url": server.url} for role in KEYS["models"]}
        Path("experiment.yaml").write_text(yaml.safe_dump(KEYS | {"models": models, "tracking": {"mlflow": False}}))
        for words in rest:
            if "SAMPLE" in words:
                failed = autoprompt.show("runs/first", split="validation", below=50).samples[0]
                assert "It is not the output." in run([*words[:-1], failed.sample])
            else:
                run(words)
        first, second = (autoprompt.load_result(f"runs/{name}") for name in ("first", "second"))
        assert (first.test_openings, second.test_openings, second.domains["mcp"].verdict) == (0, 1, "improved")
        assert DROPPED in first.domains["mcp"].prompt
        assert {edit.text for edit in second.domains["mcp"].edits if edit.overruled} == {DROPPED, KEPT}
        exported = Path("tuned.md.j2").read_text()
        assert HELPFUL in exported and KEPT in exported and DROPPED not in exported
        check_the_reports()
        check_the_gate_in_ci()


def check_the_reports():
    for words in commands(DOCS / "reports.md"):
        run(words)
    for code in blocks(DOCS / "reports.md", "python"):
        exec(code, {})
    assert Path("trials.csv").stat().st_size


def check_the_gate_in_ci():
    """The tuned prompt is released, and a change takes a rule out of it."""
    shutil.copy("tuned.md.j2", template := Path(KEYS["template"]))
    run(["evaluate", "experiment.yaml", "--out", "runs/released", "--split", "test"])
    _, evaluate, report, gate = commands(DOCS / "gates.md")
    for text, status in ((template.read_text(), 0), (template.read_text().replace(HELPFUL, ""), 1)):
        template.write_text(text)
        shutil.rmtree("runs/candidate", ignore_errors=True)
        calls = json.loads(run([*evaluate, "--json"]))["usage"]["calls"]
        run(report)
        assert (invoke(*gate).exit_code, calls > 0) == (status, bool(status))
