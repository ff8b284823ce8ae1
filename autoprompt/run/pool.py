"""How workers cooperate: they share a step's tasks, or take turns. One process is a pool of one."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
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
    _unfinished: dict[str, int] = field(default_factory=dict)
    """How many leased tasks each running step has here, the earliest step first."""

    async def share(
        self,
        step: str,
        items: Sequence[Item],
        work: Callable[[Item], Awaitable[Any]],
        *,
        limit: int,
        has_room: Callable[[], bool] = lambda: True,
    ) -> list[Any]:
        """The JSON results of `work`, in order, whichever worker did each.

        This one does `limit` at once at most, and leases another only while it `has_room`.
        """
        if (leases := self.leases) is None:
            return await run_all(items, work, limit=limit)

        async def do(index: int) -> None:
            leases.finish(step, index, await work(items[index]))

        running: set[asyncio.Task[None]] = set()
        try:
            while True:
                while len(running) < limit and has_room() and (index := leases.take(step, len(items))) is not None:
                    running.add(asyncio.create_task(do(index)))
                    await asyncio.sleep(0)  # It starts, so that `has_room` counts it.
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
        self,
        step: str,
        groups: Sequence[Hashable],
        work: Callable[[int], Awaitable[Any]],
        *,
        limit: int,
        wanted: Callable[[], int] | None = None,
    ) -> list[Any]:
        """The result for each index of `groups`. Indexes of one group go to one worker, and so to one prefix cache.

        A worker leases groups until this step and the earlier ones have `wanted` unfinished indexes here. So a group's
        one slow reply holds up no other group, and a later step takes no room from an earlier one.
        """
        if self.leases is None or not groups:
            return await run_all(range(len(groups)), work, limit=limit)
        members: dict[Hashable, list[int]] = {}
        for index, group in enumerate(groups):
            members.setdefault(group, []).append(index)

        async def do_one(index: int) -> Any:
            result = await work(index)
            self._unfinished[step] -= 1
            return result

        async def do(indexes: list[int]) -> list[Any]:
            self._unfinished[step] += len(indexes)
            return await run_all(indexes, do_one, limit=limit)

        def has_room() -> bool:
            # To lease all that one process would have in flight would leave the other workers idle.
            return self._unfinished_up_to(step) < (wanted() if wanted else max(limit / 2, 2))

        self._unfinished[step] = 0
        try:
            shared = await self.share(step, list(members.values()), do, limit=len(members), has_room=has_room)
        finally:
            del self._unfinished[step]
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

    def _unfinished_up_to(self, step: str) -> int:
        place = list(self._unfinished).index(step)
        return sum(list(self._unfinished.values())[: place + 1])
