"""The one way to a model. It answers from the ledger if it can, and else pays for a call and stores it."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any, Self

from autoprompt.errors import InputError, NotStoredError
from autoprompt.models.calls import Model, Reply, Request, Role
from autoprompt.models.connections import Connections, check_unstarted, is_embedded
from autoprompt.models.endpoint import Endpoint, Pace
from autoprompt.models.entries import request_key, to_reply
from autoprompt.models.explainer import Explainer
from autoprompt.models.ledger.ledger import Call, Ledger
from autoprompt.models.limits import Limits
from autoprompt.models.notices import add_notice, call_warnings, cut_keys
from autoprompt.models.paid_call import PaidCall
from autoprompt.models.prices import find_price, nanodollars
from autoprompt.models.secrets import secrets_in, with_secrets, without_secrets
from autoprompt.models.settings import Budget, ModelSpec
from autoprompt.models.single_flight import SingleFlight
from autoprompt.models.usage import Usage, total_usage


class Gateway:
    """Gives out models whose calls share one ledger and one budget.

    Nothing is started or contacted until a call misses the ledger. Under `replay` a miss is a `CallError`.

    Calls found in a `reuse` ledger are copied into this one, free of charge. A served model's log goes into `logs`,
    by default beside a ledger that is a file. `old_secrets` are values of `extra_body` that a format-1 ledger's keys
    may rest on.
    """

    def __init__(
        self,
        ledger: Ledger,
        budget: Budget,
        *,
        replay: bool = False,
        reuse: Sequence[Ledger] = (),
        logs: Path | None = None,
        old_secrets: Sequence[Mapping[str, Any]] = (),
    ) -> None:
        self._ledger = ledger
        self._budget = budget
        self._replay = replay
        self._reuse = [(other, cut_keys(other)) for other in reuse]
        self._judged: set[str] = set()
        """The judges' calls that this gateway has made."""
        self._old_secrets = old_secrets
        self._limits = Limits(ledger.account, budget)
        self._flights = SingleFlight()
        self._connections = Connections(logs or (ledger.database.file.parent if ledger.database.file else None))
        self._endpoints: dict[tuple[Role, str | None, str], Endpoint] = {}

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

    async def check(self, spec: ModelSpec, role: Role) -> None:
        """Raise the `InputError` that a run would meet, for a few tokens at most. It loads and serves no model,
        and calls no function, which may expect a real request.
        """
        model = self._model(spec, role)
        if spec.serve or is_embedded(spec):
            await asyncio.to_thread(check_unstarted, spec)
        elif not spec.function:
            await model.endpoint.check()

    def usage(self) -> Usage:
        return total_usage(self._ledger.tallies(), self._ledger.failures())

    def warnings(self) -> list[str]:
        """What happened to the run's calls that may have changed its scores."""
        return call_warnings(self._ledger)

    def context(self, spec: ModelSpec, role: Role) -> int | None:
        """The longest prompt in tokens, if `check` has learnt it."""
        if is_embedded(spec):
            from autoprompt.models.local.weights import known_context

            return known_context(spec.model.removeprefix("local/"))
        return self._model(spec, role).endpoint.context

    def paces(self) -> dict[str, Pace]:
        """By role, that of its slowest model in this process."""
        endpoints = sorted(self._endpoints.items(), key=lambda entry: entry[1].pace.slowest)
        return {role: replace(endpoint.pace) for (role, *_), endpoint in endpoints}

    def _model(
        self, spec: ModelSpec, role: Role, api_key: str | None = None, names: Mapping[str, str] | None = None
    ) -> "_Model":
        # Specs that differ only in sampling, as in a sweep, share their slots.
        place = (role, api_key, spec.model_dump_json(exclude={"temperature", "max_tokens", "stop", "extra_body"}))
        if place not in self._endpoints:
            explainer = Explainer(spec, role, names or {}, api_key)
            if self._budget.usd is not None and not self._replay:
                self._require_price(spec, explainer)  # Now, and not once another role has spent its share.
            self._endpoints[place] = Endpoint(spec, explainer, self._connections, partial(add_notice, self._ledger))
        return _Model(self, spec, role, self._endpoints[place])

    async def _complete(self, model: "_Model", request: Request) -> Reply:
        key = request_key(model.spec, request)
        if key not in self._flights and (call := self._stored(key, model, request)):
            model.endpoint.is_proven = True
            reply = to_reply(call)
            return replace(reply, is_old=True) if model.role == "judge" and key not in self._judged else reply
        if self._replay:
            raise NotStoredError(f"The ledger has no reply to this {model.role} call, and a replay calls no model.")
        return await self._flights.join(key, partial(self._fetch, model, request, key))

    def _stored(self, key: str, model: "_Model", request: Request) -> Call | None:
        if call := self._find(key, model.role):
            return call
        own = model.spec.extra_body
        for holder in (body for body in (own, *self._old_secrets) if any(secrets_in(body))):
            spec = model.spec.model_copy(update={"extra_body": with_secrets(holder, without_secrets(own))})
            if call := self._find(request_key(spec, request, with_secrets=True), model.role):
                return call
        return None

    def _find(self, key: str, role: Role) -> Call | None:
        if call := self._ledger.call(key):
            return call
        for other, cut in self._reuse:
            if key in cut:
                continue  # Its reply was drawn again until one got through.
            # A refusal cost nothing, and the server's context may have been enlarged since.
            if (call := other.call(key)) and to_reply(call).finish != "too_long":
                return self._ledger.add_call(replace(call, role=role, reused=True))
        return None

    async def _fetch(self, model: "_Model", request: Request, key: str) -> Reply:
        self._ledger.database.spare.hold()
        await model.endpoint.open()
        if model.role == "judge":
            self._judged.add(key)
        explainer = model.endpoint.explainer
        call = PaidCall(key, request, model.spec, model.role, self._ledger, self._limits, self._flights, explainer)
        return to_reply(await model.endpoint.call(request, call.attempt))

    def _require_price(self, spec: ModelSpec, explainer: Explainer) -> None:
        """Refuse a model with no known price, and charge for its calls that were stored without one."""
        price = find_price(spec)
        if price is None:
            raise InputError(
                f"{explainer.key('price')}: budget.usd needs the price of {spec.model}, which is not "
                "known. Add `price: {input: …, output: …}` in dollars for a million tokens, with 0 if it is free."
            )
        self._ledger.price_calls(spec.model, partial(nanodollars, price))


@dataclass(frozen=True)
class _Model:
    gateway: Gateway
    spec: ModelSpec
    role: Role
    endpoint: Endpoint

    async def complete(self, request: Request) -> Reply:
        return await self.gateway._complete(self, request)
