"""A rubric file."""

import re
from functools import lru_cache
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, NonNegativeFloat, NonNegativeInt, model_validator

from autoprompt.config import NameOrPath, Section, listed

REPLY_KEYS = ("analysis", "scores", "strengths", "weaknesses")


@lru_cache(maxsize=1024)
def plain_key(name: str) -> str:
    """A name as it is looked for in a judge's reply, whatever its case and punctuation."""
    return re.sub(r"[\W_]+", "", name.casefold())


def _distinct(dimensions: dict[str, Any]) -> dict[str, Any]:
    taken = {"", *REPLY_KEYS}
    for name in dimensions:
        if plain_key(name) in taken:
            raise ValueError(f"'{name}' cannot be told from another key of the judge's reply. Rename it")
        taken.add(plain_key(name))
    return dimensions


def _described(dimensions: Any) -> Any:
    if isinstance(dimensions, list | tuple):
        raise ValueError('give each name its question, not a list: {"accuracy": "Are the values right?"}')
    return dimensions


class Scale(Section):
    low: NonNegativeInt = 1
    """The worst score."""
    high: int = Field(default=5, le=100)
    """The best score."""
    anchors: dict[int, str] = Field(default_factory=dict)
    """What a score means, for any of the scores."""

    @model_validator(mode="after")
    def _check_range(self) -> Self:
        if self.high <= self.low:
            raise ValueError(f"high ({self.high}) must be above low ({self.low})")
        for score in self.anchors:
            if not self.low <= score <= self.high:
                raise ValueError(f"the anchor {score} is outside {self.low} to {self.high}. Set `low` and `high`")
        return self

    def percent(self, score: float) -> float:
        """A score on this scale, from 0 to 100."""
        return (score - self.low) / (self.high - self.low) * 100


class Criterion(Section):
    check: Annotated[str, Field(pattern=r"\S")]
    """What a prediction must do to pass, such as "The exit status is the real one."."""
    cap: float | None = None
    """The most that a prediction which fails can score, on the rubric's scale."""
    penalty: NonNegativeFloat = 0
    """What a failure takes off the score, on the rubric's scale."""

    @model_validator(mode="after")
    def _check_effect(self) -> Self:
        if self.cap is None and not self.penalty:
            raise ValueError("a failure would cost nothing. Give it a `cap` or a `penalty`")
        return self


class PromptFile(Section):
    system: str | None = None
    """The system message, in Jinja2. Left out: the built-in one. Empty: none is sent."""
    user: str | None = None
    """The user message, in Jinja2. Left out: the built-in one."""


class RubricFile(Section):
    name: str | None = None
    """Names the rubric in reports. Left out: the file's name."""
    extends: NameOrPath | None = None
    """A built-in name, a rubric or a judge's prompt to build on. Maps are merged by key, guidance is added, and the
    rest is replaced."""
    kind: Literal["world", "task"] | None = None
    """Whether the built-in wording speaks of a simulator or of a task. Left out: the experiment's `kind`."""
    environment: str | None = None
    """What is simulated, in a few sentences for the judge."""
    dimensions: Annotated[dict[str, str], BeforeValidator(_described), AfterValidator(_distinct)] = Field(
        default_factory=dict
    )
    """What the judge scores: a question or description for each name."""
    weights: dict[str, NonNegativeFloat] = Field(default_factory=dict)
    """Relative weights by dimension. A dimension that is left out weighs 1."""
    scale: Scale | None = None
    """The scores that a dimension can take. Left out: 1 to 5."""
    criteria: Annotated[dict[str, Criterion], AfterValidator(_distinct)] = Field(default_factory=dict)
    """Checks that pass or fail. Each is `{check, cap}` or `{check, penalty}`, in scores on the scale."""
    content_types: dict[str, str] = Field(default_factory=dict)
    """Kinds of content in an observation, each with how strictly it is compared."""
    guidance: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    """Rules for the judge, in plain text. `rubric tune` edits these."""
    examples: Annotated[tuple[str, ...], BeforeValidator(listed)] = ()
    """Cases with the grades that people gave them, in plain text. `rubric tune` can add these from labels."""
    reasoning: bool | None = None
    """`false` asks for the scores alone, which suits a small judge. Left out: an analysis and a critique come first."""
    prompt: PromptFile = PromptFile()
    """Your own wording of the request."""
