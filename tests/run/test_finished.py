"""A finished run never changes, and its folder needs nothing else."""

import gzip
import json
import os
import shutil
import sqlite3
from contextlib import closing

import pytest
from click.testing import CliRunner

from autoprompt import InputError, Reward, RunError, Simulator, evaluate, load_experiment, load_result, optimize, report
from autoprompt.cli.main import main
from autoprompt.data.trajectory import Sample
from autoprompt.export.prompt import export_prompt
from autoprompt.export.sft import export_sft
from autoprompt.export.training import export_cpt, export_rl
from autoprompt.run.folder import RunFolder
from autoprompt.run.journal import Journal
from autoprompt.run.loading import load_inputs
from autoprompt.run.stored_inputs import read_inputs, save_inputs
from tests.support.server import Fault
from tests.support.stored_runs import contents
from tests.support.world import HELPFUL, trajectories, write_experiment, write_lines

pytestmark = pytest.mark.slow

SMALL = {"records": trajectories(60, turns=1), "budget": {"evaluations": 160}}


@pytest.fixture
def finished(tmp_path, server):
    (project := tmp_path / "project").mkdir()
    experiment = write_experiment(project, server.url, **SMALL)
    result = optimize(experiment, tmp_path / "run")
    assert result.domains["terminal"].verdict == "improved"
    server.requests.clear()
    return experiment, tmp_path / "run", result


def test_running_it_again_in_any_way_changes_no_file(finished, server):
    experiment, run, result = finished
    before = contents(run)
    assert optimize(experiment, run, test=False) == result
    (run / "ledger.sqlite").write_bytes(b"")
    assert optimize(experiment, run) == result
    with pytest.raises(InputError, match="seed was"):
        optimize(write_experiment(experiment.parent, server.url, seed=1, **SMALL), run)
    assert contents(run) == before
    assert not server.requests


def test_the_journal_has_every_sample_of_every_split_and_the_finalist(finished):
    _, run, result = finished
    with Journal(run / "journal.sqlite", read_only=True) as journal:
        closed = [journal.outcome(step) for step in journal.steps() if step.startswith(("search/", "test/"))]
        details = [journal.details(row[4]) for rows in closed if isinstance(rows, list) for row in rows]
        finalist = journal.plan("finalist/terminal")
    assert len(details) == result.usage.evaluations
    assert all(each["prediction"] for each in details)
    assert HELPFUL["upper"] in json.dumps(finalist["template"])
    assert len(finalist["samples"]) == result.domains["terminal"].samples


def test_moved_away_from_its_project_it_replays_reports_exports_and_simulates(finished, tmp_path, monkeypatch):
    experiment, run, result = finished
    before = contents(run)
    shutil.rmtree(experiment.parent)
    moved = shutil.move(run, tmp_path / "elsewhere")
    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "another-machine"))
    for name in ("result.json", "outcomes.jsonl", "trials.jsonl", "summary.txt"):
        (moved / name).unlink()
    shutil.rmtree(moved / "prompts")
    assert optimize(experiment, moved, replay=True) == result
    assert {**contents(moved), "report.html": 0} == {**before, "report.html": 0}
    assert json.loads(CliRunner().invoke(main, ["optimize", str(moved), "--replay", "--json"]).stdout)["score"]
    assert "Improved" in report(moved).read_text()
    export_prompt(moved, tmp_path / "best.txt")
    assert HELPFUL["upper"] in (tmp_path / "best.txt").read_text()
    for export in (export_cpt, export_rl, export_sft):
        assert export(moved, tmp_path / "out.jsonl").rows
    with Simulator(moved) as simulator:
        assert simulator.step("upper abc") == "ABC"
    Reward(moved).close()


def test_a_damaged_result_is_rebuilt_by_whatever_reads_it(finished):
    _, run, result = finished
    whole = (run / "result.json").read_bytes()
    (run / "result.json").write_bytes(whole[:100])
    assert load_result(run) == result
    assert (run / "result.json").read_bytes() == whole


