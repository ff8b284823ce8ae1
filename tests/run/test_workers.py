import asyncio
import json
import shutil
import subprocess
import sys
import threading
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import optuna
import pytest

from autoprompt import InputError, RunError, load_result, optimize
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.run import leases
from autoprompt.run.journal import Journal
from autoprompt.run.leases import Leases, renewing
from autoprompt.run.manifest import bare_storage
from autoprompt.run.pool import WorkerPool
from autoprompt.sweep.command import sweep
from autoprompt.tracking.mirror import track
from autoprompt.tracking.optuna_storage import opened_storage
from tests.support.mlflow_server import free_port, mlflow_server
from tests.support.postgres import postgres_server
from tests.support.sweeps import SPACE, essence, write_sweep
from tests.support.world import respond, trajectories, write_experiment

pytestmark = pytest.mark.slow

SMALL = {"variables": SPACE["variables"]}


def wait_until(condition):
    deadline = time.monotonic() + 240
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def hold_replies_until(server, condition):
    async def held(body):
        while not condition():
            await asyncio.sleep(0.02)
        return respond(body)

    server.respond = held


def repeats(server):
    return sum(count - 1 for count in Counter(json.dumps(body) for body in server.requests).values())


async def test_a_dead_workers_task_is_taken_over_and_a_slow_ones_is_not(tmp_path, monkeypatch):
    monkeypatch.setattr(leases, "LEASE_SECONDS", 0.5)
    done = []

    async def work(item):
        done.append(item)
        await asyncio.sleep(0.8 if item == "slow" else 0)
        return item.upper()

    with Journal(tmp_path / "journal") as journal, ExitStack() as stack:
        dead = Leases(journal)
        assert dead.take("step", 3) == 0
        pools = [WorkerPool(stack.enter_context(renewing(Leases(journal)))) for _ in range(2)]
        found = await asyncio.gather(*(pool.share("step", ["left", "slow", "quick"], work, limit=1) for pool in pools))
        dead.finish("step", 0, "too late")
        assert found == [dead.values("step", 3)] * 2 == [["LEFT", "SLOW", "QUICK"]] * 2
    assert sorted(done) == ["left", "quick", "slow"]


def test_two_processes_give_one_workers_result_for_the_same_calls(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, SMALL, models={"world": {"concurrency": 2}})
    alone = sweep(experiment, tmp_path / "alone")
    calls = len(server.requests)
    server.requests.clear()
    hold_replies_until(server, lambda: server.peak > 2)  # which takes both of them
    assert essence(sweep(experiment, tmp_path / "run", workers=2)) == essence(alone)
    assert len(server.requests) == calls


def test_the_domains_of_optimize_spread_over_workers_and_each_folder_replays(tmp_path, server):
    records = trajectories(30, turns=1) + trajectories(30, "mcp", turns=1)
    keys = {"records": records, "objective": "rules", "budget": {"evaluations": 200}}
    alone = optimize(write_experiment(tmp_path, server.url, **keys), tmp_path / "alone")
    calls = len(server.requests)
    server.requests.clear()
    first_words = [{record["turns"][0]["action"] for record in half} for half in (records[:30], records[30:])]
    asked = lambda words: any(word in json.dumps(server.requests) for word in words)  # noqa: E731
    both = threading.Event()
    hold_replies_until(server, lambda: both.is_set() or (all(map(asked, first_words)) and not both.set()))
    shared = write_experiment(tmp_path, server.url, storage=f"sqlite:///{tmp_path}/shared.db", **keys)
    with ThreadPoolExecutor() as hosts:
        results = list(hosts.map(lambda name: optimize(shared, tmp_path / name), "ab"))
    assert len(server.requests) == calls
    server.stop()
    (tmp_path / "shared.db").unlink()
    results += [optimize(shared, tmp_path / name, replay=True) for name in "ab"]
    assert [essence(result) for result in results] == [essence(alone)] * 4


