"""Running one judge over cases. The real observation is judged like any other text: there is no shortcut."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from autoprompt.calibration.perturbations import Case
from autoprompt.errors import CallError
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model, Reply, Request
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.excerpts import clip
from autoprompt.scoring.judge import Judge, mean_dimensions
from autoprompt.scoring.pairwise import PairwiseJudge, Preference
from autoprompt.scoring.rubric import JudgePrompt, Rubric
from autoprompt.scoring.settings import Judging

_ANALYSIS_CHARS = 1500


@dataclass(frozen=True)
class Grade:
    """A case's score from 0 to 100, as a search would see it: the mean of `judging.repeats` judgements."""

    score: float | None
    dimensions: Mapping[str, float] = field(default_factory=dict)
    critique: str = ""
    asked_again: bool = False
    error: str = ""
    analysis: str = ""

    @property
    def reasoning(self) -> str:
        return " ".join(filter(None, (self.analysis, self.critique)))


@dataclass(frozen=True)
class Grades:
    """One judge's grades, by case."""

    by_key: Mapping[tuple[str, str, int], Grade]

    def __getitem__(self, case: Case) -> Grade:
        return self.by_key[case.key]

    def difference(self, first: Case, second: Case) -> float | None:
        """The first case's score less the second's, or None if either went unscored."""
        a, b = self[first].score, self[second].score
        return None if a is None or b is None else a - b


@dataclass
class Meter:
    """A model that keeps its replies' counts. They hold whether or not the ledger had them, unlike the run's usage."""

    model: Model
    calls: int = 0
    prompt_tokens: int = 0
    cached_tokens: int = 0
    completion_tokens: int = 0
    failures: list[str] = field(default_factory=list)

    @property
    def spec(self) -> ModelSpec:
        return self.model.spec

    async def complete(self, request: Request) -> Reply:
        try:
            reply = await self.model.complete(request)
        except CallError as error:
            self.failures.append(str(error))
            raise
        self.calls += 1
        self.prompt_tokens += reply.prompt_tokens
        self.cached_tokens += reply.cached_tokens
        self.completion_tokens += reply.completion_tokens
        return reply


@dataclass(frozen=True)
class JudgeRunner:
    """Has one judge model grade cases, or take the Turing test on them."""

    model: Model
    options: Judging
    on_judged: Callable[[int], None] = lambda evaluations: None

    async def grade(self, prompt: JudgePrompt, cases: Iterable[Case]) -> Grades:
        """The grade of each case. Equal cases are judged once."""
        distinct = {case.key: case for case in cases}
        keys = sorted(distinct)  # a sample's cases share a prefix, which a server keeps if they come together
        grades = await run_all(keys, lambda key: self.grade_one(prompt, distinct[key]), limit=self.width)
        return Grades(dict(zip(keys, grades, strict=True)))

    async def grade_one(self, prompt: JudgePrompt, case: Case) -> Grade:
        judge, repeats = Judge(self.model, prompt, expected_value=self.options.expected_value), self.options.repeats
        judgements = []
        for repeat in range(case.repeat * repeats, (case.repeat + 1) * repeats):
            judgement = await judge.assess(case.sample, case.text, repeat)
            judgements.append(judgement)
            if judgement.error:
                break
        self.on_judged(1)
        asked_again = any(each.attempts > 1 for each in judgements)
        if judgement.error:
            return Grade(None, asked_again=asked_again, error=judgement.error)
        return Grade(
            fmean(each.score or 0 for each in judgements),
            mean_dimensions(prompt, judgements),
            " ".join(judgement.weaknesses),
            asked_again,
            analysis=clip(judgement.analysis, _ANALYSIS_CHARS),
        )

    async def spot(self, rubric: Rubric, simulated: Sequence[Case]) -> list[Preference]:
        """The blind Turing test of each prediction against its real observation, in both orders."""
        return await run_all(simulated, lambda case: self.spot_one(rubric, case), limit=self.width)

    async def spot_one(self, rubric: Rubric, case: Case) -> Preference:
        judge = PairwiseJudge(self.model, rubric, expected_value=self.options.expected_value)
        comparison = await judge.spot_real(case.sample, case.text, case.repeat)
        self.on_judged(2)
        return comparison

    @property
    def width(self) -> int:
        return 2 * self.model.spec.concurrency
