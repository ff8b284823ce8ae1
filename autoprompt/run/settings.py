"""The `test` and `protect` sections, and `recommend`."""

import re
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field, PositiveInt

from autoprompt.config import Section, listed

Recommend = Literal["proven", "likely"]


class FinalTest(Section):
    share: Annotated[float, Field(gt=0, le=1)] = 0.35
    """About this share of `budget.evaluations` is set aside for it. A large test is subsampled to fit."""
    passes: PositiveInt = 4
    """How often seed and best meet each test sample, at most. More passes average out the model's noise."""


def _pattern(text: str) -> str:
    try:
        re.compile(text)
    except re.error as error:
        raise ValueError(f"this is no regular expression ({error}). Correct it") from None
    return text


def _case_form(value: Any) -> Any:
    if isinstance(value, int):  # YAML reads 12:3 as a number in base 60
        raise ValueError("YAML read this sample's name as a number. Put it in quotes")
    return {"sample": value} if isinstance(value, str) else value


Pattern = Annotated[str, AfterValidator(_pattern)]


class ProtectedSample(Section):
    sample: str
    """As `show` lists it, or as `TRAJECTORY_ID:TURN`. With no other key, its score must not fall."""
    min_score: Annotated[float, Field(ge=0, le=100)] | None = None
    """The least that it must score."""
    matches: Pattern | None = None
    """A regular expression that the prediction must hold."""
    avoids: Pattern | None = None
    """A regular expression that it must not hold."""


class Protect(Section):
    samples: Annotated[
        tuple[
            Annotated[ProtectedSample, BeforeValidator(_case_form, json_schema_input_type=str | ProtectedSample)], ...
        ],
        BeforeValidator(listed),
    ] = ()
    """Samples of train or validation. Each is a name, or `{sample, min_score, matches, avoids}`."""
    checks: bool = False
    """Also protect the `checks` of every train and validation trajectory."""
    tolerance: Annotated[float, Field(ge=0, le=100)] = 10
    """Points that a sample may score below the seed's lowest score on it."""
    repeats: PositiveInt = 3
    """Predictions of each sample under each prompt, of which most decide. At temperature 0 there is one."""
