"""A gateway that outlives any one call, and that any thread or event loop may use."""

import asyncio
import shutil
import threading
import uuid
import weakref
from collections.abc import Callable, Coroutine, Iterator
from concurrent.futures import Future
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar

from filelock import FileLock, Timeout

from autoprompt.errors import InputError
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.ledger.salvage import mend
from autoprompt.models.settings import Budget
from autoprompt.models.usage import Usage
from autoprompt.run.folder import RunFolder
from autoprompt.run.trust import state_folder

T = TypeVar("T")


class BackgroundGateway:
    """A gateway on a thread of its own.

    Its ledger is in `folder`, or in a `database` under a name, or else temporary.
    The gateways on a machine that are open with one `shared_as` have one temporary ledger between them.
    """

    def __init__(
        self, budget: Budget, folder: Path | None, *, database: tuple[str, str] | None = None, shared_as: str = ""
    ) -> None:
        if folder and RunFolder(folder).started:
            raise InputError(
                f"{folder} holds a run, whose spending must stay its own. Choose another folder for --out."
            )
        with ExitStack() as stack:
            if shared_as:
                folder = stack.enter_context(_shared_folder(state_folder() / "ledgers" / shared_as))
            folder = folder or Path(stack.enter_context(TemporaryDirectory(prefix="autoprompt-")))
            ledger = Ledger(*database) if database else _open_ledger(RunFolder(folder).ledger)
            self.gateway = Gateway(stack.enter_context(ledger), budget)
            self._loop, stop = asyncio.new_event_loop(), asyncio.Event()
            thread = threading.Thread(
                target=_serve, args=(self._loop, self.gateway, stop, stack.pop_all()), daemon=True
            )
        thread.start()
        self._last_usage: Usage | None = None
        # Also at exit, so that a served model is stopped.
        self._finish = weakref.finalize(self, _stop, self._loop, stop, thread)

    def call(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        future = self._submit(work)
        try:
            return future.result()
        finally:
            future.cancel()  # after Ctrl-C

    async def acall(self, work: Callable[[], Coroutine[Any, Any, T]]) -> T:
        return await asyncio.wrap_future(self._submit(work))

    def usage(self) -> Usage:
        return self._last_usage or self.gateway.usage()

    def close(self) -> None:
        self._last_usage = self.usage()
        self._finish()

    def _submit(self, work: Callable[[], Coroutine[Any, Any, T]]) -> Future[T]:
        if not self._finish.alive:
            raise InputError("This was closed, and calls no more models. Use it inside its `with` block.")
        return asyncio.run_coroutine_threadsafe(work(), self._loop)


def _open_ledger(file: Path) -> Ledger:
    """A trainer's workers open one ledger at once, so they take turns to mend it."""
    if file.is_file():
        # Opening it says what is wrong with a folder that cannot be written to.
        with suppress(OSError), FileLock(file.with_name(".mending.lock")):
            mend(file)
    return Ledger(file)


@contextmanager
def _shared_folder(folder: Path) -> Iterator[Path]:
    """A folder that lasts while any process uses it. Each holds a lock of its own, which a kill releases too."""
    folder.parent.mkdir(parents=True, exist_ok=True)
    door, own = FileLock(f"{folder}.lock"), FileLock(folder / f"{uuid.uuid4().hex}.user", thread_local=False)
    with door:
        _remove_if_unused(folder)
        folder.mkdir(exist_ok=True)
        own.acquire()
    try:
        yield folder
    finally:
        with door:
            own.release()
            _remove_if_unused(folder)


def _remove_if_unused(folder: Path) -> None:
    with suppress(Timeout):
        for user in folder.glob("*.user"):
            with FileLock(user, timeout=0):
                pass
        shutil.rmtree(folder, ignore_errors=True)


def _serve(loop: asyncio.AbstractEventLoop, gateway: Gateway, stop: asyncio.Event, files: ExitStack) -> None:
    async def until_stopped() -> None:
        async with gateway:
            await stop.wait()

    with files, asyncio.Runner(loop_factory=lambda: loop) as runner:
        runner.run(until_stopped())


def _stop(loop: asyncio.AbstractEventLoop, stop: asyncio.Event, thread: threading.Thread) -> None:
    loop.call_soon_threadsafe(stop.set)
    if thread is not threading.current_thread():  # garbage is collected on any thread
        thread.join()
