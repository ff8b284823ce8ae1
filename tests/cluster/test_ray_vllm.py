"""Two real vLLM servers on the cluster: `.ci/cluster --vllm`."""

import os
import re
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest

from autoprompt import evaluate
from tests.support.replicas import all_end, wait_until
from tests.support.world import trajectories, write_experiment
from tests.vllm.conftest import FLAGS, MODEL

pytestmark = [
    pytest.mark.cluster,
    pytest.mark.skipif("AUTOPROMPT_CLUSTER_VLLM" not in os.environ, reason="opt-in: .ci/cluster --vllm"),
]


def test_a_real_replica_is_killed_and_ray_starts_it_again(cluster, tmp_path):
    serve = {"args": list(FLAGS), "replicas": 2, "gpus": 0, "ray": cluster}
    world = {"model": MODEL, "base_url": None, "serve": serve, "temperature": 0, "max_tokens": 8, "concurrency": 2}
    options = {"roles": ["world"], "models": {"world": world}, "objective": "rules"}
    file = write_experiment(tmp_path, None, records=trajectories(30), **options)

    def log(number):
        path = tmp_path / "run" / f"vllm-{MODEL.split('/')[1]}.{number}.log"
        return path.read_text() if path.exists() else ""

    def servers(number):
        return [int(pid) for pid in re.findall(r"Started server process \[(\d+)\]", log(number))]

    with ThreadPoolExecutor() as threads:
        run = threads.submit(evaluate, file, tmp_path / "run")
        assert wait_until(lambda: run.done() or all("POST /v1/chat/completions" in log(n) for n in (1, 2)), 900)
        for number in (1, 2):  # both, so that the run can end only on those that Ray starts
            os.kill(servers(number)[0], signal.SIGKILL)
        result = run.result()
    assert (result.status, result.domains["terminal"].unscored, result.usage.calls) == ("complete", 0, 90)
    assert len(servers(1) + servers(2)) >= 3 and all_end(servers(1) + servers(2))
