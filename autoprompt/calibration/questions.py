"""What a rubric is tuned on: questions with a known answer, each worth 100 if the judge gets it right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from statistics import fmean

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import Case, Perturbation, texts
from autoprompt.data.layout import strip_marker
from autoprompt.run.journal import Journal
from autoprompt.run.steps import Batch, Measurement, Task
from autoprompt.scoring.rubric import Rubric

QUESTION_COST = 2
"""Evaluations: a question has two texts, or one pair in two orders."""
TURING = "turing"
"""The kind of perturbation whose changed text is a world model's, and that is asked blind."""


@dataclass(frozen=True)
class Question:
    rubric: Rubric
    perturbation: Perturbation
    repeat: int = 0


@dataclass(frozen=True)
class Answer:
    score: float | None
    critique: str = ""
    """What the judge got wrong, or why there is no score."""


def turing_perturbation(simulated: Case) -> Perturbation:
    return Perturbation(TURING, Case(simulated.sample, strip_marker(simulated.sample.observation)), simulated)


@dataclass(frozen=True)
class Panel:
    """The experiment's judges. A question's score is their mean."""

    runners: Sequence[JudgeRunner]
    journal: Journal

    def batch(self, questions: Sequence[Question]) -> Batch:
        tasks = [Task(partial(self._measure, each), each.perturbation.sample.trajectory.unit) for each in questions]
        return Batch(tasks, self.runners[0].width)

    async def _measure(self, question: Question, cause: str) -> Measurement:
        answer = Answer(None, cause) if cause else await self._answer(question)
        details = self.journal.keep({"case": question.perturbation.id, "critique": answer.critique})
        return Measurement(
            answer.score, 0, answer.critique if answer.score is None else "", question.rubric.hash, details
        )

    async def _answer(self, question: Question) -> Answer:
        ask = _spot if question.perturbation.kind == TURING else _rank
        answers = [await ask(runner, question) for runner in self.runners]
        worst = min(answers, key=lambda answer: -1 if answer.score is None else answer.score)
        return worst if worst.score is None else replace(worst, score=fmean(answer.score or 0 for answer in answers))


async def _rank(runner: JudgeRunner, question: Question) -> Answer:
    perturbation = question.perturbation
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
    comparison = await runner.spot_one(question.rubric, replace(question.perturbation.changed, repeat=question.repeat))
    if comparison.error:
        return Answer(None, comparison.error)
    return Answer(100) if comparison.choices == ("first", "first") else Answer(0, texts().turing_critique)
