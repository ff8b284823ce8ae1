"""Calling a user's function, sync or async, without holding up the run."""

import asyncio
import inspect
import time
import traceback
from collections.abc import Awaitable, Callable
from concurrent.futures import Executor
from contextvars import ContextVar, copy_context
from functools import partial
from typing import Any

CALLERS_LOOP: ContextVar[asyncio.AbstractEventLoop | None] = ContextVar("callers_loop", default=None)
"""The loop that awaits the run. The user's async clients belong to it, so their functions run there."""
_QUICK_SECONDS = 0.02


async def call(function: Callable[..., Any], *arguments: Any, threads: Executor | None = None) -> Any:
    """Call a function and await its result. A sync one gets a thread, since it may block."""
    if inspect.iscoroutinefunction(function):
        result = function(*arguments)
    else:
        work = partial(copy_context().run, _guarded, function, *arguments)
        result = await asyncio.get_running_loop().run_in_executor(threads, work)
    return await _finished(result)


class MostlyQuick:
    """Calls a function that is usually instant, as a metric is, without the cost of a thread.

    It runs on the event loop once it has been quick, and goes back to threads for good if it is slow or fails there. So
    the function must be safe to call twice.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        self.function = function
        self._was_quick = self._was_slow = False

    async def __call__(self, *arguments: Any) -> Any:
        if self._was_quick and not self._was_slow:
            try:
                result = _guarded(self._timed, *arguments)
            except Exception:  # It may need an event loop of its own.
                self._was_slow = True
            else:
                return await _finished(result)
        return await call(self._timed, *arguments)

    def _timed(self, *arguments: Any) -> Any:
        started = time.monotonic()
        result = self.function(*arguments)
        if time.monotonic() - started < _QUICK_SECONDS:
            self._was_quick = True
        else:
            self._was_slow = True
        return result


def explain(error: BaseException, function: Callable[..., Any] | None = None, file: str = "") -> str:
    """The error, after the last line that it passed in the function's own file."""
    error = error.__cause__ if isinstance(error, _EscapedError) and error.__cause__ else error
    frames = traceback.extract_tb(error.__traceback__)
    if function is not None:
        inner = inspect.unwrap(getattr(function, "func", function))
        code = getattr(inner, "__code__", None) or getattr(type(inner).__call__, "__code__", None)
        file = code.co_filename if code else ""
    lines = [f"{frame.filename}:{frame.lineno}: " for frame in frames if frame.filename == file]
    return f"{lines[-1] if lines else ''}{type(error).__name__}: {error}".rstrip(": .")


class _EscapedError(RuntimeError):
    """A future cannot hold `StopIteration`, and `SystemExit` would end the event loop."""


def _guarded(function: Callable[..., Any], *arguments: Any) -> Any:
    try:
        return function(*arguments)
    except (StopIteration, SystemExit) as error:
        raise _EscapedError from error


async def _finished(result: Any) -> Any:
    if not inspect.isawaitable(result):
        return result
    if (loop := CALLERS_LOOP.get()) is None:
        return await result
    return await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(_awaited(result), loop))


async def _awaited(result: Awaitable[Any]) -> Any:
    return await result
