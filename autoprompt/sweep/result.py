"""A sweep's `result.json`. Fields may be added, but none may change or leave."""

import math
from collections.abc import Iterator
from itertools import product
from typing import Any, Literal

from pydantic import Field

from autoprompt.run.result import OptimizeResult, Stored

Value = bool | int | float | str | None
TrialState = Literal["complete", "pruned", "running"]
_MOST_LISTED = 1000


class Parameter(Stored):
    """One axis of the space: its `choices`, or else a range."""

    choices: tuple[Value, ...] = ()
    low: int | float = 0
    high: int | float = 0
    step: int | float | None = None

    @property
    def points(self) -> float:
        """How many values it can take."""
        if self.choices:
            return len(self.choices)
        return round((self.high - self.low) / self.step) + 1 if self.step else math.inf

    def each_value(self) -> Iterator[Value]:
        """Its values, if their number is finite."""
        if self.choices:
            return iter(self.choices)
        return (round(self.low + number * (self.step or 0), 12) for number in range(int(self.points)))


class SweepTrial(Stored):
    number: int | None
    """Its number in the Optuna study. None for the baseline, which is the experiment as it stands."""
    params: dict[str, Value] = Field(default_factory=dict)
    state: TrialState = "running"
    score: float | None = None
    """On validation. Where it met fewer samples than others did, it is corrected for how hard those were."""
    tokens: float | None = None
    """The world model's prompt and reply tokens for one sample, corrected likewise."""
    samples: int = 0
    """All that it met, with the failed and the unscored."""
    model_failed: int = 0
    unscored: int = 0
    curve: tuple[tuple[int, float], ...] = ()
    """At each look: the samples met, and its plain score on them."""
    on_front: bool = False
    """No other complete trial has as high a score for fewer tokens, or a higher one for as few."""


class Setup(Stored):
    """All that is needed to deploy a trial."""

    trial: int | None
    params: dict[str, Value]
    world: dict[str, Any]
    """The keys of `models.world` that shape a reply."""
    prompt_files: dict[str, str]
    """By domain, relative to the run folder."""


class SweepStudy(Stored):
    """The trials of one domain, or of all together. Its scores chose the winner, so they flatter it."""

    domains: tuple[str, ...]
    space: dict[str, Parameter]
    baseline: SweepTrial
    trials: tuple[SweepTrial, ...] = ()
    winner: Setup | None = None
    """None until something is scored. Its `trial` is None if nothing beat the baseline."""
    front: tuple[Setup, ...] = ()
    """The Pareto front of score against tokens, cheapest first. Empty unless `sweep.pareto` is set."""
    importance: dict[str, float] = Field(default_factory=dict)
    """Each parameter's share of the differences in score, largest first. Empty until the end, or on few trials."""
    evaluations: int = 0
    baseline_params: dict[str, Value] = Field(default_factory=dict)
    """What the experiment itself has for each parameter. None is a model's own default."""

    @property
    def untried(self) -> list[dict[str, Value]]:
        """The points that no trial measured. Of a space too large to list, the choices that none had."""
        tried = [trial.params for trial in self.trials if trial.score is not None]
        if math.prod(axis.points for axis in self.space.values()) > _MOST_LISTED:
            choices = [(name, value) for name, axis in self.space.items() for value in axis.choices]
            return [{name: value} for name, value in choices if all(own.get(name) != value for own in tried)]
        known = {tuple(_rounded(own.get(name)) for name in self.space) for own in (*tried, self.baseline_params)}
        points = product(*(axis.each_value() for axis in self.space.values()))
        return [dict(zip(self.space, each, strict=True)) for each in points if tuple(map(_rounded, each)) not in known]


class SweepResult(OptimizeResult):
    """`domains` holds each winner's figures and verdict on the test."""

    command: str = "sweep"
    sampler: str = "tpe"
    pareto: bool = False
    studies: dict[str, SweepStudy] = Field(default_factory=dict)
    """By domain, or one named `all`."""


def _rounded(value: Value) -> Value:
    return round(value, 9) if isinstance(value, float) else value
