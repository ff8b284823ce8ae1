"""Users' own verifiers: Python functions that the experiment names."""

import sys
import traceback
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from inspect import iscoroutinefunction, signature
from numbers import Real
from pathlib import Path
from types import ModuleType

import numpy as np

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.files import digest, read_text
from autoprompt.scoring.verifiers.finding import Finding


@dataclass(frozen=True)
class CustomVerifier:
    path: Path
    name: str
    function: Callable[[Sample, str], object]

    def __call__(self, sample: Sample, prediction: str) -> Finding | None:
        try:
            result = self.function(sample, prediction)
        except (Exception, SystemExit) as error:
            where = f"turn {sample.index + 1} of trajectory '{sample.trajectory.id}'"
            raise InputError(f"{_explain(self.path, error)}, on {where}. Correct {self.name}, and run again.") from None
        if result is None:
            return None
        share, reason = result if isinstance(result, tuple) and len(result) == 2 else (result, "")
        if not isinstance(share, Real | np.bool_) or not 0 <= float(share) <= 1:
            raise InputError(
                f"{self.path}: {self.name} returned {result!r:.80}. "
                "Return True, False or a number from 0 to 1, alone or with a reason; or None where it does not apply."
            )
        return Finding(float(share), "" if share == 1 else f"{self.name}: {reason or 'the check failed.'}")


@dataclass(frozen=True)
class VerifierCode:
    """A verifier as text. Nothing runs until it is loaded."""

    path: Path
    name: str
    source: str

    @classmethod
    def read(cls, reference: str) -> "VerifierCode":
        """`reference` is FILE.py:FUNCTION."""
        file, _, name = reference.rpartition(":")
        return cls(Path(file), name, read_text(Path(file)))

    @property
    def hash(self) -> str:
        return digest(self.source, self.name)

    def load(self) -> CustomVerifier:
        path, name = self.path, self.name
        function = getattr(_module(path, self.source), name, None)
        if not callable(function):
            raise InputError(f"{path}: there is no function '{name}'. Define it, or correct judging.verifiers.")
        try:
            signature(function).bind("sample", "prediction")
            fits = not iscoroutinefunction(function)
        except (TypeError, ValueError):
            fits = False
        if not fits:
            raise InputError(f"{path}: {name} cannot be called as a verifier. Write `def {name}(sample, prediction):`.")
        return CustomVerifier(path, name, function)


@cache
def _module(path: Path, source: str) -> ModuleType:
    module = ModuleType(f"autoprompt_verifiers_{digest(str(path), source)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    sys.path.append(str(path.parent))  # As a script would, it can import the files beside it.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        raise InputError(f"{_explain(path, error)}. Correct the file.") from None
    finally:
        sys.path.remove(str(path.parent))
    return module


def _explain(path: Path, error: BaseException) -> str:
    if isinstance(error, SyntaxError) and error.filename == str(path):
        return f"{path}:{error.lineno}: {error.msg}"
    lines = [f":{frame.lineno}" for frame in traceback.extract_tb(error.__traceback__) if frame.filename == str(path)]
    return f"{path}{lines[-1] if lines else ''}: {type(error).__name__}: {error}"
