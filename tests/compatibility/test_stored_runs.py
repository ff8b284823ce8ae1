"""Runs of every kind and format, made by `record.py` under the release that wrote that format. Never edit them."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from pathlib import Path

import pytest

import autoprompt
from autoprompt.data.splits import load_splits
from autoprompt.export.training import export_cpt
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.run.folder import RunFolder
from tests.compatibility.record import responder
from tests.support.server import ScriptedServer
from tests.support.stored_runs import FORMATS, FUNCTIONS, contents, copy_project, holds, run, saved

pytestmark = pytest.mark.slow

ROOT = Path(__file__).parents[2]
every_kind = pytest.mark.parametrize("kind", FUNCTIONS)
every_format = pytest.mark.parametrize("stored", FORMATS)


def stored_calls(folder, but=""):
    with closing(sqlite3.connect(folder / "ledger.sqlite")) as connection:
        return {key for (key,) in connection.execute("SELECT key FROM autoprompt_calls WHERE role != ?", [but])}


def rounds(result):
    return [row for domain in result.get("domains", {}).values() for row in domain.get("rounds", ())]


@every_kind
@every_format
def test_a_finished_run_gives_its_result_with_no_call_and_stays_as_it_is(tmp_path, server, stored, kind):
    project = copy_project(stored, kind, tmp_path, server.url)
    result, before = saved(project / "finished"), contents(project / "finished")
    del before["manifest.json"]  # it notes where the models are now
    for replay in (False, True):
        assert holds(run(kind, project, "finished", replay=replay).model_dump(mode="json"), result)
    assert not server.requests
    assert before.items() <= contents(project / "finished").items()
    assert (project / "finished" / "report.html").is_file()


@every_kind
@every_format
def test_a_lost_result_comes_back_with_no_call(tmp_path, stored, kind):
    project = copy_project(stored, kind, tmp_path)
    result = saved(project / "finished")
    (project / "finished" / "result.json").write_text('{"command": ')
    assert holds(run(kind, project, "finished", replay=True).model_dump(mode="json"), result)
    assert holds(saved(project / "finished"), result)


@every_kind
def test_an_unfinished_format_1_run_uses_every_call_that_it_has(tmp_path, monkeypatch, kind):
    looked_up, call = set(), Ledger.call
    monkeypatch.setattr(Ledger, "call", lambda self, key: looked_up.add(key) or call(self, key))
    with ScriptedServer(responder(kind)) as server:
        project = copy_project("format-1-more", kind, tmp_path, server.url)
        old, scoring = stored_calls(project / "stopped"), stored_calls(project / "stopped", but="optimizer")
        result = run(kind, project, "stopped")
    assert result.status == "complete"
    assert "format 1" in result.warnings[-1]
    assert scoring and scoring <= looked_up
    if agent := result.usage.roles.get("optimizer"):  # its advice is kept as edits, and is not looked up
        assert agent.calls <= saved(project / "finished")["usage"]["roles"]["optimizer"]["calls"]
    assert result.usage.calls == len(old) + len(server.requests)
    assert json.loads((project / "stopped" / "manifest.json").read_text())["format"] == 2
    (project / "experiment.yaml").unlink()
    assert run(kind, project, "stopped", replay=True) == result


def test_a_sealed_format_1_test_can_be_opened_with_the_same_finalist(tmp_path):
    with ScriptedServer(responder("optimize")) as server:
        project = copy_project("format-1-more", "optimize", tmp_path, server.url)
        whole, sealed = saved(project / "finished"), saved(project / "finished")
        sealed["domains"]["terminal"] |= {"samples": 0, "verdict": None}
        (project / "finished" / "result.json").write_text(json.dumps(sealed))
        result = run("optimize", project, "finished")
    assert holds(result.model_dump(mode="json")["domains"], whole["domains"])
    assert not server.requests


def test_a_format_1_run_exports_only_from_the_data_that_it_read(tmp_path):
    project = copy_project("format-1-more", "evaluate", tmp_path)
    assert export_cpt(project / "finished", tmp_path / "out.jsonl").rows
    lines = (project / "data.jsonl").read_text().splitlines(keepends=True)
    (project / "data.jsonl").write_text("".join(lines[1:]))
    with pytest.raises(autoprompt.InputError, match="the data of terminal has changed"):
        export_cpt(project / "finished", tmp_path / "out.jsonl")


def later_release(folder):
    """A copy of the product with other search constants, random streams, defaults, judge wording and templates."""
    for name in ("autoprompt", "judges", "templates"):
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))

    def grow(match):
        number = json.loads(match[2].replace("_", ""))
        return f"{match[1]}{number + 1 if isinstance(number, int) else number * 1.1}"

    package, changed = folder / "autoprompt", 0
    policies = [*(package / "search").glob("*.py"), package / "sweep" / "pruner.py"]
    for file in (*policies, *(package / "stats" / name for name in ("paired.py", "effects.py", "pruning.py"))):
        text, count = re.subn(r"(?m)^(_?[A-Z_]+ = )([\d._]+)$", grow, file.read_text())
        file.write_text(text.replace("default_rng(strategy.seed", "default_rng(1 + strategy.seed"))
        changed += count
    assert changed > 25
    settings = package / "search" / "settings.py"
    assert "max_edit_chars: PositiveInt = 1500" in settings.read_text()
    settings.write_text(settings.read_text().replace("PositiveInt = 1500", "PositiveInt = 20"))
    for file in (*(folder / "judges" / "prompts").rglob("*.j2"), folder / "templates" / "terminal.md.j2"):
        file.write_text(f"REWORDED\n{file.read_text()}")
    return folder


GO_ON = """
import json, sys, autoprompt
assert autoprompt.__file__.startswith(sys.argv[1])
for function, project in json.loads(sys.argv[2]):
    for name, replay in (("finished", True), ("finished", False), ("stopped", False)):
        result = getattr(autoprompt, function)(f"{project}/experiment.yaml", f"{project}/{name}", replay=replay)
        print(result.model_dump_json())
