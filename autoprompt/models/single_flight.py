"""Calls in flight: equal ones share a task, and an error that ends the run reaches them all."""

import asyncio
import time
from collections import Counter
from collections.abc import Callable, Coroutine, Iterator
from contextlib import contextmanager
from typing import Any

from autoprompt.errors import AutoPromptError, CallError, InputError
from autoprompt.models.calls import Reply

FATAL_SECONDS = 5.0
"""A run ends at such an error. A gateway that lives on, as in a simulator, tries again after this long."""


class SingleFlight:
    def __init__(self) -> None:
        self._tasks: dict[str, asyncio.Task[Reply]] = {}
        self._waiting: Counter[asyncio.Task[Reply]] = Counter()
        self._sending: set[asyncio.Task[Any] | None] = set()
        self._fatal_error: AutoPromptError | None = None
        self._fatal_until = 0.0

    def __contains__(self, key: str) -> bool:
        return key in self._tasks and self._tasks[key] in self._waiting

    async def join(self, key: str, fetch: Callable[[], Coroutine[Any, Any, Reply]]) -> Reply:
        """The reply of the flight under `key`, which starts if there is none and ends if nobody waits for it."""
        if self._fatal_error and not self._tasks and time.monotonic() > self._fatal_until:
            self._fatal_error = None
        if self._fatal_error and key not in self:
            raise await self._wind_down(self._fatal_error)
        if key not in self:
            self._tasks[key] = asyncio.create_task(self._run(fetch))
        task = self._tasks[key]
        self._waiting[task] += 1
        try:
            await asyncio.wait([task])
        finally:
            self._waiting[task] -= 1
            if not self._waiting[task]:
                del self._waiting[task]
                task.cancel()
                task.add_done_callback(lambda _: self._forget(key, task))
        if self._fatal_error and (task.cancelled() or task.exception()):
            raise await self._wind_down(self._fatal_error)
        return task.result()

    @contextmanager
    def sending(self) -> Iterator[None]:
        """Marks the time in which a call is costing something."""
        task = asyncio.current_task()
        self._sending.add(task)
        try:
            yield
        finally:
            self._sending.discard(task)
            if self._fatal_error and task:
                asyncio.get_running_loop().call_soon(task.cancel)  # In case it goes on to wait for a retry.

    def stop(self, error: AutoPromptError) -> None:
        """Start nothing more. What has been sent is paid for, so it may finish, unless the user must act at once."""
        self._fatal_error, self._fatal_until = self._fatal_error or error, time.monotonic() + FATAL_SECONDS
        for task in self._tasks.values():
            if task is not asyncio.current_task() and (isinstance(error, InputError) or task not in self._sending):
                task.cancel()

    async def close(self) -> None:
        tasks = list(self._tasks.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)

    async def _run(self, fetch: Callable[[], Coroutine[Any, Any, Reply]]) -> Reply:
        try:
            return await fetch()
        except AutoPromptError as error:
            if not isinstance(error, CallError):
                self.stop(error)
            raise

    async def _wind_down(self, error: AutoPromptError) -> AutoPromptError:
        if running := [task for task in self._tasks.values() if not task.done()]:
            await asyncio.wait(running)
        return error.with_traceback(None)

    def _forget(self, key: str, task: asyncio.Task[Reply]) -> None:
        if self._tasks.get(key) is task:
            del self._tasks[key]
        if not task.cancelled():
            task.exception()  # Else asyncio logs an error that nobody was left to read.
