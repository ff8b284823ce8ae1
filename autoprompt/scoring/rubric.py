"""Rubrics: what a judge is asked, and how its scores combine."""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from difflib import get_close_matches
from functools import cached_property
from pathlib import Path
from typing import Any, Protocol

from jinja2 import TemplateSyntaxError, meta

from autoprompt.config import load_yaml
from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample, Trajectory, Turn
from autoprompt.errors import InputError
from autoprompt.files import builtin_root, digest, find_content
from autoprompt.models.calls import Message
from autoprompt.scoring.judge_prompt import is_judge_prompt, read_judge_prompt
from autoprompt.scoring.rubric_schema import Criterion, RubricFile, Scale, plain_key
from autoprompt.scoring.wording import SANDBOX, Wording, builtin_wording, render, sample_values


class JudgePrompt(Protocol):
    """What a `Judge` needs: a rubric, or the reference script's prompts."""

    @property
    def hash(self) -> str: ...

    @property
    def dimensions(self) -> tuple[str, ...]: ...

    @property
    def scale(self) -> Scale: ...

    @property
    def weights(self) -> Mapping[str, float]:
        """Relative, by dimension. One that is left out weighs 1."""

    @property
    def criteria(self) -> Mapping[str, Criterion]: ...

    @property
    def schema(self) -> Mapping[str, Any] | None:
        """The reply's JSON Schema, or None to ask for no structured output."""

    @property
    def wording(self) -> Wording: ...

    def messages(self, sample: Sample, prediction: str) -> tuple[Message, ...]: ...


def combine(scores: Mapping[str, float], weights: Mapping[str, float]) -> float:
    """The weighted mean, on the scale of `scores`."""
    total = sum(weights.get(name, 1.0) for name in scores)
    mean = sum(score * weights.get(name, 1.0) for name, score in scores.items()) / total
    return min(max(mean, min(scores.values())), max(scores.values()))  # Rounding must not leave the scale.


def check_weights(weights: Mapping[str, float], dimensions: Iterable[str], place: str) -> None:
    names = list(dimensions)
    for name in weights:
        if name not in names:
            near = get_close_matches(name.lower(), names, n=1)
            cure = f"Did you mean '{near[0]}'?" if near else f"The dimensions are: {', '.join(names)}."
            raise InputError(f"{place}: '{name}' is not a dimension. {cure}")
    if not any(weights.get(name, 1.0) for name in names):
        raise InputError(f"{place}: every weight is 0. Give at least one dimension a weight.")


def object_schema(properties: Mapping[str, Any]) -> dict[str, Any]:
    """An object's JSON Schema, in the strict form that hosted providers ask for."""
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}


