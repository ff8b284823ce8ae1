"""What a rubric is tuned on: questions with a known answer, each worth 100 if the judge gets it right."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from statistics import fmean

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import Case, Perturbation, texts
from autoprompt.data.layout import strip_marker
from autoprompt.errors import RunError
from autoprompt.models.batch import run_all
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.scoring.rubric import Rubric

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
    ledger: Ledger
    replay: bool = False

    async def ask(self, step: str, questions: Sequence[Question], *, close_at: float) -> list[Answer]:
        """Once the share `close_at` is scored the step closes, and what is missing stays so. Under that it stops."""
        name = f"step/{step}"
        missing: dict[str, str] | None = self.ledger.record(name)
        if missing is None and self.replay:
            raise RunError(f"The run never finished {step}, so it cannot be replayed. Run it without --replay.")

        async def work(n: int) -> Answer:
            return Answer(None, missing[str(n)]) if missing and str(n) in missing else await self._answer(questions[n])

        answers = await run_all(range(len(questions)), work, limit=self.runners[0].width)
        unscored = {str(n): answer.critique for n, answer in enumerate(answers) if answer.score is None}
        if len(unscored) > (1 - close_at) * len(answers):
            raise RunError(
                f"The run stopped at {step}, where {len(unscored)} of {len(answers)} cases went unscored: "
                f"{next(iter(unscored.values()))} Finished calls are kept, and the same command tries the rest again."
            )
        if missing is None:
            self.ledger.close_record(name, unscored)
        return answers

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