def test_a_read_only_folder_replays(finished, monkeypatch):
    experiment, run, result = finished
    (run / "result.json").write_text("damaged")
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    os_open, path_open = os.open, type(run).open

    # Root may write anywhere, so file modes would show nothing.
    def refuse(path, writing):
        if writing and str(path).startswith(str(run)):
            raise PermissionError(13, "Permission denied", str(path))

    monkeypatch.setattr(os, "open", lambda p, f, *a, **k: refuse(p, f & os.O_CREAT) or os_open(p, f, *a, **k))
    monkeypatch.setattr(
        type(run), "open", lambda p, mode="r", *a, **k: refuse(p, "w" in mode) or path_open(p, mode, *a, **k)
    )
    assert optimize(experiment, run, replay=True) == optimize(experiment, run) == load_result(run) == result
    assert {path: path.stat().st_mtime_ns for path in run.rglob("*")} == before


def test_a_sealed_test_opens_later_without_the_searchs_calls(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, objective="rules", **SMALL)
    sealed = optimize(experiment, tmp_path / "run", test=False)
    (tmp_path / "run" / "ledger.sqlite").unlink()
    server.requests.clear()
    opened = optimize(experiment, tmp_path / "run").domains["terminal"]
    assert (opened.verdict, opened.rounds) == ("improved", sealed.domains["terminal"].rounds)
    assert len(server.requests) == 2 * opened.passes * opened.samples


def test_evaluate_tries_only_its_unscored_samples_again_and_a_part_leaves_the_whole(tmp_path, server):
    experiment, run = write_experiment(tmp_path, server.url, objective="rules", **SMALL), tmp_path / "run"
    server.faults = lambda body: Fault(400) if len(server.requests) == 40 else None
    assert evaluate(experiment, run).domains["terminal"].unscored == 1
    (run / "ledger.sqlite").unlink()
    assert evaluate(experiment, run).domains["terminal"].unscored == 0
    assert len(server.requests) == 61
    before = contents(run)
    part = evaluate(experiment, run, limit=5)
    assert (part.domains["terminal"].samples, len(server.requests)) == (5, 61)
    assert "a part of a finished run" in part.warnings[-1]
    assert contents(run) == before


