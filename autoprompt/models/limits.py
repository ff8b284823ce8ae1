"""Token and dollar limits. A call leaves only once its maximum is reserved in the ledger."""

import asyncio
import math
from bisect import bisect_left
from contextlib import suppress
from dataclasses import dataclass

from autoprompt.errors import LimitReachedError, RunError
from autoprompt.models.ledger import account as ledger_account
from autoprompt.models.ledger.account import Account, Balance, Cost
from autoprompt.models.ledger.tables import NANO
from autoprompt.models.prices import nanodollars
from autoprompt.models.settings import Budget, Price

POLL_SECONDS = 0.2
"""How often a waiting call looks for room that another worker has freed."""


@dataclass(frozen=True)
class Need:
    """The most that a call can use."""

    role: str
    price: Price | None
    prompt_tokens: int
    reply_tokens: int
    can_shrink: bool
    """The user set no `max_tokens`, so the call may be tried with whatever is left."""

    def cost(self, reply_tokens: int) -> Cost:
        money = 0
        if self.price:
            written = self.prompt_tokens if (self.price.cache_write or 0) > self.price.input else 0
            money = nanodollars(self.price, self.prompt_tokens, reply_tokens, cache_write_tokens=written)
        return Cost(self.prompt_tokens + reply_tokens, money)


@dataclass(frozen=True)
class Grant:
    """A call's reservation in the ledger, and the longest reply that it covers."""

    hold: str
    reply_tokens: int


class Limits:
    """Holds calls to the budget, across all the workers of a run."""

    def __init__(self, account: Account, budget: Budget) -> None:
        self._account = account
        self._budget = budget
        self._tokens = math.inf if budget.tokens is None else budget.tokens
        self._nanodollars = math.inf if budget.usd is None else round(budget.usd * NANO)
        self._turn = asyncio.Lock()
        self._freed = asyncio.Event()
        self._holds: set[str] = set()
        self._renewal: asyncio.TimerHandle | None = None

    def apply_to(self, price: Price | None) -> bool:
        costs_money = price is not None and bool(price.input or price.output)
        return self._budget.tokens is not None or (self._budget.usd is not None and costs_money)

    async def reserve(self, need: Need) -> Grant:
        """Waits while calls in flight, here or in another worker, may yet leave room."""
        reply_tokens = 0

        def decide(balance: Balance) -> Cost | None:
            nonlocal reply_tokens
            reply_tokens = self._allow(need, balance)
            return need.cost(reply_tokens) if reply_tokens else None

        async with self._turn:
            while (hold := self._account.reserve(need.role, decide)) is None:
                self._freed.clear()
                with suppress(TimeoutError):
                    async with asyncio.timeout(POLL_SECONDS):
                        await self._freed.wait()
        self._holds.add(hold)
        self._renew_later()
        return Grant(hold, reply_tokens)

    def forget(self, grant: Grant) -> None:
        """The call is over, one way or another."""
        self._holds.discard(grant.hold)
        self._freed.set()

    def close(self) -> None:
        if self._renewal:
            self._renewal.cancel()

    def reached(self, need: Need, balance: Balance) -> LimitReachedError:
        most, spent, lost = need.cost(need.reply_tokens), balance.spent, balance.lost
        if spent.tokens + lost.tokens + most.tokens > self._tokens:
            key, amounts = "tokens", [f"{n:,} tokens" for n in (self._tokens, spent.tokens, most.tokens, lost.tokens)]
        else:
            money = (self._nanodollars, spent.nanodollars, most.nanodollars, lost.nanodollars)
            key, amounts = "usd", [f"${n / NANO:,.{2 if n >= NANO else 4}f}" for n in money]
        limit, used, next_call, unread = amounts
        cut_short = f" {balance.lost_calls} calls that were cut short count as {unread}." if balance.lost_calls else ""
        return LimitReachedError(
            f"Paused at budget.{key} ({limit}): {used} spent, and the next {need.role} call could take "
            f"{next_call}.{cut_short} Raise budget.{key} and run the same command again: finished calls are kept."
        )

    def _allow(self, need: Need, balance: Balance) -> int:
        """The reply tokens that the call may have now, or 0 to wait."""
        used = balance.spent + balance.lost
        wanted = balance.held + need.cost(need.reply_tokens)
        if balance.held.tokens:
            # Until a call shows its true size, a kill forfeits whole reservations. So stake only half of what is left.
            stake = wanted if need.role in balance.roles else wanted + wanted
            return need.reply_tokens if self._fits(used + stake) else 0
        if self._fits(used + wanted):
            return need.reply_tokens
        if need.can_shrink:
            sizes = range(1, need.reply_tokens)
            if size := bisect_left(sizes, True, key=lambda size: not self._fits(used + need.cost(size))):
                return size
        raise self.reached(need, balance)

    def _fits(self, cost: Cost) -> bool:
        return cost.tokens <= self._tokens and cost.nanodollars <= self._nanodollars

    def _renew_later(self) -> None:
        if self._renewal is None:
            self._renewal = asyncio.get_running_loop().call_later(ledger_account.LEASE_SECONDS / 6, self._renew)

    def _renew(self) -> None:
        self._renewal = None
        if self._holds:
            with suppress(RunError):  # The next call to be stored reports a ledger that has failed.
                self._account.renew(self._holds)
            self._renew_later()
