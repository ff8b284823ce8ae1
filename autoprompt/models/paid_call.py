"""One attempt at a call: reserve its maximum, send it, and store the reply."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from autoprompt.errors import RunError
from autoprompt.models.calls import Reply, Request, Role
from autoprompt.models.chat import BYTES_A_TOKEN, prompt_bound
from autoprompt.models.endpoint import Send
from autoprompt.models.entries import to_entry
from autoprompt.models.explainer import Explainer
from autoprompt.models.faults import FaultError
from autoprompt.models.ledger.ledger import Call, Failure, Ledger
from autoprompt.models.limits import Grant, Limits, Need
from autoprompt.models.prices import find_price
from autoprompt.models.request_adapter import Capacity
from autoprompt.models.settings import ModelSpec
from autoprompt.models.single_flight import SingleFlight
from autoprompt.models.timeouts import USUAL_MAX_TOKENS


@dataclass(frozen=True)
class PaidCall:
    """A call that the ledger does not hold.

    Nothing is awaited between a reply and its storing, so no cancellation can fall between them.
    """

    key: str
    request: Request
    spec: ModelSpec
    role: Role
    ledger: Ledger
    limits: Limits
    flights: SingleFlight
    explainer: Explainer

    async def attempt(self, send: Send, capacity: Capacity) -> Call:
        if not self.limits.apply_to(find_price(self.spec)):
            try:
                with self.flights.sending():
                    return self._store(await send(self.spec), None)
            except FaultError as fault:
                self._pay_for(fault, self._need(capacity).reply_tokens, None)
                raise
        need = self._need(capacity)
        grant = await self.limits.reserve(need)
        try:
            with self.flights.sending():
                reply = await send(self._within(grant, capacity))
                is_shortened = grant.reply_tokens < need.reply_tokens
                if is_shortened and reply.finish == "length" and reply.completion_tokens >= grant.reply_tokens:
                    # The limit cut it off. Storing it would let a limit change a result.
                    self.ledger.account.settle(self.role, self._entry(reply).cost, grant.hold)
                    raise self.limits.reached(need, self.ledger.account.balance())
                return self._store(reply, grant.hold)
        except FaultError as fault:
            self._pay_for(fault, grant.reply_tokens, grant.hold)
            raise
        except BaseException as error:
            with suppress(RunError):  # The hold then expires by itself.
                if _may_be_billed(error):
                    self.ledger.account.abandon(grant.hold)
                else:
                    self.ledger.account.release(grant.hold)
            raise
        finally:
            self.limits.forget(grant)

    def _pay_for(self, fault: FaultError, longest_reply: int, hold: str | None) -> None:
        """Charge for a failed attempt. A cut one counts in full: a provider may finish it, and it is mostly long."""
        if not fault.billed and not fault.is_cut:
            if hold:
                self.ledger.account.release(hold)
            return
        most = Reply("", prompt_tokens=prompt_bound(self.request) // BYTES_A_TOKEN, completion_tokens=longest_reply)
        entry = self._entry(fault.billed or most)
        cause = self.explainer.said(fault)
        failure = Failure(self.key, self.role, entry.model, entry.cost.tokens, entry.nanodollars, cause, fault.is_cut)
        self.ledger.add_failure(failure, hold)

    def _need(self, capacity: Capacity) -> Need:
        prompt = min(filter(None, (prompt_bound(self.request), capacity.context)))
        reply = self._longest_reply(capacity) or USUAL_MAX_TOKENS
        return Need(self.role, find_price(self.spec, prompt), prompt, reply, can_shrink=self.spec.max_tokens is None)

    def _longest_reply(self, capacity: Capacity) -> int | None:
        bounds = (self.spec.max_tokens or capacity.default_reply, capacity.reply, capacity.context)
        return min(filter(None, bounds), default=None)

    def _within(self, grant: Grant, capacity: Capacity) -> ModelSpec:
        """A spec under which the reply cannot pass its grant."""
        if grant.reply_tokens == self._longest_reply(capacity):
            return self.spec
        return self.spec.model_copy(update={"max_tokens": grant.reply_tokens})

    def _entry(self, reply: Reply) -> Call:
        price = find_price(self.spec, reply.prompt_tokens, reply.service_tier)
        return to_entry(self.key, self.role, self.spec.model, reply, price)

    def _store(self, reply: Reply, hold: str | None) -> Call:
        stored = self.ledger.add_call(self._entry(reply), hold)
        if self.ledger.database.is_full:
            cure = "Free some space, and run the same command again: finished calls are kept."
            self.flights.stop(RunError(f"The disk that holds {self.ledger.database.name} is full. {cure}"))
        return stored


def _may_be_billed(error: BaseException) -> bool:
    """Whether the server may have done the work, though we have no reply to show for it."""
    return isinstance(error, asyncio.CancelledError | KeyboardInterrupt | RunError)
