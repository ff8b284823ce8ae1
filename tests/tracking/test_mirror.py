import asyncio
import json
import logging
import os
import socket
import sqlite3
from contextlib import closing, suppress

import pytest
from click.testing import CliRunner

from autoprompt import optimize, sweep
from autoprompt.cli.main import main
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import Trial
from autoprompt.tracking.mirror import mirror_run, track
from autoprompt.tracking.optuna_searches import TrialWriter
from autoprompt.tracking.optuna_storage import open_storage
from tests.compatibility.record import responder, write_project
from tests.support import stored_runs
from tests.support.server import ScriptedServer
from tests.support.sweeps import SPACE, write_sweep
from tests.support.world import HELPFUL, IDLE, requests_to, respond, system_of, write_experiment

pytestmark = pytest.mark.slow


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    with ScriptedServer(respond) as running:
        yield running


def test_a_run_is_mirrored_once_in_its_own_folder(tmp_path, server, monkeypatch):
    import optuna
    from mlflow import MlflowClient

    monkeypatch.chdir(tmp_path)
    experiment = write_experiment(tmp_path, server.url, tracking={})
    for _ in range(2):
        done = CliRunner().invoke(main, ["optimize", str(experiment), "--out", "run"])
    assert "mlflow ui --backend-store-uri sqlite:///run/mlflow.db" in done.stdout
    assert "optuna-dashboard run/optuna.log" in done.stdout
    assert {path.name for path in tmp_path.iterdir()} == {"data.jsonl", "experiment.yaml", "seed.txt", "run"}
    domain = json.loads((tmp_path / "run" / "result.json").read_text())["domains"]["terminal"]

    storage = open_storage(tmp_path / "run", None)
    trials = optuna.load_study(study_name=None, storage=storage).trials
    assert len({trial.user_attrs["prompt_hash"] for trial in trials}) == len(
        {system_of(body) for body in requests_to(server, "world")}
    )
    assert [t.value for t in trials if t.user_attrs["split"] == "test"] == [domain["baseline"], domain["score"]]

    uri = f"sqlite:///{tmp_path}/run/mlflow.db"
    client = MlflowClient(uri, uri)
    runs = client.search_runs([client.get_experiment_by_name("experiment").experiment_id])
    child, parent = sorted(runs, key=lambda run: "domain" not in run.data.tags)
    assert child.data.tags["mlflow.parentRunId"] == parent.info.run_id
    assert child.data.metrics["gain"] == pytest.approx(domain["gain"])
    assert len(client.get_metric_history(child.info.run_id, "search/gain")) == len(domain["rounds"])
    best = client.get_prompt_version_by_alias("experiment-terminal", "best")
    assert HELPFUL["upper"] in best.template
    assert (best.version, best.tags["parent"]) == (2, "1")

    # A later run that proves nothing adds no twin of the seed, and leaves the alias where it is.
    optimize(write_experiment(tmp_path, server.url, search={"ideas": [IDLE]}, tracking={"mlflow": uri}), "later")
    assert client.get_prompt_version_by_alias("experiment-terminal", "best").version == 2
    assert len(client.search_prompt_versions("experiment-terminal")) == 2


def test_a_dead_server_costs_one_warning_and_its_password_is_not_stored(tmp_path, server, caplog):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://me:hunter2@127.0.0.1:{closed.getsockname()[1]}"
        result = optimize(write_experiment(tmp_path, server.url, tracking={"mlflow": address}), tmp_path / "run")
        assert result.status == "complete"
        (warning,) = [record.getMessage() for record in caplog.records]
        assert "autoprompt track" in warning
        assert "hunter2" not in warning + (tmp_path / "run" / "manifest.json").read_text()
        with pytest.raises(Exception, match="Could not write to MLflow"):
            track(tmp_path / "run")


def mlflow_runs(run):
    from mlflow import MlflowClient

    uri = f"sqlite:///{run}/mlflow.db"
    client = MlflowClient(uri, uri)
    experiments = [found.experiment_id for found in client.search_experiments()]
    return client, {found.info.run_name: found for found in client.search_runs(experiments, run_view_type=3)}


def optuna_trials(run):
    import optuna

    return optuna.load_study(study_name=None, storage=open_storage(run, None)).trials


def rounds_in_mlflow(run):
    """Read as a file, since a client would race the mirror to make the tables."""
    with suppress(sqlite3.Error), closing(sqlite3.connect(f"file:{run}/mlflow.db?mode=ro", uri=True)) as database:
        return database.execute("SELECT count(*) FROM metrics WHERE key = 'search/gain'").fetchone()[0]
    return 0


