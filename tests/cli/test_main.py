import json
import signal
import socket
import subprocess
import sys
import threading

import pytest
import yaml
from click.testing import CliRunner

from autoprompt.cli.main import main
from autoprompt.project.starter import DEMO
from tests.support.server import Fault, ScriptedServer
from tests.support.world import HELPFUL, judge, respond, trajectories, write_experiment


@pytest.fixture
def server():
    with ScriptedServer(respond) as running:
        yield running


def run(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_help_imports_nothing_heavy():
    code = "import sys, autoprompt.cli.main; print(*sorted({name.partition('.')[0] for name in sys.modules}))"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "click" in loaded
    assert not loaded & {"pydantic", "numpy", "rich", "yaml", "jinja2", "aiohttp", "sqlalchemy", "asyncio"}


def test_the_summary_shows_the_diff_the_effects_the_baselines_and_the_verdict(tmp_path, server):
    idea = "[bold red]{{ 7*7 }}\x1b[2J"
    experiment = write_experiment(tmp_path, server.url, search={"ideas": [*HELPFUL.values(), idea]})
    done = run("optimize", experiment, "--out", tmp_path / "run")
    assert done.exit_code == 0
    for expected in (f"+{HELPFUL['upper']}", "exploratory", "no model", "Improved. The score rose", "[bold red]{{ 7*7"):
        assert expected in done.stdout
    assert "\x1b" not in done.stdout
    assert "/400 evaluations" in done.stderr
    assert "best so far" in done.stderr
    printed = run("optimize", experiment, "--out", tmp_path / "run", "--json")
    assert json.loads(printed.stdout) == json.loads((tmp_path / "run" / "result.json").read_text())


def test_exit_statuses(tmp_path, server):
    paused = run("evaluate", write_experiment(tmp_path, server.url, budget={"tokens": 10}), "--out", tmp_path / "run")
    assert (paused.exit_code, "budget.tokens" in paused.stderr) == (3, True)
    server.faults = lambda body: Fault(400) if body["model"] == "judge" and " letters in " in str(body) else None
    failed = run("evaluate", write_experiment(tmp_path, server.url), "--out", tmp_path / "run", "--json")
    assert (failed.exit_code, json.loads(failed.stdout)["status"]) == (1, "incomplete")


@pytest.mark.slow
def test_ctrl_c_exits_with_130(tmp_path, server):
    asked = threading.Event()
    server.faults = lambda body: asked.set() or Fault("hang")
    command = [sys.executable, "-m", "autoprompt", "optimize", write_experiment(tmp_path, server.url)]
    default = lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)  # noqa: E731 - a background job ignores it
    with subprocess.Popen(command, cwd=tmp_path, stderr=subprocess.PIPE, text=True, preexec_fn=default) as process:
        assert asked.wait(120)
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=120)[1]
    assert process.returncode == 130


@pytest.mark.parametrize(
    ("keys", "message"),
    [
        ({"data": "missing.jsonl"}, "missing.jsonl"),
        ({"template": "missing.txt"}, "missing.txt: no such file"),
        ({"sead": 1}, "Did you mean 'seed'?"),
        ({"data": "broken.jsonl"}, "broken.jsonl:2"),
        ({"records": trajectories(2)}, "too few trajectories"),
        ({"roles": ["world"]}, "models.judge is missing"),
        ({"search": {"locked": "tsak"}}, "search.locked: 'tsak'"),
        ({"search": {"styles": "concise"}}, "search.styles needs models.optimizer"),
        ({}, "models.world.base_url"),
    ],
)
def test_bad_input_gets_one_message(tmp_path, keys, message):
    (tmp_path / "broken.jsonl").write_text(json.dumps(trajectories(1)[0]) + '\n{"turns": [\n')
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        experiment = write_experiment(tmp_path, f"http://127.0.0.1:{closed.getsockname()[1]}/v1", **keys)
        done = run("optimize", experiment, "--out", tmp_path / "run")
    assert (done.exit_code, done.stderr.count("Error:"), done.stdout) == (2, 1, "")
    assert message in done.stderr


@pytest.mark.parametrize("domain", ["terminal", "custom"])
def test_a_starter_project_runs_once_its_models_are_named(tmp_path, server, domain):
    assert run("init", tmp_path, "--domain", domain).exit_code == 0
    assert "exists already" in run("init", tmp_path, "--domain", domain).stderr
    experiment = yaml.safe_load((tmp_path / "experiment.yaml").read_text())
    experiment["models"] = {role: {"model": role, "base_url": server.url} for role in ("world", "judge")}
    (tmp_path / "experiment.yaml").write_text(yaml.safe_dump(experiment | {"tracking": {"mlflow": False}}))
    server.respond = lambda body: judge(body) if body["model"] == "judge" else "WRONG"
    assert run("check", tmp_path / "experiment.yaml").exit_code == 0
    assert run("evaluate", tmp_path / "experiment.yaml", "--limit", 5, "--out", tmp_path / "run").exit_code == 0


def test_the_demo_names_only_real_models():
    models = yaml.safe_load(DEMO.read_text())["models"]
    assert set(models) == {"world"}
    assert all(spec["model"].startswith("local/HuggingFaceTB/") for spec in models.values())
