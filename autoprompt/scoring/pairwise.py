"""A judge picking the real one of two observations. It is asked in both orders, since judges favour a position."""

from dataclasses import dataclass
from typing import Literal

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Message, Model, Reply, Request
from autoprompt.scoring.asking import Asked, Question, shared_places
from autoprompt.scoring.fields import values_of
from autoprompt.scoring.logprobs import TOP_LOGPROBS, chances
from autoprompt.scoring.loose_json import Scalar
from autoprompt.scoring.parsing import UnreadableError, final_answer
from autoprompt.scoring.rubric import Rubric, object_schema
from autoprompt.scoring.thinking import after_thinking
from autoprompt.scoring.wording import render

Side = Literal["first", "second", "tie"]
_ATTEMPTS = 3
_CHANCE_OF_A = {"a": 1.0, "b": 0.0, "tie": 0.5}


@dataclass(frozen=True)
class Preference:
    """A judge's choice between the real observation, `first`, and a simulated one, `second`."""

    leanings: tuple[float, ...] = ()
    """How far the judge chose `first`, from 0 to 1: when it was shown first, then when it was shown last."""
    error: str = ""
    """Why there are no leanings."""

    @property
    def choices(self) -> tuple[Side, ...]:
        """The choice in each order."""
        return tuple(_side(leaning) for leaning in self.leanings)

    @property
    def first_position(self) -> float | None:
        """The share of the two choices that went to whatever was shown first. An unbiased judge averages 0.5."""
        if not self.leanings:
            return None
        forward, backward = ({"first": 1.0, "tie": 0.5, "second": 0.0}[choice] for choice in self.choices)
        return (forward + 1 - backward) / 2


def _side(leaning: float) -> Side:
    if abs(leaning - 0.5) < 1e-9:
        return "tie"
    return "first" if leaning > 0.5 else "second"


class PairwiseJudge:
    """The judge of a blind Turing test.

    With `expected_value`, a leaning is the choice's probability by the logprobs, where the server sends them.
    """

    def __init__(self, model: Model, rubric: Rubric, *, expected_value: bool = False) -> None:
        self.model = model
        self.rubric = rubric
        self.expected_value = expected_value

    async def spot_real(self, sample: Sample, simulated: str, repeat: int = 0) -> Preference:
        """Asks which observation is the real one. The right answer is `first`."""
        real, simulated = strip_marker(sample.observation), simulated.strip()
        orders = [(real, simulated), (simulated, real)]
        forward, backward = await run_all(orders, lambda pair: self._choose(sample, *pair, repeat), limit=2)
        if forward.value is None or backward.value is None:
            return Preference(error=forward.error or backward.error)
        return Preference((forward.value, 1 - backward.value))

    async def _choose(self, sample: Sample, a: str, b: str, repeat: int) -> Asked[float]:
        wording = self.rubric.wording
        analysis = {"analysis": {"type": "string"}} if self.rubric.reasoning else {}
        choice = {"type": "string", "enum": ["A", "B"]}

        def write(shown: Sample) -> Request:
            # The wording that runs have stored names `blind` and `truth`.
            values = {**self.rubric.values(shown), "blind": True, "truth": "", "a": a, "b": b}
            system, user = render(wording.pairwise_system, values), render(wording.pairwise_user, values)
            messages = Message("system", system), Message("user", user)
            return Request(
                messages,
                schema=object_schema({**analysis, "choice": choice}),
                top_logprobs=TOP_LOGPROBS if self.expected_value else 0,
                repeat=repeat,
                affinity=sample.trajectory.unit,
                shared=shared_places(messages, sample.action, a),
            )

        question = Question(write, lambda reply: self._chance_of_a(reply, f"{a}\n{b}"), _ATTEMPTS, wording)
        return await question.ask(self.model, sample)

    def _chance_of_a(self, reply: Reply, shown: str) -> float:
        cut_off = reply.finish == "length"
        if not cut_off and (alone := _named(after_thinking(reply.text))) in _CHANCE_OF_A:
            return _CHANCE_OF_A[alone]
        stated = values_of(final_answer(reply.text, ["choice"], shown=shown, cut_off=cut_off), "choice")
        named = {_named(value.text) if isinstance(value, Scalar) else "" for value in stated}
        if len(named) != 1 or not named <= _CHANCE_OF_A.keys() or not isinstance(stated[-1], Scalar):
            raise UnreadableError("'choice' is not one of the options")
        if self.expected_value and (shares := chances(reply, stated[-1].start, ("A", "B", "tie"))):
            return shares["A"] + shares["tie"] / 2
        return _CHANCE_OF_A[named.pop()]


def _named(text: str) -> str:
    return text.strip(" \n*.\"'()[]").lower().removeprefix("observation ")
