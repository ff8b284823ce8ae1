"""The text that is sent to a judge: sandboxed Jinja2, filled from a sample."""

from collections.abc import Mapping
from functools import cache, lru_cache
from typing import Any

from jinja2 import StrictUndefined, Template
from jinja2.sandbox import ImmutableSandboxedEnvironment

from autoprompt.data.layout import fenced, strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.files import BUILTIN, read_text

SANDBOX = ImmutableSandboxedEnvironment(undefined=StrictUndefined, trim_blocks=True, lstrip_blocks=True)
SANDBOX.filters["fenced"] = fenced


@cache
def builtin_wording(name: str) -> str:
    return read_text(BUILTIN / "judges" / "prompts" / f"{name}.md.j2")


@lru_cache(maxsize=256)
def _compiled(source: str) -> Template:
    return SANDBOX.from_string(source)


def render(source: str, values: Mapping[str, Any]) -> str:
    return _compiled(source).render(values).strip()


def sample_values(sample: Sample) -> dict[str, Any]:
    """What a judge may know of a turn, short of its real observation. `context` is all of it, laid out."""
    trajectory = sample.trajectory
    values = {
        "domain": trajectory.domain,
        "task": trajectory.task,
        "initial_state": trajectory.initial_state,
        "instruction": trajectory.instruction,
        "history": [{"action": turn.action, "observation": strip_marker(turn.observation)} for turn in sample.history],
        "action": sample.action,
    }
    return {**values, "context": render(builtin_wording("context"), values)}
