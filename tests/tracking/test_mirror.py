import json
import socket

import pytest
from click.testing import CliRunner

from autoprompt import optimize
from autoprompt.cli.main import main
from autoprompt.tracking.mirror import track
from autoprompt.tracking.optuna_storage import open_storage
from tests.support.server import ScriptedServer
from tests.support.world import HELPFUL, IDLE, requests_to, respond, system_of, write_experiment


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
