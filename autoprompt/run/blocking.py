"""Runs have an event loop of their own. This lets sync and async code wait for one, and interrupt it."""

import asyncio
import signal
import threading
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager, suppress
from contextvars import ContextVar, copy_context
from functools import partial, wraps
from typing import Any, ParamSpec, TypeVar

from autoprompt.functions.calling import CALLERS_LOOP

T = TypeVar("T")
P = ParamSpec("P")

_LOOK_EVERY = 0.01


class _Interrupt:
    """Lets one thread cancel the work that another runs, or is about to."""

    def __init__(self) -> None:
        self._requested = False
        self._tasks: list[asyncio.Task[Any]] = []

    async def watch(self, work: Coroutine[Any, Any, T]) -> T:
        self._tasks.append(task := asyncio.create_task(work))
        if self._requested:
            task.cancel()
        return await task

    def request(self) -> None:
        self._requested = True
        for task in list(self._tasks):
            with suppress(RuntimeError):  # Its loop has ended.
                task.get_loop().call_soon_threadsafe(task.cancel)


_INTERRUPT: ContextVar[_Interrupt | None] = ContextVar("interrupt", default=None)


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Run `work` to its end, even from a notebook, whose own event loop is already running."""
    interrupt = _INTERRUPT.get()
    if not _loop_is_running():
        return asyncio.run(interrupt.watch(work) if interrupt else work)
    interrupt = _Interrupt()
    with _raising_on_ctrl_c():
        future = _start(lambda: asyncio.run(interrupt.watch(work)))
        try:
            while not future.done():
                wait([future], _LOOK_EVERY)  # Some kernels interrupt with no signal, which ends no wait.
        except BaseException:
            interrupt.request()
            wait([future])
            raise
    return future.result()


def awaitable(function: Callable[P, T]) -> Callable[P, Coroutine[Any, Any, T]]:
    """The async form of an entry point. The caller's loop stays free, and cancelling it stops the run."""

    @wraps(function)
    async def awaited(*arguments: P.args, **keywords: P.kwargs) -> T:
        interrupt, loop = _Interrupt(), asyncio.get_running_loop()

        def work() -> T:
            _INTERRUPT.set(interrupt)
            CALLERS_LOOP.set(loop)
            return function(*arguments, **keywords)

        future = asyncio.wrap_future(_start(work))
        try:
            while not future.done():
                await asyncio.wait([future], timeout=_LOOK_EVERY)  # A kernel's interrupt does not wake an idle loop.
        except asyncio.CancelledError:
            interrupt.request()
            await asyncio.gather(future, return_exceptions=True)  # until the folder is saved and free
            raise
        return future.result()

    awaited.__name__ = awaited.__qualname__ = f"a{function.__name__}"
    awaited.__doc__ = f"`{function.__name__}`, to be awaited. Cancelling it stops the run, and the same call resumes."
    return awaited


def _start(work: Callable[[], T]) -> Future[T]:
    thread = ThreadPoolExecutor(1, "autoprompt-run")
    future = thread.submit(partial(copy_context().run, work))
    thread.shutdown(wait=False)
    return future


def _loop_is_running() -> bool:
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        return False
    return True


@contextmanager
def _raising_on_ctrl_c() -> Iterator[None]:
    """An event loop's own handler only leaves a message for that loop, which we are blocking."""
    before = signal.getsignal(signal.SIGINT)
    if threading.current_thread() is not threading.main_thread() or not callable(before):
        yield
        return
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        yield
    finally:
        signal.signal(signal.SIGINT, before)
