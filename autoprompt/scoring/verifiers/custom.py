"""Users' own verifiers: Python functions that the experiment names."""

from collections.abc import Callable
from dataclasses import dataclass
from inspect import iscoroutinefunction
from numbers import Real
from pathlib import Path

import numpy as np

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.functions.calling import explain
from autoprompt.functions.code import FunctionCode
from autoprompt.scoring.verifiers.finding import Finding


@dataclass(frozen=True)
class CustomVerifier:
    path: Path
    name: str
    function: Callable[[Sample, str], object]

    @classmethod
    def load(cls, code: FunctionCode) -> "CustomVerifier":
        function = code.load("judging.verifiers", "sample", "prediction")
        if iscoroutinefunction(function):
            wanted = f"def {code.name}(sample, prediction):"
            raise InputError(
                f"{code.path}: {code.name} is async, and cannot be called as a verifier. Write `{wanted}`."
            )
        return cls(code.path, code.name, function)

    def __call__(self, sample: Sample, prediction: str) -> Finding | None:
        try:
            result = self.function(sample, prediction)
        except (Exception, SystemExit) as error:
            fault = explain(error, file=str(self.path))
            raise InputError(f"{fault}, on {place_of(sample)}. Correct {self.name}, and run again.") from None
        if result is None:
            return None
        if (finding := read_finding(result)) is None:
            raise InputError(
                f"{self.path}: {self.name} returned {result!r:.80}. "
                "Return True, False or a number from 0 to 1, alone or with a reason; or None where it does not apply."
            )
        reason = "" if finding.share == 1 else f"{self.name}: {finding.reason or 'the check failed.'}"
        return Finding(finding.share, reason)


def read_finding(result: object) -> Finding | None:
    """A boolean or a number from 0 to 1, alone or with a text. None if it is anything else."""
    share, reason = result if isinstance(result, tuple | list) and len(result) == 2 else (result, "")
    if not isinstance(share, Real | np.bool_) or not 0 <= float(share) <= 1:
        return None
    return Finding(float(share), str(reason or ""))


def place_of(sample: Sample) -> str:
    trajectory = sample.trajectory
    if trajectory.id:
        return f"turn {sample.index + 1} of trajectory '{trajectory.id}'"
    return f"the sample whose input is {sample.action[:60]!r} (turn {sample.index + 1})"
