"""The keys that say how a prediction is scored."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Discriminator,
    NonNegativeFloat,
    PositiveInt,
    Tag,
    ValidationInfo,
)

from autoprompt.config import FilePath, Section, listed
from autoprompt.functions.code import function_in_file
from autoprompt.functions.function import Function, is_function, taking
from autoprompt.scoring.metrics import METRICS

Objective = Annotated[
    Literal["rubric", "rules", "hybrid"],
    # A metric takes the place of the rule score, so its name may too.
    BeforeValidator(lambda name: "rules" if name == "metric" else name, Literal["rubric", "rules", "hybrid", "metric"]),
]


class Judging(Section):
    expected_value: bool = False
    """Score by the expected value over the logprobs of each digit, which a small judge ranks better by."""
    repeats: PositiveInt = 1
    """Times that each judge is asked. The scores are averaged."""
    reference_repo: FilePath | None = None
    """A checkout of Qwen-AgentWorld, whose judge prompts are then used in place of `rubric`."""
    verifiers: Annotated[tuple[Annotated[str, AfterValidator(function_in_file)], ...], BeforeValidator(listed)] = ()
    """Your own rule verifiers, each as `FILE.py:FUNCTION`. They are run as Python code."""

    @property
    def skips_exact_matches(self) -> bool:
        """An exact match gets full marks with no call, unless the official prompts must judge every sample."""
        return self.reference_repo is None


class Tolerance(Section):
    """The metric `number`, with room for error."""

    name: Literal["number"]
    """The one metric that has settings."""
    tolerance: NonNegativeFloat = 0.0
    """How far the last number in a prediction may lie from the expected one."""
    relative: bool = False
    """The tolerance is a share of the expected number, so 0.01 is 1%."""


def _metric_name(text: str, info: ValidationInfo) -> str:
    if text in METRICS:
        return text
    if ".py" in text:
        return function_in_file(text, info)
    near = get_close_matches(text.lower(), METRICS, n=1, cutoff=0.4)
    raise ValueError(
        f"there is no metric '{text}'. Name one of {', '.join(METRICS)}, or your own as FILE.py:FUNCTION"
        + (f". Did you mean '{near[0]}'?" if near else "")
    )


def _form(value: Any) -> str:
    if is_function(value):
        return "from Python"
    return "settings" if isinstance(value, dict | Tolerance) else "text"


MetricChoice = Annotated[
    Annotated[str, AfterValidator(_metric_name), Tag("text")]
    | Annotated[Tolerance, Tag("settings")]
    | Annotated[Function, taking("sample", "prediction"), Tag("from Python")],
    Discriminator(_form),
]