def test_a_paused_worker_counts_the_rounds_that_another_one_closed(tmp_path, server):
    records = trajectories(30, turns=1) + trajectories(30, "mcp", turns=1)
    keys = {"records": records, "objective": "rules", "storage": f"sqlite:///{tmp_path}/shared.db"}
    experiment = write_experiment(tmp_path, server.url, budget={"evaluations": 200}, **keys)
    first = optimize(experiment, tmp_path / "a", test=False)
    # As if one search had been done in full, and the other had lost its steps, its last calls and its worker.
    with Ledger(keys["storage"]) as ledger:
        for undo in (
            "DELETE FROM autoprompt_leases WHERE (step = 'searches' AND task = 1) OR step LIKE 'search/terminal/%'",
            "DELETE FROM autoprompt_steps WHERE name NOT LIKE 'search/mcp/%' AND name != 'budget'",
            "DELETE FROM autoprompt_calls WHERE rowid > (SELECT max(rowid) - 3 FROM autoprompt_calls)",
        ):
            ledger.database.write(lambda connection, undo=undo: connection.exec_driver_sql(undo))
    limited = write_experiment(tmp_path, server.url, budget={"evaluations": 200, "tokens": 1}, **keys)
    paused = optimize(limited, tmp_path / "b")
    assert paused.status == "paused"
    assert paused.domains["mcp"].rounds == first.domains["mcp"].rounds != ()
    assert first.domains["mcp"].rounds[-1].evaluations <= paused.usage.evaluations < first.usage.evaluations


def test_a_run_begun_alone_moves_into_storage_with_its_calls(tmp_path, server):
    for name in ("run", "twin"):
        first = sweep(write_sweep(tmp_path, server.url, SMALL), tmp_path / name, test=False)
    server.requests.clear()
    shared = write_sweep(tmp_path, server.url, SMALL, storage=f"sqlite:///{tmp_path}/shared.db")
    assert essence(sweep(shared, tmp_path / "run", test=False)) == essence(first)
    assert not server.requests
    with pytest.raises(InputError, match="two separate runs"):
        sweep(shared, tmp_path / "twin")


def test_workers_refuse_to_start_a_vllm_each(tmp_path, server):
    experiment = write_sweep(tmp_path, server.url, {"models": [{"model": "big", "serve": {}}]})
    with pytest.raises(InputError, match="its own vLLM"):
        sweep(experiment, tmp_path / "run", workers=2)


def test_a_stored_url_keeps_all_but_its_password():
    for url in ("postgresql://me:p%40ss@db/x?sslmode=require", "postgresql://me@db/x?password=pw&sslmode=require"):
        assert bare_storage(url) == "postgresql://me@db/x?sslmode=require"


def active_runs(address):
    from mlflow import MlflowClient

    client = MlflowClient(address, address)
    return client, client.search_runs([client.get_experiment_by_name("experiment").experiment_id])


