"""`rubric calibrate`: a report card for each judge in each domain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from rich.console import Console

from autoprompt.calibration.card import Card
from autoprompt.calibration.label_files import label_files, load_labels, stored_labels
from autoprompt.calibration.labels import Labels
from autoprompt.calibration.perturbations import KINDS, REPEAT, make_perturbations, spread_samples
from autoprompt.calibration.plan import ExamPlan, StoredPlan, fit_to_budget
from autoprompt.calibration.predictor import Predictor, judging_models, require_expected
from autoprompt.calibration.report_card import Exam, Examined
from autoprompt.calibration.result import CalibrationResult
from autoprompt.calibration.summary import print_rubric_summary
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command
from autoprompt.job.runner import out_folder, run_command
from autoprompt.models.calls import Model
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Inputs
from autoprompt.run.journal import dumped, loaded
from autoprompt.run.known_cards import remember_cards
from autoprompt.run.result import RunStatus
from autoprompt.run.session import RunOptions


def calibrate(
    experiment: ExperimentSource,
    out: Path | str | None = None,
    *,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> CalibrationResult:
    """Make a report card for each judge in each domain: is it fit to tune against? The same call again resumes.

    The judges of `models.judge` score corrupted and harmlessly changed copies of train and validation observations,
    under the experiment's `rubric`. `models.world` adds a Turing test, and `calibration.labels`, which names a CSV or
    JSON Lines file, adds agreement with those labels. The arguments are those of `optimize`, and
    `check(experiment, command="calibrate")` estimates the cost.

    An unfit judge raises nothing, so read the result's `fit` and `summary`. Each of its `cards` has the `faults`, the
    doubts under `unproven`, and the figures.

    A judge that is a function returns JSON text: `{"scores": {"accuracy": 4}}` with every dimension of the rubric, or
    in the Turing test `{"choice": "A"}` for the observation that it takes to be real.
    """
    out = out_folder(experiment, out)
    options = RunOptions.of(out, replay, reuse, progress)
    result = run_command(Calibrate, experiment, options)
    if result.status == "complete":
        remember_cards(RunFolder(options.out).experiment(), result.cards)
    return result


@dataclass(frozen=True)
class _Plan:
    exams: dict[str, StoredPlan]
    """By domain."""
    cases: int
    """Of each kind, as far as the budget allows."""


class Calibrate(Command[CalibrationResult]):
    name = "rubric calibrate"
    result_type = CalibrationResult

    def __init__(self, experiment: Experiment, inputs: Inputs) -> None:
        if not experiment.calibration.labels:
            require_expected(inputs.domains)
        self.samples = _open_samples(experiment, inputs)
        self.predictor = None
        if experiment.judging.reference_repo is None:  # the reference prompts have no wording for a pair
            self.predictor = Predictor.of(experiment, [sample for own in self.samples.values() for sample in own])
        super().__init__(experiment, inputs, judging_models(experiment, self.predictor))
        if self.predictor:
            self.hashes |= self.predictor.hashes
            self.other_inputs |= self.predictor.sources
        self.labels = Labels()
        if files := label_files(experiment):
            labels = load_labels(files, inputs.domains, experiment.calibration.label_scale)
            self.labels = _with_test_warning(labels, inputs)
            texts, hashes = stored_labels(experiment)
            self.other_inputs |= texts
            self.hashes |= hashes
        self.cases = experiment.calibration.cases
        self.examined: list[Examined] = []

    def check(self) -> None:
        self.checked_exams()

    def checked_exams(self) -> list[Exam]:
        return self._checked_exams(self._plan())

    async def run(self) -> tuple[RunStatus, str]:
        try:
            plan = self.session.journal.decide_as(_Plan, "exams", self._plan)
            self.cases = plan.cases
            exams = self._checked_exams(plan)
            self.session.progress.total = sum(exam.plan.evaluations for exam in exams)
            for exam in exams:
                self.examined.append(await self._examine(exam))
        except RunError as error:
            return "incomplete", str(error)
        return "complete", ""

    def result(self, status: RunStatus, message: str = "") -> CalibrationResult:
        cards = [card for examined in self.examined for card in examined.cards]
        return CalibrationResult(
            name=self.experiment.name,
            status=status,
            message=message,
            usage=self.session.usage(),
            warnings=(*self.inputs.warnings, *self.labels.warnings, *_warnings(self.experiment, self.cases, cards)),
            fit=status == "complete" and all(card.fit for card in cards),
            faults=tuple(dict.fromkeys(fault.name for card in cards for fault in card.faults)),
            summary=_summary(cards) if status == "complete" else "The run is not complete, so no judge is called fit.",
            cards=tuple(cards),
            judge_pairs=tuple(pair for examined in self.examined for pair in examined.pairs),
        )

    @staticmethod
    def print_summary(result: CalibrationResult, folder: RunFolder, console: Console) -> None:
        print_rubric_summary(result, console)

    def _plan(self) -> _Plan:
        experiment, cases = self.experiment, self.experiment.calibration.cases
        plans = {
            name: ExamPlan(
                make_perturbations(own, (*KINDS, REPEAT), experiment.seed, cases),
                self.predictor.usable(own)[:cases] if self.predictor else (),
                self.labels.of(name),
            )
            for name, own in self.samples.items()
        }
        plans, cases = fit_to_budget(plans, cases, experiment.budget.evaluations)
        return _Plan({name: StoredPlan.of(plan) for name, plan in plans.items()}, cases)

    def _checked_exams(self, plan: _Plan) -> list[Exam]:
        exams = []
        for domain in self.inputs.domains:
            own = plan.exams[domain.name].load(domain.samples, self.labels.of(domain.name))
            exam = Exam(self.experiment, domain, own)
            exam.check()
            exams.append(exam)
        return exams

    async def _examine(self, exam: Exam) -> Examined:
        session, progress = self.session, self.session.progress
        domain, before = exam.domain, progress.done
        simulated = await self.predictor.predict(session, domain, exam.plan.turing) if self.predictor else None

        async def work() -> object:
            progress.phase(f"judging {domain.name}")
            examined = await exam.run(_by_name(session.judges()), simulated, progress.advance)
            return {"examined": dumped(Examined, examined), "evaluations": progress.done - before}

        outcome = await session.journal.once(f"exam/{domain.name}", None, work)
        progress.advance(before + outcome["evaluations"] - progress.done)
        return loaded(Examined, outcome["examined"])


def _open_samples(experiment: Experiment, inputs: Inputs) -> dict[str, list[Sample]]:
    """By domain, outside the test split."""
    samples = {
        d.name: spread_samples(d.splits.train + d.splits.validation, experiment.search.max_turns, experiment.seed)
        for d in inputs.domains
    }
    if not any(samples.values()) and not experiment.calibration.labels:
        raise InputError(
            "data: every trajectory is in the test split, which stays sealed. Add more, or lower split.test."
        )
    return {name: [sample for sample in own if sample.expected is not None] for name, own in samples.items()}


def _with_test_warning(labels: Labels, inputs: Inputs) -> Labels:
    sealed = {trajectory.key for domain in inputs.domains for trajectory in domain.splits.test}
    count = sum(each.sample.trajectory.key in sealed for each in labels.by_case())
    if not count:
        return labels
    warning = f"{count} labelled cases belong to the test split. They count, but no disagreement shows their texts."
    return replace(labels, warnings=(*labels.warnings, warning))


def _by_name(judges: Sequence[Model]) -> dict[str, Model]:
    """A model that is listed twice has its position after its name."""
    counts = Counter(judge.spec.model for judge in judges)
    by_name = {}
    for position, judge in enumerate(judges, 1):
        name = judge.spec.model
        by_name[f"{name} ({position})" if counts[name] > 1 else name] = judge
    return by_name


def _summary(cards: Sequence[Card]) -> str:
    if len(cards) == 1:
        return cards[0].summary
    return "\n".join(f"{card.judge} in {card.domain}: {card.summary}" for card in cards)


def _warnings(experiment: Experiment, cases: int, cards: Sequence[Card]) -> Iterator[str]:
    if cases < experiment.calibration.cases:
        yield f"budget.evaluations allows {cases} cases of each kind, not {experiment.calibration.cases}."
    if experiment.judging.reference_repo and (experiment.models.world or experiment.calibration.predictions):
        yield "There is no Turing test: it needs a rubric, and judging.reference_repo is set."
    for card in cards:
        if card.turing and card.truth.cases and not card.turing.accuracy.cases:
            cause = "no usable prediction differed from the truth"
            if card.turing.unscored:
                cause = (
                    f"its replies to {card.turing.unscored} pairs could not be read. "
                    'Asked which of two observations is real, a judge must choose, as in {"choice": "A"}'
                )
            yield f"{card.judge} has no Turing test in {card.domain}: {cause}."
