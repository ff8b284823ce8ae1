"""The `sweep` section."""

import json
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    Field,
    NonNegativeFloat,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    Tag,
    model_validator,
)

from autoprompt.config import NameOrPath, Section, listed
from autoprompt.models.settings import ModelSpec

T = TypeVar("T")


class Range(Section):
    low: int | float
    """The smallest value."""
    high: int | float
    """The largest value."""
    step: PositiveInt | PositiveFloat | None = None
    """The distance between values. Left out: any number in the range, or any whole one where the key is a count."""

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.low >= self.high:
            raise ValueError("`low` must be below `high`. For one value, write a list of one.")
        return self


def _distinct(values: tuple[T, ...]) -> tuple[T, ...]:
    # By equality, as Optuna compares choices: to it, 1 and true are the same.
    for n, value in enumerate(values):
        if value in values[:n]:
            raise ValueError(f"entry {n + 1} equals entry {values.index(value) + 1}. Remove one of them.")
    return values


def _plain_values(values: tuple[Any, ...]) -> tuple[Any, ...]:
    try:
        json.dumps(values, allow_nan=False)
    except (TypeError, ValueError):
        raise ValueError("holds a value that JSON has no form for, such as a date. Put it in quotes.") from None
    if not values:
        raise ValueError("has no values. List some, or remove the key.")
    return values


def _not_negative(span: Range) -> Range:
    if span.low < 0:
        raise ValueError("`low` cannot be negative.")
    return span


def _whole(span: Range) -> Range:
    if any(isinstance(number, float) for number in (span.low, span.high, span.step)):
        raise ValueError("this is a count. Write `low`, `high` and `step` as whole numbers.")
    return span.model_copy(update={"step": span.step or 1})


_FORM = Discriminator(lambda value: "range" if isinstance(value, dict | Range) else "list")
_LIST, _RANGE, _FROM_ZERO = Tag("list"), Tag("range"), AfterValidator(_not_negative)
Choices = Annotated[tuple[T, ...], BeforeValidator(listed), AfterValidator(_distinct)]
Amounts = Annotated[Annotated[Choices[NonNegativeFloat], _LIST] | Annotated[Range, _FROM_ZERO, _RANGE], _FORM]
Counts = Annotated[
    Annotated[Choices[NonNegativeInt], _LIST] | Annotated[Range, _FROM_ZERO, AfterValidator(_whole), _RANGE], _FORM
]
Values = Annotated[Annotated[Choices[Any], AfterValidator(_plain_values), _LIST] | Annotated[Range, _RANGE], _FORM]


class Sweep(Section):
    """Each key of the space lists the values to try. A number can also be a range: `{low: 0, high: 1, step: 0.25}`."""

    templates: Choices[NameOrPath] = ()
    """Built-in names or files. `seed` stands for each domain's own template."""
    sections: Choices[str] = ()
    """Sections of the template to try both on and off."""
    variables: dict[str, Values] = Field(default_factory=dict)
    """Values for the template's own variables, by name."""
    demonstrations: Counts = ()
    """How many fixed examples from `train` the prompt holds."""
    retrieved: Counts = ()
    """How many similar turns from `train` are shown, retrieved as `search.demonstrations.per` says."""
    models: Choices[str | ModelSpec] = ()
    """World models, each written like `models.world`. A bare name takes its other keys from there."""
    temperature: Amounts = ()
    """The world model's temperatures."""
    max_tokens: Counts = ()
    """Limits on the length of its reply."""
    extra_body: dict[str, Values] = Field(default_factory=dict)
    """Values for other fields of its request, such as `top_p`, by name."""
    sampler: Literal["tpe", "random", "grid"] = "tpe"
    """How Optuna picks trials. A space with no more points than `trials` is always tried whole."""
    trials: PositiveInt | None = None
    """The most trials in a study. Left out: the whole of a grid, and otherwise 24."""
    domains: Literal["each", "together"] = "each"
    """A study and a winner for each domain, or one for the mean of all."""
    pareto: bool = False
    """Also look for few tokens, and report the trials that nothing beats on both score and tokens."""
    prune: bool = True
    """Stop evaluating a trial once it is well behind another on the same samples."""
