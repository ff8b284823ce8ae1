"""The two ways in which workers cooperate: they share a step's pieces, or take turns."""

import asyncio
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Sequence
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from typing import Any, TypeVar

from autoprompt.errors import RunError
from autoprompt.models.batch import run_all
from autoprompt.run import leases as ledger_claims
from autoprompt.run.leases import Claims

Item = TypeVar("Item")

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class Crew:
    """All the workers of a run, as one of them sees it. Without `claims` it works alone."""

    claims: Claims | None = None
    size: int | None = 1
    """None where workers on other hosts may join."""

    async def share(
        self, step: str, items: Sequence[Item], work: Callable[[Item], Awaitable[Any]], *, limit: int
    ) -> list[Any]:
        """The JSON results of `work`, in order, whichever worker did each. This one does `limit` at once at most."""
        if (claims := self.claims) is None:
            return await run_all(items, work, limit=limit)

        async def do(piece: int) -> None:
            claims.finish(step, piece, await work(items[piece]))

        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(running) < limit and (piece := claims.take(step, len(items))) is not None:
                    running.add(asyncio.create_task(do(piece)))
                if running:
                    done, _ = await asyncio.wait(running, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
                    running -= done
                elif (values := claims.values(step, len(items))) is not None:
                    return values
                else:
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            _release(claims, step)

    async def spread(self, step: str, items: Sequence[Item], work: Callable[[Item], Awaitable[None]]) -> None:
        """For long work that depends on the ledger alone. It runs here once for each item: either as this worker's
        share, or afterwards from the calls that another one stored."""
        left = dict(enumerate(items))

        async def claimed(n: int) -> None:
            await work(left.pop(n))

        if self.claims and items:
            # Where the number of workers is unknown, the first to start must leave something for the others.
            limit = -(-len(items) // self.size) if self.size else 1
            await self.share(step, range(len(items)), claimed, limit=limit)
        await run_all(left.values(), work, limit=len(left) or 1)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """One worker at a time is inside."""
        step = f"turn/{name}"
        while self.claims and self.claims.take(step, 1) is None:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            if self.claims:
                _release(self.claims, step)


@contextmanager
def renewing(claims: Claims) -> Iterator[Claims]:
    """Keeps the claims alive from a thread, since slow imports and MLflow block the event loop."""
    stopped = threading.Event()

    def renew() -> None:
        while not stopped.wait(ledger_claims.LEASE_SECONDS / 5):
            with suppress(RunError):  # The run's own next write reports a ledger that has failed.
                claims.renew()

    thread = threading.Thread(target=renew, daemon=True)
    thread.start()
    try:
        yield claims
    finally:
        stopped.set()
        thread.join()


def _release(claims: Claims, step: str) -> None:
    with suppress(RunError):  # They lapse anyway, and the error that brought us here says more.
        claims.release(step)
