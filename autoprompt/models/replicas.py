"""Which call goes next, and to which replica."""

import asyncio
import math
import time
from bisect import insort
from collections import OrderedDict, deque
from dataclasses import dataclass, field
from operator import attrgetter, itemgetter

from autoprompt.models.faults import PASSING, FaultError, Kind
from autoprompt.models.priority import current_priority

FAILURES_TO_REST = 3
LONGEST_REST = 30.0
LANES_KEPT = 100_000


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
    lanes: list["Lane"] = field(default_factory=list)
    """Its lanes in which calls wait, by priority."""
    is_up: bool = True
    """False while a server of our own is starting, or is being started again. It then gets no work at all."""

    @property
    def is_healthy(self) -> bool:
        return self.is_up and self.failures < FAILURES_TO_REST


@dataclass(eq=False)
class Lane:
    """The calls of one affinity."""

    home: Replica | None = None
    load: int = 0
    characters: int = 0
    """In the last prompt that left."""
    waiting: list[tuple[int, "asyncio.Future[Slot]"]] = field(default_factory=list)
    """Each call with its priority, in the order in which they will leave."""
    queue: list["Lane"] | None = None
    """Where it stands while calls wait: among a replica's lanes, or those with no home."""

    @property
    def priority(self) -> int:
        return self.waiting[0][0]

    def move(self, queue: list["Lane"] | None) -> None:
        """To its place in `queue`, behind the lanes that are as urgent."""
        if self.queue is not None:
            self.queue.remove(self)
        self.queue = queue
        if queue is not None:
            insort(queue, self, key=attrgetter("priority"))


@dataclass(frozen=True)
class Slot:
    replica: Replica
    lane: Lane
    started: float
    overlaps: bool
    """It left while an earlier call of its lane was in flight."""


class PrefixSharing:
    """Learns whether a server shares a prefix between calls in flight. vLLM does, and hosted caches do not."""

    def __init__(self) -> None:
        self.is_absent = False
        self._reports = False
        self._recent: deque[tuple[float, int]] = deque(maxlen=24)

    def expect(self, slot: Slot, characters: int) -> float:
        """The part of a prompt that is leaving which an earlier call, still in flight, should have put in the cache."""
        earlier, slot.lane.characters = slot.lane.characters, characters
        return min(earlier / max(characters, 1), 1.0) if slot.overlaps else 0.0

    def observe(self, expected_tokens: float, cached_tokens: int) -> None:
        self._reports |= cached_tokens > 0
        if expected_tokens and not self.is_absent:
            self._recent.append((expected_tokens, cached_tokens))
            if self._reports and len(self._recent) == self._recent.maxlen:
                expected, cached = map(sum, zip(*self._recent, strict=True))
                self.is_absent = cached < expected / 2


