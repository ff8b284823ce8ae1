"""What every section of a YAML file shares, and loading one with errors that name the line and the key."""

import os
from collections.abc import Callable, Mapping, Sequence
from difflib import get_close_matches
from functools import partial
from pathlib import Path
from typing import Annotated, Any, TypeVar, cast

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    ValidationError,
    ValidationInfo,
    model_validator,
)
from pydantic_core import ErrorDetails, PydanticCustomError

from autoprompt.arguments import NOT_A_PATH, is_table
from autoprompt.errors import InputError
from autoprompt.files import read_text
from autoprompt.yaml_loader import Loader, YamlLimitError


class Section(BaseModel):
    """A mapping in a user's file. Each field's docstring is its entry in the reference and the JSON Schema."""

    model_config = ConfigDict(
        frozen=True, extra="forbid", use_attribute_docstrings=True, coerce_numbers_to_str=True, allow_inf_nan=False
    )

    @model_validator(mode="before")
    @classmethod
    def _check_keys(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        known = [field.alias or name for name, field in cls.model_fields.items()]
        for key in data:
            if key not in known:
                near = get_close_matches(str(key).lower(), known, n=1)
                cure = f"Did you mean '{near[0]}'?" if near else f"The keys here are: {', '.join(known)}."
                raise PydanticCustomError("unknown_key", "unknown key. {cure}", {"key": key, "cure": cure})
        # A key whose lines are all commented out reads as null, and means the default.
        return {key: value for key, value in data.items() if value is not None}


def beside_file(path: Path, info: ValidationInfo) -> Path:
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    return folder / os.path.expanduser(str(path).replace("\\", "/"))  # noqa: PTH111 (Path fails on "~old.txt")


def _name_or_path(text: str, info: ValidationInfo) -> str:
    if "\n" in text or len(Path(text).name.encode()) > 240:
        raise ValueError("name a file or a built-in here, not the text itself. A prompt's text goes under `prompt`")
    path = beside_file(Path(text), info)
    return str(path) if path.suffix or "/" in text or path.is_file() else text


def _path_as_text(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def listed(value: Any) -> Any:
    """Lets one value stand for a list of one, and a range or an array for the list of its values."""
    if isinstance(value, range):
        return list(value)
    if getattr(value, "ndim", None) == 1:
        return value.tolist()
    return value if isinstance(value, list | tuple) else [value]


def not_a_table(value: Any) -> Any:
    if is_table(value):
        raise ValueError(NOT_A_PATH)
    return value


RunPath = str | os.PathLike[str]
"""A run folder, or the result that its run returned."""
FilePath = Annotated[Path, AfterValidator(beside_file)]
NameOrPath = Annotated[str, BeforeValidator(_path_as_text), AfterValidator(_name_or_path)]
"""A built-in's name, or a file."""


S = TypeVar("S", bound=Section)
_PAIRS = "'key: value' pairs"


def load_yaml(path: Path, schema: type[S]) -> S:
    text = read_text(path)
    try:
        data = yaml.load(text, Loader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        if isinstance(error, YamlLimitError):
            raise InputError(f"{path}{line}: {error.problem}, which is past what is read. Write it plainly.") from None
        raise InputError(
            f"{path}{line}: not valid YAML: {error.problem}. Indent with spaces, and quote text that holds ':' or '{{'."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}. Save it as UTF-8 text.") from None
    except ValueError as error:
        raise InputError(f"{path}: a number cannot be read ({str(error)[:80]}). Put it in quotes.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of 'key: value', such as '{next(iter(schema.model_fields))}: …'.")
    try:
        return schema.model_validate(data, context={"folder": path.absolute().parent})
    except ValidationError as error:
        root = cast(yaml.Node, yaml.compose(text, yaml.SafeLoader))
        raise InputError(_explain(error.errors(), partial(_locate_in_file, path, root), from_yaml=True)) from None


def load_mapping(data: Mapping[str, Any], schema: type[S], name: str) -> S:
    """Paths in it are relative to the working folder. Errors call it `name`."""
    try:
        return schema.model_validate(dict(data))
    except ValidationError as error:
        raise InputError(_explain(error.errors(), partial(_locate_in_mapping, name, data), from_yaml=False)) from None


Locate = Callable[[Sequence[Any]], tuple[list[str], str]]
"""From pydantic's steps to the user's own keys among them, and where those stand. A union's forms are no keys."""


def _explain(errors: Sequence[ErrorDetails], locate: Locate, *, from_yaml: bool) -> str:
    def precedence(error: ErrorDetails) -> tuple[bool, int]:
        keys, _ = locate(_steps(error))
        return error["type"] == "unknown_key", len(keys) + (error["type"] == "missing")

    # A union fails once for each of its forms: the one that got furthest is what the user meant.
    error = max(errors, key=precedence)
    keys, place = locate(_steps(error))
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    given = f"{error['input']!r:.200}"
    if error["type"] == "missing":
        keys, message = [*keys, str(error["loc"][-1])], "this key is required. Add it"
    elif error["type"] in ("model_type", "dict_type"):
        message = f"expected {_PAIRS if from_yaml else 'a dict'} here, not {given}"
    elif from_yaml and error["type"] == "string_type" and not isinstance(error["input"], list | None):
        message = f"expected text, but YAML reads this as {given}. Put it in quotes"
    elif error["type"] not in ("unknown_key", "value_error") and not isinstance(error["input"], dict):
        message += f", not {given}"
    place += f": {'.'.join(keys)}" if keys else ""
    return f"{place}: {message}{'' if message.endswith('?') else '.'}"


def _steps(error: ErrorDetails) -> Sequence[Any]:
    return [*error["loc"], error["ctx"]["key"]] if error["type"] == "unknown_key" else error["loc"]


def _locate_in_file(path: Path, node: yaml.Node, steps: Sequence[Any]) -> tuple[list[str], str]:
    keys, line = [], node.start_mark.line
    for step in steps:
        if isinstance(node, yaml.SequenceNode) and isinstance(step, int):
            node = node.value[step]
            line = node.start_mark.line
        elif isinstance(node, yaml.MappingNode) and (pairs := [p for p in node.value if p[0].value == str(step)]):
            line, node = pairs[0][0].start_mark.line, pairs[0][1]
        else:
            continue
        keys.append(str(step))
    return keys, f"{path}:{line + 1}"


def _locate_in_mapping(name: str, value: Any, steps: Sequence[Any]) -> tuple[list[str], str]:
    keys = []
    for step in steps:
        in_list = isinstance(value, list | tuple) and isinstance(step, int) and step < len(value)
        if in_list or (isinstance(value, Mapping) and step in value):
            value = value[step]
            keys.append(str(step))
    return keys, name
