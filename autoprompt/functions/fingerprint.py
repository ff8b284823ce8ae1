"""A hash of what a function does: its code, and the values and functions that this code can reach.

It is the same in every process, and moving the function or editing a comment does not change it. It cannot see files,
environment variables, remote services, or what a library keeps in private.
"""

import hashlib
import inspect
import os
import re
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType, SimpleNamespace
from typing import Any

from autoprompt.functions.imports import INSTALLED, imported_files, instructions, on_path

_LIBRARY_DEPTH = 3
"""Steps into a library's objects: enough for a client's model name, and short of its connections."""
_MOST_DEPTH = 60
_SECRET = re.compile(r"(api_?key|_secret|_password|(access|auth|hf)_?token)$", re.IGNORECASE)
_WRAPPED = ("__self__", "__func__", "__wrapped__", "func", "args", "keywords", "fget", "pattern", "flags", "template")
_DSPY_STATE = ("stage", "history", "traces", "callbacks")
_first_seen: dict[Path, bytes] = {}


def fingerprint(function: Callable[..., Any], *, without_state: bool = False) -> str:
    """The function's hash. `without_state` leaves out what calling it could change: objects, and names it assigns."""
    return _Walk(function, without_state).hash(function, _LIBRARY_DEPTH)[:12]


