"""A Python function in an experiment. A run stores its name and version, never the function."""

import inspect
import logging
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from typing import Any, TypeVar, cast

from pydantic import AfterValidator
from pydantic_core import PydanticSerializationUnexpectedValue, core_schema

from autoprompt.config import Section
from autoprompt.errors import InputError
from autoprompt.functions.fingerprint import fingerprint

T = TypeVar("T")

_STORED = re.compile(r"python:([^@]*)@(.+)", re.DOTALL)
_after_runs: dict[str, str] = {}
"""Versions, by the fingerprint that a function had when a run with it ended."""


@dataclass(frozen=True)
class Function:
    """A user's function, with the name and the version that a run stores of it."""

    name: str
    version: str
    call: Callable[..., Any] | None = field(default=None, compare=False, repr=False)
    """None in an experiment that was read back from a run folder."""

    @classmethod
    def of(cls, call: Callable[..., Any]) -> "Function":
        name = name_of(call)
        if declared := _declared_version(call):
            return cls(name, declared, call)
        found = fingerprint(call)
        return cls(name, _after_runs.get(found, found), call)

    def __str__(self) -> str:
        return f"python:{self.name}@{self.version}"

    def loaded(self, key: str) -> Callable[..., Any]:
        """The function itself, or an `InputError` if only its name was stored. `key` is its place in the experiment."""
        if self.call is None:
            raise InputError(
                f"{key} was the Python function {self.name}, and a run folder holds no function. "
                "Give the experiment that has it, as `experiment=`, or a file that names another, as --experiment."
            )
        return self.call

    @classmethod
    def __get_pydantic_core_schema__(cls, source: Any, handler: Any) -> core_schema.CoreSchema:
        to_text = core_schema.plain_serializer_function_ser_schema(_dumped, info_arg=True)
        return core_schema.no_info_plain_validator_function(_as_function, serialization=to_text)

    @classmethod
    def __get_pydantic_json_schema__(cls, schema: Any, handler: Any) -> dict[str, Any]:
        return {"type": "string", "format": "python-function", "pattern": "^python:"}


def name_of(call: Callable[..., Any]) -> str:
    named = call.func if isinstance(call, partial) else call
    name = getattr(named, "__name__", None)
    return name.strip("<>") if isinstance(name, str) else type(named).__name__


def is_function(value: Any) -> bool:
    return callable(value) or isinstance(value, Function) or bool(isinstance(value, str) and _STORED.fullmatch(value))


def taking(*names: str) -> AfterValidator:
    """A validator that checks that a `Function` can be called with these arguments."""

    def check(function: Function) -> Function:
        if function.call:
            check_parameters(function.call, *names)
        return function

    return AfterValidator(check)


def check_parameters(call: Callable[..., Any], *names: str, **keywords: Any) -> None:
    """Raises `ValueError` if it cannot be called with these."""
    name, wanted = name_of(call), ", ".join((*names, *keywords))
    if inspect.isclass(call):
        raise ValueError(f"{name} is a class. Give a function that takes ({wanted}), or an object that can be called")
    try:
        inspect.signature(call).bind(*names, **keywords)
    except TypeError as error:
        raise ValueError(f"{name} cannot be called with ({wanted}): {error}. Give it these parameters") from None
    except ValueError:  # A built-in may have no signature.
        return


def _declared_version(call: Any) -> str:
    """Its `autoprompt_version`, unless `functools.wraps` only copied that from the function that it wraps."""
    if "autoprompt_version" not in dir(call):
        return ""
    copied = getattr(getattr(call, "__wrapped__", None), "autoprompt_version", None) == call.autoprompt_version
    return "" if copied else str(call.autoprompt_version)


def _dumped(function: Any, info: core_schema.SerializationInfo) -> Any:
    """In Python it stays a function, so that a dumped experiment can be loaded again."""
    if not isinstance(function, Function):  # A union tries each of its forms.
        raise PydanticSerializationUnexpectedValue("not a function")
    return function.call if function.call and info.mode == "python" and not info.context else str(function)


def _as_function(value: Any) -> Function:
    if isinstance(value, Function):
        return value
    if callable(value):
        return Function.of(value)
    if isinstance(value, str) and (stored := _STORED.fullmatch(value)):
        return Function(stored[1], stored[2])
    raise ValueError("expected a Python function. Give the function itself, not its name or its result")


def with_current_versions(value: T) -> T:
    """A section whose functions have the versions that they have now, which may be long after it was made."""
    found: Any = value
    if isinstance(value, Function) and value.call:
        found = Function.of(value.call)
    elif isinstance(value, tuple):
        found = tuple(map(with_current_versions, value))
    elif isinstance(value, Section):
        changes = {name: with_current_versions(inner) for name, inner in value if any(_functions(inner))}
        found = value.model_copy(update=changes) if changes else value
    return cast(T, found)


@contextmanager
def keeping_versions(section: Section) -> Iterator[None]:
    """Keep the functions' versions through a run, though calling them changes their state, such as a counter."""
    hashed = [each for each in _functions(section) if each.call and not _declared_version(each.call)]
    before = [(each, each.call, fingerprint(each.call, without_state=True)) for each in hashed if each.call]
    try:
        yield
    finally:
        for function, call, fixed in before:
            if fingerprint(call, without_state=True) == fixed:
                _after_runs[fingerprint(call)] = function.version
            else:
                message = "Warning: %s, or a value that it reads, was changed during the run, which may mix the two."
                logging.getLogger(__name__).warning(message, function.name)


def how_changed(key: str, old: Any, new: Any) -> str:
    """How a stored function has changed, as part of a message. Empty unless both are stored functions."""
    before, now = (_STORED.fullmatch(value) if isinstance(value, str) else None for value in (old, new))
    if not before or not now:
        return ""
    if before[1] != now[1]:
        return f"{key} was the function {before[1]} and is now {now[1]}"
    return (
        f"{key} has changed: the code of {now[1]}, or a value that it reads, is another (if it answers as before, "
        f"set its attribute `autoprompt_version` to {before[2]!r})"
    )


def _functions(value: Any) -> Iterator[Function]:
    if isinstance(value, Function):
        yield value
    elif isinstance(value, tuple):
        for inner in value:
            yield from _functions(inner)
    elif isinstance(value, Section):
        for _, inner in value:
            yield from _functions(inner)
