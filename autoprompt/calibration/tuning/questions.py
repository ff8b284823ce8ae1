"""What a rubric is tuned on: questions with a known answer, each worth up to 100."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from autoprompt.calibration.human_agreement import LabelReader
from autoprompt.calibration.judge_runner import Grades, JudgeRunner
from autoprompt.calibration.labels import Labelled
from autoprompt.calibration.perturbations import Case, Perturbation, texts
from autoprompt.calibration.tuning.label_texts import disagreement
from autoprompt.data.layout import strip_marker
from autoprompt.run.journal import Journal
from autoprompt.run.steps import Batch, Measurement, Task
from autoprompt.scoring.rubric import Rubric

QUESTION_COST = 2
"""Evaluations: a question has two texts, or one pair in two orders."""
TURING = "turing"
"""The kind of perturbation whose changed text is a world model's, and that is asked blind."""


Subject = Perturbation | Labelled


@dataclass(frozen=True)
class Question:
    rubric: Rubric
    subject: Subject
    repeat: int = 0


@dataclass(frozen=True)
class Answer:
    score: float | None
    critique: str = ""
    """What the judge got wrong, or why there is no score."""
    scores: tuple[tuple[float, float], ...] = ()
    """Of a prediction that people scored: each of their scores, with the judge's."""


def turing_perturbation(simulated: Case) -> Perturbation:
    return Perturbation(TURING, Case(simulated.sample, strip_marker(simulated.sample.observation)), simulated)


@dataclass(frozen=True)
class Panel:
    """The experiment's judges. A question's score is their mean."""

    runners: Sequence[JudgeRunner]
    journal: Journal
    reader: LabelReader

    def batch(self, questions: Sequence[Question]) -> Batch:
        tasks = [Task(partial(self._measure, each), each.subject.sample.trajectory.unit) for each in questions]
        return Batch(tasks, self.runners[0].width)

    async def _measure(self, question: Question, cause: str) -> Measurement:
        answer = Answer(None, cause) if cause else await self._answer(question)
        scores = {"scores": answer.scores} if answer.scores else {}
        details = self.journal.keep({"case": question.subject.id, "critique": answer.critique, **scores})
        return Measurement(
            answer.score, 0, answer.critique if answer.score is None else "", question.rubric.hash, details
        )

    async def _answer(self, question: Question) -> Answer:
        answers = [await self._ask(runner, question) for runner in self.runners]
        worst = min(answers, key=lambda answer: -1 if answer.score is None else answer.score)
        return worst if worst.score is None else replace(worst, score=fmean(answer.score or 0 for answer in answers))

    async def _ask(self, runner: JudgeRunner, question: Question) -> Answer:
        if isinstance(question.subject, Labelled):
            return await self._agree(runner, question, question.subject)
        if question.subject.kind == TURING:
            return await _spot(runner, question)
        return await _rank(runner, question, question.subject)

    async def _agree(self, runner: JudgeRunner, question: Question, labelled: Labelled) -> Answer:
        graded = {}
        for case in labelled.cases:
            graded[case.key] = await runner.grade_one(question.rubric, replace(case, repeat=question.repeat))
        grades = Grades(graded)
        if (gap := self.reader.gap(labelled, grades)) is None:
            return Answer(None, next(grade.error for grade in graded.values() if grade.score is None))
        critique = disagreement(labelled, grades, self.reader, question.rubric) if gap else ""
        return Answer(100 - gap, critique, tuple(self.reader.both_scores(labelled, grades[labelled.cases[0]]).values()))


async def _rank(runner: JudgeRunner, question: Question, perturbation: Perturbation) -> Answer:
    before, after = [
        await runner.grade_one(question.rubric, replace(case, repeat=question.repeat))
        for case in (perturbation.reference, perturbation.changed)
    ]
    if before.score is None or after.score is None:
        return Answer(None, before.error or after.error)
    if perturbation.passes(before.score - after.score):
        return Answer(100)
    facts = {"before": before.score, "after": after.score, "weaknesses": after.critique}
    return Answer(0, texts().critique.format(change=texts().changes[perturbation.kind], **facts).strip())


async def _spot(runner: JudgeRunner, question: Question) -> Answer:
    comparison = await runner.spot_one(question.rubric, replace(question.subject.changed, repeat=question.repeat))
    if comparison.error:
        return Answer(None, comparison.error)
    return Answer(100) if comparison.choices == ("first", "first") else Answer(0, texts().turing_critique)
