"""The one way to a model. It answers from the ledger if it can, and else pays for a call and stores it."""

import asyncio
from collections.abc import Hashable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Self

from autoprompt.config.models import Budget, ModelSpec, Price
from autoprompt.errors import CallError, InputError, RunError
from autoprompt.models.advice import Advice
from autoprompt.models.calls import Model, Reply, Request, Role
from autoprompt.models.chat import prompt_bound
from autoprompt.models.connections import Connections
from autoprompt.models.endpoint import USUAL_MAX_TOKENS, Endpoint, Send
from autoprompt.models.entries import request_key, to_entry, to_reply
from autoprompt.models.faults import FaultError, Kind
from autoprompt.models.flights import Flights
from autoprompt.models.limits import Limits, Need
from autoprompt.models.prices import find_price
from autoprompt.models.usage import Usage, total_usage
from autoprompt.store.ledger import Call, Ledger
from autoprompt.store.ledger_account import Cost


class Gateway:
    """Nothing is started or contacted until a call misses the ledger. Under `replay` a miss is a `CallError`.

    Calls found in a `reuse` ledger are copied into this one, free of charge. A served model's log goes into `logs`,
    by default beside a ledger that is a file.
    """

    def __init__(
        self,
        ledger: Ledger,
        budget: Budget,
        *,
        replay: bool = False,
        reuse: Sequence[Ledger] = (),
        logs: Path | None = None,
    ) -> None:
        self._ledger = ledger
        self._budget = budget
        self._replay = replay
        self._reuse = reuse
        self._limits = Limits(ledger.account, budget)
        self._flights = Flights()
        self._connections = Connections(logs or (ledger.database.file.parent if ledger.database.file else None))
        self._endpoints: dict[Hashable, Endpoint] = {}

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *error: object) -> None:
        try:
            await self._flights.close()
        finally:
            self._limits.close()
            await self._connections.close()

    def model(
        self, spec: ModelSpec, role: Role, *, api_key: str | None = None, names: Mapping[str, str] | None = None
    ) -> Model:
        """`names` is for messages: `{"base_url": "--judge-base-url"}` stands in for `models.judge.base_url`."""
        return self._model(spec, role, api_key, names)

    async def check(
        self, spec: ModelSpec, role: Role, *, api_key: str | None = None, names: Mapping[str, str] | None = None
    ) -> None:
        """Raise the `InputError` that a run would meet, for a few tokens at most. It loads and serves no model."""
        model = self._model(spec, role, api_key, names)
        self._require_price(model)
        if spec.base_url or not (spec.serve or spec.model.startswith("local/")):
            await model.endpoint.check()

    def price(self, spec: ModelSpec) -> Price | None:
        return find_price(spec)

    def usage(self) -> Usage:
        return total_usage(self._ledger.tallies())

    def _model(self, spec: ModelSpec, role: Role, api_key: str | None, names: Mapping[str, str] | None) -> "_Model":
        # Specs that differ only in sampling, as in a sweep, share their slots.
        place = (role, api_key, spec.model_dump_json(exclude={"temperature", "max_tokens", "stop", "extra_body"}))
        if place not in self._endpoints:
            self._endpoints[place] = Endpoint(spec, Advice(spec, role, names or {}, api_key), self._connections)
        model = _Model(self, spec, role, self._endpoints[place])
        if self._budget.usd is not None and not self._replay:
            self._require_price(model)  # Now, and not once another role has spent its share.
        return model

    async def _complete(self, model: "_Model", request: Request) -> Reply:
        key = request_key(model.spec, request)
        if key not in self._flights and (call := self._find(key, model.role)):
            model.endpoint.is_proven = True
            return to_reply(call)
        if self._replay:
            raise CallError(f"The ledger has no reply to this {model.role} call, and a replay calls no model.")
        return await self._flights.join(key, partial(self._fetch, model, request, key))

    def _find(self, key: str, role: Role) -> Call | None:
        if call := self._ledger.call(key):
            return call
        for other in self._reuse:
            if call := other.call(key):
                return self._ledger.add_call(replace(call, role=role, reused=True))
        return None

    async def _fetch(self, model: "_Model", request: Request, key: str) -> Reply:
        self._ledger.database.keep_spare()
        await model.endpoint.open()
        return to_reply(await model.endpoint.call(request, partial(self._attempt, model, request, key)))

    async def _attempt(self, model: "_Model", request: Request, key: str, send: Send) -> Call:
        """Nothing is awaited between a reply and its storing, so no cancellation can fall between them."""
        price, account = find_price(model.spec), self._ledger.account
        if not self._limits.apply_to(price):
            with self._flights.sending():
                return self._store(to_entry(key, model.role, model.spec.model, await send(model.spec), price), None)
        need = _need(model, request, price)
        grant = await self._limits.reserve(need)
        try:
            with self._flights.sending():
                is_capped = need.can_shrink and (grant.reply_tokens < need.reply_tokens or not _is_bounded(model))
                capped = model.spec.model_copy(update={"max_tokens": grant.reply_tokens}) if is_capped else model.spec
                reply = await send(capped)
                call = to_entry(key, model.role, model.spec.model, reply, price)
                if reply.finish == "length" and reply.completion_tokens >= grant.reply_tokens < need.reply_tokens:
                    # The limit cut it off. Storing it would let a limit change a result.
                    cost = Cost(call.prompt_tokens + call.completion_tokens, call.nanodollars or 0)
                    account.settle(model.role, cost, grant.hold)
                    raise self._limits.reached(need, account.balance())
                return self._store(call, grant.hold)
        except BaseException as error:
            timed_out = isinstance(error, FaultError) and error.kind is Kind.TIMED_OUT
            with suppress(RunError):  # The hold then expires by itself.
                if timed_out or isinstance(error, asyncio.CancelledError | KeyboardInterrupt | RunError):
                    account.abandon(grant.hold)
                else:
                    account.release(grant.hold)
            raise
        finally:
            self._limits.forget(grant)

    def _store(self, call: Call, hold: str | None) -> Call:
        stored = self._ledger.add_call(call, hold)
        if self._ledger.database.is_full:
            cure = "Free some space, and run the same command again: finished calls are kept."
            self._flights.stop(RunError(f"The disk that holds {self._ledger.database.name} is full. {cure}"))
        return stored

    def _require_price(self, model: "_Model") -> None:
        if self._budget.usd is not None and find_price(model.spec) is None:
            raise InputError(
                f"{model.endpoint.advice.key('price')}: budget.usd needs the price of {model.spec.model}, which is not "
                "known. Add `price: {input: …, output: …}` in dollars for a million tokens, with 0 if it is free."
            )


@dataclass(frozen=True)
class _Model:
    gateway: Gateway
    spec: ModelSpec
    role: Role
    endpoint: Endpoint

    async def complete(self, request: Request) -> Reply:
        return await self.gateway._complete(self, request)


def _is_bounded(model: _Model) -> bool:
    return bool(model.endpoint.capacity.reply or model.endpoint.capacity.context)


def _need(model: _Model, request: Request, price: Price | None) -> Need:
    capacity = model.endpoint.capacity
    prompt = min(filter(None, (prompt_bound(request), capacity.context)))
    reply = min(filter(None, (model.spec.max_tokens, capacity.reply, capacity.context)), default=USUAL_MAX_TOKENS)
    return Need(model.role, price, prompt, reply, can_shrink=model.spec.max_tokens is None)
