import json
import shutil
import subprocess
import sys
import threading

import pytest

from autoprompt import InputError, RunError, optimize
from autoprompt.run.folder import locked
from tests.support.server import Fault, ScriptedServer
from tests.support.world import IDLE, respond, trajectories, write_experiment

pytestmark = pytest.mark.slow

ALL_ROLES = ("world", "judge", "optimizer")


def essence(result):
    """All but what a server happened to have in its cache."""
    return (
        result.model_dump(exclude={"usage", "search_usage"}),
        result.usage.evaluations,
        result.usage.calls,
        result.usage.tokens,
    )


def test_a_run_killed_again_and_again_repeats_only_the_calls_in_flight(tmp_path, server):
    pace = {role: {"concurrency": 2} for role in ALL_ROLES}
    experiment = write_experiment(tmp_path, server.url, roles=ALL_ROLES, models=pace, search={"rounds": 2})
    clean = optimize(experiment, tmp_path / "clean")
    calls, reached = len(server.requests), threading.Event()
    server.requests.clear()
    for share in (0.02, 0.5, 0.95):
        reached.clear()
        server.faults = lambda body, at=share * calls: reached.set() if len(server.requests) >= at else None
        command = [sys.executable, "-m", "autoprompt", "optimize", experiment, "--out", tmp_path / "run"]
        with subprocess.Popen(command, stderr=subprocess.DEVNULL, stdout=subprocess.DEVNULL) as process:
            assert reached.wait(120)
            process.kill()
    assert essence(optimize(experiment, tmp_path / "run")) == essence(clean)
    assert len(server.requests) <= calls + 3 * 4


def test_the_order_of_replies_and_passing_faults_change_nothing(tmp_path, server):
    clean = optimize(write_experiment(tmp_path, server.url), tmp_path / "clean")
    server.latency = lambda body: len(server.requests) * 7 % 5 / 1000
    server.faults = lambda body: Fault(503, headers={"Retry-After": "0"}) if len(server.requests) % 97 == 0 else None
    assert essence(optimize(write_experiment(tmp_path, server.url), tmp_path / "run")) == essence(clean)


def test_a_moved_run_replays_with_no_endpoint_and_its_closed_rounds_stay_closed(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, roles=ALL_ROLES)
    server.faults = lambda body: Fault(400) if len(server.requests) == 60 else None
    first = optimize(experiment, tmp_path / "run")
    before = len(server.requests)
    assert optimize(experiment, tmp_path / "run") == first
    assert len(server.requests) == before
    server.stop()
    shutil.move(tmp_path / "run", tmp_path / "moved")
    (tmp_path / "moved" / "result.json").unlink()
    assert optimize(experiment, tmp_path / "moved", replay=True) == first


def test_a_paused_run_goes_on_with_a_higher_limit_another_address_and_another_pace(tmp_path, server):
    short = {role: {"max_tokens": 200} for role in ("world", "judge")}
    clean = optimize(write_experiment(tmp_path, server.url, models=short), tmp_path / "clean")
    limited = write_experiment(tmp_path, server.url, models=short, budget={"evaluations": 400, "tokens": 30_000})
    paused = optimize(limited, tmp_path / "run")
    assert (paused.status, paused.domains["terminal"].verdict) == ("paused", None)
    assert 0 < paused.usage.tokens <= 30_000
    with pytest.raises(RunError, match="cannot be replayed"):
        optimize(limited, tmp_path / "run", replay=True)
    with ScriptedServer(respond) as other:
        pace = {role: keys | {"concurrency": 3} for role, keys in short.items()}
        assert essence(optimize(write_experiment(tmp_path, other.url, models=pace), tmp_path / "run")) == essence(clean)


