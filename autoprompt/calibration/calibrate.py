"""`rubric calibrate`: a report card for each judge in each domain."""

from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path

from autoprompt.calibration.card import Card, JudgePair
from autoprompt.calibration.labels import Labels, load_labels
from autoprompt.calibration.perturbations import KINDS, REPEAT, make_perturbations, spread_samples
from autoprompt.calibration.plan import ExamPlan, fit_to_budget
from autoprompt.calibration.predictor import Predictor, judging_models
from autoprompt.calibration.report_card import Exam
from autoprompt.calibration.result import CalibrationResult
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.files import digest, read_text
from autoprompt.job import save_result
from autoprompt.models.calls import Model
from autoprompt.run.inputs import Inputs, load_inputs
from autoprompt.run.result import RunStatus
from autoprompt.run.session import RunOptions, open_session, run_blocking
from autoprompt.scoring.scorer import load_judge_prompt


def calibrate(
    experiment: Experiment | Path | str,
    out: Path | str,
    *,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> CalibrationResult:
    """Examine the judges on train and validation trajectories. The same call again resumes."""
    return run_blocking(_calibrate(load_experiment(experiment), RunOptions(Path(out), replay, reuse, progress)))


async def _calibrate(experiment: Experiment, options: RunOptions) -> CalibrationResult:
    inputs, wanted = load_inputs(experiment), experiment.calibration
    samples = _open_samples(experiment, inputs)
    # The reference prompts have no wording for a pair.
    blind = experiment.judging.reference_repo is None
    predictor = Predictor.of(experiment, [sample for own in samples.values() for sample in own]) if blind else None
    models = judging_models(experiment, predictor)
    labels = load_labels(wanted.labels, [domain.splits for domain in inputs.domains]) if wanted.labels else Labels()
    plans = {
        name: ExamPlan(
            make_perturbations(own, (*KINDS, REPEAT), experiment.seed, wanted.cases),
            predictor.usable(own)[: wanted.cases] if predictor else (),
            labels.of(name),
        )
        for name, own in samples.items()
    }
    plans, cases = fit_to_budget(plans, wanted.cases, experiment.budget.evaluations)
    exams = [Exam(experiment, name, load_judge_prompt(experiment, name), plan) for name, plan in plans.items()]
    for exam in exams:
        exam.check()
    hashes = inputs.hashes | (predictor.hashes if predictor else {})
    hashes |= {"calibration.labels": digest(read_text(wanted.labels))} if wanted.labels else {}

    async with open_session(experiment, "rubric calibrate", options, inputs=hashes, models=models) as session:
        session.progress.total = sum(plan.evaluations for plan in plans.values())
        cards: list[Card] = []
        pairs: list[JudgePair] = []
        status: RunStatus = "complete"
        message = ""
        try:
            for domain, exam in zip(inputs.domains, exams, strict=True):
                simulated = await predictor.predict(session, domain, exam.plan.turing) if predictor else None
                session.progress.phase(f"judging {domain.name}")
                made = await exam.run(_by_name(session.judges()), simulated, session.progress.advance)
                cards, pairs = cards + made[0], pairs + made[1]
        except (LimitReachedError, RunError) as error:
            status, message = "paused" if isinstance(error, LimitReachedError) else "incomplete", str(error)
        result = CalibrationResult(
            name=experiment.name,
            status=status,
            message=message,
            usage=session.usage(),
            warnings=(*inputs.warnings, *labels.warnings, *_warnings(experiment, cases, cards)),
            fit=status == "complete" and all(card.fit for card in cards),
            faults=tuple(dict.fromkeys(fault.name for card in cards for fault in card.faults)),
            summary=_summary(cards) if status == "complete" else "The run is not complete, so no judge is called fit.",
            cards=tuple(cards),
            judge_pairs=tuple(pairs),
        )
        save_result(session, result)
        return result


def _open_samples(experiment: Experiment, inputs: Inputs) -> dict[str, list[Sample]]:
    """By domain, outside the test split."""
    samples = {
        d.name: spread_samples(d.splits.train + d.splits.validation, experiment.search.max_turns, experiment.seed)
        for d in inputs.domains
    }
    if not any(samples.values()):
        raise InputError(
            "data: every trajectory is in the test split, which stays sealed. Add more, or lower split.test."
        )
    return samples


def _by_name(judges: Sequence[Model]) -> dict[str, Model]:
    counts = Counter(judge.spec.model for judge in judges)
    return {f"{j.spec.model} ({n})" if counts[j.spec.model] > 1 else j.spec.model: j for n, j in enumerate(judges, 1)}


def _summary(cards: Sequence[Card]) -> str:
    return cards[0].summary if len(cards) == 1 else "\n".join(f"{c.judge} in {c.domain}: {c.summary}" for c in cards)


def _warnings(experiment: Experiment, cases: int, cards: Sequence[Card]) -> Iterator[str]:
    if cases < experiment.calibration.cases:
        yield f"budget.evaluations allows {cases} cases of each kind, not {experiment.calibration.cases}."
    if experiment.judging.reference_repo and (experiment.models.world or experiment.calibration.predictions):
        yield "There is no Turing test: it needs a rubric, and judging.reference_repo is set."
    for card in cards:
        if card.turing and not card.turing.accuracy.cases:
            yield f"{card.judge} has no Turing test in {card.domain}: no usable prediction differed from the truth."
