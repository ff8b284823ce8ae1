"""A judge's prompt in a text file, as a rubric. It is the system message, and our own user message follows it."""

import re
from pathlib import Path

import yaml

from autoprompt.errors import InputError
from autoprompt.files import read_text
from autoprompt.prompts.jinja import escape
from autoprompt.scoring.reference import DIMENSIONS
from autoprompt.scoring.rubric_schema import PromptFile, RubricFile, Scale
from autoprompt.scoring.wording import builtin_wording

_OFFICIAL_NAME = "judge_system_prompt.txt"
_SCALE = re.compile(
    r"(?<![\w.])([01])(?: \([^)]*\))?\s*(?:to|and|-|–)\s*(5|10|100)\b(?!\.\d| (?:words|sentences|[a-z]+s\b(?<!points)))"
)
_SCORING = re.compile(r"\b(scor|scale|rat[ei]|grad|integer|number)", re.IGNORECASE)
_SLOT = re.compile(r"\{(input|prediction|expected|context)\}")
_SLOTS = {"input": "action | fenced", "prediction": "prediction | fenced", "expected": "truth | fenced"}
_GUIDANCE = "{% if guidance %}\n\n\n{% for rule in guidance %}\n- {{ rule }}\n{% endfor %}\n{% endif %}"


def _named_scale(text: str) -> re.Match[str] | None:
    """The last range that stands near a word for scoring, since others count sentences or faults."""
    ranges = list(_SCALE.finditer(text))
    scales = [found for found in ranges if _SCORING.search(text[max(found.start() - 60, 0) : found.end() + 8])]
    return scales[-1] if scales else None


def is_judge_prompt(path: Path) -> bool:
    """A rubric's own keys are a rubric, whatever the file is called."""
    if path.suffix.lower() not in (".txt", ".md"):
        return False
    try:
        keys = yaml.safe_load(read_text(path))
    except (yaml.YAMLError, ValueError, RecursionError):
        return True
    return not (isinstance(keys, dict) and keys.keys() <= RubricFile.model_fields.keys())


def read_judge_prompt(path: Path, kind: str) -> RubricFile:
    """It scores AgentWorld's five dimensions if it names them, and else gives one score on the scale that it names."""
    text = read_text(path)
    if not text.strip():
        raise InputError(f"{path}: the judge's prompt is empty. Write it there, or name another file.")
    names, scale = ["score"], Scale()
    if path.name.lower() == _OFFICIAL_NAME or all(re.search(rf"\b{name}\b", text, re.I) for name in DIMENSIONS):
        names = list(DIMENSIONS)
    elif named := _named_scale(text):
        scale = Scale(low=int(named[1]), high=int(named[2]))
    pieces = _SLOT.split(text.strip())
    system = "".join(f"{{{{ {_SLOTS.get(p, p)} }}}}" if n % 2 else escape(p) for n, p in enumerate(pieces))
    return RubricFile(
        dimensions=dict.fromkeys(names, "As the judge's own prompt describes it."),
        scale=scale,
        prompt=PromptFile(system=system + _GUIDANCE, user=builtin_wording(kind).user + "\n{{ reply_format }}"),
    )
