"""An experiment's `metric`: a built-in one or the user's function. It takes the place of the rule score."""

from collections.abc import Awaitable, Callable, Iterable
from dataclasses import dataclass
from functools import partial

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.functions.calling import MostlyQuick, explain
from autoprompt.functions.code import FunctionCode
from autoprompt.functions.function import Function
from autoprompt.scoring.metrics import METRICS, number, unusable
from autoprompt.scoring.settings import MetricChoice, Tolerance
from autoprompt.scoring.verifiers.custom import place_of, read_finding
from autoprompt.scoring.verifiers.finding import Finding

Measure = Callable[[Sample, str], Awaitable[Finding]]


@dataclass(frozen=True)
class Metric:
    """A metric, as data that a run can keep. `load` gives the function that scores."""

    name: str
    version: str = ""
    """Of the user's function. Empty for a built-in one."""
    tolerance: float = 0.0
    relative: bool = False
    code: FunctionCode | None = None
    function: Function | None = None

    @classmethod
    def of(cls, choice: MetricChoice) -> "Metric":
        if isinstance(choice, Function):
            return cls(choice.name, choice.version, function=choice)
        if isinstance(choice, Tolerance):
            return cls(choice.name, tolerance=choice.tolerance, relative=choice.relative)
        if choice in METRICS:
            return cls(choice)
        code = FunctionCode.read(choice)
        return cls(code.name, code.version(), code=code)

    @property
    def is_builtin(self) -> bool:
        return self.code is None and self.function is None

    @property
    def label(self) -> str:
        """All that can change a score. Manifests hold it."""
        if self.function:
            return str(self.function)
        if self.code:
            return f"{self.name}@{self.version}"
        if not self.tolerance:
            return self.name
        return f"{self.name} within {self.tolerance:g}" + (" relative" if self.relative else "")

    def load(self) -> Measure:
        """The function that scores. Loading it runs the user's file."""
        if self.code:
            return partial(self._users, MostlyQuick(self.code.load("metric", "sample", "prediction")))
        if self.function:
            return partial(self._users, MostlyQuick(self.function.loaded("metric")))
        return self._builtin

    def check(self, samples: Iterable[Sample]) -> None:
        """Refuses an expected output that would score 0 whatever was predicted."""
        for sample in samples:
            if fault := unusable(self.name, sample.observation):
                raise InputError(
                    f"metric: {self.name} cannot score {place_of(sample)}: its expected output, "
                    f"{sample.observation[:60]!r}, {fault}. Correct the data, or choose another metric."
                )

    async def _builtin(self, sample: Sample, prediction: str) -> Finding:
        if self.name == "number":
            return number(sample.observation, prediction, self.tolerance, self.relative)
        return METRICS[self.name](sample.observation, prediction)

    async def _users(self, metric: MostlyQuick, sample: Sample, prediction: str) -> Finding:
        try:
            result = await metric(sample, prediction)
        except Exception as error:
            raise InputError(
                f"metric: {explain(error, metric.function)}, on {place_of(sample)} with the prediction "
                f"{prediction[:60]!r}. Correct {self.name}, so that it scores any text. Finished calls are kept."
            ) from error
        if (finding := read_finding(result)) is None:
            raise InputError(
                f"metric: {self.name} returned {result!r:.80} on {place_of(sample)}. "
                "Return True, False or a number from 0 to 1, alone or as (score, critique)."
            )
        return finding
