"""What it costs to resume a large run, and how large its Optuna log grows. The models are scripted.

    python -m benchmarks.resume searches FOLDER    # 7 domains x 12 styles, 1,400 evaluations each
    python -m benchmarks.resume ideas FOLDER       # one search of 400 ideas

`searches` is paused by a token limit when its searches are nearly finished. Two things are then timed. *Resuming* lasts
until all 84 are taken up and the process only waits for the server. *Ending* is a whole command that takes them up, is
refused its first call by the limit, and writes its result, trials, report and mirrors. It needs Linux.
"""

import argparse
import json
import os
import random
import re
import resource
import subprocess
import sys
import time
import zlib
from pathlib import Path

import yaml

from autoprompt.data.rows import BENCHMARK_DOMAINS
from autoprompt.files import BUILTIN
from tests.support import world
from tests.support.server import ScriptedServer

STYLES = list(yaml.safe_load((BUILTIN / "templates" / "styles.yaml").read_text()))
NEARLY_FINISHED = 88_000
"""World-model calls. The 84 searches may make 92,000, and the playoffs and the tests come after."""


def rule(rng):
    return " ".join("".join(rng.choices("abcdefghilmnoprstu", k=6)) for _ in range(12)).capitalize() + "."


def respond(body):
    """Predictions are right at random, so edits stay in doubt and every search uses its whole budget."""
    rng = random.Random(zlib.crc32(json.dumps(body["messages"]).encode()))
    if body["model"] == "world":
        command, word = re.findall(r"(upper|count|twice) ([a-z]+)", body["messages"][-1]["content"])[-1]
        text = world.COMMANDS[command](word) if rng.random() < 0.6 else "WRONG"
        return f"<predicted_observation>{text}</predicted_observation>"
    if "Write a whole system prompt" in world.system_of(body):
        return json.dumps({"parts": [{"section": "task", "text": "\n\n".join(rule(rng) for _ in range(20))}]})
    return world.proposal(*(rule(rng) for _ in range(6)))


def cpu_seconds(experiment, out):
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    command = [sys.executable, "-P", "-m", "autoprompt", "optimize", experiment, "--out", out]
    status = subprocess.run(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL).returncode
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return status, after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime


def seconds_until_idle(experiment, out, server):
    server.latency = 600
    command = [sys.executable, "-P", "-m", "autoprompt", "optimize", experiment, "--out", out]
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        used, before = 0, -1
        while not server.requests or used - before > 0.1:
            time.sleep(2)
            fields = Path(f"/proc/{process.pid}/stat").read_text().split()
            before, used = used, (int(fields[13]) + int(fields[14])) / os.sysconf("SC_CLK_TCK")
        process.kill()
    server.latency = 0
    server.requests.clear()
    return used


def searches(folder, server):
    records = [record for domain in BENCHMARK_DOMAINS for record in world.trajectories(100, domain)]

    def write(mlflow, tokens):
        keys = {"search": {"styles": STYLES}, "budget": {"evaluations": 117_600, "tokens": tokens}}
        keys |= {"objective": "rules", "tracking": {"mlflow": mlflow}, "roles": ("world", "optimizer")}
        models = {"world": {"max_tokens": 50}, "optimizer": {"max_tokens": 2000}}
        return world.write_experiment(folder, server.url, records=records, models=models, **keys)

    tokens, result = 0, {"usage": {"evaluations": 0, "tokens": 0}}
    while (done := result["usage"]["evaluations"]) < NEARLY_FINISHED:
        tokens = int(tokens * min(4, (NEARLY_FINISHED + 500) / done)) if done else 20_000_000
        assert cpu_seconds(write(True, tokens), folder / "run")[0] == 3
        result = json.loads((folder / "run" / "result.json").read_text())
        server.requests.clear()
    print(f"Paused after {done:,} evaluations.")
    print(f"Resuming: {seconds_until_idle(write(True, None), folder / 'run', server):.1f} s of CPU")
    for mlflow in (False, True):
        status, seconds = cpu_seconds(write(mlflow, 1), folder / "run")
        resumed = json.loads((folder / "run" / "result.json").read_text())["usage"]["evaluations"]
        assert status == 3 and not server.requests and resumed > 0.9 * done
        print(f"Ending {'with' if mlflow else 'without'} MLflow: {seconds:.1f} s of CPU")


def ideas(folder, server):
    rng = random.Random(0)
    keys = {"search": {"ideas": [rule(rng) for _ in range(400)]}, "budget": {"evaluations": 4000}}
    experiment = world.write_experiment(folder, server.url, roles=("world",), objective="rules", **keys)
    assert cpu_seconds(experiment, folder / "run")[0] == 0
    print(f"optuna.log: {(folder / 'run' / 'optuna.log').stat().st_size / 1e6:.1f} MB")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("case", choices=["searches", "ideas"])
    parser.add_argument("folder", type=Path)
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True)
    with ScriptedServer(respond) as running:
        {"searches": searches, "ideas": ideas}[arguments.case](arguments.folder, running)
