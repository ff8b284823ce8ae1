"""What every part of a YAML file shares: no unknown keys, and paths relative to the file."""

import os
from difflib import get_close_matches
from pathlib import Path
from typing import Annotated, Any

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, ValidationInfo, model_validator
from pydantic_core import PydanticCustomError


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
