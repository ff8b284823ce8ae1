"""Keeps `result.json`, MLflow and Optuna current while a run goes on, beside the work and never in its way."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Generic, Self

from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.job.command import Command, R
from autoprompt.job.finishing import finished_result
from autoprompt.run.folder import RunFolder, locked, to_json
from autoprompt.run.result import FINISHED, Result, Trial
from autoprompt.tracking.mirror import Mirror, mirror_run

_LOOK_EVERY = 0.2
_MOST_SHARE = 0.1
"""Of the event loop's time. A run of many searches takes long to describe, and is described less often."""


class Publisher(Generic[R]):
    """`home` is the folder that holds the mirrors. A finished run that is being extended keeps its result meanwhile."""

    def __init__(self, command: Command[R], home: RunFolder) -> None:
        self._command, self._session = command, command.session
        experiment = command.experiment
        self._mirror = Mirror(self._session.folder, home, mlflow=experiment.tracking.mlflow, storage=experiment.storage)
        self._extending = finished_result(home, command.result_type) is not None
        self._stopped = asyncio.Event()
        self._latest: Result | None = None
        self._published = self._session.journal.writes
        self._tasks: list[asyncio.Task[None]] = []

    async def __aenter__(self) -> Self:
        if not self._extending:
            self._tasks = [asyncio.create_task(self._repeat(work)) for work in (self._save, self._mirror_latest)]
        return self

    async def __aexit__(self, error: object, *details: object) -> None:
        if error:
            self._mirror.abandon()  # Ctrl-C must not wait for a server
            if self._tasks:
                await self._save(even_mid_step=self._session.progress.done > 0)
        with suppress(RunError):
            await self.stop()
        await asyncio.to_thread(self._mirror.close)

    async def stop(self) -> None:
        self._stopped.set()
        await asyncio.gather(*self._tasks)

    async def mirror_last(self, result: R) -> None:
        if self._extending and result.status not in FINISHED:
            return
        self._session.progress.phase("writing to MLflow and Optuna")
        try:
            await self._update(result, self._command.trials())
        except RunError as error:
            logging.getLogger(__name__).warning("Warning: %s", error)

    async def _repeat(self, work: Callable[[], Awaitable[float]]) -> None:
        """`work` returns the seconds to wait before the next."""
        pause = _LOOK_EVERY
        while True:
            with suppress(TimeoutError):
                await asyncio.wait_for(self._stopped.wait(), max(pause, _LOOK_EVERY))
                return
            pause = await work()

    async def _save(self, *, even_mid_step: bool = False) -> float:
        if self._published == self._session.journal.writes and not even_mid_step:
            return 0
        started, self._published = time.monotonic(), self._session.journal.writes
        with suppress(RunError):  # The run's own next write reports a disk that is full.
            self._latest = self._command.result("running")
            self._session.folder.save_texts(self._session.files | {"result.json": to_json(self._latest)})
        return (time.monotonic() - started) / _MOST_SHARE

    async def _mirror_latest(self) -> float:
        started = time.monotonic()
        result, self._latest = self._latest, None
        if result is None:
            return 0
        try:
            await self._update(result, self._command.trials())
        except RunError:  # The end of the run tries again, and warns.
            return 60
        return min(max(time.monotonic() - started, 1), 10)

    async def _update(self, result: Result, trials: Sequence[Trial]) -> None:
        # In turns, so that one worker adds what is new and the others find it there.
        async with self._session.pool.turn("mirror"):
            await asyncio.to_thread(self._mirror.update, result, trials)


def mirror_finished(folder: RunFolder, experiment: Experiment) -> None:
    """Complete a finished run's mirrors, which a kill may have cut short. Not in a read-only folder or in format 1."""
    if not folder.journal.is_file():
        return
    try:
        with suppress(InputError), locked(folder.path):
            mirror_run(folder, mlflow=experiment.tracking.mlflow, storage=experiment.storage)
    except RunError as error:
        logging.getLogger(__name__).warning("Warning: %s", error)
