"""Checks on the arguments that a Python caller passes."""

import os
from collections.abc import Iterable, Mapping
from numbers import Integral
from pathlib import Path
from typing import Any

from autoprompt.errors import InputError

NOT_A_PATH = (
    "expected a file's path, not its rows. Write them to a file, such as with `frame.to_csv(path, index=False)`, "
    "and give that path"
)


def is_table(value: Any) -> bool:
    """A DataFrame or a dict, or a list that holds one. Read as a list, it would give its column names for paths."""
    items = value if isinstance(value, list | tuple) else [value]
    return any(isinstance(item, Mapping) or hasattr(item, "columns") for item in items)


def as_path(value: Any, name: str) -> Path:
    """Errors call the argument `name`."""
    if not isinstance(value, str | os.PathLike) or "\0" in str(value):
        raise InputError(f"{name}: expected a path, not {value!r:.60}. Give a str or a Path.")
    return Path(value)


def as_paths(value: Any, name: str) -> list[Path]:
    """One path stands for a list of one."""
    if is_table(value):
        raise InputError(f"{name}: {NOT_A_PATH}.")
    several = isinstance(value, Iterable) and not isinstance(value, str | os.PathLike)
    return [as_path(each, name) for each in (value if several else [value])]


def as_count(value: Any, name: str, least: int = 0) -> int:
    if not isinstance(value, Integral) or int(value) < least:
        raise InputError(f"{name} must be a whole number of at least {least}, not {value!r:.60}.")
    return int(value)


def as_texts(value: Any, name: str) -> tuple[str, ...]:
    """One text stands for a list of one."""
    texts = tuple(value) if isinstance(value, Iterable) and not isinstance(value, str) else (value,)
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f"{name}: expected a str or a list of them, not {value!r:.60}. Give edits by their `id`.")
    return texts
