"""How workers cooperate: they share a step's tasks, or take turns. One process is a pool of one."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any, TypeVar

from autoprompt.models.batch import run_all
from autoprompt.run.leases import Leases

Item = TypeVar("Item")

_POLL_SECONDS = 0.1


@dataclass(frozen=True)
class WorkerPool:
    """All the workers of a run, as one of them sees it. Without `leases` it works alone."""

    leases: Leases | None = None
    size: int | None = 1
    """None where workers on other hosts may join."""

    async def share(
        self, step: str, items: Sequence[Item], work: Callable[[Item], Awaitable[Any]], *, limit: int
    ) -> list[Any]:
        """The JSON results of `work`, in order, whichever worker did each. This one does `limit` at once at most."""
        if (leases := self.leases) is None:
            return await run_all(items, work, limit=limit)

        async def do(index: int) -> None:
            leases.finish(step, index, await work(items[index]))

        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(running) < limit and (index := leases.take(step, len(items))) is not None:
                    running.add(asyncio.create_task(do(index)))
                if running:
                    done, _ = await asyncio.wait(running, timeout=_POLL_SECONDS, return_when=asyncio.FIRST_COMPLETED)
                    for task in done:
                        task.result()
                    running -= done
                elif (values := leases.values(step, len(items))) is not None:
                    return values
                else:
                    await asyncio.sleep(_POLL_SECONDS)
        finally:
            for task in running:
                task.cancel()
            await asyncio.gather(*running, return_exceptions=True)
            leases.release(step)

    async def share_groups(
        self, step: str, groups: Sequence[Hashable], work: Callable[[int], Awaitable[Any]], *, limit: int
    ) -> list[Any]:
        """The result for each index of `groups`. Indexes of one group go to one worker, and so to one prefix cache."""
        if self.leases is None or not groups:
            return await run_all(range(len(groups)), work, limit=limit)
        members: dict[Hashable, list[int]] = {}
        for index, group in enumerate(groups):
            members.setdefault(group, []).append(index)

        async def do(indexes: list[int]) -> list[Any]:
            return await run_all(indexes, work, limit=min(limit, len(indexes)))

        # To lease all that one process would have in flight would leave the other workers idle.
        at_once = max(math.ceil(limit / 2 * len(members) / len(groups)), 2)
        shared = await self.share(step, list(members.values()), do, limit=at_once)
        results: dict[int, Any] = {}
        for indexes, values in zip(members.values(), shared, strict=True):
            results.update(zip(indexes, values, strict=True))
        return [results[index] for index in range(len(groups))]

    async def spread(self, step: str, items: Sequence[Item], work: Callable[[Item], Awaitable[None]]) -> None:
        """For long work that the journal records. It runs here once for each item: either as this worker's share,
        or afterwards from the steps that another one closed."""
        left = dict(enumerate(items))

        async def leased(index: int) -> None:
            await work(left.pop(index))

        if self.leases and items:
            # Where the number of workers is unknown, the first to start must leave something for the others.
            limit = math.ceil(len(items) / self.size) if self.size else 1
            await self.share(step, range(len(items)), leased, limit=limit)
        await run_all(left.values(), work, limit=len(left) or 1)

    @asynccontextmanager
    async def turn(self, name: str) -> AsyncIterator[None]:
        """One worker at a time is inside."""
        step = f"turn/{name}"
        while self.leases and self.leases.take(step, 1) is None:
            await asyncio.sleep(_POLL_SECONDS)
        try:
            yield
        finally:
            if self.leases:
                self.leases.release(step)
