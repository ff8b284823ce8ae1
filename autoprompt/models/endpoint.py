"""One model's replicas: opening them, and trying a call until it is answered."""

import asyncio
import logging
import random
import re
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, TypeVar, cast

from autoprompt.errors import CallError, RefusedError, RunError
from autoprompt.models.calls import Arrival, Message, Reply, Request, Transport
from autoprompt.models.connections import Connections, is_embedded
from autoprompt.models.explainer import Explainer
from autoprompt.models.faults import PASSING, REFUSALS, FaultError, Kind
from autoprompt.models.prices import is_hosted
from autoprompt.models.replicas import Replica, Scheduler, Slot
from autoprompt.models.request_adapter import Capacity, RequestAdapter
from autoprompt.models.settings import ModelSpec
from autoprompt.models.timeouts import AdaptiveTimeout, within

if TYPE_CHECKING:
    from autoprompt.models.vllm.transport import ServedTransport

Result = TypeVar("Result")
Send = Callable[[ModelSpec], Awaitable[Reply]]

FIRST_PAUSE = 0.25
LONGEST_PAUSE = 30.0
LONGEST_RETRY_AFTER = 900.0
GREETING_SECONDS = 15.0
PROBE = Request((Message("user", "Say OK."),))
SLOW_FAILURE = 20.0
"""Seconds. A server that fails after so long was probably at work."""
_ABOUT_THE_LENGTH = re.compile(r"max_?(completion_?|output_?)?tokens|output limit|budget_tokens", re.IGNORECASE)

logger = logging.getLogger(__name__)


@dataclass
class Pace:
    """How long the answered calls took, from the moment that each had a slot."""

    calls: int = 0
    seconds: float = 0.0
    slowest: float = 0.0

    def add(self, seconds: float) -> None:
        self.calls += 1
        self.seconds += seconds
        self.slowest = max(self.slowest, seconds)


