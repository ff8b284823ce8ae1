"""Asking a judge until its reply can be read, with as much of the history as it takes."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count
from typing import Generic, TypeVar

from autoprompt.data.trajectory import Sample, Turn
from autoprompt.errors import CallError, NotStoredError
from autoprompt.models.calls import Message, Model, Reply, Request
from autoprompt.scoring.parsing import UnreadableError
from autoprompt.scoring.wording import Wording, render

T = TypeVar("T")
_ECHOED_CHARS = 2000
NEXT_DRAW = 2**40
"""Added to a request's `repeat` to ask it afresh."""


@dataclass(frozen=True)
class Asked(Generic[T]):
    """What was read from a judge's reply. If nothing was, `value` is None and `error` says why."""

    value: T | None
    raw: str
    attempts: int
    error: str = ""
    shortened: bool = False
    """The judge was shown only the latest turns."""
    is_too_long: bool = False
    is_old: bool = False
    """It failed on replies that an earlier command stored."""


@dataclass(frozen=True)
class Question(Generic[T]):
    """How to write a request to a judge, and how to read its reply."""

    write: Callable[[Sample], Request]
    read: Callable[[Reply], T]
    attempts: int
    wording: Wording

    async def ask(self, model: Model, sample: Sample, *, shorten: bool = True) -> Asked[T]:
        """Asks the judge. If the ledger holds only unreadable replies from an earlier command, it asks afresh."""
        failed: Asked[T] | None = None
        for draw in count():
            samples = _ever_shorter(sample) if shorten else [sample]
            try:
                asked = await self._ask_fitting(model, samples, draw)
            except CallError as error:
                if failed and isinstance(error, NotStoredError):
                    return failed
                return Asked(None, "", 1, f"The call to the judge failed: {error}")
            if not asked.is_old:
                break
            failed = asked
        return asked

    async def _ask_fitting(self, model: Model, samples: Iterable[Sample], draw: int) -> Asked[T]:
        """Asks about the first of these samples that fits the judge's context."""
        for cuts, sample in enumerate(samples):
            request = self.write(sample)
            asked = await self._ask_correcting(model, replace(request, repeat=request.repeat + draw * NEXT_DRAW))
            if not asked.is_too_long:
                return replace(asked, shortened=True) if cuts else asked
        return asked

    async def _ask_correcting(self, model: Model, request: Request) -> Asked[T]:
        """Each new attempt says what was wrong, since the same request would get the same reply."""
        raw, problem, cut_off = "", "", False
        for attempt in range(1, self.attempts + 1):
            reply = await model.complete(request)
            if reply.finish == "too_long":
                error = "The request is too long for the judge. Use one with a longer context."
                return Asked(None, raw, attempt, error, is_too_long=True, is_old=reply.is_old)
            raw, cut_off = reply.text, reply.finish == "length"
            try:
                return Asked(self.read(reply), raw, attempt)
            except UnreadableError as unreadable:
                problem = str(unreadable)
            correction = render(self.wording.retry, {"problem": problem, "cut_off": cut_off})
            # Some providers refuse an empty message.
            echo = Message("assistant", raw[-_ECHOED_CHARS:].strip() or "…")
            request = replace(request, messages=(*request.messages, echo, Message("user", correction)))
        cure = " Raise the judge's max_tokens." if cut_off else ""
        tries = "1 attempt" if self.attempts == 1 else f"{self.attempts} attempts"
        error = f"The judge's reply could not be read in {tries}: {(reply.why_empty() or problem).rstrip('.')}.{cure}"
        return Asked(None, raw, self.attempts, error, is_old=reply.is_old)


def _ever_shorter(sample: Sample) -> Iterator[Sample]:
    """The sample, then with the later half of its history, then with the later half of that, down to none.

    The steps are coarse, so that two predictions of one turn are nearly always judged beside the same history.
    """
    yield sample
    kept = sample.index
    while kept:
        kept //= 2
        yield with_latest_turns(sample, kept)


def with_latest_turns(sample: Sample, kept: int) -> Sample:
    dropped = sample.index - kept
    if not dropped:
        return sample
    gap = Turn(f"[The first {dropped} turns are left out here. The simulator saw them.]", "")
    turns = (gap, *sample.trajectory.turns[dropped : sample.index + 1])
    return Sample(replace(sample.trajectory, turns=turns, checks=(), targets=None), len(turns) - 1)


def shared_places(messages: Sequence[Message], action: str, judged: str) -> tuple[int, ...]:
    """Where the rubric ends, where the history does, and where the text begins that differs between predictions."""
    start, last = sum(len(message.content) for message in messages[:-1]), messages[-1].content
    before_judged = max(last.rfind(judged), 0)
    return start, start + max(last.rfind(action, 0, before_judged), 0), start + before_judged
