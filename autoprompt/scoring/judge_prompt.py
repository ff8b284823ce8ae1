"""A judge's prompt in a text file, as a rubric. It is the system message, and our own user message follows it."""

import logging
import re
from pathlib import Path

import yaml

from autoprompt.errors import InputError
from autoprompt.files import read_text
from autoprompt.prompts.jinja import escape
from autoprompt.scoring.reference import DIMENSIONS
from autoprompt.scoring.rubric_schema import PromptFile, RubricFile, Scale
from autoprompt.scoring.wording import builtin_wording
from autoprompt.yaml_loader import Loader

_OFFICIAL_NAME = "judge_system_prompt.txt"
_RANGE = re.compile(
    r"(?<![\w.])(?P<low>[01])(?:\.0)?(?: \([^)]*\))?\s*(?:to|and|or|-|–)\s*(?P<high>100|\d\d?)(?:\.0)?\b"
    r"(?!\.\d| [a-z]+s\b(?<!points)(?<!stars))"  # as in "1-5 sentences"
)
_OUT_OF = re.compile(r"\bout of (100|[1-9]\d?)\b")
_BINARY = re.compile(r"\b1 (?:if|for|when)\b.{0,200}\b0\b|\b0 (?:if|for|when)\b.{0,200}\b1\b", re.DOTALL)
_SCORING = re.compile(r"\b(scor|scale|rat[ei]|grad|integer|number)", re.IGNORECASE)
_SLOT = re.compile(r"\{(input|prediction|expected|context)\}")
_SLOTS = {"input": "action | fenced", "prediction": "prediction | fenced", "expected": "truth | fenced"}
_GUIDANCE = "{% if guidance %}\n\n\n{% for rule in guidance %}\n- {{ rule }}\n{% endfor %}\n{% endif %}"


def _named_scale(text: str) -> Scale | None:
    """The last range that stands near a word for scoring, since others count sentences or faults."""
    for found in reversed(list(_RANGE.finditer(text))):
        low, high = int(found["low"]), int(found["high"])
        if low < high and _SCORING.search(text[max(found.start() - 60, 0) : found.end() + 8]):
            return Scale(low=low, high=high)
    if found_top := _OUT_OF.search(text):
        return Scale(low=0, high=int(found_top[1]))
    return Scale(low=0, high=1) if _BINARY.search(text) else None


def is_judge_prompt(path: Path) -> bool:
    """A rubric's own keys are a rubric, whatever the file is called."""
    if path.suffix.lower() not in (".txt", ".md"):
        return False
    try:
        keys = yaml.load(read_text(path), Loader)
    except (yaml.YAMLError, ValueError):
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
        scale = named
    else:
        logging.getLogger(__name__).warning("Warning: %s names no scale, so the judge is asked for 1 to 5.", path)
    pieces = _SLOT.split(text.strip())
    system = "".join(f"{{{{ {_SLOTS.get(p, p)} }}}}" if n % 2 else escape(p) for n, p in enumerate(pieces))
    return RubricFile(
        dimensions=dict.fromkeys(names, "As the judge's own prompt describes it."),
        scale=scale,
        prompt=PromptFile(system=system + _GUIDANCE, user=builtin_wording(kind).user + "\n{{ reply_format }}"),
    )