class Endpoint:
    """One model's replicas, with the slots, timeouts and retries of its calls."""

    def __init__(
        self, spec: ModelSpec, explainer: Explainer, connections: Connections, notify: Callable[[str], None]
    ) -> None:
        self.explainer = explainer
        self.is_proven = False
        """The model has given a reply, now or in the ledger, so a refusal is about the call and not the settings."""
        self.pace = Pace()
        self._spec = spec
        self._connections = connections
        self._scheduler = Scheduler(spec.serve.replicas if spec.serve else len(spec.base_url) or 1, spec.concurrency)
        self._adapters = [RequestAdapter(notify, streams=spec.stream) for _ in self._scheduler.replicas]
        self._timeout = AdaptiveTimeout()
        self._transports: list[Transport] = []
        self._opening: asyncio.Event | None = None
        self._has_answered = False
        self._failed_calls = 0
        self._warned: set[str] = set()

    @property
    def context(self) -> int | None:
        """The longest prompt that every replica takes, where that is known."""
        limits = (adapter.capacity.prompt or adapter.capacity.context for adapter in self._adapters)
        return min(filter(None, limits), default=None)

    async def open(self) -> None:
        """Connect at the first call. One replica that answers is enough."""
        # A lock would let the waiting calls through one at a time, and the scheduler would never see a batch.
        while self._opening:
            await self._opening.wait()
        if not self._transports:
            self._opening = opened = asyncio.Event()
            try:
                await self._connect(least=1)
            finally:
                self._opening = None
                opened.set()

    async def check(self) -> None:
        """Try every replica. One of the user's own that lists the model with its length has shown enough."""
        await self._connect(least=len(self._adapters))
        is_own = self._spec.base_url and not any(map(is_hosted, self._spec.base_url))
        for index, adapter in enumerate(self._adapters):
            if not (is_own and adapter.capacity.context and not self._spec.extra_body):
                await self._probe(index)

    async def call(self, request: Request, attempt: Callable[[Send, Capacity], Awaitable[Result]]) -> Result:
        """Run `attempt` in a slot, with a function that sends the request there, until it raises no fault."""
        tries, timeouts, throttles = 0, 0, 0
        while True:
            slot = await self._scheduler.acquire(request.affinity)
            capacity = self._adapters[slot.replica.index].capacity
            started = time.monotonic()
            try:
                result = await attempt(partial(self._send, slot, request, timeouts), capacity)
            except FaultError as error:
                fault = error
                self._note(slot.replica, fault, slot.started)
            else:
                self._scheduler.succeeded(slot.replica)
                self.pace.add(time.monotonic() - started)
                self.is_proven, self._has_answered, self._failed_calls = True, True, 0
                return result
            finally:
                self._scheduler.release(slot)
            self._stop_if_hopeless(slot, fault, tries)
            timeouts += fault.kind is Kind.TIMED_OUT
            if fault.kind in PASSING and not slot.replica.is_healthy and self._has_healthy_replica():
                continue  # The replica's fault, not the call's.
            # Being told to slow down is no failure of the call, so it takes four to use up a retry.
            if fault.kind is Kind.THROTTLED:
                throttles += 1
            else:
                tries += 1
            if fault.kind in REFUSALS or tries + throttles / 4 > self._spec.retries:
                raise self._give_up(slot, fault, tries + throttles)
            pause = min(FIRST_PAUSE * 2 ** min(tries + throttles - 1, 16), LONGEST_PAUSE) * random.uniform(0.5, 1)
            await asyncio.sleep(max(pause, fault.retry_after or 0))

    async def _probe(self, index: int) -> None:
        """Send a request of a few tokens, and raise what every call would meet."""
        spec = self._spec.model_copy(update={"max_tokens": 16})
        try:
            await within(spec.timeout or 120, self._adapters[index].send(self._transports[index], PROBE, spec))
        except FaultError as fault:
            # A reasoning model may refuse so short a reply, and a busy one is still the right one.
            is_too_short = fault.kind is Kind.REJECTED and _ABOUT_THE_LENGTH.search(fault.text)
            if fault.kind not in (Kind.THROTTLED, Kind.WITHHELD) and not is_too_short:
                raise self.explainer.mistake(fault, index) from None

    async def _send(self, slot: Slot, request: Request, timeouts: int, spec: ModelSpec) -> Reply:
        index = slot.replica.index
        arrival = Arrival()
        sending = self._adapters[index].send(self._transports[index], request, spec, arrival)
        if is_embedded(spec):
            return await sending  # Calls queue inside the engine, which may have a download to finish.
        if spec.function and not spec.timeout:
            return await sending  # Giving up would not stop its thread.
        sharing = self._scheduler.sharing
        expected = sharing.expect(slot, request.characters)
        started = time.monotonic()
        try:
            reply = await self._timeout.wait(sending, arrival, spec, timeouts)
        except FaultError as fault:
            is_late = fault.kind in (Kind.BROKEN, Kind.GARBLED) and time.monotonic() - started > SLOW_FAILURE
            was_at_work = arrival.last_text is not None or is_late
            if was_at_work and not spec.function and not fault.billed:
                fault.is_cut = True
            raise
        sharing.observe(expected * reply.prompt_tokens, reply.cached_tokens)
        return reply

    async def _connect(self, *, least: int) -> None:
        transports = await self._connections.open(self._spec, self.explainer.api_key(), self.explainer.section)
        if self._spec.serve:
            await self._follow_served(transports)
            return
        faults = await asyncio.gather(*(self._greet(each, index) for index, each in enumerate(transports)))
        dead = {index: fault for index, fault in enumerate(faults) if fault}
        if len(transports) - len(dead) < least:
            raise self.explainer.mistake(dead[min(dead)], min(dead))
        for index, fault in dead.items():
            self._note(self._scheduler.replicas[index], fault)
        self._transports = transports

    async def _follow_served(self, transports: list[Transport]) -> None:
        """Our own servers come and go. They are all alike, so the first tells the limits of all."""
        for index, transport in enumerate(transports):
            cast("ServedTransport", transport).follow(partial(self._scheduler.set_up, index))
        first = next((replica.index for replica in self._scheduler.replicas if replica.is_up), 0)
        await self._greet(transports[first], first)
        for adapter in self._adapters:
            adapter.capacity = self._adapters[first].capacity
        self._transports = transports

    async def _greet(self, transport: Transport, index: int) -> FaultError | None:
        """Learn a replica's limits. Returns the fault if it cannot be reached."""
        if is_embedded(self._spec):
            from autoprompt.models.local.engine import DEFAULT_MAX_TOKENS

            self._adapters[index].capacity = Capacity(default_reply=DEFAULT_MAX_TOKENS)
        elif hasattr(transport, "capacity"):
            try:
                self._adapters[index].capacity = await within(GREETING_SECONDS, transport.capacity(self._spec.model))
            except FaultError as fault:
                if fault.kind is Kind.UNREACHABLE:
                    return fault
        return None

    def _has_healthy_replica(self) -> bool:
        return any(replica.is_healthy for replica in self._scheduler.replicas)

    def _note(self, replica: Replica, fault: FaultError, started: float = 0.0) -> None:
        self._scheduler.failed(replica, fault, started)
        if fault.kind is Kind.THROTTLED:
            key, news = "concurrency", "asks us to slow down (%s). Fewer calls are sent at once while it does."
        elif not replica.is_healthy and self._has_healthy_replica() and self._spec.base_url:
            key, news = "base_url", "is failing (%s). The other replicas take its calls until it is back."
        elif fault.is_cut:
            key, news = "timeout", "had a call cut (%s). It counts as billed, and is asked again."
        else:
            return
        where = self.explainer.where(replica.index)
        if key + where not in self._warned:
            self._warned.add(key + where)
            logger.warning(f"%s: %s {news}", self.explainer.key(key), where, self.explainer.said(fault))

    def _stop_if_hopeless(self, slot: Slot, fault: FaultError, tries: int) -> None:
        """Raise the error that ends the run, if every call would meet this fault."""
        index = slot.replica.index
        if self._spec.function:
            hopeless = not self.is_proven and tries >= 3
        elif fault.kind is Kind.REJECTED:
            hopeless = not self._has_answered and self.explainer.refused_key(fault) is not None
        elif fault.kind is Kind.UNREACHABLE:
            is_own = self._spec.base_url or self._spec.serve
            hopeless = not (self._has_answered or self._has_healthy_replica() or is_own)
        elif fault.kind is Kind.GARBLED:
            is_idle = not any(replica.load for replica in self._scheduler.replicas)
            hopeless = not self.is_proven and tries >= 4 and is_idle and slot.replica.failures >= 20
        else:
            hopeless = fault.kind not in PASSING | REFUSALS
        if hopeless:
            raise self.explainer.mistake(fault, index)
        if (fault.retry_after or 0) > LONGEST_RETRY_AFTER:
            raise RunError(
                f"{self.explainer.key('model')}: {self.explainer.where(index)} asks for a wait of "
                f"{fault.retry_after:.0f} s ({self.explainer.said(fault)}). "
                "Run the same command again then: finished calls are kept."
            )

    def _give_up(self, slot: Slot, fault: FaultError, attempts: int) -> Exception:
        """One call's failure, or the run's if nothing gets through any more."""
        index = slot.replica.index
        if fault.kind not in REFUSALS or not self.is_proven:
            self._failed_calls += 1
        all_fail = self._failed_calls >= max(2 * self._spec.concurrency, 50)
        if all_fail and fault.kind in REFUSALS:
            return self.explainer.mistake(fault, index)
        where, said = self.explainer.where(index), self.explainer.said(fault)
        if all_fail or fault.kind is Kind.UNREACHABLE:
            return RunError(
                f"{self.explainer.key('base_url' if self._spec.base_url else 'model')}: {where} has stopped answering "
                f"({said}). Run the same command again once it is back: finished calls are kept."
            )
        if fault.kind in REFUSALS:
            return RefusedError(f"{where} refused a call ({said}).")
        message = f"{where} failed a call in {attempts} attempt{'s' if attempts > 1 else ''} ({said})."
        if fault.kind is Kind.TIMED_OUT:
            message += f" If it stays silent for longer, raise {self.explainer.key('timeout')}."
        return CallError(message)