@dataclass(frozen=True)
class Rubric:
    """A rubric file with all that it extends."""

    name: str
    environment: str
    descriptions: Mapping[str, str]
    """By dimension."""
    weights: Mapping[str, float]
    scale: Scale
    content_types: Mapping[str, str]
    guidance: tuple[str, ...]
    reasoning: bool
    system: str
    user: str
    wording: Wording = field(default_factory=builtin_wording)
    kind: str = "world"
    criteria: Mapping[str, Criterion] = field(default_factory=dict)
    examples: tuple[str, ...] = ()

    @property
    def dimensions(self) -> tuple[str, ...]:
        return tuple(self.descriptions)

    @cached_property
    def hash(self) -> str:
        """Of all that can change a score, so not of the name, the path or the comments."""
        weights = [float(self.weights.get(name, 1)) for name in self.dimensions]
        maps = list(self.descriptions.items()), list(self.content_types.items()), self.scale.model_dump()
        wording = self.system, self.user, self.wording.context, self.wording.reply
        parts = [self.environment, maps, weights, self.guidance, self.reasoning, wording]
        if self.criteria or self.examples:  # others keep the hashes that runs have stored
            parts += [self._appendix, [criterion.model_dump() for criterion in self.criteria.values()]]
        return digest(*parts)

    @cached_property
    def _appendix(self) -> str:
        """The examples and criteria. They follow the system message, so that a user's own needs no slot for them."""
        checks = {name: criterion.check.strip() for name, criterion in self.criteria.items()}
        parts = []
        if self.examples:
            parts.append(render(self.wording.examples, {"examples": self.examples}))
        if checks:
            parts.append(render(self.wording.criteria, {"criteria": checks}))
        return "".join(f"\n\n{part}" for part in parts)

    @cached_property
    def schema(self) -> Mapping[str, Any]:
        score = {"type": "integer", "enum": list(range(self.scale.low, self.scale.high + 1))}
        finding = {"type": "string", "enum": ["pass", "fail"]}
        scores = object_schema(dict.fromkeys(self.criteria, finding) | dict.fromkeys(self.dimensions, score))
        if not self.reasoning:
            return scores
        texts = {"type": "array", "items": {"type": "string"}}
        return object_schema(
            {"analysis": {"type": "string"}, "strengths": texts, "weaknesses": texts, "scores": scores}
        )

    def with_guidance(self, guidance: Iterable[str]) -> "Rubric":
        """The same rubric with these rules in place of its own. They are literal text."""
        return replace(self, guidance=tuple(guidance))

    def values(self, sample: Sample) -> dict[str, Any]:
        """What a prompt can name, short of the observations that are compared."""
        forms = dict.fromkeys(self.criteria, '<"pass" or "fail">')
        forms |= dict.fromkeys(self.dimensions, f"<{self.scale.low}-{self.scale.high}>")
        slots = ", ".join(f"{json.dumps(name, ensure_ascii=False)}: {form}" for name, form in forms.items())
        return {
            **sample_values(sample, self.wording),
            "environment": self.environment,
            "dimensions": dict(self.descriptions),
            "scale": {"low": self.scale.low, "high": self.scale.high, "anchors": dict(self.scale.anchors)},
            "content_types": dict(self.content_types),
            "guidance": self.guidance,
            "reasoning": self.reasoning,
            "reply_format": render(self.wording.reply, {"reasoning": self.reasoning, "slots": slots}),
        }

    def messages(self, sample: Sample, prediction: str) -> tuple[Message, ...]:
        values = {**self.values(sample), "truth": strip_marker(sample.observation), "prediction": prediction}
        try:
            system, user = render(self.system, values), render(self.user, values)
        except Exception as error:  # A user's template can raise anything.
            raise InputError(f"Rubric {self.name}: prompt: {error}. Correct the template.") from None
        if not system:
            return (Message("user", user + self._appendix),)
        return Message("system", system + self._appendix), Message("user", user)


def default_rubric(domain: str, kind: str = "world") -> str:
    """The name of a domain's built-in rubric."""
    if kind == "task":
        return "task"
    known = {path.stem for path in (builtin_root() / "judges").glob("*.yaml")} - {"task"}
    return domain.lower() if domain.lower() in known else "custom"


def load_rubric(source: str | Path | RubricFile, kind: str = "world") -> Rubric:
    """From a built-in name, a rubric's file or keys, or a file that holds a judge's prompt."""
    if isinstance(source, RubricFile):
        path = Path("rubric")
        rubric = _extended(source, path, kind, ())
    else:
        path = find_content(str(source), "judges", ".yaml")
        rubric = _resolve(path, kind, ())
    if not rubric.descriptions:
        raise InputError(f"{path}: dimensions: there are none. Add some, or add `extends: custom` for the usual five.")
    if len({plain_key(name) for name in rubric.dimensions}) < len(rubric.dimensions):
        raise InputError(f"{path}: dimensions: two of {', '.join(rubric.dimensions)} read alike. Spell them the same.")
    check_weights(rubric.weights, rubric.dimensions, f"{path}: weights")
    _check_criteria(rubric, path)
    _check_prompt(rubric, path)
    return replace(rubric, weights={name: rubric.weights.get(name, 1.0) for name in rubric.dimensions})