def cut_short(data):
    return data[: len(data) * 3 // 4 // 4096 * 4096]


def overwrite_a_page(data):
    page = data.rindex(b"predicted_observation") // 4096 * 4096
    return data[:page] + b"\xff" * 4096 + data[page + 4096 :]


def garble_a_reply(data):
    return data.replace(b'{"text":', b'{"text"?', 1)


@pytest.mark.parametrize("damage", [cut_short, overwrite_a_page, garble_a_reply])
@pytest.mark.slow
def test_a_damaged_ledger_gives_up_what_can_be_read(tmp_path, server, caplog, damage):
    keys = {"objective": "rules", "records": trajectories(100), "budget": {}}
    experiment, ledger = write_experiment(tmp_path, server.url, **keys), tmp_path / "run" / "ledger.sqlite"
    whole = evaluate(experiment, tmp_path / "run")
    ledger.write_bytes(damaged := damage(ledger.read_bytes()))
    server.requests.clear()
    reusing = evaluate(experiment, tmp_path / "other", reuse=[tmp_path / "run"])
    assert 0 < len(server.requests) == 300 - reusing.usage.reused_calls < 150
    assert f"{ledger} is damaged" in caplog.text
    assert f"{reusing.usage.reused_calls} calls could be read" in caplog.text
    assert ledger.read_bytes() == damaged

    for name in ("journal.sqlite", "result.json"):
        (tmp_path / "run" / name).unlink()
    server.requests.clear()
    assert evaluate(experiment, tmp_path / "run").domains == whole.domains
    assert len(server.requests) == 300 - reusing.usage.reused_calls
    assert (tmp_path / "run" / "ledger.sqlite.damaged-1").read_bytes() == damaged


def test_a_damaged_journal_names_a_cure_that_works(finished, server):
    experiment, run, result = finished
    (run / "result.json").unlink()
    with closing(sqlite3.connect(run / "journal.sqlite")) as connection, connection:
        connection.execute("UPDATE autoprompt_steps SET plan = x'00'")
    with pytest.raises(InputError, match=r"journal\.sqlite is damaged .* delete it"):
        optimize(experiment, run)
    (run / "journal.sqlite").unlink()
    assert optimize(experiment, run).domains == result.domains
    assert not server.requests


def test_inputs_come_back_whole_and_each_long_text_is_stored_once(tmp_path):
    page, system = "".join(f"line {n} \ud83d é\n" for n in range(500)), "You are a browser. " * 50
    tools = [{"name": "go", "description": "Go. " * 50, "parameters": {"type": "object"}}]
    turns = [{"action": "open", "observation": page}, {"action": "look", "observation": page}]
    checks = [{"turn": 1, "matches": "line"}]
    records = [
        {"domain": "mcp", "turns": turns, "tools": tools, "task": "T", "checks": checks, "instruction": str(n)}
        for n in range(6)
    ]
    write_lines(tmp_path / "plain.jsonl", records)
    rows = [
        {
            "task": "web",
            "id": n,
            "prompt": [f"go {n}", "again"][: turn + 1],
            "response": [page] * (turn + 1),
            "current_prompt": [f"go {n}", "again"][turn],
            "system_str": system,
            "turn_idx": turn + 1,
            "total_turns": 2,
        }
        for n in range(6)
        for turn in range(2)
    ]
    write_lines(tmp_path / "rows.jsonl", rows)
    (tmp_path / "e.yaml").write_text("data: [plain.jsonl, rows.jsonl]")
    experiment, folder = load_experiment(tmp_path / "e.yaml"), RunFolder(tmp_path)
    inputs = load_inputs(experiment)
    save_inputs(folder.inputs, inputs, {})
    back = read_inputs(folder.inputs, experiment)
    assert back.hashes == inputs.hashes
    for old, new in zip(inputs.domains, back.domains, strict=True):
        assert new.splits.all == old.splits.all != ()
        sample = Sample(new.splits.all[0], 0)
        assert new.seed.messages(sample) == old.seed.messages(sample)
        assert new.scoring.prompt.messages(sample, "x") == old.scoring.prompt.messages(sample, "x")
    text = gzip.decompress(folder.inputs.read_bytes()).decode()
    assert text.count("line 499") <= 2  # a row's copy may differ by its last line break
    assert text.count(system) == 1


def test_emptied_files_fool_no_export_and_come_back(finished, tmp_path):
    experiment, run, result = finished
    before = contents(run)
    for name in (result.domains["terminal"].prompt_file, "summary.txt", "report.html"):
        (run / name).write_text("")
    export_prompt(run, tmp_path / "best.txt")
    assert HELPFUL["upper"] in (tmp_path / "best.txt").read_text()
    (run / "inputs.jsonl.gz").unlink()
    optimize(experiment, run)
    assert {**contents(run), "inputs.jsonl.gz": 0} == {**before, "inputs.jsonl.gz": 0}
    assert gzip.decompress((run / "inputs.jsonl.gz").read_bytes()) == gzip.decompress(before["inputs.jsonl.gz"])


def test_a_test_that_was_opened_is_not_called_sealed(tmp_path, server):
    experiment, run = write_experiment(tmp_path, server.url, objective="rules", **SMALL), tmp_path / "run"
    test = [t.turns[0].action for t in load_inputs(load_experiment(experiment)).domains[0].splits.test[:3]]
    server.faults = lambda body: Fault(400) if any(action in str(body) for action in test) else None
    assert optimize(experiment, run).status == "incomplete"
    assert "opened its test" in optimize(experiment, run, test=False).message
    with pytest.raises(RunError, match="no finished result"):
        optimize(run, run, replay=True)
    server.faults = lambda body: None
    assert optimize(experiment, run).domains["terminal"].verdict == "improved"
