import asyncio

import pytest

from autoprompt.models.batch import run_all


async def test_results_keep_their_order_and_the_limit_holds():
    running, peak = 0, 0

    async def work(n):
        nonlocal running, peak
        running += 1
        peak = max(peak, running)
        await asyncio.sleep(0.001 * (n % 4))
        running -= 1
        return n or None

    assert await run_all(iter(range(30)), work, limit=5) == [None, *range(1, 30)]
    assert peak == 5
    assert await run_all([], work, limit=5) == []


async def test_the_first_error_is_raised_bare_and_cancels_the_rest():
    started, cancelled = [], []

    async def work(n):
        started.append(n)
        if n == 2:
            raise KeyError(n)
        try:
            await asyncio.Event().wait()
        finally:
            cancelled.append(n)

    with pytest.raises(KeyError):
        await run_all(range(100), work, limit=4)
    assert started == [0, 1, 2]
    assert sorted(cancelled) == [0, 1]
