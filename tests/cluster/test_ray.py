import os
import signal
import subprocess
import sys
import urllib.error
import urllib.request
from concurrent.futures import ThreadPoolExecutor

import pytest

from autoprompt import InputError, RunError, check, evaluate
from tests.support import replicas
from tests.support.world import trajectories, write_experiment

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif("AUTOPROMPT_CLUSTER_VLLM" in os.environ, reason="these need scripted replicas"),
]


@pytest.fixture
def folder(programs):
    for file in programs.iterdir():
        if file.name != "vllm":
            file.unlink()
    return programs


def experiment(tmp_path, address, **serve):
    world = {"base_url": None, "serve": {"replicas": 2, "ray": address, **serve}, "concurrency": 4, "max_tokens": 50}
    options = {"roles": ["world"], "models": {"world": world}, "objective": "rules", "records": trajectories(100)}
    return write_experiment(tmp_path, None, **options)


def pids(folder):
    return [each["pid"] for each in replicas.started(folder)]


def test_a_run_whose_replicas_are_killed_ends_as_an_unbroken_one(cluster, folder, tmp_path):
    file = experiment(tmp_path, cluster)
    assert check(file, command="evaluate").status == "complete" and not pids(folder)
    unbroken = evaluate(file, tmp_path / "unbroken")
    first = replicas.started(folder)
    assert sorted(each["url"].split(":")[1] for each in first) == ["//127.0.0.2", "//127.0.0.3"]
    assert not any(map(replicas.running, pids(folder)))

    with ThreadPoolExecutor() as threads:
        run = threads.submit(evaluate, file, tmp_path / "broken")
        assert replicas.wait_until(lambda: len(replicas.called(folder) - {each["pid"] for each in first}) == 2)
        (folder / "hold").touch()
        serving = [each for each in replicas.started(folder) if each not in first]
        with pytest.raises(urllib.error.HTTPError, match="401"):
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{serving[0]['url']}/models")
        # First one and then the other, so that the rest of the run needs those that Ray has started again.
        for count, victim in enumerate(serving, 5):
            os.kill(victim["pid"], signal.SIGKILL)
            assert replicas.wait_until(lambda count=count: len(pids(folder)) == count)
        (folder / "hold").unlink()
        broken = run.result()

    assert (broken.status, broken.domains) == ("complete", unbroken.domains)
    assert 0 < broken.score < 100 and broken.usage.calls == unbroken.usage.calls
    assert (tmp_path / "broken/outcomes.jsonl").read_text() == (tmp_path / "unbroken/outcomes.jsonl").read_text()
    assert any("were drawn again" in warning for warning in broken.warnings)
    assert not any(map(replicas.running, pids(folder)))
    key = serving[0]["key"]
    assert len(key) > 30 and key != first[0]["key"] and key not in str(serving[0]["flags"])
    assert not any(key.encode() in file.read_bytes() for file in (tmp_path / "broken").rglob("*") if file.is_file())


def test_replicas_end_with_a_run_that_is_killed(cluster, folder, tmp_path):
    (folder / "hold").touch()
    command = ["evaluate", experiment(tmp_path, cluster), "--out", tmp_path / "run"]
    with subprocess.Popen([sys.executable, "-m", "autoprompt", *command]) as run:
        is_up = replicas.wait_until(lambda: len(pids(folder)) == 2 and replicas.called(folder))
        run.kill()
    assert is_up and replicas.all_end(pids(folder))


def test_a_replica_with_no_room_holds_up_neither_the_run_nor_its_end(cluster, folder, tmp_path, caplog):
    assert evaluate(experiment(tmp_path, cluster, replicas=3), tmp_path / "run", limit=8).status == "complete"
    assert "GPUs for 2 of 3 replicas" in caplog.text and replicas.all_end(pids(folder))


def test_mistakes_are_named(cluster, folder, tmp_path):
    with pytest.raises(RunError, match=r"(?s)stopped while starting.*no such flag"):
        evaluate(experiment(tmp_path, cluster, args=["--crash"]), tmp_path / "run")
    with pytest.raises(InputError, match="no node has the 4 GPUs"):
        check(experiment(tmp_path, cluster, args=["-tp", "4"]))
    with pytest.raises(InputError, match=r"cannot join the cluster at 127\.0\.0\.2:6398"):
        check(experiment(tmp_path, "127.0.0.2:6398"))
