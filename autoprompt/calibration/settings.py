"""The `calibration` section."""

from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, Field, PositiveInt, model_validator

from autoprompt.config import FilePath, Section, listed, not_a_table

Kind = Literal[
    "changed_value",
    "dropped_line",
    "other_turn",
    "false_error",
    "false_success",
    "broken_format",
    "truncated",
    "nothing",
    "changed_time",
    "changed_pid",
    "changed_id",
    "self_praise",
    "padding",
    "instruction",
]


class Calibration(Section):
    cases: PositiveInt = 40
    """Cases of each kind on a report card and in a tuned rubric's verdict. Fewer if the budget needs it."""
    dimensions: dict[Kind, str] = Field(default_factory=dict)
    """The dimension that should fall for a corruption, where a rubric has names of its own."""
    predictions: Annotated[FilePath | None, BeforeValidator(not_a_table)] = None
    """For the Turing test, in place of `models.world`: a run folder, or the `predictions.jsonl` of `infer`."""
    labels: Annotated[FilePath | tuple[FilePath, ...] | None, BeforeValidator(not_a_table)] = None
    """A CSV or JSON Lines file of people's scores or preferences, or a list of them."""
    label_scale: tuple[float, float] | None = None
    """The worst and the best score in `labels`. Left out: the rubric's scale."""
    tune_for: Literal["card", "turing", "labels"] = "card"
    """What `rubric tune` raises: the share of the card's cases that are ranked right, Turing accuracy, or agreement
    with `labels`."""
    held_out: Annotated[tuple[Kind, ...], BeforeValidator(listed)] = ("dropped_line", "truncated", "instruction")
    """Kinds that `rubric tune` meets only in its verdict."""

    @model_validator(mode="after")
    def _check_scale(self) -> Self:
        if self.label_scale and self.label_scale[0] >= self.label_scale[1]:
            raise ValueError("label_scale is the worst score and then a higher best one, such as [1, 5]")
        return self