class _Walk:
    def __init__(self, root: Callable[..., Any], without_state: bool) -> None:
        self._without_state = without_state
        self._package = str(getattr(root, "__module__", "")).partition(".")[0] if inspect.isroutine(root) else ""
        self._seen: dict[tuple[int, int], tuple[str, Any]] = {}
        self._depth = 0

    def hash(self, value: Any, reach: int) -> str:
        """`reach` is how many more of a library's objects may be entered."""
        if type(value) in (type(None), bool, int, float, complex, str, bytes):
            return repr(value)
        key = id(value), reach
        if key not in self._seen and self._depth < _MOST_DEPTH:
            self._seen[key] = "cycle", value  # The value is held, so that no other gets its id.
            self._depth += 1
            content = hashlib.sha256(type(value).__qualname__.encode())
            for part in self._parts(value, reach):
                content.update(part.encode(errors="backslashreplace") + b"\0")
            self._depth -= 1
            self._seen[key] = content.hexdigest(), value
        return self._seen[key][0] if key in self._seen else "too deep"

    def _parts(self, value: Any, reach: int) -> Iterable[str]:
        kind = type(value)
        if value is os.environ or (self._without_state and kind not in (tuple, CodeType, FunctionType)):
            return []
        if issubclass(kind, dict):
            return [self.hash(part, reach) for pair in list(value.items()) for part in pair]
        if issubclass(kind, list | tuple | deque):
            return [self.hash(item, reach) for item in list(value)]
        if issubclass(kind, set | frozenset):
            return sorted(self.hash(item, reach) for item in list(value))
        if kind is CodeType:
            code = value.co_code, value.co_consts, value.co_names, value.co_exceptiontable
            return [self.hash(code, reach)]
        if kind is FunctionType:
            return self._of_function(value, reach)
        if issubclass(kind, ModuleType):
            return [value.__name__]
        if issubclass(kind, type):
            return self._of_class(value, reach)
        if any(base.__module__.startswith("dspy.") for base in kind.__mro__):
            return self._of_dspy(value)
        if kind is SimpleNamespace or self._is_users(kind.__module__):
            return [self.hash(kind, reach), *self._named(_attributes(value), reach)]
        if kind.__module__.partition(".")[0] in sys.stdlib_module_names:
            return self._of_standard(value, reach)
        return self._of_library(value, reach)

    def _of_function(self, function: FunctionType, reach: int) -> Iterator[str]:
        code, values = function.__code__, {}
        yield self.hash((code, function.__defaults__, function.__kwdefaults__), reach)
        for name, cell in zip(code.co_freevars, function.__closure__ or (), strict=True):
            with suppress(ValueError):  # not set yet
                values[name] = cell.cell_contents
        if self._is_users(function.__globals__.get("__name__", "")):
            read = instructions(code, "LOAD_GLOBAL", "LOAD_NAME")
            values |= {name: function.__globals__[name] for name in read if name in function.__globals__}
            values |= self._in_modules(values, list(instructions(code, "LOAD_ATTR", "LOAD_METHOD")))
            values["imports"] = _imported_later(code)
            values["attributes"] = dict(vars(function))
        if self._without_state:
            values |= dict.fromkeys(instructions(code, "STORE_GLOBAL", "STORE_DEREF"))
        yield from self._named(values, reach)

    def _in_modules(self, values: Mapping[str, Any], attributes: list[str]) -> dict[str, Any]:
        """What the code takes from the user's own modules, as in `config.MODEL`."""
        found, waiting = {}, list(values.values())
        while waiting:
            module = waiting.pop()
            if type(module) is ModuleType and self._is_users(module.__name__):
                for name in attributes:
                    if name in vars(module) and (key := f"{module.__name__}.{name}") not in found:
                        found[key] = vars(module)[name]
                        waiting.append(found[key])
        return found

    def _of_class(self, kind: type, reach: int) -> Iterator[str]:
        yield kind.__qualname__
        if self._is_users(kind.__module__):
            # The other special names are filled in by Python or a library, some with addresses.
            own = {k: v for k, v in vars(kind).items() if k[:2] != "__" or k == "__doc__" or inspect.isfunction(v)}
            yield from self._named(own | {"bases": kind.__bases__}, reach)
        if "__pydantic_fields__" in vars(kind):  # a schema or a signature, which a library may have built
            yield from self._named({"fields": vars(kind)["__pydantic_fields__"], "doc": kind.__doc__}, _LIBRARY_DEPTH)

    def _of_dspy(self, value: Any) -> Iterator[str]:
        """A program's signatures, examples and model count. Its random id and its logs do not."""
        own = {k: v for k, v in _attributes(value).items() if k == "_store" or not (k[0] == "_" or k in _DSPY_STATE)}
        if own.get("lm", "") is None:
            own["lm"] = sys.modules["dspy"].settings.lm
        yield self.hash(type(value), _LIBRARY_DEPTH)
        yield from self._named(own, _LIBRARY_DEPTH)

    def _of_standard(self, value: Any, reach: int) -> Iterator[str]:
        """Paths, dates and the like print their value. Locks and queues print an address, and are left out."""
        wrapped = {name: getattr(value, name, None) for name in _WRAPPED if name in dir(value)}
        if wrapped:
            yield from self._named(wrapped | {"name": getattr(value, "__name__", None)}, reach)
        elif " at 0x" not in (shown := repr(value)):
            yield shown

    def _of_library(self, value: Any, reach: int) -> Iterator[str]:
        library = type(value).__module__.partition(".")[0]
        if library == "numpy" and hasattr(value, "tobytes"):
            yield repr((value.shape, value.dtype))
            plain = not value.dtype.hasobject
            yield hashlib.sha256(value.tobytes()).hexdigest() if plain else self.hash(value.tolist(), reach)
        elif library == "pandas" and hasattr(value, "to_numpy"):
            yield self.hash([value.to_numpy(), *(axis.to_numpy() for axis in getattr(value, "axes", ()))], reach)
        elif reach:
            public = {k: v for k, v in _attributes(value).items() if k[0] != "_" or k == "__wrapped__"}
            if "base_url" in dir(value):  # API clients keep it behind a property
                public["base_url"] = str(value.base_url)
            yield from self._named(public, reach - 1)

    def _named(self, values: Mapping[str, Any], reach: int) -> Iterator[str]:
        """The hashes of named values, except secrets: a rotated key is no change."""
        for name in sorted(values):
            if not (_SECRET.search(name) and isinstance(values[name], str)):
                yield f"{name}={self.hash(values[name], reach)}"

    def _is_users(self, module: str) -> bool:
        package = str(module).partition(".")[0]
        if package in sys.stdlib_module_names or package == "autoprompt":
            return False
        file = getattr(sys.modules.get(module), "__file__", None)
        return package == self._package or not file or not file.startswith(INSTALLED)


def _attributes(value: Any) -> dict[str, Any]:
    state = object.__getstate__(value)
    parts = state if isinstance(state, tuple) else (state,)
    return {str(name): inner for part in parts if isinstance(part, dict) for name, inner in list(part.items())}


def _imported_later(code: CodeType) -> list[tuple[bytes, bytes]]:
    """The user's modules that are imported inside a function, and so may not be loaded yet.

    One that was edited after we first saw it may be running in either form, so both count.
    """
    files = imported_files(instructions(code, "IMPORT_NAME"), on_path)
    return [(_first_seen.setdefault(file, source), source) for file, source in files.items()]
