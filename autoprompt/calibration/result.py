"""The results of the `rubric` commands."""

from typing import Literal, Self

from pydantic import Field

from autoprompt.calibration.card import Card, FaultName, JudgePair
from autoprompt.run.result import Comparison, EditEffect, Refusal, Result, Round, Stored
from autoprompt.run.verdict import LEAST_TRAJECTORIES

_KAPPA_SLACK = 0.05


class CalibrationResult(Result):
    """What `calibrate` returns. Its figures are in `cards`, which `load_table(result, "domains")` gives as rows."""

    command: str = "rubric calibrate"
    fit: bool = False
    """Every card's judge is fit."""
    faults: tuple[FaultName, ...] = ()
    """Those on any card."""
    summary: str = ""
    cards: tuple[Card, ...] = ()
    """One for each domain and judge."""
    judge_pairs: tuple[JudgePair, ...] = ()


class Accuracy(Comparison):
    """Seed against tuned rubric on test trajectories. A score is the percentage of cases that the judge gets right,
    or with labels, 100 less its mean distance from them in points."""

    samples: int = 0
    trajectories: int = 0
    unscored: int = 0

    def as_shown(self) -> Self:
        """Without its interval if the trajectories are too few for a verdict: a few that agree make it too narrow."""
        return self if self.trajectories >= LEAST_TRAJECTORIES else self.model_copy(update={"gain_interval": None})


class TunedRubric(Accuracy):
    """One domain's search for a better rubric, and its test."""

    recommended: Literal["seed", "best"] = "seed"
    rubric_file: str | None = None
    """The best rubric found, relative to the run folder."""
    seed_file: str | None = None
    rubric_hash: str | None = None
    seed_hash: str
    unseen: Accuracy | None = None
    """On the kinds of case that the search never met."""
    unseen_kinds: tuple[str, ...] = ()
    kinds: dict[str, Accuracy] = Field(default_factory=dict)
    """Exploratory: these are not corrected for their number."""
    edits: tuple[EditEffect, ...] = ()
    refused: tuple[Refusal, ...] = ()
    diagnoses: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    kappa: tuple[float, float] | None = None
    """The seed's and the tuned rubric's, with the held-out scores of people."""

    @property
    def is_less_alike(self) -> bool:
        return self.kappa is not None and self.kappa[1] < self.kappa[0] - _KAPPA_SLACK


class RubricTuneResult(Result):
    """What `tune_rubric` returns."""

    command: str = "rubric tune"
    tuned_for: Literal["card", "turing", "labels"] = "card"
    domains: dict[str, TunedRubric] = Field(default_factory=dict)


class Weighing(Comparison):
    """A run under one set of weights. A run of one prompt has only `score`."""

    winner: Literal["seed", "best", "tie"] | None = None
    """Which scores higher on the test. `verdict` says whether that is more than noise."""


class ReweightedDomain(Stored):
    before: Weighing
    after: Weighing
    winner_changed: bool


class ReweightResult(Stored):
    weights: dict[str, float]
    score: float | None
    """The mean of domains under the new weights."""
    winner_changed: bool
    domains: dict[str, ReweightedDomain]
