"""One evaluation, as a line of a run's `outcomes.jsonl`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

Status = Literal["scored", "model_failed", "unscored"]


class RuleFinding(BaseModel):
    """What one verifier, or the metric, made of a prediction. The rule score is the product of these."""

    model_config = ConfigDict(frozen=True)

    rule: str
    score: float
    reason: str = ""


class CriterionFinding(BaseModel):
    """What the judges made of one of the rubric's criteria. `cap` and `penalty` are in points."""

    model_config = ConfigDict(frozen=True)

    name: str
    failed: float
    """The share of the judgements that failed it, from 0 to 1."""
    cap: float = 100
    penalty: float = 0


class Outcome(BaseModel):
    """Scores run from 0 to 100. A failure of the model scores 0; a failure of the judge or the network has no score."""

    model_config = ConfigDict(frozen=True)

    sample: str
    domain: str
    unit: str
    trajectory: str
    turn: int
    prompt: str = "seed"
    """Which prompt made the prediction: `seed` or `best`."""
    repeat: int = 0
    """Counts the predictions of one sample under one prompt, from 0. In the final test it is the pass."""
    status: Status
    cause: str = ""
    """Why it is not `scored`."""
    score: float | None = None
    rules: float | None = None
    rubric: float | None = None
    dimensions: dict[str, float] = Field(default_factory=dict)
    criteria: tuple[CriterionFinding, ...] = ()
    obeyed: float | None = None
    """The share of the turn's checks that passed, if it has any."""
    rubric_hash: str | None = None
    critique: str = ""
    findings: tuple[RuleFinding, ...] = ()
    action: str
    observation: str
    prediction: str = ""
    shortened: bool = False
    """Its oldest turns were left out to fit `max_history_chars`."""
    judge_shortened: bool = False
    """Its history was too long for a judge, which saw only the latest turns."""
    prompt_tokens: int = 0
    completion_tokens: int = 0
