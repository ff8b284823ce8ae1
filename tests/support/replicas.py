"""A scripted server as a program named `vllm`, and ways to watch the processes of replicas.

Each start writes FOLDER/PID.json, and a line to FOLDER/PID.calls for each call. While FOLDER/hold exists, none answers.
"""

import asyncio
import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.support.server import ScriptedServer
from tests.support.world import world


def install(folder):
    """Returns the folder, to be put on the PATH."""
    script = folder / "vllm"
    script.write_text(
        f"#!{sys.executable}\nimport sys\nsys.path.insert(0, {str(Path(__file__).parents[2])!r})\n"
        f"from tests.support.replicas import serve\nserve({str(folder)!r})\n"
    )
    script.chmod(0o755)
    return folder


def serve(folder):
    flags, folder = sys.argv, Path(folder)
    host, port, key = flags[flags.index("--host") + 1], int(flags[-1]), os.environ.get("VLLM_API_KEY")
    gpus = os.environ.get("CUDA_VISIBLE_DEVICES")
    if "--crash" in flags:
        sys.exit("ValueError: no such flag")
    while (folder / f"late-{gpus}").exists():
        time.sleep(0.05)

    async def respond(body):
        with (folder / f"{os.getpid()}.calls").open("a") as calls:
            calls.write("call\n")
        while (folder / "hold").exists():
            await asyncio.sleep(0.02)
        return world(body)

    with ScriptedServer(respond, host=host, port=port, api_key=key, latency=0.05) as server:
        facts = {"pid": os.getpid(), "url": server.url, "key": key, "gpus": gpus, "flags": flags}
        (folder / f"{os.getpid()}.new").write_text(json.dumps(facts))
        (folder / f"{os.getpid()}.new").rename(folder / f"{os.getpid()}.json")
        time.sleep(600)


def started(folder):
    return [json.loads(file.read_text()) for file in sorted(folder.glob("*.json"))]


def called(folder):
    """The processes that have had a call."""
    return {int(file.stem) for file in folder.glob("*.calls")}


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.05)
    return bool(condition())


def running(pid):
    state = subprocess.run(["ps", "-o", "stat=", "-p", str(pid)], capture_output=True, text=True).stdout.strip()
    return bool(state) and not state.startswith("Z")


def all_end(pids):
    return wait_until(lambda: not any(map(running, pids)), 60)
