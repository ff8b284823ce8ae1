"""The text that is sent to a judge: sandboxed Jinja2, filled from a sample."""

from collections.abc import Mapping
from dataclasses import MISSING, dataclass, fields
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

from jinja2 import Template

from autoprompt.data.layout import fenced, strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.files import builtin_root, read_text
from autoprompt.prompts.sandbox import Sandbox

SANDBOX = Sandbox()
SANDBOX.filters["fenced"] = fenced


@dataclass(frozen=True)
class Wording:
    """The built-in texts around a rubric. A rubric holds its own, so that a run keeps them across releases."""

    system: str
    user: str
    context: str
    reply: str
    retry: str
    pairwise_system: str
    pairwise_user: str
    criteria: str = ""
    """This and `examples` follow the system message of a rubric that has any. Format 1 has neither."""
    examples: str = ""


def builtin_wording(kind: str = "world") -> Wording:
    return _wording_in(builtin_root(), kind)


@cache
def _wording_in(root: Path, kind: str) -> Wording:
    """A kind's own folder holds the texts that it words otherwise."""
    folder, texts = root / "judges" / "prompts", {}
    for field in fields(Wording):
        own = folder / kind / f"{field.name.replace('_', '-')}.md.j2"
        file = own if own.is_file() else folder / own.name
        if file.is_file() or field.default is MISSING:
            texts[field.name] = read_text(file)
    return Wording(**texts)


@lru_cache(maxsize=256)
def _compiled(source: str) -> Template:
    return SANDBOX.from_string(source)


def render(source: str, values: Mapping[str, Any]) -> str:
    return _compiled(source).render(values).strip()


def sample_values(sample: Sample, wording: Wording) -> dict[str, Any]:
    """What a judge may know of a turn, short of its real observation. `context` is all of it, laid out."""
    trajectory = sample.trajectory
    values = {
        "domain": trajectory.domain,
        "task": trajectory.task,
        "initial_state": trajectory.initial_state,
        "instruction": trajectory.instruction,
        "history": [{"action": turn.action, "observation": strip_marker(turn.observation)} for turn in sample.history],
        "action": sample.action,
        "row": dict(sample.row),
    }
    return {**values, "context": render(wording.context, values)}
