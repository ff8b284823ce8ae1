"""Killed at any point, a run still ends with the unbroken result."""

import asyncio
import os
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

import autoprompt
from tests.compatibility.record import COMMANDS, responder, write_project
from tests.support.server import ScriptedServer
from tests.support.stored_runs import FUNCTIONS, contents
from tests.support.sweeps import essence

pytestmark = pytest.mark.slow


def readable(run):
    return {name: data for name, data in contents(run).items() if name.endswith((".jsonl", ".j2", ".yaml"))}


@pytest.mark.parametrize("kind", FUNCTIONS)
def test_at_every_step_and_every_file(tmp_path, kind):
    function = getattr(autoprompt, FUNCTIONS[kind])
    with ScriptedServer(responder(kind)) as server:
        experiment = write_project(kind, tmp_path / "project", server.url)
        clean, calls = function(experiment, tmp_path / "clean"), len(server.requests)
        server.requests.clear()
        command = [sys.executable, "-m", "tests.support.crashing", FUNCTIONS[kind], experiment, tmp_path / "run"]
        done = subprocess.run(command, cwd=Path(__file__).parents[2], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    kills = done.stdout.splitlines()
    assert {"before writing manifest.json", "planned result/0001", "before writing report.html"} <= set(kills)
    assert any(kill.startswith("before closing") for kill in kills)
    assert essence(autoprompt.load_result(tmp_path / "run")) == essence(clean)
    assert readable(tmp_path / "run") == readable(tmp_path / "clean")
    assert len(server.requests) <= calls + 4 * len(kills)


def children(process):
    return [int(pid) for pid in Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()]


@pytest.mark.skipif(sys.platform != "linux", reason="it finds the worker in /proc")
@pytest.mark.parametrize("kind", ["styles", "sweep"])
def test_with_workers_whichever_process_dies(tmp_path, kind):
    with ScriptedServer(responder(kind)) as server:
        experiment = write_project(kind, tmp_path / "project", server.url)
        clean, calls = getattr(autoprompt, FUNCTIONS[kind])(experiment, tmp_path / "clean"), len(server.requests)
        server.requests.clear()
        command = [sys.executable, "-m", "autoprompt", *COMMANDS[kind], experiment, "--out", tmp_path / "run"]
        for share, victim in ((0.3, "main"), (0.6, "worker")):
            both_wait, killed = threading.Event(), threading.Event()

            async def held(body, share=share, both_wait=both_wait, killed=killed):
                while len(server.requests) >= share * calls and not killed.is_set():
                    if server.in_flight > 2:  # one process has two slots
                        both_wait.set()
                    await asyncio.sleep(0.02)
                return responder(kind)(body)

            server.respond = held
            with subprocess.Popen([*command, "--workers", "2"], stdout=subprocess.DEVNULL) as process:
                both_wait.wait(30)  # near a step's end, one of them may have nothing to do
                os.kill(process.pid if victim == "main" else children(process)[0], signal.SIGKILL)
                killed.set()
                assert process.wait(200) == (-signal.SIGKILL if victim == "main" else 0)
    assert essence(autoprompt.load_result(tmp_path / "run")) == essence(clean)
    assert readable(tmp_path / "run") == readable(tmp_path / "clean")
    assert len(server.requests) <= calls + 6
