"""Makes stored runs that use what format 2 added: python -m tests.compatibility.record_features FOLDER

As in `record.py`, the models are scripted, and each project gets a `finished` run and a `stopped` one.
"""

import csv
import shutil
import sys
from dataclasses import dataclass, field
from pathlib import Path

import yaml

import autoprompt
from benchmarks.pack_runs import pack
from tests.support import labelling, tickets, world
from tests.support.server import ScriptedServer

ROLES = ("world", "judge", "optimizer")
SHORT = {role: {"concurrency": 2, "max_tokens": 400} for role in ROLES}
METRIC = """def score(sample, prediction):
    return prediction == sample.expected, f"It belongs to {sample.expected}."
"""


@dataclass(frozen=True)
class Feature:
    function: str
    respond: object
    options: dict = field(default_factory=dict)

    def run(self, project, name, **options):
        function = getattr(autoprompt, self.function)
        return function(project / "experiment.yaml", project / name, **self.options, **options)


def respond_to_tickets(body):
    if body["model"] == "optimizer":
        return world.proposal(*tickets.RULES.values())
    return tickets.reply(body["messages"])


def respond_anywhere(body):
    """The world model obeys a rule wherever it stands, and the optimizer writes notes when asked."""
    if body["model"] == "optimizer" and "a short note on" in world.system_of(body):
        return '{"notes": [{"action": "twice", "note": "It prints its word two times."}]}'
    if body["model"] == "world":
        text = "\n".join(message["content"] for message in body["messages"])
        action = body["messages"][-1]["content"].partition("**Guidance")[0]
        return world.world({"messages": [{"role": "system", "content": text}, {"role": "user", "content": action}]})
    return world.respond(body)


FEATURES = {
    "task": Feature("optimize", respond_to_tickets),
    "notes": Feature("optimize", respond_anywhere),
    "steered": Feature("optimize", world.respond),
    "audited": Feature("optimize", labelling.respond),
    "free-running": Feature("evaluate", world.respond, {"free_running": True}),
    "labelled-card": Feature("calibrate", labelling.respond),
    "labelled-tune": Feature("tune_rubric", labelling.respond),
}


def write_task(folder, url):
    with (folder / "tickets.csv").open("w", newline="") as file:
        writer = csv.DictWriter(file, ["input", "output"])
        writer.writeheader()
        writer.writerows(tickets.rows(48))
    (folder / "metric.py").write_text(METRIC)
    keys = {"kind": "task", "data": "tickets.csv", "prompt": tickets.SEED, "metric": "metric.py:score"}
    keys["models"] = {role: {"model": role, "base_url": url, **SHORT[role]} for role in ("world", "optimizer")}
    keys |= {"search": {"rounds": 1}, "budget": {"evaluations": 150}, "tracking": {"mlflow": False}}
    (folder / "experiment.yaml").write_text(yaml.safe_dump(keys))


def write_world(folder, url, count=36, turns=1, **keys):
    keys = {"models": SHORT, "budget": {"evaluations": 200}} | keys
    return world.write_experiment(folder, url, records=world.trajectories(count, turns=turns), **keys)


def write_steered(folder, url):
    """The earlier run is deleted after the recording, since one that goes on from it must stand alone."""
    ideas = [{"text": rule, "when": [command]} for command, rule in world.HELPFUL.items()]
    search = {"ideas": [*ideas, world.HARMFUL, world.IDLE], "notes": False}
    earlier = autoprompt.optimize(write_world(folder, url, search=search), folder / "earlier", test=False)
    case = autoprompt.show(earlier, split="validation").samples[-1].sample
    write_world(folder, url, search=search, protect={"samples": [case]}, recommend="likely")
    ids = {edit.text: edit.id for edit in earlier.domains["terminal"].edits}
    return {"from_run": earlier, "keep": [ids[world.IDLE]], "drop": [ids[world.HARMFUL]]}


def write_labelled(folder, url):
    seed = autoprompt.evaluate(write_world(folder, url, count=80), folder / "earlier")
    autoprompt.draw_labels(seed, folder / "labels.csv", 30)
    labelling.fill(folder / "labels.csv", labelling.with_note)
    models = SHORT | {"judge": SHORT["judge"] | {"model": "lenient"}}
    calibration = {"labels": "labels.csv", "tune_for": "labels", "cases": 2}
    write_world(folder, url, count=80, roles=ROLES, models=models, search={"rounds": 1}, calibration=calibration)


def write_project(name, folder, url):
    """Returns what the run's first start is given."""
    if name == "steered":
        return write_steered(folder, url)
    if name == "task":
        write_task(folder, url)
    elif name == "notes":
        search = {"rounds": 1, "notes": True, "placement": "after_history"}
        write_world(folder, url, roles=ROLES, search=search)
    elif name == "audited":
        write_world(folder, url, count=60, search={"ideas": [labelling.LONG], "notes": False})
    elif name == "free-running":
        write_world(folder, url, count=8, turns=3)
    else:
        write_labelled(folder, url)
    return {}


def pause(feature, folder, tokens, options):
    experiment = folder / "experiment.yaml"
    text = experiment.read_text()
    keys = yaml.safe_load(text)
    keys["budget"]["tokens"] = tokens
    experiment.write_text(yaml.safe_dump(keys))
    assert feature.run(folder, "stopped", **options).status == "paused"
    experiment.write_text(text)


def record(name, folder):
    feature = FEATURES[name]
    folder.mkdir(parents=True)
    with ScriptedServer(feature.respond) as server:
        options = write_project(name, folder, server.url)
        finished = feature.run(folder, "finished", **options)
        assert finished.status == "complete"
        pause(feature, folder, finished.usage.tokens // 2, options)
    if name == "audited":
        autoprompt.draw_labels(finished, folder / "audit.csv", 40, audit=True)
        autoprompt.audit(finished, labelling.fill(folder / "audit.csv"))
    shutil.rmtree(folder / "earlier", ignore_errors=True)
    pack(folder / "finished", folder)
    pack(folder / "stopped", folder)


if __name__ == "__main__":
    for name in FEATURES:
        record(name, Path(sys.argv[1]).absolute() / name)