def test_both_follow_a_search_while_it_runs_and_a_resumed_run_adds_to_the_same(tmp_path, server):
    run, seen = tmp_path / "run", {}

    async def held(body):
        while len(server.requests) > 130 and not seen:
            if rounds := rounds_in_mlflow(run):
                seen.update(rounds=rounds, trials=len(optuna_trials(run)))
            await asyncio.sleep(0.1)
        return respond(body)

    server.respond = held
    keys = {"tracking": {}, "objective": "rules", "models": {"world": {"max_tokens": 50, "concurrency": 4}}}
    paused = optimize(
        write_experiment(tmp_path, server.url, budget={"evaluations": 400, "tokens": 25_000}, **keys), run
    )
    assert paused.status == "paused"
    rounds = optimize(write_experiment(tmp_path, server.url, **keys), run).domains["terminal"].rounds
    assert 0 < seen["rounds"] < len(rounds)
    client, runs = mlflow_runs(run)
    assert {name: found.info.status for name, found in runs.items()} == dict.fromkeys(
        ["experiment optimize", "terminal"], "FINISHED"
    )
    history = client.get_metric_history(runs["terminal"].info.run_id, "search/gain")
    assert sorted((metric.step, metric.value) for metric in history) == [(row.round, row.gain) for row in rounds]
    trials = optuna_trials(run)
    assert 0 < seen["trials"] < len(trials) == len({trial.user_attrs["key"] for trial in trials})
    searched = sum(trial.user_attrs["samples"] for trial in trials if trial.user_attrs["split"] == "search")
    assert searched == rounds[-1].evaluations
    before = (run / "optuna.log").read_bytes()
    track(run)
    assert (run / "optuna.log").read_bytes() == before


@pytest.mark.parametrize("kind", ["calibrate", "tune"])
def test_rubric_runs_are_mirrored(tmp_path, kind):
    with ScriptedServer(responder(kind)) as server:
        experiment = write_project(kind, tmp_path / "project", server.url)
        experiment.write_text(experiment.read_text().replace('"mlflow": false', '"mlflow": true'))
        result = stored_runs.run(kind, experiment.parent, "run")
    _, runs = mlflow_runs(tmp_path / "project" / "run")
    (child,) = [found for found in runs.values() if "domain" in found.data.tags]
    if kind == "calibrate":
        assert child.data.metrics["caught"] == result.cards[0].caught.value
    else:
        (domain,) = result.domains.values()
        assert (child.data.metrics["gain"], child.data.metrics["search/gain"]) == (domain.gain, domain.rounds[-1].gain)
        assert optuna_trials(tmp_path / "project" / "run")


def test_mirroring_leaves_the_callers_logging_and_environment_alone(tmp_path, server, monkeypatch):
    import optuna

    touched = []
    monkeypatch.setattr(os, "putenv", lambda name, value: touched.append(name))
    monkeypatch.setattr(logging, "disable", touched.append)
    monkeypatch.setattr(optuna.logging, "set_verbosity", touched.append)
    sweep(write_sweep(tmp_path, server.url, {"variables": SPACE["variables"]}, tracking={}), tmp_path / "run")
    assert not [name for name in touched if not isinstance(name, bytes) or b"MLFLOW" in name]
    client, runs = mlflow_runs(tmp_path / "run")
    listed_in = client.get_prompt("experiment-terminal").tags["_mlflow_experiment_ids"]
    assert listed_in == f",{runs['terminal'].info.experiment_id},"


def test_a_trial_does_not_grow_with_the_edits_that_it_leaves_out(tmp_path):
    def size(edits):
        trials = [
            Trial(
                domain="d", split="search", prompt_hash=str(n), edits=(f"e{n}",), score=1, samples=1, rounds=[(1, 1, 1)]
            )
            for n in range(edits)
        ]
        (folder := tmp_path / str(edits)).mkdir()
        TrialWriter(folder, None).write("run", trials)
        with (folder / "optuna.log").open("a") as log:
            log.write('{"op_code":4,"half a line')  # as a kill leaves it
        TrialWriter(folder, None).write("run", trials)
        assert len(optuna_trials(folder)) == edits
        return (folder / "optuna.log").stat().st_size / edits

    assert size(400) < 1.1 * size(100)


def test_a_format_1_run_that_was_mirrored_is_not_mirrored_twice(tmp_path):
    import optuna

    run = stored_runs.copy_project("format-1-more", "optimize", tmp_path) / "finished"
    folder = RunFolder(run)
    study = optuna.create_study(storage=open_storage(run, None), study_name=f"{folder.manifest().key}/terminal")
    for trial in folder.trials():
        facts = trial.model_dump(mode="json", include={"style", "split", "prompt_hash", "edits", "samples"})
        study.add_trial(optuna.trial.create_trial(value=trial.score, user_attrs=facts))
    mirror_run(folder, mlflow=False, storage=None)
    assert len(optuna_trials(run)) == len(list(folder.trials()))
