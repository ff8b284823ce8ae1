"""The launcher, against a small script named `vllm`. tests/vllm/ runs it against the real one."""

import asyncio
import json
import os
import signal
import socket
import subprocess
import sys
from pathlib import Path

import aiohttp
import pytest

from autoprompt.errors import CallError, InputError, RunError
from autoprompt.models.settings import ModelSpec, Serve
from autoprompt.models.vllm import server as vllm_server
from autoprompt.models.vllm.command import local_environments, vllm_arguments
from autoprompt.models.vllm.server import check_serve, serve_vllm
from tests.support.replicas import all_end, running

pytestmark = pytest.mark.slow

FAKE = """
import json, os, socket, subprocess, sys, time

args = sys.argv[1:]
worker = subprocess.Popen(["sh", "-c", "trap '' TERM; exec sleep 60"])
with open(os.environ["STARTED"], "w") as file:
    json.dump({"pids": [os.getpid(), worker.pid], "stats": os.environ.get("VLLM_NO_USAGE_STATS")}, file)
if "--crash" in args:
    print("torch.OutOfMemoryError: CUDA out of memory", *(f"frame {n}" for n in range(200)), sep="\\n")
    sys.exit(7)
if "--hang" in args:
    time.sleep(60)
with socket.create_server((args[args.index("--host") + 1], int(args[-1]))) as listener:
    for status in (503, 200, 200, 200):
        with listener.accept()[0] as client:
            client.recv(9999)
            client.sendall(b"HTTP/1.0 %d X\\r\\n\\r\\n" % status)
"""


@pytest.fixture
def started(tmp_path, monkeypatch):
    script = tmp_path / "vllm"
    script.write_text(f"#!{sys.executable} -S\n{FAKE}")
    script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path}{os.pathsep}{os.environ['PATH']}")
    monkeypatch.setenv("STARTED", str(tmp_path / "started.json"))
    return lambda: json.loads((tmp_path / "started.json").read_text())


def spec(*args, model="org/model", **serve):
    return ModelSpec(model=model, serve=Serve(args=args, **serve))


async def test_serves_once_healthy_and_stops_even_a_worker_that_ignores_sigterm(started):
    async with serve_vllm(spec()) as served, aiohttp.ClientSession() as session:
        (url,) = served.urls
        assert url.startswith("http://127.0.0.1:") and url.endswith("/v1")
        assert (await session.get(f"{url}/models")).status == 200
        assert started()["stats"] == "1"
        assert all(map(running, started()["pids"]))
    assert all_end(started()["pids"])


async def test_a_failed_start_shows_the_cause_and_the_end_of_this_log(started, tmp_path):
    log = tmp_path / "vllm.log"
    log.write_text("ValueError: from an earlier start\n")
    with pytest.raises(RunError, match=r"(?s)exit status 7.*vllm\.log.*CUDA out of memory.*frame 199") as error:
        async with serve_vllm(spec("--crash"), log):
            pass
    assert "earlier start" not in str(error.value) and "frame 100" not in str(error.value)
    assert "earlier start" in log.read_text() and "frame 100" in log.read_text()
    assert all_end(started()["pids"])


async def test_a_death_during_the_run_is_named_in_place_of_its_symptom(started):
    with pytest.raises(RunError, match="died during the run with exit status 137"):
        async with serve_vllm(spec()):
            os.kill(started()["pids"][0], signal.SIGKILL)
            assert all_end(started()["pids"])
            await asyncio.sleep(0.5)
            raise CallError("connection refused")


async def test_a_silent_start_is_given_up(started, monkeypatch):
    monkeypatch.setattr(vllm_server, "SILENCE_SECONDS", 0.3)
    with pytest.raises(RunError, match="logged nothing"):
        async with serve_vllm(spec("--hang")):
            pass


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_the_server_ends_however_its_launcher_does(started, number):
    program = """
import asyncio, signal
from autoprompt.models.settings import ModelSpec
from autoprompt.models.vllm.server import serve_vllm
signal.signal(signal.SIGINT, signal.default_int_handler)
async def main():
    async with serve_vllm(ModelSpec(model="m")):
        print("up", flush=True)
        await asyncio.sleep(60)
asyncio.run(main())
"""
    with subprocess.Popen([sys.executable, "-c", program], stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as run:
        assert run.stdout.readline() == b"up\n"
        run.send_signal(number)
    assert all_end(started()["pids"])


def test_agentworld_gets_its_preset_and_the_users_flags_win(started):
    line = " ".join(vllm_arguments(spec(model="Qwen/Qwen-AgentWorld-35B-A3B")))
    assert line == (
        "serve Qwen/Qwen-AgentWorld-35B-A3B --enable-prefix-caching --enable-prompt-tokens-details "
        "--language-model-only --reasoning-parser qwen3 --trust-remote-code"
    )
    mine = ("--reasoning_parser=other", "--no-enable-prefix-caching")
    words = vllm_arguments(spec(*mine, model="Qwen/Qwen-AgentWorld-35B-A3B"))
    assert set(mine) <= set(words) and not {"qwen3", "--enable-prefix-caching"} & set(words)


def test_a_strangers_model_of_the_same_name_is_not_trusted(started):
    words = vllm_arguments(spec(model="someone/Qwen-AgentWorld-35B-A3B-FP8"))
    assert "--language-model-only" in words and "--trust-remote-code" not in words


def test_refuses_another_host_and_a_taken_port(started):
    with pytest.raises(InputError, match="remove --host"):
        check_serve(spec("--host=localhost"))
    with socket.create_server(("127.0.0.1", 0)) as taken, pytest.raises(InputError, match="cannot listen on --port"):
        check_serve(spec("--port", str(taken.getsockname()[1])))


def test_replicas_divide_the_visible_gpus(monkeypatch):
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "2,3,6,7,8")
    for flags in (("--tensor-parallel-size", "2"), ("-tp=2",), ("--pipeline_parallel_size=2",)):
        assert [each["CUDA_VISIBLE_DEVICES"] for each in local_environments(spec(*flags, replicas=2))] == ["2,3", "6,7"]
    assert local_environments(spec(replicas=2, gpus=0)) == [{}, {}]
    with pytest.raises(InputError, match="3 replicas need 6 GPUs, and this machine shows 5"):
        check_serve(spec("-tp", "2", replicas=3))
    with pytest.raises(InputError, match="remove --port"):
        check_serve(spec("--port", "8123", replicas=2))


def test_says_how_to_install_vllm(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setattr("sysconfig.get_path", lambda name: str(Path(tmp_path, name)))
    with pytest.raises(InputError, match="pip install vllm"):
        check_serve(spec())
