"""How long to wait for a reply: long enough for the longest thought, and no longer for a call that hangs."""

import asyncio
from collections.abc import Awaitable, Callable
from typing import TypeVar

from autoprompt.models.calls import Reply
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

Result = TypeVar("Result")

USUAL_MAX_TOKENS = 32_768
"""Assumed where neither the user nor the server bounds a reply."""
LEAST_SECONDS = 60.0
REPLIES_TO_LEARN = 8


class AdaptiveTimeout:
    """The wait follows the server's pace for a token, not its time for a reply. Cutting off replies for being
    unusually long would draw them again until they came out short, and so bias the scores."""

    def __init__(self) -> None:
        self._replies = self._tokens = 0
        self._seconds = self._slowest = 0.0

    async def wait(self, sending: Awaitable[Reply], spec: ModelSpec, timeouts: int) -> Reply:
        """`timeouts` counts those that this call has already had."""
        clock = asyncio.get_running_loop().time
        start = clock()
        reply = await within(lambda: spec.timeout or self._allow(spec, timeouts), sending)
        seconds = clock() - start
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


async def within(allowed: Callable[[], float], work: Awaitable[Result]) -> Result:
    """`allowed` gives the seconds for `work`. It is asked again while we wait, as other replies may change it."""
    loop = asyncio.get_running_loop()
    start = loop.time()
    timer: asyncio.TimerHandle

    def look() -> None:
        nonlocal timer
        left = start + allowed() - loop.time()
        if left <= 0:
            deadline.reschedule(start)
        else:
            timer = loop.call_later(min(left, LEAST_SECONDS / 4), look)

    try:
        async with asyncio.timeout(None) as deadline:
            timer = loop.call_later(min(allowed(), LEAST_SECONDS / 4), look)
            try:
                return await work
            finally:
                timer.cancel()
    except TimeoutError:
        raise FaultError(Kind.TIMED_OUT, f"no reply within {round(allowed(), 2):g} s") from None
