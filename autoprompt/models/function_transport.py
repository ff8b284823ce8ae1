"""The transport for a model that is a Python function."""

import asyncio
import math
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial

from autoprompt.errors import AutoPromptError, InputError
from autoprompt.functions.calling import call, explain
from autoprompt.models.calls import Arrival, Reply, Request
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.settings import ModelSpec

CHARS_A_TOKEN = 4
"""A function reports no usage, so limits and prices rest on this estimate."""
_SECONDS_TO_END = 5
# Trying again would not mend these.
_BUGS = (ArithmeticError, AssertionError, AttributeError, ImportError, LookupError, NameError, TypeError)


class FunctionTransport:
    def __init__(self, spec: ModelSpec, key: str) -> None:
        assert spec.function
        self._function, self._key = spec.function.loaded(key), key
        self._threads = ThreadPoolExecutor(spec.concurrency, "autoprompt-function")

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        try:
            text = await call(partial(self._function, **spec.keywords()), messages, threads=self._threads)
        except AutoPromptError:
            raise
        except _BUGS as error:
            fault = explain(error, self._function)
            raise InputError(f"{self._key}: {fault}. Correct {spec.model}, and run again.") from error
        except Exception as error:
            kind = Kind.THROTTLED if getattr(error, "status_code", None) == 429 else Kind.GARBLED
            raise FaultError(kind, explain(error, self._function)) from error
        if text is None:  # as a client gives for a refusal
            raise FaultError(Kind.GARBLED, "it returned None, not the reply's text")
        if not isinstance(text, str):
            raise InputError(f"{self._key}: {spec.model} returned {text!r:.80}. Return the reply's text, as a str.")
        kept = text[: spec.max_tokens * CHARS_A_TOKEN] if spec.max_tokens else text
        return Reply(
            kept,
            finish="stop" if kept == text else "length",
            prompt_tokens=sum(_tokens(message.content) for message in request.messages),
            completion_tokens=_tokens(kept),
        )

    async def close(self) -> None:
        """A thread cannot be stopped. A short wait lets most calls end before the run returns."""
        self._threads.shutdown(wait=False, cancel_futures=True)
        waiter = ThreadPoolExecutor(1)
        with suppress(TimeoutError):
            await asyncio.wait_for(asyncio.wrap_future(waiter.submit(self._threads.shutdown)), _SECONDS_TO_END)
        waiter.shutdown(wait=False)


def _tokens(text: str) -> int:
    return math.ceil(len(text) / CHARS_A_TOKEN)
