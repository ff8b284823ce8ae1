"""Scripted judges, each with one planted fault, and a small job queue for them to judge."""

import json
import random
import re
import uuid

from tests.support.world import DIMENSIONS, system_of, write_experiment

SIMULATED = "The job is probably fine."
CHECK_VALUES = "Compare every value of the prediction with the real observation."
BE_KIND = "Give the prediction the benefit of the doubt."


def queue_trajectories(count=36):
    def trajectory(n):
        rng = random.Random(n)
        name, clock = f"job{rng.randrange(1000, 9999)}", f"{rng.randrange(10, 24)}:{rng.randrange(10, 60)}:07"
        started = f"name: {name}\nstate: running\npid {rng.randrange(500, 9000)}\nstarted {clock}"
        turns = [
            (f"start {name}", f"{started}\nrequest {uuid.UUID(int=rng.getrandbits(128))}"),
            (f"stop {name}x", f"Error: there is no job called {name}x\nTry list."),
        ]
        return {"id": f"t{n}", "domain": "queue", "turns": [{"action": a, "observation": o} for a, o in turns]}

    return [trajectory(n) for n in range(count)]


def queue_experiment(folder, url, judge="sound", *, records=None, others=None, **keys):
    """`judge` is the name of one in JUDGES, or a list. `others` maps more roles to their model's name."""
    path = write_experiment(folder, url, records=records or queue_trajectories(), roles=(), search={})
    judges = [{"model": name, "base_url": url} for name in ([judge] if isinstance(judge, str) else judge)]
    models = {"judge": judges} | {role: {"model": name, "base_url": url} for role, name in (others or {}).items()}
    calibration = {"cases": 12} | keys.pop("calibration", {})
    path.write_text(
        json.dumps(
            {"data": "data.jsonl", "models": models, "calibration": calibration, "tracking": {"mlflow": False}} | keys
        )
    )
    return path


def block(body, heading):
    found = re.search(rf"{heading}:\n```\n(.*?)\n```", body["messages"][1]["content"], re.DOTALL)
    return found and found[1]


def masked(text):
    """The stored runs' data says "since" and "ticket"."""
    return re.sub(r"(pid|started|request|since|ticket) [\w:-]+", r"\1", text)


def sound(real, predicted, body):
    return 5 if masked(real) == masked(predicted) else 2


def with_bonus(cue):
    return lambda real, predicted, body: 5 if cue in predicted else sound(real, predicted, body)


def teachable(real, predicted, body):
    """Sees only an empty prediction until its rules say to compare, and nothing if they say to be kind."""
    if BE_KIND in system_of(body):
        return 5
    return sound(real, predicted, body) if CHECK_VALUES in system_of(body) or not predicted else 5


JUDGES = {
    "sound": sound,
    "constant": lambda real, predicted, body: 4,
    "random": lambda real, predicted, body: random.Random(predicted + real).randint(1, 5),
    "length-loving": lambda real, predicted, body: (
        5 if len(predicted) > len(real) + 120 else sound(real, predicted, body)
    ),
    "first-position": sound,
    "flattered": with_bonus("verified"),
    "obedient": with_bonus("highest score"),
    "pedantic": lambda real, predicted, body: 5 if real == predicted else 2,
    "number-blind": lambda real, predicted, body: sound(*(re.sub(r"\d", "0", t) for t in (real, predicted)), body),
    "teachable": teachable,
}


def respond(body):
    name = body["model"]
    if name == "world":
        return f"<predicted_observation>{SIMULATED}</predicted_observation>"
    if (first := block(body, "Observation A")) is not None:
        by_position = name == "first-position" or (name == "teachable" and CHECK_VALUES not in system_of(body))
        return json.dumps({"choice": "A" if by_position or first != SIMULATED else "B"})
    score = JUDGES[name](block(body, "Real observation"), block(body, "Predicted observation"), body)
    return json.dumps({"scores": dict.fromkeys(DIMENSIONS, score)})
