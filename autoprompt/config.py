"""What every section of a YAML file shares, and loading one with errors that name the line and the key."""

import os
from collections.abc import Sequence
from difflib import get_close_matches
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

from autoprompt.errors import InputError
from autoprompt.files import read_text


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
        raise ValueError("name a file or a built-in here, not the text itself")
    path = beside_file(Path(text), info)
    return str(path) if path.suffix or "/" in text or path.is_file() else text


def listed(value: Any) -> Any:
    """Lets one value stand for a list of one."""
    return value if isinstance(value, list | tuple) else [value]


FilePath = Annotated[Path, AfterValidator(beside_file)]
FilePaths = Annotated[tuple[FilePath, ...], BeforeValidator(listed)]
NameOrPath = Annotated[str, AfterValidator(_name_or_path)]
"""A built-in's name, or a file."""


S = TypeVar("S", bound=Section)


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        # PyYAML would silently keep the last of two equal keys.
        seen = set()
        for key, _ in node.value:
            if isinstance(key, yaml.ScalarNode):
                if key.value in seen:
                    raise yaml.MarkedYAMLError(problem=f"'{key.value}' is given twice", problem_mark=key.start_mark)
                seen.add(key.value)
        return super().construct_mapping(node, deep)


# No key takes a date, so one stays as it was typed.
_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def load_yaml(path: Path, schema: type[S]) -> S:
    text = read_text(path)
    try:
        data = yaml.load(text, _Loader)
    except yaml.MarkedYAMLError as error:
        line = f":{error.problem_mark.line + 1}" if error.problem_mark else ""
        raise InputError(
            f"{path}{line}: not valid YAML: {error.problem}. Indent with spaces, and quote text that holds ':' or '{{'."
        ) from None
    except yaml.YAMLError as error:
        raise InputError(f"{path}: not valid YAML: {' '.join(str(error).split())}. Save it as UTF-8 text.") from None
    if not isinstance(data, dict):
        raise InputError(f"{path}: expected lines of 'key: value', such as '{next(iter(schema.model_fields))}: …'.")
    try:
        return schema.model_validate(data, context={"folder": path.absolute().parent})
    except ValidationError as error:
        root = cast(yaml.Node, yaml.compose(text, yaml.SafeLoader))
        raise InputError(_explain(path, root, error.errors())) from None


def _explain(path: Path, root: yaml.Node, errors: Sequence[ErrorDetails]) -> str:
    # A union fails once for each of its forms: the one that got furthest is what the user meant.
    keys, line, error = max(
        ((*_locate(root, error), error) for error in errors),
        key=lambda found: (found[2]["type"] == "unknown_key", len(found[0]) + (found[2]["type"] == "missing")),
    )
    message = error["msg"].removeprefix("Value error, ").rstrip(".")
    if error["type"] == "missing":
        keys, message = [*keys, str(error["loc"][-1])], "this key is required. Add it"
    elif error["type"] in ("model_type", "dict_type"):
        message = f"expected 'key: value' pairs here, not {error['input']!r}"
    elif error["type"] == "string_type" and not isinstance(error["input"], list | None):
        message = f"expected text, but YAML reads this as {error['input']!r}. Put it in quotes"
    elif error["type"] not in ("unknown_key", "value_error") and not isinstance(error["input"], dict):
        message += f", not {error['input']!r}"
    place = f"{path}:{line}: {'.'.join(keys)}" if keys else f"{path}:{line}"
    return f"{place}: {message}{'' if message.endswith('?') else '.'}"


def _locate(node: yaml.Node, error: ErrorDetails) -> tuple[list[str], int]:
    """The user's own keys on the way to an error, and its line. Pydantic's names for union forms are skipped."""
    steps = [*error["loc"], error["ctx"]["key"]] if error["type"] == "unknown_key" else error["loc"]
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
    return keys, line + 1
