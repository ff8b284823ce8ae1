"""The public surface as lines of text. To add new names: python -m tests.compatibility.surface"""

import dataclasses
import inspect
import json
from pathlib import Path

import click

import autoprompt
from autoprompt.calibration.labelling.result import AuditResult, DrawResult
from autoprompt.calibration.result import CalibrationResult, RubricTuneResult
from autoprompt.cli.main import main
from autoprompt.evaluation.comparison import CompareResult
from autoprompt.experiment import experiment_schema
from autoprompt.inspection.result import SampleDetail, SampleList
from autoprompt.project.result import CheckResult
from autoprompt.run.result import EvaluateResult, OptimizeResult
from autoprompt.scoring.outcome import Outcome
from autoprompt.sweep.result import SweepResult

PROMISED = Path(__file__).with_name("surface.txt")
JSON = {
    "evaluate": EvaluateResult,
    "optimize": OptimizeResult,
    "sweep": SweepResult,
    "calibrate": CalibrationResult,
    "rubric-tune": RubricTuneResult,
    "check": CheckResult,
    "compare": CompareResult,
    "outcome": Outcome,
    "audit": AuditResult,
    "label": DrawResult,
    "show": SampleList,
    "show-sample": SampleDetail,
}


def surface():
    lines = {*_python(), *_commands(main, "autoprompt")}
    schemas = {"experiment": json.loads(experiment_schema())} | {k: m.model_json_schema() for k, m in JSON.items()}
    return lines | {f"key {path}" for name, schema in schemas.items() for path in _keys(schema, schema, name)}


def _python():
    for name in autoprompt.__all__:
        yield f"python {name}"
        value = getattr(autoprompt, name)
        functions = {name: value} if inspect.isfunction(value) else {}
        if name in ("Briefing", "Case", "Edit", "Proposal", "Sample", "Trajectory", "TriedEdit", "Turn"):
            members = {*(field.name for field in dataclasses.fields(value)), *dir(value)}
            yield from (f"python {name}.{member}" for member in members if member[0] != "_")
        if name in ("Simulator", "Reward", "TunedPrompt"):
            members = inspect.getmembers(value, inspect.isfunction)
            functions = {f"{name}.{key}": f for key, f in members if key in ("__init__", "__call__") or key[0] != "_"}
        for label, function in functions.items():
            yield from (f"python {label}({parameter})" for parameter in inspect.signature(function).parameters)


def _commands(command, path):
    yield f"command {path}"
    for option in (parameter for parameter in command.params if isinstance(parameter, click.Option)):
        yield from (f"command {path} {flag}" for flag in option.opts + option.secondary_opts)
    for name, child in getattr(command, "commands", {}).items():
        yield from _commands(child, f"{path} {name}")


def _keys(part, schema, path):
    if not isinstance(part, dict):
        return
    if "$ref" in part:
        yield from _keys(schema["$defs"][part["$ref"].rpartition("/")[2]], schema, path)
    for inner in (*part.get("anyOf", ()), *part.get("oneOf", ()), part.get("items"), part.get("additionalProperties")):
        yield from _keys(inner, schema, path)
    for name, inner in part.get("properties", {}).items():
        yield f"{path}.{name}"
        yield from _keys(inner, schema, f"{path}.{name}")


if __name__ == "__main__":
    old = set(PROMISED.read_text().splitlines()) if PROMISED.exists() else set()
    PROMISED.write_text("".join(f"{line}\n" for line in sorted(old | surface())))