"""


@every_format
def test_a_later_release_replays_a_finished_run_and_resumes_an_unfinished_one(tmp_path, stored):
    release = later_release(tmp_path / "release")
    with ScriptedServer(responder("optimize")) as worlds, ScriptedServer(responder("tune")) as judges:
        servers = {kind: judges if kind in ("calibrate", "tune") else worlds for kind in FUNCTIONS}
        projects = {kind: copy_project(stored, kind, tmp_path, server.url) for kind, server in servers.items()}
        finished = {kind: saved(project / "finished") for kind, project in projects.items()}
        had = {kind: len(stored_calls(project / "stopped")) for kind, project in projects.items()}
        stopped = {kind: saved(p / "stopped") for kind, p in projects.items() if (p / "stopped/result.json").exists()}
        orders = json.dumps([(FUNCTIONS[kind], str(project)) for kind, project in projects.items()])
        command = [sys.executable, "-c", GO_ON, release, orders]
        done = subprocess.run(
            command, cwd=release, env=os.environ | {"PYTHONPATH": "."}, capture_output=True, text=True
        )
    assert done.returncode == 0, done.stderr
    results, paid = iter(map(json.loads, done.stdout.splitlines())), 0
    differs = False
    for kind in projects:
        replayed, again, resumed = next(results), next(results), next(results)
        assert holds(replayed, finished[kind]) and holds(again, finished[kind])
        assert resumed["status"] == "complete"
        assert "went on under" in resumed["warnings"][-1]
        assert all(any(holds(new, old) for new in rounds(resumed)) for old in rounds(stopped.get(kind, {})))
        paid += resumed["usage"]["calls"] - had[kind]
        # It goes on from where it was, and does not search all over again.
        assert resumed["usage"]["calls"] < 1.25 * finished[kind]["usage"]["calls"]
        differs |= not holds(rounds(resumed), rounds(finished[kind]))
    assert differs  # so the later search is indeed another
    requests = worlds.requests + judges.requests
    assert len(requests) == paid
    assert "REWORDED" not in json.dumps(requests)


def test_a_format_1_test_stays_sealed_if_the_search_could_come_out_otherwise(tmp_path, server):
    project = copy_project("format-1-more", "optimize", tmp_path, server.url)
    sealed = saved(project / "finished")
    sealed["domains"]["terminal"] |= {"samples": 0, "verdict": None}
    (project / "finished" / "result.json").write_text(json.dumps(sealed))
    (project / "finished" / "ledger.sqlite").write_bytes(b"")
    with pytest.raises(autoprompt.InputError, match="holds 0 of this run's"):
        run("optimize", project, "finished")
    assert saved(project / "finished") == sealed and not server.requests


@pytest.mark.parametrize("kind", ["evaluate", "optimize", "sweep"])
def test_a_format_1_run_gets_its_lost_files_back(tmp_path, kind):
    project = copy_project("format-1-more", kind, tmp_path)
    folder = project / "finished"
    before, outcomes = contents(folder), list(RunFolder(folder).outcomes())
    shutil.rmtree(folder / "prompts")
    (folder / "outcomes.jsonl").unlink()
    run(kind, project, "finished")
    assert [each.model_copy(update={"findings": ()}) for each in RunFolder(folder).outcomes()] == outcomes
    del before["outcomes.jsonl"]
    assert before.items() <= contents(folder).items()


@every_format
def test_a_replay_keeps_to_its_split(tmp_path, stored):
    project = copy_project(stored, "evaluate", tmp_path)
    test = load_splits(autoprompt.load_experiment(project / "experiment.yaml")).test
    assert run("evaluate", project, "finished", split="test", replay=True).domains["terminal"].samples == len(test) < 16
    assert saved(project / "finished")["domains"]["terminal"]["samples"] == 16