class Scheduler:
    """Gives each call a slot on a replica.

    Calls with one affinity go to one replica, in order, so that their prefix is computed once.

    Calls of an earlier step go before those of a later one. A slot is never left empty while a call waits.

    Those of one affinity go together, which also keeps one copy of the prefix in the server's memory. If the server
    turns out not to share it that way, each waits for the one before, for as long as there is other work to send.

    An affinity gets its home only when its first call leaves, so a faster replica takes more of them. It moves only
    if its home is dead, or if another replica would stand half empty.
    """

    def __init__(self, replicas: int, concurrency: int) -> None:
        self.replicas = [Replica(index) for index in range(replicas)]
        self.sharing = PrefixSharing()
        self._concurrency = concurrency
        self._window = float(concurrency)
        """The calls allowed in flight: cut at a 429, and regained with each success."""
        self._cut_at = 0.0
        self._lanes: OrderedDict[str, Lane] = OrderedDict()
        self._homeless: list[Lane] = []
        self._is_due = False

    async def acquire(self, affinity: str) -> Slot:
        lane = self._lanes.setdefault(affinity, Lane()) if affinity else Lane()
        if len(self._lanes) > LANES_KEPT:
            self._lanes.popitem(last=False)
        slot = asyncio.get_running_loop().create_future()
        insort(lane.waiting, (current_priority(), slot), key=itemgetter(0))
        if lane.queue is None:
            lane.move(lane.home.lanes if lane.home else self._homeless)
        elif lane.waiting[0][1] is slot:
            lane.move(lane.queue)
        self._dispatch_soon()
        try:
            granted: Slot = await slot
        except asyncio.CancelledError:
            if not slot.cancelled():
                self.release(slot.result())
            raise
        return granted

    def release(self, slot: Slot) -> None:
        slot.replica.load -= 1
        slot.lane.load -= 1
        self._dispatch_soon()

    def succeeded(self, replica: Replica) -> None:
        replica.failures, replica.rest, replica.resting_until = 0, 0.0, 0.0
        self._window = min(self._window + 0.1, self._concurrency)

    def set_up(self, index: int, is_up: bool) -> None:
        replica = self.replicas[index]
        replica.is_up, replica.failures, replica.rest, replica.resting_until = is_up, 0, 0.0, 0.0
        self._dispatch_soon()

    def failed(self, replica: Replica, fault: FaultError, started: float) -> None:
        now = time.monotonic()
        if fault.retry_after and fault.kind in PASSING:
            replica.paused_until = max(replica.paused_until, now + fault.retry_after)
            asyncio.get_running_loop().call_later(fault.retry_after + 0.02, self._dispatch_soon)
        # Calls that left before the last cut say nothing about the new window.
        if fault.kind in (Kind.THROTTLED, Kind.TIMED_OUT) and started >= self._cut_at:
            self._window, self._cut_at = max(self._window * 0.7, 1.0), now
        if fault.kind in PASSING and fault.kind is not Kind.THROTTLED:
            replica.failures += FAILURES_TO_REST if fault.kind is Kind.UNREACHABLE else 1
            if not replica.is_healthy and now >= replica.resting_until:
                replica.rest = min(replica.rest * 2 or 0.5, LONGEST_REST)
                replica.resting_until = now + replica.rest

    def _dispatch_soon(self) -> None:
        # Not at once: a batch is placed better when all of it is in view.
        if not self._is_due:
            self._is_due = True
            asyncio.get_running_loop().call_soon(self._dispatch)

    def _dispatch(self) -> None:
        self._is_due = False
        now = time.monotonic()
        while sum(each.load for each in self.replicas) < int(self._window):
            choice = self._choose(self._ready(now))
            if choice is None:
                return
            replica, lane = choice
            priority, slot = lane.waiting.pop(0)
            if not lane.waiting:
                lane.move(None)
            elif lane.priority != priority:
                lane.move(replica.lanes)
            if not slot.cancelled():
                slot.set_result(Slot(replica, lane, now, overlaps=lane.load > 0))
                replica.load += 1
                lane.load += 1

    def _ready(self, now: float) -> list[Replica]:
        """The replicas that may be sent a call. The others that seem dead lose their lanes."""
        alive = [each for each in self.replicas if each.is_up]
        if any(each.is_healthy for each in alive):
            # One call at a time finds out whether a dead replica is back.
            alive = [each for each in alive if each.is_healthy or (each.resting_until <= now and not each.load)]
        for replica in self.replicas:
            while replica.lanes and replica not in alive:
                replica.lanes[0].move(self._homeless)
        return [each for each in alive if each.paused_until <= now]

    def _choose(self, ready: list[Replica]) -> tuple[Replica, Lane] | None:
        """The least loaded replica that has work, or can be given some."""
        for replica in sorted(ready, key=lambda each: each.load):
            lane = next((each for each in replica.lanes if not (each.load and self.sharing.is_absent)), None)
            is_outranked = lane and self._homeless and self._homeless[0].priority < lane.priority
            if lane is None or is_outranked:
                lane = self._spare_lane(replica, ready)
                if lane:
                    lane.home = replica
                    lane.move(replica.lanes)
            if lane or replica.lanes:
                return replica, lane or replica.lanes[0]
        return None

    def _spare_lane(self, replica: Replica, ready: list[Replica]) -> Lane | None:
        if self._homeless:
            return self._homeless[0]
        share = math.ceil(self._window / len(ready))
        if replica.lanes or replica.load >= share / 2:
            return None
        full = [each.lanes for each in self.replicas if each.lanes and (each.load >= share or each not in ready)]
        return max(full, key=len)[-1] if full else None
