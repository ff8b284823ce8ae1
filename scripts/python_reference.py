"""The page on `autoprompt.__all__` and its results, from their docstrings."""

import ast
import dataclasses
import inspect
import re
import textwrap
from collections.abc import Iterator
from itertools import pairwise
from typing import Any

from pydantic import BaseModel

import autoprompt
from autoprompt.calibration import card
from autoprompt.calibration.labelling.result import AuditedGain, AuditResult, DrawResult
from autoprompt.calibration.result import Accuracy, CalibrationResult, RubricTuneResult, TunedRubric
from autoprompt.evaluation.comparison import CompareResult
from autoprompt.inspection import result as shown
from autoprompt.project.result import CheckedDomain, CheckResult, CostEstimate, Pilot
from autoprompt.run import result
from autoprompt.sweep.result import Setup, SweepResult, SweepStudy, SweepTrial

GROUPS = {
    "Runs": ("evaluate", "optimize", "sweep", "calibrate", "tune_rubric", "check"),
    "Async forms": ("aevaluate", "aoptimize", "asweep", "acalibrate", "atune_rubric", "acheck"),
    "Experiments and data": ("load_experiment", "Experiment", "Trajectory", "Turn", "Sample"),
    "Proposers": ("Briefing", "Case", "TriedEdit", "Edit", "Proposal"),
    "Reading a run": ("load_result", "show", "load_table", "report", "compare"),
    "Labels": ("draw_labels", "audit"),
    "Putting a prompt to work": ("load_prompt", "TunedPrompt", "Simulator", "Reward"),
    "Errors": ("AutoPromptError", "InputError", "RunError"),
}
RESULTS = (
    *(result.Result, result.EvaluateResult, result.OptimizeResult, result.Figures, result.DomainResult),
    *(result.Comparison, result.TunedDomain, result.EditEffect, result.Classification, result.ClassFigures),
    *(result.KindFigures, result.ProtectedCase, CompareResult),
    *(SweepResult, SweepStudy, SweepTrial, Setup, CheckResult, CheckedDomain, CostEstimate, Pilot),
    *(CalibrationResult, card.Card, card.Diagnosis, card.Fault, card.Measures, card.Figure, card.Harm, card.Harmless),
    *(card.Turing, card.Concordance, card.Agreement, card.JudgePair, RubricTuneResult, TunedRubric, Accuracy),
    *(shown.SampleList, shown.SampleHeading, shown.SampleRow, shown.SampleDetail),
    *(shown.Exchange, shown.PredictionDetail, DrawResult, AuditedGain, AuditResult),
)


def python_page() -> Iterator[str]:
    if unlisted := set(autoprompt.__all__) - {name for names in GROUPS.values() for name in names}:
        raise SystemExit(f"Add {', '.join(sorted(unlisted))} to GROUPS in {__file__}.")
    yield "# The Python API\n"
    yield "In the examples, `experiment` is the one that opens [the guide](../python.md), with a scripted model.\n"
    for title, names in GROUPS.items():
        yield f"## {title}\n"
        for name in names:
            yield from _entry(name, getattr(autoprompt, name))
    yield "## Results\n\nRuns return these, and `result.json` has the same fields. Scores run from 0 to 100.\n"
    for kind in RESULTS:
        yield from _entry(kind.__name__, kind)


def _entry(name: str, value: Any) -> Iterator[str]:
    yield f"### `{name}`\n"
    if inspect.isfunction(value) and name not in GROUPS["Async forms"]:
        yield f"```text\n{_signature(name, value)}\n```\n"
    elif value in (autoprompt.Simulator, autoprompt.Reward):
        yield f"```text\n{_signature(name, value.__init__)}\n```\n"
    doc = inspect.cleandoc(vars(value).get("__doc__") or "") if inspect.isclass(value) else inspect.getdoc(value)
    if doc and not doc.startswith(f"{name}("):  # a dataclass's stand-in
        yield re.sub(r"(?ms)^(>>>.*)", r"```pycon\n\1\n```", doc) + "\n"
    if inspect.isclass(value) and value is not autoprompt.Experiment:
        if bases := [f"[`{base.__name__}`](#{base.__name__.lower()})" for base in value.__bases__ if base in RESULTS]:
            yield f"It also has the fields of {' and '.join(bases)}.\n"
        if members := list(_members(value)):
            yield "\n".join(members) + "\n"


def _members(kind: type) -> Iterator[str]:
    if dataclasses.is_dataclass(kind) or issubclass(kind, BaseModel):
        (definition,) = ast.parse(textwrap.dedent(inspect.getsource(kind))).body
        for statement, after in pairwise([*definition.body, None]):
            if isinstance(statement, ast.AnnAssign) and not (name := ast.unparse(statement.target)).startswith("_"):
                doc = after.value.value if isinstance(after, ast.Expr) else ""
                yield _item(f"{name}: {ast.unparse(statement.annotation)}", doc)
    for name, member in vars(kind).items() if not issubclass(kind, BaseModel) else ():
        if name.startswith("_") and name != "__call__":
            continue
        if inspect.isfunction(member):
            yield _item(_signature(name, member), member.__doc__)
        elif inspect.isdatadescriptor(member) or hasattr(member, "func"):
            yield _item(name, member.__doc__)


def _item(code: str, doc: str | None) -> str:
    return f"- `{code}`" + (f": {' '.join(doc.split())}" if doc else "")


def _signature(name: str, function: Any) -> str:
    signature = inspect.signature(function)
    bare = [p.replace(annotation=p.empty) for p in signature.parameters.values() if p.name != "self"]
    returned = getattr(signature.return_annotation, "__name__", "") if signature.return_annotation else ""
    arrow = f" -> {returned}" if returned[:1].isupper() and returned not in ("Self", "Optional", "Union") else ""
    return f"{'await ' * inspect.iscoroutinefunction(function)}{name}{inspect.Signature(bare)}{arrow}"
