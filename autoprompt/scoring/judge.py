"""One model judging one prediction against the real observation."""

import logging
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.models.calls import Model, Reply, Request
from autoprompt.scoring.asking import Question, shared_places
from autoprompt.scoring.criteria import apply_criteria, find_criteria
from autoprompt.scoring.logprobs import TOP_LOGPROBS, chances
from autoprompt.scoring.parsing import Reading, read_judgement
from autoprompt.scoring.rubric import JudgePrompt, Rubric, combine

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Judgement:
    score: float | None = None
    """From 0 to 100, or None if the judge failed."""
    scores: Mapping[str, float] = field(default_factory=dict)
    """By dimension, on the rubric's own scale: the expected values where those were asked for."""
    strengths: tuple[str, ...] = ()
    weaknesses: tuple[str, ...] = ()
    raw: str = ""
    """The last reply."""
    attempts: int = 1
    error: str = ""
    """Why there are no scores."""
    analysis: str = ""
    failed: tuple[str, ...] = ()
    """The criteria that it fails. `score` has their cost, and `weaknesses` names them."""
    shortened: bool = False
    """The history was too long for the judge, which saw only its latest turns."""


def mean_dimensions(prompt: JudgePrompt, judgements: Sequence[Judgement]) -> dict[str, float]:
    """Each dimension's mean over several judgements of one prediction, from 0 to 100."""
    return {name: prompt.scale.percent(fmean(each.scores[name] for each in judgements)) for name in prompt.dimensions}


class Judge:
    """A model that scores predictions by one rubric, or by the reference prompts.

    A `verbatim` judge, like any with the reference prompts, neither shortens a history nor marks it for a cache.
    """

    def __init__(
        self,
        model: Model,
        prompt: JudgePrompt,
        *,
        expected_value: bool = False,
        attempts: int = 3,
        verbatim: bool = False,
    ) -> None:
        if attempts < 1:
            raise InputError(f"A judge needs at least 1 attempt, not {attempts}.")
        if expected_value and prompt.scale.high > 9:
            raise InputError(
                f"judging.expected_value needs scores of one digit, and the rubric's scale goes to {prompt.scale.high}."
                " Lower scale.high to 9 or less, or turn expected_value off."
            )
        self.model = model
        self.prompt = prompt
        self.expected_value = expected_value
        self.attempts = attempts
        self._verbatim = verbatim or not isinstance(prompt, Rubric)
        self._warned = False

    async def assess(self, sample: Sample, prediction: str, repeat: int = 0) -> Judgement:
        """`prediction` is the extracted observation. A failed call or an unreadable reply gives only `error`."""
        prompt = self.prompt

        def write(shown: Sample) -> Request:
            messages = prompt.messages(shown, prediction)
            return Request(
                messages,
                schema=prompt.schema,
                top_logprobs=TOP_LOGPROBS if self.expected_value else 0,
                repeat=repeat,
                affinity=sample.trajectory.unit,
                shared=() if self._verbatim else shared_places(messages, sample.action, prediction),
            )

        def read(reply: Reply) -> tuple[Reading, Reply]:
            cut_off, criteria = reply.finish == "length", tuple(prompt.criteria)
            reading = read_judgement(
                reply.text, prompt.dimensions, prompt.scale, shown=prediction, cut_off=cut_off, criteria=criteria
            )
            return reading, reply

        question = Question(write, read, self.attempts, prompt.wording)
        answer = await question.ask(self.model, sample, shorten=not self._verbatim)
        if answer.value is None:
            return Judgement(raw=answer.raw, attempts=answer.attempts, error=answer.error)
        reading, reply = answer.value
        scores = self._expected(reading, reply) if self.expected_value else reading.scores
        score = prompt.scale.percent(combine(scores, prompt.weights))
        failures = (f"It fails the criterion {name}: {prompt.criteria[name].check.strip()}" for name in reading.failed)
        return Judgement(
            score=apply_criteria(score, find_criteria(prompt, [reading.failed])),
            scores=scores,
            strengths=reading.strengths,
            weaknesses=(*reading.weaknesses, *failures),
            raw=answer.raw,
            attempts=answer.attempts,
            analysis=reading.analysis,
            failed=reading.failed,
            shortened=answer.shortened,
        )

    def _expected(self, reading: Reading, reply: Reply) -> dict[str, float]:
        if not reply.logprobs and not self._warned:
            self._warned = True
            log.warning("The judge %s sends no logprobs, so its stated scores are used.", self.model.spec.model)
        scale = self.prompt.scale
        digits = [str(digit) for digit in range(scale.low, scale.high + 1)]
        scores = dict(reading.scores)
        for name, stated in reading.scores.items():
            # The first digit of 4.5 says nothing of what else the judge considered.
            if stated.is_integer() and (shares := chances(reply, reading.offsets[name], digits)):
                mean = math.fsum(int(digit) * share for digit, share in shares.items())
                scores[name] = min(max(mean, float(scale.low)), float(scale.high))
        return scores
