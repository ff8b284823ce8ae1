"""What `show` returns. Scores run from 0 to 100. Fields may be added, but none may change or leave."""

from typing import TYPE_CHECKING

from pydantic import Field

from autoprompt.run.result import KindFigures, Stored
from autoprompt.scoring.outcome import CriterionFinding, RuleFinding, Status
from autoprompt.sweep.result import Value

if TYPE_CHECKING:
    from pandas import DataFrame


class SampleHeading(Stored):
    sample: str
    """Its id."""
    label: str
    """Its trajectory's id and its turn, as the report names it."""
    domain: str
    split: str
    trajectory: str
    turn: int
    kind: str | None
    """Of its action. None in a task."""
    action: str


class SampleRow(SampleHeading):
    """`action` is cut to 200 characters. The figures are over the predictions that the filters let through."""

    predictions: int = 0
    score: float | None = None
    """Their mean. In a search they are under different prompts."""
    lowest: float | None = None
    seed: float | None = None
    """The mean of those under the seed."""
    best: float | None = None
    model_failed: int = 0
    unscored: int = 0


class SampleList(Stored):
    """The lowest scores come first."""

    samples: tuple[SampleRow, ...]
    matching: int
    """How many there are before `limit`."""
    sealed: int
    """Samples of a test that is still sealed."""
    by_kind: tuple[KindFigures, ...] = ()
    """Of all the matching samples."""
    note: str = ""
    """Of a search: what its scores are means of, and how to see the best prompt alone."""

    def to_pandas(self) -> "DataFrame":
        """A row for each of `samples`."""
        import pandas

        return pandas.DataFrame([row.model_dump() for row in self.samples], columns=list(SampleRow.model_fields))

    def _repr_html_(self) -> str:
        from autoprompt.inspection.summary import list_html

        return list_html(self)


class Exchange(Stored):
    """One call of a model."""

    model: str | None
    messages: list[dict[str, str]]
    """Each with its `role` and `content`."""
    reply: str | None = None
    """As it came. None if the ledger has no reply to these messages, and then nothing confirms that they were sent."""
    reasoning: str = ""
    finish: str | None = None


class PredictionDetail(Exchange):
    """The world model's call, and how its reply was scored."""

    number: int
    """Counts this sample's predictions, from 1."""
    prompt: str
    """`seed`, `best`, `candidate`, a style or a trial."""
    part: str | None = None
    """`search`, `sweep`, `playoff`, `protect`, `test`, `evaluate` or `free-running`. None if it was not run."""
    step: str | None = None
    edits: tuple[str, ...] | None = None
    params: dict[str, Value] | None = None
    repeat: int = 0
    prediction: str | None = None
    """What was read out of the reply, and scored."""
    status: Status | None = None
    cause: str = ""
    score: float | None = None
    rules: float | None = None
    rubric: float | None = None
    dimensions: dict[str, float] = Field(default_factory=dict)
    criteria: tuple[CriterionFinding, ...] = ()
    critique: str = ""
    findings: tuple[RuleFinding, ...] = ()
    judgements: tuple[Exchange, ...] = ()
    """Every judge's every call. An exact match needs none."""


class TurnText(Stored):
    action: str
    observation: str


class SampleDetail(SampleHeading):
    """A sample that was not run has one entry in `predictions`, with the request that the seed would send."""

    observation: str | None
    """The real one."""
    task: str
    initial_state: str
    history: tuple[TurnText, ...]
    predictions: tuple[PredictionDetail, ...]

    def _repr_html_(self) -> str:
        from autoprompt.inspection.summary import sample_html

        return sample_html(self)