def _resolve(path: Path, kind: str, children: tuple[Path, ...]) -> Rubric:
    if path.resolve() in children:
        raise InputError(f"{path}: extends: this rubric ends up extending itself. Remove one `extends`.")
    file = read_judge_prompt(path, kind) if is_judge_prompt(path) else load_yaml(path, RubricFile)
    return _extended(file, path, kind, children)


def _extended(file: RubricFile, path: Path, kind: str, children: tuple[Path, ...]) -> Rubric:
    kind = file.kind or kind
    if file.extends is None:
        wording = builtin_wording(kind)
        base = Rubric("", "", {}, {}, Scale(), {}, (), True, wording.system, wording.user, wording, kind)
    else:
        try:
            parent = find_content(file.extends, "judges", ".yaml")
        except InputError as error:
            raise InputError(f"{path}: extends: {error}") from None
        base = _resolve(parent, kind, (*children, path.resolve()))
        if file.dimensions and is_judge_prompt(parent):  # whose own were only a default
            base = replace(base, descriptions={})
    return Rubric(
        name=file.name or path.stem,
        environment=(base.environment if file.environment is None else file.environment).strip(),
        descriptions={**base.descriptions, **{name: text.strip() for name, text in file.dimensions.items()}},
        weights={**base.weights, **file.weights},
        scale=file.scale or base.scale,
        content_types={**base.content_types, **{name: text.strip() for name, text in file.content_types.items()}},
        guidance=(*base.guidance, *(rule.strip() for rule in file.guidance if rule.strip())),
        reasoning=base.reasoning if file.reasoning is None else file.reasoning,
        system=base.system if file.prompt.system is None else file.prompt.system,
        user=base.user if file.prompt.user is None else file.prompt.user,
        wording=base.wording,
        kind=base.kind,
        criteria={**base.criteria, **file.criteria},
        examples=(*base.examples, *(text.strip() for text in file.examples if text.strip())),
    )


def _check_criteria(rubric: Rubric, path: Path) -> None:
    low, high = rubric.scale.low, rubric.scale.high
    taken = set(map(plain_key, rubric.dimensions))
    for name, criterion in rubric.criteria.items():
        place = f"{path}: criteria.{name}"
        if plain_key(name) in taken:
            raise InputError(f"{place}: a dimension or another criterion has that name. Rename it.")
        taken.add(plain_key(name))
        if criterion.cap is not None and not low <= criterion.cap < high:
            raise InputError(f"{place}: cap is {criterion.cap:g}. Give a score from {low} to under {high}.")
        if not criterion.penalty <= high - low:
            raise InputError(f"{place}: penalty is {criterion.penalty:g}. On this scale, give at most {high - low}.")


def _check_prompt(rubric: Rubric, path: Path) -> None:
    """Find a template's faults now, and not after the predictions have been paid for."""
    sample = Sample(Trajectory((Turn("a", "b"), Turn("c", "d")), initial_state="e", instruction="f", task="g"), 1)
    known = sorted({*rubric.values(sample), "truth", "prediction"})
    used: set[str] = set()
    for key, source in (("system", rubric.system), ("user", rubric.user)):
        try:
            used |= meta.find_undeclared_variables(SANDBOX.parse(source))
        except TemplateSyntaxError as error:
            raise InputError(f"{path}: prompt.{key}, its line {error.lineno}: {error.message} Correct it.") from None
        if unknown := sorted(used.difference(known)):
            raise InputError(f"{path}: prompt.{key}: '{unknown[0]}' is undefined. The names are: {', '.join(known)}.")
    if "prediction" not in used:
        raise InputError(f"{path}: prompt: the judge is never shown the prediction. Add {{{{ prediction | fenced }}}}.")
    if "row" not in used:  # its columns are the data's
        replace(rubric, name=str(path)).messages(sample, "h")
