"""The calls that `rubric calibrate` and `rubric tune` would make."""

from collections.abc import Iterator, Sequence

from autoprompt.calibration.command import Calibrate
from autoprompt.calibration.perturbations import Case
from autoprompt.calibration.plan import ExamPlan
from autoprompt.calibration.predictor import Predictor
from autoprompt.calibration.report_card import Exam
from autoprompt.calibration.tuning.command import TuneRubric, divide_budget, evaluations_to_test
from autoprompt.calibration.tuning.target import TuningTarget
from autoprompt.data.trajectory import Sample
from autoprompt.experiment import Experiment
from autoprompt.models.calls import Message
from autoprompt.project.workload import Calls, Workload, agent_calls, judge_calls, prediction_calls
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric import JudgePrompt
from autoprompt.search.schedule import Schedule


def calibrate_workload(command: Calibrate, exams: Sequence[Exam]) -> Workload:
    experiment, calls = command.experiment, []
    for exam in exams:
        calls += judge_calls(experiment, exam.plan.evaluations, _requests(exam.prompt, cases_of(exam.plan)))
        calls += _predictions(experiment, command.predictor, exam.domain, exam.plan.turing)
    return Workload(sum(exam.plan.evaluations for exam in exams), 0, calls, waits=3 * len(exams))


def tune_workload(command: TuneRubric) -> Workload:
    experiment, calls, tested = command.experiment, [], 0
    plan = divide_budget(experiment, command.targets)
    for target in command.targets:
        domain = target.domain
        test = plan.tests[domain.name].load(domain.samples, target.labels)
        train = target.plan_search("train", plan.questions // 4 * experiment.has_proposer)
        validation = target.plan_search("validation", plan.questions // 2)
        calls += judge_calls(experiment, evaluations_to_test(test), _requests(target.seed, cases_of(test)))
        calls += judge_calls(experiment, target.question_cost * plan.questions, _search_requests(target, validation))
        calls += _predictions(experiment, target.predictor, domain, [*train.turing, *validation.turing, *test.turing])
        tested += evaluations_to_test(test)
    searches, rounds = len(command.targets), experiment.search.rounds
    calls += agent_calls(experiment, 0 if experiment.search.proposer else searches * rounds, calls[0].size)
    waits = searches * Schedule(plan.questions, rounds).count_rounds() + 1
    searching = plan.questions * sum(target.question_cost for target in command.targets)
    return Workload(searching + tested, tested, calls, waits)


def cases_of(plan: ExamPlan) -> list[Case]:
    """In the order in which they are judged. A pair of the Turing test is about as long as a case."""
    pairs = [Case(sample, f"{order}{sample.observation}") for sample in plan.turing for order in range(2)]
    distinct = {case.key: case for case in (*plan.cases, *pairs)}
    return [distinct[key] for key in sorted(distinct)]


def _requests(prompt: JudgePrompt, cases: Sequence[Case]) -> Iterator[Sequence[Message]]:
    return (prompt.messages(case.sample, case.text) for case in cases)


def _search_requests(target: TuningTarget, plan: ExamPlan) -> Iterator[Sequence[Message]]:
    """Each question meets a rubric of its own."""
    questions = [[each.reference, each.changed] for each in plan.perturbations]
    questions += [cases_of(ExamPlan({}, [sample])) for sample in plan.turing]
    questions += [list(each.cases) for each in plan.labelled]
    for number, cases in enumerate(questions):
        yield from _requests(target.seed.with_guidance([*target.seed.guidance, f"{number} rule"]), cases)


def _predictions(
    experiment: Experiment, predictor: Predictor | None, domain: Domain, samples: Sequence[Sample]
) -> list[Calls]:
    if not samples or not predictor or predictor.stored is not None:
        return []
    return [prediction_calls(experiment, [(domain.seed, sample) for sample in samples], len(samples))]
