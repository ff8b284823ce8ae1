"""What a command must supply to be run, resumed and replayed."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Generic, Literal, TypeVar

from rich.console import Console

from autoprompt.experiment import Experiment
from autoprompt.models.settings import ModelSpec
from autoprompt.reporting.summary import print_summary
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Inputs
from autoprompt.run.result import OptimizeResult, Result, RunStatus, Trial
from autoprompt.run.session import Models, Session
from autoprompt.run.steps import Measurement
from autoprompt.run.verdict import SIDE_COVERAGE

R = TypeVar("R", bound=Result)

Wish = Literal["nothing", "part", "more"]
Outcomes = Mapping[str, Sequence[tuple[Measurement, str]]]
"""By file: each line's measurement, and which prompt it is of."""


class Command(ABC, Generic[R]):
    """Making one reads the user's files and plans nothing, so that a finished run opens under any release."""

    name: ClassVar[str]
    result_type: type[R]
    session: Session
    """Set before `run`."""

    def __init__(self, experiment: Experiment, inputs: Inputs, models: Models) -> None:
        self.experiment, self.inputs, self.models = experiment, inputs, models
        self.hashes: dict[str, object] = dict(inputs.hashes)
        """Of all that may not change on resume."""
        self.other_models: Sequence[ModelSpec] = ()
        """World models that it may call beside `models`."""
        self.other_inputs: dict[str, str] = {}
        """Texts to store beside `inputs`, by the experiment's key."""

    @abstractmethod
    def check(self) -> None:
        """For a new run: raise what its plan would raise, before there is a folder."""

    @abstractmethod
    async def run(self) -> tuple[RunStatus, str]:
        """Do the steps that the journal lacks. Returns the status, and why it is not `complete`."""

    @abstractmethod
    def result(self, status: RunStatus, message: str = "") -> R:
        """Where it stands, at any time."""

    def wants(self, folder: RunFolder, finished: R) -> Wish:
        """What its flags ask of a run that has finished: nothing new, a part of what it has, or more."""
        return "nothing"

    def flags_of(self, finished: R) -> dict[str, Any]:
        """The flags that a finished run was made with, as far as its result shows."""
        return {}

    async def catch_up(self) -> None:
        """After a pause: read the steps that other workers closed."""

    def trials(self) -> Sequence[Trial]:
        """A row for each prompt in each step that evaluated it."""
        return ()

    def outcomes(self) -> Outcomes:
        return {}

    @staticmethod
    def print_summary(result: R, folder: RunFolder, console: Console) -> None:
        print_summary(result, folder, console)


def is_sealed(finished: OptimizeResult) -> bool:
    return not any(domain.samples for domain in finished.domains.values())


def wants_test(finished: OptimizeResult) -> bool:
    """Whether the test is still sealed, or has so many unscored samples that they are tried again."""
    short = any(domain.unscored > (1 - SIDE_COVERAGE) * domain.samples for domain in finished.domains.values())
    return short or is_sealed(finished)
