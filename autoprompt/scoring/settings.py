"""The keys that say how a prediction is scored."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import AfterValidator, BeforeValidator, PositiveInt, ValidationInfo

from autoprompt.config import FilePath, Section, beside_file, listed

Objective = Literal["rubric", "rules", "hybrid"]


def _function_in_file(text: str, info: ValidationInfo) -> str:
    file, _, function = text.rpartition(":")
    if not file.endswith(".py") or not function.isidentifier():
        raise ValueError(f"'{text}' names no function. Write FILE.py:FUNCTION, such as my_checks.py:no_secrets")
    return f"{beside_file(Path(file), info)}:{function}"


class Judging(Section):
    expected_value: bool = False
    """Score by the expected value over the logprobs of each digit, which a small judge ranks better by."""
    repeats: PositiveInt = 1
    """Times that each judge is asked. The scores are averaged."""
    reference_repo: FilePath | None = None
    """A checkout of Qwen-AgentWorld, whose judge prompts are then used in place of `rubric`."""
    verifiers: Annotated[tuple[Annotated[str, AfterValidator(_function_in_file)], ...], BeforeValidator(listed)] = ()
    """Your own rule verifiers, each as `FILE.py:FUNCTION`. They are run as Python code."""
