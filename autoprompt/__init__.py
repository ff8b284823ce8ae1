"""Tune the system prompts of language world models, and know whether the gain is real."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from autoprompt.errors import AutoPromptError, InputError, RunError

if TYPE_CHECKING:
    from autoprompt.config.experiment import Experiment, load_experiment
    from autoprompt.runs.check import check
    from autoprompt.runs.compare import compare
    from autoprompt.runs.evaluate import evaluate
    from autoprompt.runs.export.reward import Reward
    from autoprompt.runs.optimize import optimize
    from autoprompt.runs.report import load_table, report
    from autoprompt.runs.rubric.calibrate import calibrate
    from autoprompt.runs.rubric.tune import tune_rubric
    from autoprompt.runs.simulate.simulator import Simulator
    from autoprompt.runs.stored import load_result
    from autoprompt.runs.sweep.sweep import sweep

__all__ = [
    "AutoPromptError",
    "Experiment",
    "InputError",
    "Reward",
    "RunError",
    "Simulator",
    "calibrate",
    "check",
    "compare",
    "evaluate",
    "load_experiment",
    "load_result",
    "load_table",
    "optimize",
    "report",
    "sweep",
    "tune_rubric",
]

# Loaded on first use, so that the command line starts at once.
_MODULES = {
    "Experiment": "config.experiment",
    "Reward": "runs.export.reward",
    "Simulator": "runs.simulate.simulator",
    "calibrate": "runs.rubric.calibrate",
    "check": "runs.check",
    "compare": "runs.compare",
    "evaluate": "runs.evaluate",
    "load_experiment": "config.experiment",
    "load_result": "runs.stored",
    "load_table": "runs.report",
    "optimize": "runs.optimize",
    "report": "runs.report",
    "sweep": "runs.sweep.sweep",
    "tune_rubric": "runs.rubric.tune",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULES:
        raise AttributeError(f"module 'autoprompt' has no attribute '{name}'")
    return getattr(import_module(f"autoprompt.{_MODULES[name]}"), name)
