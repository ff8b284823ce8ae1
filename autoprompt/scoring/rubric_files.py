"""Writing rubrics as YAML."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import yaml

from autoprompt.errors import InputError
from autoprompt.files import write_text
from autoprompt.scoring.rubric import Rubric, load_rubric
from autoprompt.scoring.rubric_schema import RubricFile


class _Dumper(yaml.SafeDumper):
    def represent_text(self, text: str) -> yaml.ScalarNode:
        # Only double quotes keep the line breaks that YAML knows besides the line feed.
        if any(mark in text for mark in "\x85\u2028\u2029"):
            style: str | None = '"'
        else:
            style = "|" if "\n" in text else None
        return self.represent_scalar("tag:yaml.org,2002:str", text, style)


_Dumper.add_representer(str, _Dumper.represent_text)


def dump_rubric(rubric: Rubric, *, every_key: bool = False) -> str:
    """A file that extends nothing and loads with the same hash. Each key is explained in a comment."""
    keys: dict[str, Any] = {
        "name": rubric.name,
        **({"kind": rubric.kind} if rubric.kind != "world" else {}),
        "environment": rubric.environment,
        "dimensions": dict(rubric.descriptions),
        "weights": dict(rubric.weights),
        "scale": rubric.scale.model_dump(),
        "criteria": {name: each.model_dump(exclude_defaults=True) for name, each in rubric.criteria.items()},
        "content_types": dict(rubric.content_types),
        "guidance": list(rubric.guidance),
        "examples": list(rubric.examples),
        "reasoning": rubric.reasoning,
        "prompt": {"system": rubric.system, "user": rubric.user},
    }
    return "\n".join(
        f"# {RubricFile.model_fields[key].description}\n"
        + yaml.dump({key: value}, Dumper=_Dumper, sort_keys=False, allow_unicode=True, width=110)
        for key, value in keys.items()
        if value or every_key or key not in ("criteria", "examples")
    )


def write_starter(path: Path, base: str = "custom") -> Rubric:
    """Start a rubric as a full copy of `base`: a built-in name or a file. Nothing is overwritten."""
    if path.exists():
        raise InputError(f"{path} exists already. Choose another name, or remove it.")
    rubric = load_rubric(base)
    write_text(path, dump_rubric(replace(rubric, name=path.stem), every_key=True))
    return load_rubric(path.absolute())