@pytest.mark.services
def test_three_hosts_share_postgres_and_mlflow_and_one_is_killed_and_returns(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    space = SPACE | {"temperature": {"low": 0, "high": 1}, "trials": 12}
    keys = {"models": {"world": {"concurrency": 2}}, "budget": {"evaluations": 600}}
    alone = sweep(write_sweep(tmp_path / "alone", server.url, space, **keys), tmp_path / "alone" / "run")
    calls, passed_again = len(server.requests), repeats(server)  # the test's second pass sends the same requests
    server.requests.clear()
    with postgres_server() as url, mlflow_server(tmp_path / "mlflow") as address, ExitStack() as stack:
        keys |= {"storage": url.replace("+psycopg", ""), "tracking": {"mlflow": address}}
        command = [sys.executable, "-m", "autoprompt", "sweep", "experiment.yaml", "--out", "run"]

        def start(host):
            write_sweep(tmp_path / host, server.url, space, **keys)
            worker = stack.enter_context(subprocess.Popen(command, cwd=tmp_path / host, stdout=subprocess.DEVNULL))
            stack.callback(worker.kill)
            return worker

        killed = threading.Event()
        hold_replies_until(server, killed.is_set)
        workers = [start(host) for host in "abc"]
        wait_until(lambda: server.in_flight == 6)  # so each of the three holds leases, and has calls in flight
        workers[0].kill()
        killed.set()
        assert [worker.wait(400) for worker in workers[1:]] == [0, 0]
        assert start("a").wait(400) == 0
        assert (len(server.requests), repeats(server)) == (calls + 2, passed_again + 2)

        with opened_storage(tmp_path, url) as storage:
            stored = optuna.load_study(study_name=None, storage=storage).trials
        trials = alone.studies["terminal"].trials
        assert [(t.params, t.state.name.lower()) for t in stored] == [(t.params, t.state) for t in trials]
        client, runs = active_runs(address)
        assert sorted(run.info.run_name for run in runs) == ["experiment sweep", "terminal"]
        assert not client.search_runs([runs[0].info.experiment_id], run_view_type=2)  # none was made and replaced
    server.stop()
    for host in "abc":
        assert essence(load_result(tmp_path / host / "run")) == essence(alone)
        shutil.move(tmp_path / host / "run", moved := tmp_path / f"moved-{host}")
        (moved / "result.json").unlink()
        assert essence(sweep(tmp_path / host / "experiment.yaml", moved, replay=True)) == essence(alone)
    assert alone.test_openings == 1
    assert alone.usage.evaluations <= 600


@pytest.mark.services
def test_the_password_comes_from_the_environment_and_a_limit_holds_over_all_workers(tmp_path, server, monkeypatch):
    import psycopg

    with postgres_server() as url:
        plain = url.replace("+psycopg", "")
        with psycopg.connect(plain, autocommit=True) as connection:
            connection.execute("ALTER USER autoprompt PASSWORD 'hunter2'")
            (rules,) = connection.execute("SHOW hba_file").fetchone()
            with open(rules, "w") as file:  # noqa: PTH123
                file.write("host all all 127.0.0.1/32 scram-sha-256\n")
            connection.execute("SELECT pg_reload_conf(), pg_sleep(1)")
        keys = {"storage": plain, "models": {"world": {"max_tokens": 50, "concurrency": 2}}}
        limited = write_sweep(tmp_path, server.url, budget={"evaluations": 1000, "tokens": 12_000}, **keys)
        with pytest.raises(InputError, match="password"):
            sweep(limited, tmp_path / "run")
        monkeypatch.setenv("PGPASSWORD", "hunter2")
        hold_replies_until(server, lambda: server.peak > 4)
        assert sweep(limited, tmp_path / "run", workers=3).status == "paused"
        assert 9000 < server.tokens <= 12_000
        assert sweep(write_sweep(tmp_path, server.url, **keys), tmp_path / "run").status == "complete"
        with opened_storage(tmp_path, plain) as storage:
            assert all(
                trial.state.is_finished() for trial in optuna.load_study(study_name=None, storage=storage).trials
            )


@pytest.mark.services
def test_track_fills_in_a_server_that_was_down(tmp_path, server, monkeypatch, caplog):
    monkeypatch.setenv("MLFLOW_DISABLE_TELEMETRY", "true")
    port = free_port()
    experiment = write_sweep(tmp_path, server.url, SMALL, tracking={"mlflow": f"http://127.0.0.1:{port}"})
    result = sweep(experiment, tmp_path / "run")
    assert "autoprompt track" in caplog.text
    with pytest.raises(RunError, match="Could not write to MLflow"):
        track(tmp_path / "run")
    with mlflow_server(tmp_path / "mlflow", port) as address:
        subprocess.run([sys.executable, "-m", "autoprompt", "track", tmp_path / "run"], check=True, cwd=tmp_path)
        track(tmp_path / "run")
        client, runs = active_runs(address)
        child, parent = sorted(runs, key=lambda run: "domain" not in run.data.tags)
        assert child.data.metrics["gain"] == pytest.approx(result.domains["terminal"].gain)
        assert child.data.params["winner/variables_rule"] == result.studies["terminal"].winner.params["variables.rule"]
        assert client.get_prompt_version_by_alias("experiment-terminal", "best").tags["parent"] == "1"
        assert list((tmp_path / "mlflow" / "artifacts").rglob(f"{parent.info.run_id}/artifacts/result.json"))
