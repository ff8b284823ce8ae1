"""A run's `result.json`. Scores run from 0 to 100. Fields may be added, but none may change or leave."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field

from autoprompt.models.usage import Usage

Finding = Literal["improved", "inconclusive", "worse"]
RunStatus = Literal["complete", "running", "paused", "incomplete", "no_proposals"]
"""`paused`: at a token or dollar limit. `incomplete`: under 95% was scored. `no_proposals`: all were refused."""


FINISHED = ("complete", "no_proposals")


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunUsage(Usage):
    evaluations: int = 0


class Figures(Stored):
    """One prompt on some samples."""

    score: float | None = None
    interval: tuple[float, float] | None = None
    samples: int = 0
    """All of them, with the failed and the unscored."""
    model_failed: int = 0
    unscored: int = 0
    shortened: int = 0
    trajectories: int = 0
    rubric: float | None = None
    rules: float | None = None
    obeyed: float | None = None
    dimensions: dict[str, float] = Field(default_factory=dict)
    causes: dict[str, int] = Field(default_factory=dict)
    """Why samples failed or went unscored, with counts."""


class NoModel(Stored):
    """The best of a few guesses that need no model. The judge is not asked, so compare it with `rules`."""

    guess: str
    rules: float


class Fidelity(Stored):
    """Some turns, predicted from the real history and from the model's own."""

    first_turn: int
    last_turn: int
    samples: int
    usual: float
    score: float
    change: float
    change_interval: tuple[float, float] | None = None


class FreeRunning(Figures):
    """The same samples, with the model's own predictions as their history."""

    overall: Fidelity | None = None
    turns: tuple[Fidelity, ...] = ()


class DomainResult(Figures):
    rubric_hash: str | None = None
    no_model: NoModel | None = None
    seed_file: str | None = None
    """The experiment's own template, relative to the run folder."""
    free_running: FreeRunning | None = None


class Comparison(Stored):
    """Seed against best, paired on the sealed test."""

    score: float | None = None
    baseline: float | None = None
    gain: float | None = None
    gain_interval: tuple[float, float] | None = None
    confidence: float = 0.95
    """The level of `gain_interval`, after the correction for the number of comparisons."""
    wins: int = 0
    """Samples on which the best scored higher."""
    losses: int = 0
    ties: int = 0
    verdict: Finding | None = None
    reason: str = ""


class EditEffect(Stored):
    """Exploratory: the same data chose the edits."""

    id: str
    kind: str
    source: str
    text: str
    reason: str = ""
    style: str | None = None
    state: Literal["kept", "open", "dropped"] = "open"
    effect: float | None = None
    interval: tuple[float, float] | None = None
    samples: int = 0


class Refusal(Stored):
    text: str
    reason: str
    source: str = "agent"


class Round(Stored):
    round: int
    style: str | None = None
    evaluations: int
    score: float | None
    """The best mix's estimated score on validation."""
    gain: float


class StyleResult(Stored):
    style: str
    score: float | None
    """On validation samples that all styles share."""
    length: int
    likeness: float | None
    """From 0 to 1: the share of its word pairs that the nearest other style has too."""
    prompt_file: str


class TunedDomain(DomainResult, Comparison):
    """The best prompt's figures on the test, and how it was found."""

    recommended: Literal["seed", "best"] = "seed"
    prompt_file: str | None = None
    seed: Figures | None = None
    validation_score: float | None = None
    edits: tuple[EditEffect, ...] = ()
    refused: tuple[Refusal, ...] = ()
    diagnoses: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    styles: tuple[StyleResult, ...] = ()


class Trial(Stored):
    """One evaluated prompt, as a line of `trials.jsonl`."""

    domain: str
    style: str | None = None
    split: str
    prompt_hash: str
    edits: tuple[str, ...] = ()
    score: float | None
    samples: int
    unscored: int = 0
    """Of a search's `samples`, those that `score` leaves out."""
    rounds: tuple[tuple[int, float | None, int], ...] = ()
    """Each step of the search that evaluated it: the step's number, the mean score there, and the samples."""


class Result(Stored):
    command: str
    name: str
    status: RunStatus
    message: str = ""
    """Why the status is not `complete`, and what to do."""
    score: float | None = None
    """The mean of domains."""
    usage: RunUsage
    warnings: tuple[str, ...] = ()


class EvaluateResult(Result):
    command: str = "evaluate"
    domains: dict[str, DomainResult] = Field(default_factory=dict)


class OptimizeResult(Result):
    command: str = "optimize"
    domains: dict[str, TunedDomain] = Field(default_factory=dict)
    pooled: Comparison | None = None
    """The mean of domains, where there are several."""
    search_usage: RunUsage | None = None
    """What `optimize` had spent when its search ended."""
    test_openings: int = 0
    """How often this test was opened, by this run and by the runs that it reuses."""
