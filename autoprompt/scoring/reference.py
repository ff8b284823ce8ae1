"""The official judge prompts, read from the user's checkout of Qwen-AgentWorld as data. Nothing in it is run."""

import ast
import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from string import Formatter

from autoprompt.data.layout import action_text, exchange, strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.files import digest, read_text
from autoprompt.models.calls import Message
from autoprompt.scoring.rubric_schema import Criterion, Scale
from autoprompt.scoring.wording import Wording, builtin_wording

DIMENSIONS = ("format", "factuality", "consistency", "realism", "quality")
_CONFIGS = Path("eval", "lwm_eval_utils", "task_configs.py")
_NAME = "JUDGE_USER_PROMPT"
_FIELDS = ("context", "world_model_input", "predicted_observation", "ground_truth")


@dataclass(frozen=True)
class ReferencePrompt:
    """A `JudgePrompt` whose messages are the reference script's, byte for byte."""

    system: str
    user: str
    name: str = "reference"
    dimensions: tuple[str, ...] = DIMENSIONS
    scale: Scale = field(default_factory=Scale)
    weights: Mapping[str, float] = field(default_factory=dict)
    schema: None = None
    wording: Wording = field(default_factory=builtin_wording)

    @property
    def criteria(self) -> Mapping[str, Criterion]:
        return {}

    @cached_property
    def hash(self) -> str:
        return digest(self.name, self.system, self.user)

    def messages(self, sample: Sample, prediction: str) -> tuple[Message, ...]:
        *earlier, (_, truth) = (exchange(sample.trajectory, index) for index in range(sample.index + 1))
        history = "".join(f"{action}\n{observation}\n\n" for action, observation in earlier)
        # The headings are the benchmark's protocol: any other byte makes the scores incomparable.
        user = self.user.format(
            context=history and "# Context (Historical Interactions):\n\n" + history,
            world_model_input="# Current Turn:\n\n" + action_text(sample.trajectory, sample.index),
            predicted_observation=_block("World Model Output (Simulated)", prediction),
            ground_truth=_block("Ground Truth (Real Output)", truth),
        )
        return Message("system", self.system), Message("user", user.strip())


def _block(heading: str, observation: str) -> str:
    return f"**{heading}:**\n```\n{strip_marker(observation)}\n```"


def load_reference(repo: Path, domain: str) -> ReferencePrompt:
    if not (repo / _CONFIGS).is_file():
        raise InputError(f"{repo / _CONFIGS}: no such file. Name the root of a checkout of QwenLM/Qwen-AgentWorld.")
    files = {path.parent.name.lower(): path for path in sorted(repo.glob("prompts/*/judge_system_prompt.txt"))}
    if domain.lower() not in files:
        raise InputError(
            f"{repo / 'prompts' / domain / 'judge_system_prompt.txt'}: no such file, so the domain '{domain}' has no "
            f"reference judge (the checkout has: {', '.join(files) or 'none'}). Add the file, or use our rubrics."
        )
    system = read_text(files[domain.lower()])
    if not system.strip():
        raise InputError(f"{files[domain.lower()]}: the judge's prompt is empty. Restore it with git.")
    return ReferencePrompt(system, _user_prompt(repo / _CONFIGS))


def _user_prompt(path: Path) -> str:
    try:
        with warnings.catch_warnings(action="ignore"):  # about its escapes, which are not the user's to mend
            module = ast.parse(read_text(path))
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        line = getattr(error, "lineno", None) or 1
        raise InputError(f"{path}:{line}: not valid Python. Restore it with git.") from None
    setters = [statement for statement in module.body if _sets_prompt(statement)]
    if not setters:
        raise InputError(f"{path}: {_NAME} is not set here. Use a revision of the repository that sets it.")
    last = setters[-1]
    place = f"{path}:{last.lineno}"
    value = last.value if isinstance(last, ast.Assign | ast.AnnAssign) else None
    if not (isinstance(value, ast.Constant) and isinstance(value.value, str)):
        raise InputError(f"{place}: {_NAME} is computed, and this file is never run. Make it one plain string.")
    _check_fields(value.value, place)
    return value.value


def _sets_prompt(statement: ast.stmt) -> bool:
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return False
    names = (node for node in ast.walk(statement) if isinstance(node, ast.Name))
    return any(name.id == _NAME and isinstance(name.ctx, ast.Store) for name in names)


def _check_fields(template: str, place: str) -> None:
    """Plain names only: `str.format` would also follow attributes, and pad to any width."""
    try:
        fields = [(name, spec, kind) for _, name, spec, kind in Formatter().parse(template) if name is not None]
    except ValueError as error:
        raise InputError(f"{place}: {_NAME}: {error}. Double each brace that is meant as text.") from None
    for name, spec, kind in fields:
        if name not in _FIELDS or spec or kind:
            raise InputError(
                f"{place}: {_NAME} has the field {name[:40]!r}. Use only, as they are: {', '.join(_FIELDS)}."
            )
    if not any(name == "predicted_observation" for name, _, _ in fields):
        raise InputError(f"{place}: {_NAME} never shows the judge the prediction. Add {{predicted_observation}}.")
