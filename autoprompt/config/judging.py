"""The keys that say how a prediction is scored."""

from typing import Literal

from pydantic import PositiveInt

from autoprompt.config.section import FilePath, Section

Objective = Literal["rubric", "rules", "hybrid"]


class Judging(Section):
    expected_value: bool = False
    """Score by the expected value over the logprobs of each digit, which a small judge ranks better by."""
    repeats: PositiveInt = 1
    """Times that each judge is asked. The scores are averaged."""
    reference_repo: FilePath | None = None
    """A checkout of Qwen-AgentWorld, whose judge prompts are then used in place of `rubric`."""