def test_a_changed_experiment_is_refused_with_what_changed(tmp_path, server):
    first = optimize(write_experiment(tmp_path, server.url), tmp_path / "run")
    saved = (tmp_path / "run" / "result.json").read_text()
    changes = {
        "seed was 'the default' and is now 1": {"seed": 1},
        "models.world.temperature": {"models": {"world": {"temperature": 0.5}}},
        "models.judge.model was 'judge' and is now 'other'": {"models": {"judge": {"model": "other"}}},
        "the rubric of terminal changed": {"rubric": "terminal-factual"},
        "the template of terminal changed": {"template": "terminal"},
        "the data of terminal changed": {"records": trajectories(49)},
    }
    for message, keys in changes.items():
        with pytest.raises(InputError, match=message):
            optimize(write_experiment(tmp_path, server.url, **keys), tmp_path / "run")
    assert (tmp_path / "run" / "result.json").read_text() == saved
    assert first.status == "complete"


def test_a_mistyped_model_name_can_be_corrected_in_place(tmp_path, server):
    server.models = ["world", "judge"]
    with pytest.raises(InputError, match=r"models\.judge"):
        optimize(write_experiment(tmp_path, server.url, models={"judge": {"model": "jugde"}}), tmp_path / "run")
    assert optimize(write_experiment(tmp_path, server.url), tmp_path / "run").status == "complete"


def test_reuse_pays_only_for_what_is_new_and_counts_the_looks_at_the_test(tmp_path, server):
    optimize(write_experiment(tmp_path, server.url), tmp_path / "first")
    asked = {json.dumps(body) for body in server.requests}
    server.requests.clear()
    changed = write_experiment(tmp_path, server.url, search={"ideas": [IDLE]})
    second = optimize(changed, tmp_path / "second", reuse=[tmp_path / "first"])
    assert second.usage.reused_calls > 50
    assert not any(json.dumps(body) in asked for body in server.requests if body["model"] == "judge")
    third = optimize(changed, tmp_path / "third", reuse=[tmp_path / "second"])
    assert (second.test_openings, third.test_openings, third.usage.calls) == (2, 3, 0)


def test_a_folder_takes_one_run_at_a_time(tmp_path, server):
    with locked(tmp_path / "run"), pytest.raises(InputError, match="in use by another run"):
        optimize(write_experiment(tmp_path, server.url), tmp_path / "run")


def test_a_run_folder_holds_no_key(tmp_path, server, monkeypatch):
    monkeypatch.setenv("MY_KEY", "sk-very-secret")
    server.api_key = "sk-very-secret"
    keyed = {role: {"api_key_env": "MY_KEY"} for role in ("world", "judge")}
    optimize(write_experiment(tmp_path, server.url, models=keyed), tmp_path / "run")
    files = [path for path in (tmp_path / "run").rglob("*") if path.is_file()]
    assert len(files) > 5
    assert not any(b"very-secret" in path.read_bytes() for path in files)


def test_a_run_with_failed_calls_resumes_as_the_same_release_and_as_an_unbroken_run_goes(tmp_path, server):
    short = {role: {"max_tokens": 200} for role in ("world", "judge")}
    clean = optimize(write_experiment(tmp_path, server.url, models=short), tmp_path / "clean")
    server.requests.clear()
    server.faults = lambda body: Fault(504, headers={"Retry-After": "0"}) if len(server.requests) == 3 else None
    limited = write_experiment(tmp_path, server.url, models=short, budget={"evaluations": 400, "tokens": 30_000})
    paused = optimize(limited, tmp_path / "run")
    assert (paused.status, paused.usage.failed_calls) == ("paused", 1)
    resumed = optimize(write_experiment(tmp_path, server.url, models=short), tmp_path / "run")
    assert not any("began under" in warning for warning in resumed.warnings)
    assert resumed.domains == clean.domains


def test_a_changed_list_is_described_as_a_list_and_the_way_on_is_named(tmp_path, server):
    def run(*ideas):
        file = write_experiment(tmp_path, server.url, objective="rules", search={"ideas": list(ideas)})
        return optimize(file, tmp_path / "run", test=False)

    run("Be brief.")
    with pytest.raises(InputError, match=r"experiment: search\.ideas gained 'Be exact\.'\. Undo.*--from .*from_run="):
        run("Be brief.", "Be exact.")
    with pytest.raises(InputError, match=r"experiment: search\.ideas gained 'A', 'B' and lost 'Be brief\.'\. Undo"):
        run("A", "B")
