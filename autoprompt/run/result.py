"""A run's `result.json`. Scores run from 0 to 100. Fields may be added, but none may change or leave."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, PrivateAttr, computed_field

from autoprompt.errors import InputError
from autoprompt.models.usage import Usage

Finding = Literal["improved", "inconclusive", "worse"]
Stop = Literal["decided", "hopeless", "identical"]
"""Why a test ended before its last pass."""
RunStatus = Literal["complete", "running", "paused", "incomplete", "no_proposals"]
"""`paused`: at a token or dollar limit. `incomplete`: under 95% was scored. `no_proposals`: all were refused."""


FINISHED = ("complete", "no_proposals")


class Stored(BaseModel):
    model_config = ConfigDict(frozen=True)


class RunUsage(Usage):
    evaluations: int = 0


class ClassFigures(Stored):
    """One label, from 0 to 100."""

    samples: int
    """Those in which it was expected."""
    precision: float | None
    """None if it was never predicted."""
    recall: float | None
    """None if it was never expected."""
    f1: float


class Classification(Stored):
    """Where the expected outputs are labels. With a metric, a prediction is right if it got full marks."""

    accuracy: float
    macro_f1: float
    majority_label: str
    majority_baseline: float
    """The accuracy of always answering `majority_label`, the commonest on these samples."""
    classes: dict[str, ClassFigures]
    confusion: dict[str, dict[str, int]]
    """Counts by expected label, then by predicted label. `(other)` is a prediction that is no label. Of several
    passes it counts each sample's first, while the rates are over all."""

    @property
    def columns(self) -> list[str]:
        return list(next(iter(self.confusion.values())))


class Figures(Stored):
    """One prompt on some samples. Scores are means over all passes, and a sample counts once however many it had."""

    score: float | None = None
    interval: tuple[float, float] | None = None
    samples: int = 0
    """All of them, with the failed and the unscored."""
    model_failed: int = 0
    unscored: int = 0
    shortened: int = 0
    judge_shortened: int = 0
    """Samples of which a judge saw only the latest turns."""
    trajectories: int = 0
    rubric: float | None = None
    rules: float | None = None
    """The metric's score, or without a metric the rule score."""
    obeyed: float | None = None
    dimensions: dict[str, float] = Field(default_factory=dict)
    criteria: dict[str, float] = Field(default_factory=dict)
    """The percentage of the judged predictions that pass each of the rubric's criteria."""
    causes: dict[str, int] = Field(default_factory=dict)
    """Why samples failed or went unscored, with counts."""
    classification: Classification | None = None


class NoModel(Stored):
    """The best of a few guesses that need no model. The judge is not asked, so compare it with `rules`."""

    guess: str
    rules: float
    lead: float | None = None
    """Of the best prompt's rule score over it, on the test."""
    lead_interval: tuple[float, float] | None = None
    verdict: Finding | None = None
    """On that lead, by the same rule as the verdict on the seed."""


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


class KindFigures(Stored):
    """The scored samples of one tool, command or UI verb. Exploratory: a kind has few samples, and there are many."""

    kind: str
    samples: int
    score: float
    points_lost: float
    """What it takes off the domain's score. These add up to 100 less that score."""
    baseline: float | None = None
    gain: float | None = None
    points_gained: float | None = None
    """What it adds to the domain's gain. These add up to that gain."""


class ProtectedCase(Stored):
    """A case that must not regress, under the seed and the best prompt."""

    sample: str
    label: str
    """Its trajectory and turn, and what is asked of it."""
    state: Literal["held", "broken", "failing", "unscored"]
    """`failing`: the seed does not pass it either."""
    baseline: float | None = None
    score: float | None = None


class DomainResult(Figures):
    """One domain's prompt, and how it scored."""

    prompt: str | None = None
    """Its text; of a search, the best prompt's. None in a result of format 1: use `load_prompt`."""
    prompt_format: Literal["text", "jinja2"] | None = None
    """`text` is the system message as it was sent. `jinja2` differs by input, or has a part that follows the
    history: `load_prompt` writes its requests."""
    metric: str | None = None
    """The name of the experiment's metric."""
    rubric_hash: str | None = None
    no_model: NoModel | None = None
    seed_file: str | None = None
    """The experiment's own template, relative to the run folder."""
    free_running: FreeRunning | None = None
    by_kind: tuple[KindFigures, ...] = ()
    """Those that lose most points come first. Empty for a task."""


