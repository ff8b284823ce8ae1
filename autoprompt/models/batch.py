"""Running many calls at once."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Sized
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


async def run_all(items: Iterable[Item], work: Callable[[Item], Awaitable[Result]], *, limit: int) -> list[Result]:
    """The results of `work`, in the order of `items`, which are drawn lazily and started in order.

    At most `limit` run at once. The first error cancels the rest and is raised bare.
    """
    if limit < 1:
        raise ValueError(f"limit must be at least 1, not {limit}.")
    if isinstance(items, Sized):
        limit = min(limit, len(items))
    pending = enumerate(items)
    results: dict[int, Result] = {}
    failed = False

    async def worker() -> None:
        nonlocal failed
        try:
            while not failed and (entry := next(pending, None)):
                index, item = entry
                results[index] = await work(item)
                # Work that the ledger answers never waits, and would otherwise shut out Ctrl-C and progress.
                await asyncio.sleep(0)
        except BaseException:
            failed = True
            raise

    workers = [asyncio.create_task(worker()) for _ in range(limit)]
    try:
        await asyncio.gather(*workers)
    finally:
        for task in workers:
            task.cancel()
        await asyncio.gather(*workers, return_exceptions=True)
    return [results[index] for index in range(len(results))]
