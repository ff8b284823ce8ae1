"""Makes stored runs of every kind with whichever AutoPrompt is importable: python -m tests.compatibility.record FOLDER

Run it once for a new format, against scripted models. Each project gets a `finished` run, and a `stopped` one that
was killed or paused part of the way. Paths in the manifests are made relative, and what is derived is left out.
"""

import json
import subprocess
import sys
import threading
from pathlib import Path

import yaml

from benchmarks.pack_runs import pack
from tests.support import planted_judges, world
from tests.support.server import ScriptedServer
from tests.support.sweeps import SPACE, write_sweep

ALL_ROLES = ("world", "judge", "optimizer")
SLOW = {role: {"concurrency": 2, "max_tokens": 400} for role in ALL_ROLES}
COMMANDS = {
    "evaluate": ["evaluate"],
    "optimize": ["optimize"],
    "styles": ["optimize"],
    "sweep": ["sweep"],
    "calibrate": ["rubric", "calibrate"],
    "tune": ["rubric", "tune"],
}


def respond_in_styles(body):
    if body["model"] == "optimizer" and "Write a whole system prompt" in world.system_of(body):
        rule = world.HELPFUL["upper"] if "checklist" in body["messages"][-1]["content"].lower() else "Be brief."
        return json.dumps({"parts": [{"section": "task", "text": f"You are a shell.\n\n{rule}"}]})
    return world.respond(body)


def respond_to_rubrics(body):
    if body["model"] == "agent":
        return world.proposal(planted_judges.CHECK_VALUES)
    return planted_judges.respond(body)


def responder(kind):
    return respond_to_rubrics if kind in ("calibrate", "tune") else respond_in_styles


def write_project(kind, folder, url):
    folder.mkdir(parents=True)
    records = world.trajectories(36, turns=1)
    if kind == "evaluate":
        return world.write_experiment(folder, url, records=records[:16], models=SLOW)
    if kind == "optimize":  # with the built-in template and rubric, whose wording later releases may change
        keys = {"template": "terminal", "search": {"rounds": 2, "ideas": [world.HARMFUL]}}
        keys |= {"budget": {"evaluations": 150}}
        return world.write_experiment(folder, url, records=records, roles=ALL_ROLES, models=SLOW, **keys)
    if kind == "styles":
        keys = {"search": {"rounds": 1, "styles": ["checklist", "concise"]}, "budget": {"evaluations": 200}}
        keys |= {"objective": "rules"}
        return world.write_experiment(folder, url, records=records, roles=ALL_ROLES, models=SLOW, **keys)
    if kind == "sweep":
        space = SPACE | {"trials": 10}
        return write_sweep(folder, url, space, records=records, models=SLOW, budget={"evaluations": 220})
    if kind == "calibrate":
        keys = {"others": {"world": "world"}, "calibration": {"cases": 2}}
        return planted_judges.queue_experiment(folder, url, records=planted_judges.queue_trajectories(8), **keys)
    keys = {"search": {"ideas": [planted_judges.BE_KIND], "rounds": 1}, "budget": {"evaluations": 260}}
    return planted_judges.queue_experiment(folder, url, "teachable", others={"optimizer": "agent"}, **keys)


def start(kind, experiment, out):
    command = [sys.executable, "-m", "autoprompt", *COMMANDS[kind], experiment, "--out", out]
    return subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)


def pause(kind, experiment, out, tokens):
    text = experiment.read_text()
    keys = yaml.safe_load(text)
    keys["budget"]["tokens"] = tokens
    experiment.write_text(yaml.safe_dump(keys))
    assert start(kind, experiment, out).wait() == 3
    experiment.write_text(text)


def kill(kind, experiment, out, server, calls):
    reached = threading.Event()

    def hold(body):
        if len(server.requests) >= calls:
            reached.set()
            return 60
        return 0

    server.latency = hold
    with start(kind, experiment, out) as process:
        assert reached.wait(120)
        process.kill()


def record(kind, folder):
    with ScriptedServer(responder(kind)) as server:
        experiment = write_project(kind, folder, server.url)
        assert start(kind, experiment, folder / "finished").wait() == 0
        calls, tokens = len(server.requests), server.tokens
        server.requests.clear()
        if kind in ("evaluate", "sweep"):
            pause(kind, experiment, folder / "stopped", tokens * 7 // 10)
        else:
            kill(kind, experiment, folder / "stopped", server, calls * 5 // 10)
    pack(folder / "finished", folder)
    pack(folder / "stopped", folder)


if __name__ == "__main__":
    for kind in COMMANDS:
        record(kind, Path(sys.argv[1]).absolute() / kind)
