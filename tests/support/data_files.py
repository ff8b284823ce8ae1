"""Small data files, written on the spot."""

import json

from autoprompt.data.loading import load_trajectories
from autoprompt.data.settings import DataConfig


def write_jsonl(path, *records):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text("".join(json.dumps(record, ensure_ascii=False) + "\n" for record in records), encoding="utf-8")
    return path


def load(path, **keys):
    return load_trajectories([path], DataConfig(data=path, **keys))


def record(*turns, **keys):
    return {**keys, "turns": [{"action": action, "observation": observation} for action, observation in turns]}


def pairs(trajectory):
    return [(turn.action, turn.observation) for turn in trajectory.turns]


def call(name, **arguments):
    """A tool call as an action."""
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def slots(value):
    """Every place in a JSON value, as its holder and its key."""
    for key in value if isinstance(value, dict) else range(len(value)):
        yield value, key
        if isinstance(value[key], dict | list):
            yield from slots(value[key])


def noted(loaded):
    return {note.what: note.count for note in loaded.notes}
