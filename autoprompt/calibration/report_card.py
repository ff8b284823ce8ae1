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
from autoprompt.scoring.reference import ReferencePrompt
from autoprompt.scoring.rubric import Rubric

_MOST_FAILED = 0.05


@dataclass(frozen=True)
class Examined:
    cards: tuple[Card, ...]
    pairs: tuple[JudgePair, ...]
    grades: dict[str, tuple[tuple[tuple[str, str, int], Grade], ...]]
    """By judge: each case's sample, text and repeat, with its grade."""


@dataclass(frozen=True)
class Exam:
    """One domain's planned cases, on which each judge gets a report card."""

    experiment: Experiment
    domain: Domain
    plan: ExamPlan

    @property
    def prompt(self) -> Rubric | ReferencePrompt:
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
        first = next(iter(judges))

        async def examine(name: str) -> tuple[Card, Grades]:
            # An evaluation counts once, however many judges see it.
            count = on_judged if name == first else lambda evaluations: None
            return await self._examine(name, judges[name], simulated, count)

        judged = await run_all(judges, examine, limit=len(judges))
        pairs = [compare_judges(a, b, self.plan, self._reader) for a, b in combinations(judged, 2)]
        graded = {card.judge: tuple(grades.by_key.items()) for card, grades in judged}
        return Examined(tuple(card for card, _ in judged), tuple(pairs), graded)

    async def _examine(
        self, name: str, model: Model, simulated: Simulated | None, on_judged: Callable[[int], None]
    ) -> tuple[Card, Grades]:
        meter = Meter(model)
        runner = JudgeRunner(meter, self.experiment.judging, on_judged)
        grades = await runner.grade(self.prompt, self.plan.cases)
        failed, grading_usd = len(meter.failures), _dollars(meter)
        _stop_if_down(name, meter.failures, len(grades.by_key))
        turing: Turing | None = None
        if simulated and isinstance(self.prompt, Rubric):
            comparisons = await runner.spot(self.prompt, simulated.cases)
            _stop_if_down(name, meter.failures[failed:], 2 * len(comparisons))
            turing = turing_test(simulated.cases, comparisons, simulated.identical)
        calls = _calls(grades, meter, failed, grading_usd)
        measures = measure(self.plan.perturbations, grades, self._should_fall, calls)
        measures = measures.model_copy(update={"turing": turing, **self._against_labels(grades)})
        has_truth = any(sample.expected is not None for sample in self.domain.samples.values())
        diagnosis = diagnose(measures, has_truth=has_truth)
        about = {"judge": name, "domain": self.domain.name, "rubric": self.prompt.name, "rubric_hash": self.prompt.hash}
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


def _calls(grades: Grades, meter: Meter, failed: int, grading_usd: float | None) -> Calls:
    every = grades.by_key.values()
    return Calls(
        judgements=len(every),
        asked_again=sum(grade.asked_again for grade in every),
        unreadable=sum(grade.score is None for grade in every) - failed,
        failed=failed,
        calls=meter.calls,
        tokens=meter.prompt_tokens + meter.completion_tokens,
        usd=_dollars(meter),
        usd_per_thousand=None if grading_usd is None or not every else 1000 * grading_usd / len(every),
    )


def _dollars(meter: Meter) -> float | None:
    price = find_price(meter.spec)
    if price is None:
        return None
    return nanodollars(price, meter.prompt_tokens, meter.completion_tokens, meter.cached_tokens) / 1e9