class Comparison(Stored):
    """Seed against best, paired on the sealed test."""

    score: float | None = None
    baseline: float | None = None
    gain: float | None = None
    gain_interval: tuple[float, float] | None = None
    confidence: float = 0.95
    """The level of `gain_interval`, after the correction for the number of comparisons. It holds over all looks."""
    wins: int = 0
    """Samples on which the best scored higher."""
    losses: int = 0
    ties: int = 0
    verdict: Finding | None = None
    reason: str = ""
    chance_better: float | None = None
    """From 0 to 1: the probability that the true gain is above zero, going by the test alone."""
    more_trajectories: int | None = None
    """If inconclusive: about how many more test trajectories would settle a difference of the size that was measured,
    or of one point if that is more."""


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
    when: tuple[str, ...] = ()
    """Texts in the input, where its proposer expected it to matter. Of notes: the kinds of action."""
    overruled: bool = False
    """The user set its `state`, with `--keep` or `--drop`."""
    carried: bool = False
    """It came from the run that this one goes on from."""
    breaks: tuple[str, ...] = ()
    """The protected samples for which it was taken out of the best prompt."""

    @property
    def is_harmful(self) -> bool:
        return self.interval is not None and self.interval[1] < 0

    @property
    def fate(self) -> str:
        """Its state, with who chose it and what harm it did."""
        state = f"{self.state} by you" if self.overruled else self.state
        if self.breaks:
            return f"{state}, breaks a case"
        return f"{state}, harmful" if self.is_harmful else state

    @property
    def title(self) -> str:
        """Its text, or what it is where notes would fill a page."""
        if self.source != "notes":
            return self.text
        return self.reason if self.kind == "add" else f"{self.when[0]}: {self.reason}"


class ActionKind(Stored):
    """A tool, a command or a UI verb, as `train` shows it."""

    name: str
    turns: int
    forms: dict[str, int]
    """Turns by the form of their result: success, empty, unchanged, or one error."""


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
    """It follows the experiment's `recommend`, and is `seed` if a protected case is broken."""
    passes: int = 1
    """How often each side met each of the samples."""
    stopped: Stop | None = None
    """Why the test ended before its last planned pass."""
    risk_share: float = 1.0
    """The share of the risk, `1 - confidence`, that was spent on the look at which the test ended."""
    subsample_of: int | None = None
    """Where the figures cover a subsample: the number of samples in the whole test."""
    prompt_file: str | None = None
    seed: Figures | None = None
    validation_score: float | None = None
    edits: tuple[EditEffect, ...] = ()
    refused: tuple[Refusal, ...] = ()
    diagnoses: tuple[str, ...] = ()
    rounds: tuple[Round, ...] = ()
    styles: tuple[StyleResult, ...] = ()
    kinds: tuple[ActionKind, ...] = ()
    """What the notes were made from, the commonest first."""
    protected: tuple[ProtectedCase, ...] = ()
    """Empty if the best prompt is the seed."""

    @property
    def broken(self) -> list[ProtectedCase]:
        return [case for case in self.protected if case.state == "broken"]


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


@dataclass(frozen=True)
class _Place:
    """Equal results are equal wherever they lie."""

    folder: Path | None = field(default=None, compare=False)


class Result(Stored):
    """What every run returns. Wherever a run folder is asked for, its result will do."""

    command: str
    name: str
    status: RunStatus
    message: str = ""
    """Why the status is not `complete`, and what to do."""
    score: float | None = None
    """The mean of domains."""
    usage: RunUsage
    warnings: tuple[str, ...] = ()
    _place: _Place = PrivateAttr(default=_Place())

    def stored_in(self, folder: Path) -> Self:
        placed = self.model_copy()
        placed._place = _Place(folder.absolute())
        return placed

    def __fspath__(self) -> str:
        if self._place.folder is None:
            raise InputError("This result is of no run folder. Name the folder itself.")
        return str(self._place.folder)

    def _repr_html_(self) -> str | None:
        from autoprompt.reporting.notebook import result_html

        return result_html(self, self._place.folder)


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
    """How often this test was opened, by this run and by the runs that it reuses or goes on from."""
    from_run: str | None = None
    """The id, in its manifest, of the run that this one goes on from."""

    @computed_field  # type: ignore[prop-decorator]
    @property
    def proven_only_together(self) -> bool:
        """The pooled verdict is `improved`, and no domain's own is."""
        pooled = self.pooled is not None and self.pooled.verdict == "improved"
        if any(domain.broken for domain in self.domains.values()):  # the set cannot be taken whole
            return False
        return pooled and not any(domain.verdict == "improved" for domain in self.domains.values())
