"""The transport for `local/` models. The work is done in threads, so that the event loop stays free."""

import asyncio
import os
import threading
import weakref
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path
from typing import TYPE_CHECKING

from autoprompt.errors import InputError
from autoprompt.models.calls import Arrival, Reply, Request
from autoprompt.models.local.prefixes import Prefixes
from autoprompt.models.settings import ModelSpec

if TYPE_CHECKING:
    from autoprompt.models.local.engine import Engine

THREADS = 2
"""Calls worked on at once. A second one uses the cores that the first leaves idle between its large products."""


class _Runtime:
    """What all local models share, as they share the cores and the memory. It lasts while a transport is open."""

    def __init__(self) -> None:
        self.threads = ThreadPoolExecutor(THREADS, "autoprompt-local")
        self._prefixes = Prefixes(_prefix_bytes())
        self._engines: dict[Path, Future[Engine]] = {}

    def engine(self, name: str) -> "Future[Engine]":
        key = Path(name).expanduser().resolve()
        with _LOCK:
            loading = self._engines.get(key)
            if loading is None or (loading.done() and loading.exception()):
                loading = self._engines[key] = Future()
                loading.set_running_or_notify_cancel()  # one caller's cancellation is not the others'
                # A daemon, so that Ctrl-C does not wait for a download.
                threading.Thread(target=_load, args=(name, self._prefixes, loading), daemon=True).start()
        return loading


def _prefix_bytes() -> int:
    gigabytes = os.environ.get("AUTOPROMPT_PREFIX_CACHE_GB") or "1"
    if not gigabytes.isdecimal():
        raise InputError(f"AUTOPROMPT_PREFIX_CACHE_GB is '{gigabytes}'. Set it to a whole number, such as 4.")
    return int(gigabytes) << 30


_LOCK = threading.Lock()
_OPEN: weakref.WeakSet[_Runtime] = weakref.WeakSet()


def _load(name: str, prefixes: Prefixes, loading: "Future[Engine]") -> None:
    try:
        from autoprompt.models.local.engine import Engine

        loading.set_result(Engine(name, prefixes))
    except Exception as error:
        loading.set_exception(error)


class LocalTransport:
    """Runs `name`, a model on Hugging Face or a folder. Nothing is fetched or loaded before the first call."""

    def __init__(self, name: str) -> None:
        self._name = name
        self._runtime: _Runtime | None = None

    async def send(self, request: Request, spec: ModelSpec, arrival: Arrival | None = None) -> Reply:
        with _LOCK:
            runtime = self._runtime = next(iter(_OPEN), None) or _Runtime()
            _OPEN.add(runtime)
        engine = await asyncio.wrap_future(runtime.engine(self._name))
        cancelled = threading.Event()
        try:
            return await asyncio.wrap_future(runtime.threads.submit(engine.answer, request, spec, cancelled))
        finally:
            cancelled.set()

    async def close(self) -> None:
        self._runtime = None
