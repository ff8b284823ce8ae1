"""Which worker does which task of a step. A lease lapses, so a dead worker's tasks come free by themselves."""

import json
import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any

from sqlalchemy import Connection, and_, func, insert, select, update

from autoprompt.errors import RunError
from autoprompt.run.journal import LEASES, Journal

LEASE_SECONDS = 10.0


class Leases:
    """One worker's view. All agree on what a step's tasks are, since they read its plan from the journal."""

    def __init__(self, journal: Journal) -> None:
        self._journal, self._database, self._run = journal, journal.database, journal.run
        self._worker = uuid.uuid4().hex
        self._held = and_(LEASES.c.run == self._run, LEASES.c.worker == self._worker, LEASES.c.value.is_(None))

    def take(self, step: str, count: int) -> int | None:
        """Lease the first free one of `count` tasks. None if all are done, or in a live worker's hands."""
        of_step = self._of(step)

        def work(connection: Connection) -> int | None:
            now = self._database.now(connection)
            mine = {"worker": self._worker, "expires": now + LEASE_SECONDS}
            lapsed = (LEASES.c.value.is_(None), LEASES.c.expires < now, LEASES.c.worker != self._worker)
            task: int | None = connection.scalar(select(func.min(LEASES.c.task)).where(of_step, *lapsed))
            if task is not None:
                connection.execute(update(LEASES).where(of_step, LEASES.c.task == task).values(mine))
                return task
            task = connection.execute(select(func.count()).where(of_step)).scalar_one()
            if task >= count:
                return None
            connection.execute(insert(LEASES).values(run=self._run, step=step, task=task, **mine))
            return task

        return self._database.write(work)

    def finish(self, step: str, task: int, value: Any) -> None:
        """The first value stands, since a worker that was taken for dead may come back with a second."""
        self._journal.flush()  # the value may name details
        self._set(and_(self._of(step), LEASES.c.task == task, LEASES.c.value.is_(None)), value=json.dumps(value))

    def release(self, step: str) -> None:
        """Give up the step's unfinished tasks."""
        with suppress(RunError):  # They lapse anyway, and the error that brought us here says more.
            self._set(and_(self._held, LEASES.c.step == step), worker="", expires=0)

    def renew(self) -> None:
        held = update(LEASES).where(self._held)
        self._database.write(
            lambda connection: connection.execute(held.values(expires=self._database.now(connection) + LEASE_SECONDS))
        )

    def values(self, step: str, count: int) -> list[Any] | None:
        """Of all tasks in order, or None while one is not done."""

        def work(connection: Connection) -> list[Any] | None:
            if connection.scalar(select(func.count(LEASES.c.value)).where(self._of(step))) != count:
                return None
            texts = connection.scalars(select(LEASES.c.value).where(self._of(step)).order_by(LEASES.c.task))
            return [json.loads(text) for text in texts]

        return self._database.read(work)

    def _of(self, step: str) -> Any:
        return and_(LEASES.c.run == self._run, LEASES.c.step == step)

    def _set(self, where: Any, **values: Any) -> None:
        self._database.write(lambda connection: connection.execute(update(LEASES).where(where).values(values)))


@contextmanager
def renewing(leases: Leases) -> Iterator[Leases]:
    """Keeps the leases alive from a thread, since slow imports block the event loop."""
    stopped = threading.Event()

    def renew() -> None:
        while not stopped.wait(LEASE_SECONDS / 5):
            with suppress(RunError):  # The run's own next write reports a journal that has failed.
                leases.renew()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield leases
    finally:
        stopped.set()
        thread.join()
