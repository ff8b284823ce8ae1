"""How long a call may stay silent: long enough for a hidden thought, and no longer for a call that hangs."""

import asyncio
import time
from collections.abc import Awaitable, Callable
from typing import TypeVar

from autoprompt.models.calls import Arrival, Reply
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

Result = TypeVar("Result")

USUAL_MAX_TOKENS = 32_768
"""Assumed where neither the user nor the server bounds a reply."""
LEAST_SECONDS = 60.0
LONGEST_PAUSE = 600.0
"""Seconds between two pieces of a reply's text."""
REPLIES_TO_LEARN = 8


class AdaptiveTimeout:
    """A timeout that follows the server's pace for a token, not its time for a reply.

    Cutting off unusually long replies would draw them again until they came out short, and so bias the scores.
    """

    def __init__(self) -> None:
        self._replies = self._tokens = 0
        self._seconds = self._slowest = 0.0

    async def wait(self, sending: Awaitable[Reply], arrival: Arrival, spec: ModelSpec, timeouts: int) -> Reply:
        """`timeouts` counts those that this call has already had."""
        start = time.monotonic()

        def deadline() -> float:
            usual = self._allow(spec, timeouts)
            if arrival.last_text is not None:
                usual = min(usual, LONGEST_PAUSE * (1 + timeouts))
            silence = spec.timeout or usual
            # A proxy's keep-alives do not show that the model behind it is alive.
            return min(arrival.last_sign + silence, (arrival.last_text or start) + max(silence, usual))

        try:
            reply = await _until(deadline, sending)
        except TimeoutError:
            silent = time.monotonic() - (arrival.last_text or start)
            raise FaultError(Kind.TIMED_OUT, f"no text for {silent:.{0 if silent > 10 else 1}f} s") from None
        seconds = time.monotonic() - start
        if reply.completion_tokens:
            self._replies += 1
            self._tokens += reply.completion_tokens
            self._seconds += seconds
            self._slowest = max(self._slowest, seconds)
        return reply

    def _allow(self, spec: ModelSpec, timeouts: int) -> float:
        tokens = spec.max_tokens or USUAL_MAX_TOKENS
        seconds = 300 + tokens / 10
        if self._replies >= REPLIES_TO_LEARN:
            learnt = LEAST_SECONDS + 4 * (self._slowest + tokens * self._seconds / self._tokens)
            seconds = min(learnt, max(seconds, 4 * self._slowest))
        return seconds * (1 + timeouts)


async def within(seconds: float, work: Awaitable[Result]) -> Result:
    try:
        return await asyncio.wait_for(work, seconds)
    except TimeoutError:
        raise FaultError(Kind.TIMED_OUT, f"no reply within {seconds:g} s") from None


async def _until(deadline: Callable[[], float], work: Awaitable[Result]) -> Result:
    """`deadline` is asked again while we wait, since each chunk moves it, and so do other replies."""
    loop = asyncio.get_running_loop()
    timer: asyncio.Handle | None = None

    def look() -> None:
        nonlocal timer
        left = deadline() - time.monotonic()
        if left <= 0:
            timeout.reschedule(loop.time())
        else:
            timer = loop.call_later(min(left, LEAST_SECONDS / 4), look)

    async with asyncio.timeout(None) as timeout:
        look()
        try:
            return await work
        finally:
            if timer:
                timer.cancel()
