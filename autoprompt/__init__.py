"""Tune the system prompts of language world models, and know whether the gain is real."""

import sys
from importlib import import_module
from types import ModuleType
from typing import TYPE_CHECKING, Any

from autoprompt.errors import AutoPromptError, InputError, RunError

if TYPE_CHECKING:
    from autoprompt.asynchronous import acalibrate, acheck, aevaluate, aoptimize, asweep, atune_rubric
    from autoprompt.calibration.command import calibrate
    from autoprompt.calibration.labelling.audit import audit
    from autoprompt.calibration.labelling.draw import draw_labels
    from autoprompt.calibration.tuning.command import tune_rubric
    from autoprompt.data.trajectory import Sample, Trajectory, Turn
    from autoprompt.evaluation.command import evaluate
    from autoprompt.evaluation.compare import compare
    from autoprompt.experiment import Experiment, load_experiment
    from autoprompt.export.reward import Reward
    from autoprompt.inspection.command import show
    from autoprompt.optimize.command import optimize
    from autoprompt.project.check import check
    from autoprompt.reporting.report import load_table, report
    from autoprompt.run.stored import load_result
    from autoprompt.search.agent.cases import Case
    from autoprompt.search.proposer import Briefing, Edit, TriedEdit
    from autoprompt.search.review import Proposal
    from autoprompt.simulate.deployed import TunedPrompt, load_prompt
    from autoprompt.simulate.simulator import Simulator
    from autoprompt.sweep.command import sweep

__all__ = [
    "AutoPromptError",
    "Briefing",
    "Case",
    "Edit",
    "Experiment",
    "InputError",
    "Proposal",
    "Reward",
    "RunError",
    "Sample",
    "Simulator",
    "Trajectory",
    "TriedEdit",
    "TunedPrompt",
    "Turn",
    "acalibrate",
    "acheck",
    "aevaluate",
    "aoptimize",
    "asweep",
    "atune_rubric",
    "audit",
    "calibrate",
    "check",
    "compare",
    "draw_labels",
    "evaluate",
    "load_experiment",
    "load_prompt",
    "load_result",
    "load_table",
    "optimize",
    "report",
    "show",
    "sweep",
    "tune_rubric",
]

# Loaded on first use, so that the command line starts at once.
_MODULES = {
    "Briefing": "search.proposer",
    "Case": "search.agent.cases",
    "Edit": "search.proposer",
    "Experiment": "experiment",
    "Proposal": "search.review",
    "Reward": "export.reward",
    "Sample": "data.trajectory",
    "Simulator": "simulate.simulator",
    "Trajectory": "data.trajectory",
    "TriedEdit": "search.proposer",
    "TunedPrompt": "simulate.deployed",
    "Turn": "data.trajectory",
    "acalibrate": "asynchronous",
    "acheck": "asynchronous",
    "aevaluate": "asynchronous",
    "aoptimize": "asynchronous",
    "asweep": "asynchronous",
    "atune_rubric": "asynchronous",
    "audit": "calibration.labelling.audit",
    "calibrate": "calibration.command",
    "check": "project.check",
    "compare": "evaluation.compare",
    "draw_labels": "calibration.labelling.draw",
    "evaluate": "evaluation.command",
    "load_experiment": "experiment",
    "load_prompt": "simulate.deployed",
    "load_result": "run.stored",
    "load_table": "reporting.report",
    "optimize": "optimize.command",
    "report": "reporting.report",
    "show": "inspection.command",
    "sweep": "sweep.command",
    "tune_rubric": "calibration.tuning.command",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'autoprompt' has no attribute '{name}'")
    return getattr(import_module(f"autoprompt.{_MODULES[name]}"), name)


def __dir__() -> list[str]:
    """So that a notebook completes the names that are not loaded yet."""
    return sorted({*__all__, *globals()})


class _Package(ModuleType):
    """`optimize` and `sweep` are both functions and subpackages. Importing one must not hide its function."""

    def __setattr__(self, name: str, value: Any) -> None:
        if not (name in _MODULES and isinstance(value, ModuleType)):
            super().__setattr__(name, value)


sys.modules[__name__].__class__ = _Package
