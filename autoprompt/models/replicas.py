"""Which call goes next, and to which replica."""

import asyncio
import itertools
import math
import time
from collections import OrderedDict, deque
from dataclasses import dataclass, field

from autoprompt.models.faults import PASSING, FaultError, Kind

FAILURES_TO_REST = 3
LONGEST_REST = 30.0
HOMES_KEPT = 100_000


@dataclass(eq=False)
class Replica:
    index: int
    load: int = 0
    failures: int = 0
    """In a row."""
    rest: float = 0.0
    resting_until: float = 0.0
    """It seems dead. Until then it gets work only if all the others seem dead too."""
    paused_until: float = 0.0
    """It sent Retry-After."""
    queue: deque["_Waiter"] = field(default_factory=deque)

    @property
    def is_healthy(self) -> bool:
        return self.failures < FAILURES_TO_REST


@dataclass(frozen=True)
class Slot:
    replica: Replica
    started: float


@dataclass(frozen=True)
class _Waiter:
    affinity: str | int
    slot: asyncio.Future[Slot]


class Scheduler:
    """Calls with one affinity go to one replica, together and in order, so that their prefix is computed once.

    An affinity gets its home only when its first call leaves, so a faster replica takes more of them. Calls leave
    their home only if it is dead, or if another replica would stand half empty.
    """

    def __init__(self, replicas: int, concurrency: int) -> None:
        self.replicas = [Replica(index) for index in range(replicas)]
        self.window = float(concurrency)
        """The calls allowed in flight: cut at a 429, and regained with each success."""
        self._concurrency = concurrency
        self._cut_at = 0.0
        self._homes: OrderedDict[str | int, Replica] = OrderedDict()
        self._homeless: OrderedDict[str | int, list[_Waiter]] = OrderedDict()
        self._serial = itertools.count()
        self._is_due = False

    async def acquire(self, affinity: str) -> Slot:
        waiter = _Waiter(affinity or next(self._serial), asyncio.get_running_loop().create_future())
        self._enqueue(waiter)
        self._dispatch_soon()
        try:
            return await waiter.slot
        except asyncio.CancelledError:
            if not waiter.slot.cancelled():
                self.release(waiter.slot.result())
            raise

    def release(self, slot: Slot) -> None:
        slot.replica.load -= 1
        self._dispatch_soon()

    def succeeded(self, slot: Slot) -> None:
        slot.replica.failures, slot.replica.rest, slot.replica.resting_until = 0, 0.0, 0.0
        self.window = min(self.window + 0.1, self._concurrency)

    def failed(self, slot: Slot, fault: FaultError) -> None:
        replica, now = slot.replica, time.monotonic()
        if fault.retry_after and fault.kind in PASSING:
            replica.paused_until = max(replica.paused_until, now + fault.retry_after)
            self._wake_at(replica.paused_until)
        # Calls that left before the last cut say nothing about the new window.
        if fault.kind in (Kind.THROTTLED, Kind.TIMED_OUT) and slot.started >= self._cut_at:
            self.window, self._cut_at = max(self.window * 0.7, 1.0), now
        if fault.kind in PASSING and fault.kind is not Kind.THROTTLED:
            replica.failures += FAILURES_TO_REST if fault.kind is Kind.UNREACHABLE else 1
            if not replica.is_healthy and now >= replica.resting_until:
                replica.rest = min(replica.rest * 2 or 0.5, LONGEST_REST)
                replica.resting_until = now + replica.rest

    def _enqueue(self, waiter: _Waiter) -> None:
        if home := self._homes.get(waiter.affinity):
            home.queue.append(waiter)
        else:
            self._homeless.setdefault(waiter.affinity, []).append(waiter)

    def _wake_at(self, moment: float) -> None:
        asyncio.get_running_loop().call_later(moment - time.monotonic() + 0.02, self._dispatch_soon)

    def _dispatch_soon(self) -> None:
        # Not at once: a batch is placed better when all of it is in view.
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._is_due = False
        now = time.monotonic()
        # One call at a time finds out whether a dead replica is back.
        alive = [each for each in self.replicas if each.is_healthy or (each.resting_until <= now and not each.load)]
        if not any(each.is_healthy for each in alive):
            alive = self.replicas
        for replica in self.replicas:
            if replica not in alive:
                self._evict(replica)
        ready = [each for each in alive if each.paused_until <= now]
        while ready and sum(each.load for each in self.replicas) < int(self.window):
            replica = self._choose(ready)
            if replica is None:
                return
            waiter = replica.queue.popleft()
            if not waiter.slot.cancelled():
                replica.load += 1
                waiter.slot.set_result(Slot(replica, now))
                if not replica.is_healthy and any(each.is_healthy for each in ready):
                    ready.remove(replica)
                    self._dispatch_soon()

    def _choose(self, ready: list[Replica]) -> Replica | None:
        """The least loaded replica that has work, or can be given some."""
        share = math.ceil(self.window / len(ready))
        for replica in sorted(ready, key=lambda each: each.load):
            if not replica.queue and self._homeless:
                affinity, waiters = self._homeless.popitem(last=False)
                self._settle(affinity, replica)
                replica.queue.extend(waiters)
            if not replica.queue and replica.load < share / 2:
                full = (each for each in self.replicas if each.queue and (each.load >= share or each not in ready))
                if busiest := max(full, key=lambda each: len(each.queue), default=None):
                    self._move(busiest, replica)
            if replica.queue:
                return replica
        return None

    def _move(self, source: Replica, target: Replica) -> None:
        """Hand over the affinity that would have waited longest."""
        affinity = source.queue[-1].affinity
        self._settle(affinity, target)
        while source.queue and source.queue[-1].affinity == affinity:
            target.queue.appendleft(source.queue.pop())

    def _settle(self, affinity: str | int, replica: Replica) -> None:
        if isinstance(affinity, str):
            self._homes[affinity] = replica
            if len(self._homes) > HOMES_KEPT:
                self._homes.popitem(last=False)

    def _evict(self, replica: Replica) -> None:
        while replica.queue:
            waiter = replica.queue.pop()
            self._homes.pop(waiter.affinity, None)
            self._homeless.setdefault(waiter.affinity, []).insert(0, waiter)
            self._homeless.move_to_end(waiter.affinity, last=False)
