"""A scripted environment with planted rules, and the scripted judge and optimizer that go with it."""

import json
import random
import re

import yaml

SEED_PROMPT = "You are a terminal."
HELPFUL = {"upper": "The upper command prints its word in capitals.", "count": "The count command prints a length."}
HARMFUL = "Always apologise before the output."
IDLE = "Be mindful of the environment."
DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")
COMMANDS = {"upper": str.upper, "count": lambda word: f"{len(word)} letters in {word[::-1]}", "twice": lambda w: w * 2}


def trajectories(count=48, domain="terminal", turns=3, seed=0):
    rng = random.Random(f"{seed}{domain}")

    def turn(command):
        word = "".join(rng.choices("bcdfghjklm", k=rng.randint(5, 9)))
        return {"action": f"{command} {word}", "observation": COMMANDS[command](word)}

    return [
        {"id": f"{domain}-{n}", "domain": domain, "turns": [turn(rng.choice(list(COMMANDS))) for _ in range(turns)]}
        for n in range(count)
    ]


def write_lines(path, records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


def system_of(body):
    return "".join(message["content"] for message in body["messages"] if message["role"] == "system")


def world(body):
    """Right only where the prompt holds the command's rule, and never where it holds the harmful one."""
    system = system_of(body)
    command, word = re.findall(r"(upper|count|twice) ([a-z]+)", body["messages"][-1]["content"])[-1]
    knows = HELPFUL.get(command, "") in system and HARMFUL not in system
    return f"<predicted_observation>{COMMANDS[command](word) if knows else 'WRONG'}</predicted_observation>"


def judge(body):
    wrong = "WRONG" in body["messages"][-1]["content"]
    scores = dict.fromkeys(DIMENSIONS, 2 if wrong else 5)
    return json.dumps({"strengths": [], "weaknesses": ["It is not the output."] if wrong else [], "scores": scores})


def proposal(*texts, kind="add", target="task"):
    edits = [{"reason": "It did not know the command.", "kind": kind, "target": target, "text": t} for t in texts]
    return json.dumps({"causes": [{"cause": "Unknown commands", "cases": [1], "values": "derivable"}], "edits": edits})


def optimizer(body):
    """Proposes the rule of each command that it is shown failing."""
    failures = body["messages"][-1]["content"].partition("# Failure 1")[2]
    return proposal(*(rule for command, rule in HELPFUL.items() if f"Action:\n```\n{command} " in failures), IDLE)


def respond(body):
    return {"world": world, "judge": judge, "optimizer": optimizer}[body["model"]](body)


def requests_to(server, model):
    return [body for body in server.requests if body["model"] == model]


def write_experiment(folder, url, *, records=None, roles=("world", "judge"), file="experiment.yaml", **keys):
    """`keys` replace the experiment's own, and `models` is merged role by role."""
    if records or not (folder / "data.jsonl").exists():
        write_lines(folder / "data.jsonl", records or trajectories())
    if not (folder / "seed.txt").exists():
        (folder / "seed.txt").write_text(SEED_PROMPT)
    extra = keys.pop("models", {})
    experiment = {
        "data": "data.jsonl",
        "template": "seed.txt",
        "models": {role: {"model": role, "base_url": url, **extra.get(role, {})} for role in roles},
        "search": {"ideas": [*HELPFUL.values(), HARMFUL, IDLE], "demonstrations": {"fixed": 0, "retrieved": 0}},
        "budget": {"evaluations": 400},
        "tracking": {"mlflow": False},
    }
    (folder / file).write_text(yaml.safe_dump(experiment | keys))
    return folder / file
