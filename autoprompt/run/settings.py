"""The `test` section, and `recommend`."""

from typing import Annotated, Literal

from pydantic import Field, PositiveInt

from autoprompt.config import Section

Recommend = Literal["proven", "likely"]


class FinalTest(Section):
    share: Annotated[float, Field(gt=0, le=1)] = 0.35
    """About this share of `budget.evaluations` is set aside for it. A large test is subsampled to fit."""
    passes: PositiveInt = 4
    """How often seed and best meet each test sample, at most. More passes average out the model's noise."""
