"""What the simulator adds to a prompt, from templates/simulation/."""

from functools import cache
from typing import Any

import yaml

from autoprompt.files import BUILTIN, read_text
from autoprompt.prompts.jinja import compiled


def render(name: str, **values: Any) -> str:
    return compiled(_read(f"{name}.md.j2")).render(values).strip()


@cache
def perturbation_texts() -> dict[str, str]:
    texts: dict[str, str] = yaml.safe_load(_read("perturbations.yaml"))
    return texts


@cache
def _read(file: str) -> str:
    return read_text(BUILTIN / "templates" / "simulation" / file)
