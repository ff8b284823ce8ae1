"""A function that an experiment names as FILE.py:FUNCTION. It is text until it is loaded."""

import sys
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from types import ModuleType
from typing import Any

from pydantic import ValidationInfo

from autoprompt.config import beside_file
from autoprompt.errors import InputError
from autoprompt.files import digest, read_text
from autoprompt.functions.calling import explain
from autoprompt.functions.function import check_parameters
from autoprompt.functions.imports import beside, imported_files, imports_in


def function_in_file(text: str, info: ValidationInfo) -> str:
    file, _, function = text.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise ValueError(f"'{text}' names no function. Write FILE.py:FUNCTION, such as my_checks.py:no_secrets")
    return f"{beside_file(Path(file), info)}:{function}"


@dataclass(frozen=True)
class FunctionCode:
    path: Path
    name: str
    source: str

    @classmethod
    def read(cls, reference: str) -> "FunctionCode":
        file, _, name = reference.rpartition(":")
        return cls(Path(file), name, read_text(Path(file)))

    @property
    def hash(self) -> str:
        return digest(self.source, self.name)

    def version(self) -> str:
        """A hash that also covers the files beside it that it imports."""
        return digest(self.name, self.source, [source.decode(errors="replace") for source in self._helpers().values()])

    def _helpers(self) -> dict[Path, bytes]:
        return imported_files(imports_in(self.source), partial(beside, self.path))

    def load(self, key: str, *parameters: str) -> Callable[..., Any]:
        """Run the file, and return the function if it takes `parameters`. `key` is its place in the experiment."""
        function: Callable[..., Any] | None = getattr(_module(self.path, self.source, self._helpers()), self.name, None)
        if not callable(function):
            raise InputError(f"{self.path}: there is no function '{self.name}'. Define it, or correct {key}.")
        try:
            check_parameters(function, *parameters)
        except ValueError:
            wanted = f"def {self.name}({', '.join(parameters)}):"
            raise InputError(f"{self.path}: {self.name} cannot be called as {key} needs. Write `{wanted}`.") from None
        return function


_loaded: dict[tuple[Path, str], tuple[dict[Path, bytes], ModuleType]] = {}
_helpers_as_loaded: dict[Path, bytes] = {}


def _module(path: Path, source: str, helpers: dict[Path, bytes]) -> ModuleType:
    """The file as a module. It is run once, and again if a file that it imports has been edited since."""
    if any(_helpers_as_loaded.get(file, text) != text for file, text in helpers.items()):
        files = set(map(str, helpers))
        for name, module in list(sys.modules.items()):
            if type(module) is ModuleType and vars(module).get("__file__") in files:
                del sys.modules[name]
    _helpers_as_loaded.update(helpers)
    if (path, source) not in _loaded or _loaded[path, source][0] != helpers:
        _loaded[path, source] = helpers, _run(path, source)
    return _loaded[path, source][1]


def _run(path: Path, source: str) -> ModuleType:
    module = ModuleType(f"autoprompt_functions_{digest(str(path), source)}")
    module.__file__ = str(path)
    sys.modules[module.__name__] = module  # Dataclasses look their module up.
    sys.path.append(str(path.parent))  # As a script would, it can import the files beside it.
    try:
        exec(compile(source, path, "exec"), module.__dict__)
    except (Exception, SystemExit) as error:
        if isinstance(error, SyntaxError) and error.filename == str(path):
            raise InputError(f"{path}:{error.lineno}: {error.msg}. Correct the file.") from None
        raise InputError(f"{explain(error, file=str(path))}. Correct the file.") from None
    finally:
        sys.path.remove(str(path.parent))
    return module
