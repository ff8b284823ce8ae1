"""Examining judges on one domain's plan."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import Any

from autoprompt.calibration.card import Calls, Card, JudgePair, Turing
from autoprompt.calibration.diagnosis import diagnose
from autoprompt.calibration.human_agreement import LabelReader
from autoprompt.calibration.judge_runner import Grade, Grades, JudgeRunner, Meter
from autoprompt.calibration.label_files import label_scale
from autoprompt.calibration.labels import check_scale
from autoprompt.calibration.measures import measure, turing_test
from autoprompt.calibration.perturbations import CORRUPTIONS
from autoprompt.calibration.plan import ExamPlan
from autoprompt.calibration.predictor import Simulated
from autoprompt.calibration.side_by_side import compare_judges
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.models.prices import find_price, nanodollars
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric import JudgePrompt, Rubric

_MOST_FAILED = 0.05


@dataclass(frozen=True)
class Examined:
    cards: tuple[Card, ...]
    pairs: tuple[JudgePair, ...]
    grades: dict[str, tuple[tuple[tuple[str, str, int], Grade], ...]]
    """By judge: each case's sample, text and repeat, with its grade."""


@dataclass(frozen=True)
class Exam:
    experiment: Experiment
    domain: Domain
    plan: ExamPlan

    @property
    def prompt(self) -> JudgePrompt:
        return self.domain.scoring.prompt

    def check(self) -> None:
        """Raises what would otherwise be found after the calls were paid for."""
        check_scale(self.plan.labels.ratings, self._reader.scale)
        for kind, name in self.experiment.calibration.dimensions.items():
            if name not in self.prompt.dimensions:
                raise InputError(
                    f"calibration.dimensions.{kind}: the {self.domain.name} rubric has no '{name}'. "
                    f"Choose from {', '.join(self.prompt.dimensions)}."
                )

    async def run(
        self, judges: Mapping[str, Model], simulated: Simulated | None, on_judged: Callable[[int], None]
    ) -> Examined:
        """A card for each judge by its name, and how alike each two of them rank."""
        # An evaluation counts once, however many judges see it.
        counters = [on_judged, *[lambda evaluations: None] * (len(judges) - 1)]
        seats = list(zip(judges, counters, strict=True))
        done = await run_all(seats, lambda s: self._sit(s[0], judges[s[0]], simulated, s[1]), limit=len(seats))
        sat = dict(zip(judges, done, strict=True))
        pairs = [compare_judges(a, b, self.plan, self._reader) for a, b in combinations(sat.values(), 2)]
        graded = {name: tuple(grades.by_key.items()) for name, (_, grades) in sat.items()}
        return Examined(tuple(card for card, _ in sat.values()), tuple(pairs), graded)

    async def _sit(
        self, name: str, model: Model, simulated: Simulated | None, on_judged: Callable[[int], None]
    ) -> tuple[Card, Grades]:
        meter = Meter(model)
        runner = JudgeRunner(meter, self.experiment.judging, on_judged)
        grades = await runner.grade(self.prompt, self.plan.cases)
        failed, judging = len(meter.failures), _dollars(meter)
        _stop_if_down(name, meter.failures, len(grades.by_key))
        turing: Turing | None = None
        if simulated and isinstance(self.prompt, Rubric):
            comparisons = await runner.spot(self.prompt, simulated.cases)
            _stop_if_down(name, meter.failures[failed:], 2 * len(comparisons))
            turing = turing_test(simulated.cases, comparisons, simulated.identical)
        measures = measure(self.plan.perturbations, grades, self._should_fall, _calls(grades, meter, failed, judging))
        measures = measures.model_copy(update={"turing": turing, **self._against_labels(grades)})
        has_truth = any(sample.expected is not None for sample in self.domain.samples.values())
        diagnosis = diagnose(measures, has_truth=has_truth)
        rubric = self.prompt.name if isinstance(self.prompt, Rubric) else "reference"
        about = {"judge": name, "domain": self.domain.name, "rubric": rubric, "rubric_hash": self.prompt.hash}
        return Card(**about, **dict(measures), **dict(diagnosis)), grades

    def _against_labels(self, grades: Grades) -> dict[str, Any]:
        reader, labelled = self._reader, self.plan.labels.by_case()
        dimensions = {name: reader.against_dimension(name, labelled, grades) for name in self.prompt.dimensions}
        sealed = {trajectory.key for trajectory in self.domain.splits.test}
        return {
            "human_scores": reader.against_scores(labelled, grades),
            "human_preferences": reader.against_preferences(labelled, grades),
            "human_dimensions": {name: agreement for name, agreement in dimensions.items() if agreement},
            "disagreements": tuple(reader.disagreements(labelled, grades, sealed)),
        }

    @property
    def _should_fall(self) -> dict[str, str]:
        own = {name.lower(): name for name in self.prompt.dimensions}
        usual = {kind: own[each.dimension] for kind, each in CORRUPTIONS.items() if each.dimension in own}
        return {**usual, **{str(kind): name for kind, name in self.experiment.calibration.dimensions.items()}}

    @property
    def _reader(self) -> LabelReader:
        return LabelReader(label_scale(self.experiment, self.domain), self.prompt.weights)


def _stop_if_down(judge: str, failures: Sequence[str], asked: int) -> None:
    """A failed call is the network's fault, and must not end up on the judge's card."""
    if len(failures) > _MOST_FAILED * asked:
        raise RunError(
            f"{len(failures)} of {asked} calls to the judge {judge} failed, so it has no card: {failures[0]} "
            "Finished calls are kept, and the same command tries the rest again."
        )


def _calls(grades: Grades, meter: Meter, failed: int, judging: float | None) -> Calls:
    """`judging` is the dollars that the grades took."""
    every = grades.by_key.values()
    return Calls(
        judgements=len(every),
        asked_again=sum(grade.asked_again for grade in every),
        unreadable=sum(grade.score is None for grade in every) - failed,
        failed=failed,
        calls=meter.calls,
        tokens=meter.prompt_tokens + meter.completion_tokens,
        usd=_dollars(meter),
        usd_per_thousand=None if judging is None or not every else 1000 * judging / len(every),
    )


def _dollars(meter: Meter) -> float | None:
    price = find_price(meter.spec)
    if price is None:
        return None
    return nanodollars(price, meter.prompt_tokens, meter.completion_tokens, meter.cached_tokens) / 1e9
