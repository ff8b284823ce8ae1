"""What every script here shares: reading its scenarios, and writing its example set."""

import json
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from autoprompt.data.loading import write_trajectories
from autoprompt.data.trajectory import Trajectory

SCENARIOS = Path(__file__).parent / "scenarios"
EXPERIMENTS = Path(__file__).parents[2] / "experiments"


def read_scenarios(name: str) -> dict[str, Any]:
    # Every scalar stays a string, so that `no` and `07:30` are typed as they are written.
    scenarios: dict[str, Any] = yaml.load((SCENARIOS / f"{name}.yaml").read_text("utf-8"), yaml.BaseLoader)
    return scenarios


def tool_call(name: str, arguments: dict[str, Any]) -> str:
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


def tool(name: str, description: str, *required: str, **optional: str) -> dict[str, Any]:
    """A definition whose required parameters are strings. Optional ones are given with their type."""
    types = dict.fromkeys(required, "string") | optional
    properties = {key: {"type": kind} for key, kind in types.items()}
    parameters = {"type": "object", "properties": properties, "required": list(required)}
    return {"name": name, "description": description, "parameters": parameters}


def save(domain: str, trajectories: Iterable[Trajectory]) -> None:
    """Each scenario is its own group, so that it stays in its split when it is recorded again."""
    named = [replace(one, domain=domain, id=f"{domain}-{one.id}", group=f"{domain}-{one.id}") for one in trajectories]
    path = EXPERIMENTS / domain / "trajectories.jsonl"
    path.parent.mkdir(exist_ok=True)
    write_trajectories(path, named)
    print(f"{domain}: {len(named)} trajectories, {sum(len(one.turns) for one in named)} turns")
