"""A real Ray cluster of two nodes on this machine. `.ci/cluster` runs these tests, in a network namespace."""

import os
import signal
import subprocess
import sys
import tempfile
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest

from tests.support import replicas
from tests.vllm.conftest import ON_A_CPU

HEAD, WORKER = "127.0.0.2", "127.0.0.3"
ADDRESS = f"{HEAD}:6399"
# Without a launcher's file in its home, the head asks the clouds' metadata services where it is, even with usage
# statistics off. And a node that is not told its address looks for its route to 8.8.8.8.
LAUNCHER_FILE = "provider: {type: local}\n"


def stop(node):
    with suppress(ProcessLookupError):
        os.killpg(node.pid, signal.SIGKILL)
    node.wait()


@pytest.fixture(scope="package")
def programs(tmp_path_factory):
    return replicas.install(tmp_path_factory.mktemp("programs"))


@pytest.fixture(scope="package")
def cluster(programs):
    """Its address. Each node claims one GPU, which no replica here uses."""
    routes = subprocess.run(["ip", "-o", "address"], capture_output=True, text=True, check=True).stdout
    if {line.split()[1] for line in routes.splitlines()} != {"lo"}:
        pytest.fail("Ray may be started only where there is nothing but loopback. Run .ci/cluster.")
    with ExitStack() as stack, pytest.MonkeyPatch.context() as patch:
        home = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="ray")))  # short, for its sockets' names
        (home / "ray_bootstrap_config.yaml").write_text(LAUNCHER_FILE)
        patch.setenv("RAY_USAGE_STATS_ENABLED", "0")
        patch.setenv("RAY_AUTH_MODE", "disabled")
        real = os.environ.get("AUTOPROMPT_CLUSTER_VLLM")
        environment = os.environ | {"HOME": str(home), "PATH": f"{real or programs}{os.pathsep}{os.environ['PATH']}"}
        if real:
            hub = os.environ.get("HF_HOME") or str(Path.home() / ".cache" / "huggingface")
            environment |= ON_A_CPU | {"HF_HOME": hub, "HF_HUB_OFFLINE": "1"}
        common = ["start", "--block", "--disable-usage-stats", "--num-cpus=1", "--num-gpus=1"]
        common += [f"--object-store-memory={80 * 2**20}"]
        head = ["--head", "--port=6399", "--include-dashboard=false", f"--temp-dir={home}/t"]
        for address, flags in ((HEAD, head), (WORKER, [f"--address={ADDRESS}"])):
            log = home / f"{address}.log"
            node = subprocess.Popen(
                [sys.executable, "-u", "-m", "ray.scripts.scripts", *common, f"--node-ip-address={address}", *flags],
                env=environment,
                cwd=home,
                stdout=stack.enter_context(log.open("w")),
                stderr=subprocess.STDOUT,
                start_new_session=True,
            )
            stack.callback(stop, node)
            replicas.wait_until(lambda log=log, node=node: "--block" in log.read_text() or node.poll() is not None)
            assert "runtime started" in log.read_text() and node.poll() is None, log.read_text()
        yield ADDRESS
