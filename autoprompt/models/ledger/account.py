"""What a run has spent and reserved, shared by all its workers."""

import uuid
from collections.abc import Callable, Collection
from dataclasses import dataclass

from sqlalchemy import Connection, bindparam, case, delete, func, insert, select, update

from autoprompt.models.ledger.database import Database
from autoprompt.models.ledger.tables import HOLDS, SPENT

LEASE_SECONDS = 30.0
"""A reservation that nobody renews for this long belongs to a dead worker."""

_LIVE = (HOLDS.c.expires > bindparam("now")).label("live")
_HELD = (
    select(HOLDS.c.role, _LIVE, func.count(), func.sum(HOLDS.c.tokens), func.sum(HOLDS.c.nanodollars))
    .where(HOLDS.c.run == bindparam("of"))
    .group_by(HOLDS.c.role, "live")
)
_SPENT = select(SPENT).where(SPENT.c.run == bindparam("of"))
_HOLD = insert(HOLDS)
_RELEASE = delete(HOLDS).where(HOLDS.c.run == bindparam("of"), HOLDS.c.id == bindparam("hold"))


@dataclass(frozen=True)
class Cost:
    tokens: int = 0
    nanodollars: int = 0

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(self.tokens + other.tokens, self.nanodollars + other.nanodollars)


@dataclass(frozen=True)
class Balance:
    spent: Cost
    held: Cost
    """The maximum of the calls in flight."""
    lost: Cost
    """Calls whose replies never came but may have been billed. Each counts as the largest finished call of its
    role, and as its whole reservation while none has finished."""
    lost_calls: int
    roles: frozenset[str]
    """Roles that have finished a call."""


class Account:
    def __init__(self, database: Database, run: str) -> None:
        self._database = database
        self._run = run
        adding = database.insert(SPENT)
        new, old = adding.excluded, SPENT.c
        sums = {name: old[name] + new[name] for name in ("tokens", "nanodollars")}
        peaks = {
            name: case((new[name] > old[name], new[name]), else_=old[name])
            for name in ("peak_tokens", "peak_nanodollars")
        }
        self._charge = adding.on_conflict_do_update(index_elements=["run", "role"], set_=sums | peaks)

    def balance(self) -> Balance:
        return self._database.write(lambda connection: self._balance(connection, self._database.now(connection)))

    def reserve(self, role: str, decide: Callable[[Balance], Cost | None]) -> str | None:
        """Hold what `decide` grants, and return the hold's id. No other worker moves between its look and the hold."""

        def work(connection: Connection) -> str | None:
            now = self._database.now(connection)
            cost = decide(self._balance(connection, now))
            if cost is None:
                return None
            hold = uuid.uuid4().hex
            expires = now + LEASE_SECONDS
            connection.execute(_HOLD, {"run": self._run, "id": hold, "role": role, "expires": expires, **vars(cost)})
            return hold

        return self._database.write(work)

    def renew(self, holds: Collection[str]) -> None:
        self._extend(holds, LEASE_SECONDS)

    def abandon(self, hold: str) -> None:
        """The call was sent, and no reply will be read."""
        self._extend([hold], -LEASE_SECONDS)

    def release(self, hold: str) -> None:
        """The call was refused, so it cost nothing."""
        self._database.write(lambda connection: connection.execute(_RELEASE, {"of": self._run, "hold": hold}))

    def settle(self, role: str, cost: Cost, hold: str | None) -> None:
        """Pay for a reply that is not kept."""
        self._database.write(lambda connection: self.charge(connection, role, cost, hold))

    def charge(self, connection: Connection, role: str, cost: Cost, hold: str | None) -> None:
        """Swap a hold for the real cost, inside the caller's transaction."""
        peaks = {"peak_tokens": cost.tokens, "peak_nanodollars": cost.nanodollars}
        if cost.tokens or cost.nanodollars:
            self._database.first(self._charge, {"run": self._run, "role": role, **vars(cost), **peaks})
        if hold:
            connection.execute(_RELEASE, {"of": self._run, "hold": hold})

    def _extend(self, holds: Collection[str], seconds: float) -> None:
        chosen = update(HOLDS).where(HOLDS.c.run == self._run, HOLDS.c.id.in_(holds))
        self._database.write(
            lambda connection: connection.execute(chosen.values(expires=self._database.now(connection) + seconds))
        )

    def _balance(self, connection: Connection, now: float) -> Balance:
        roles = {row.role: row for row in connection.execute(_SPENT, {"of": self._run})}
        spent = sum((Cost(row.tokens, row.nanodollars) for row in roles.values()), Cost())
        held, lost, lost_calls = Cost(), Cost(), 0
        groups = connection.execute(_HELD, {"of": self._run, "now": now})
        for role, live, count, tokens, nanodollars in groups:
            if live:
                held += Cost(int(tokens), int(nanodollars))
                continue
            if role in roles:
                tokens = min(tokens, count * roles[role].peak_tokens)
                nanodollars = min(nanodollars, count * roles[role].peak_nanodollars)
            lost += Cost(int(tokens), int(nanodollars))
            lost_calls += count
        return Balance(spent, held, lost, lost_calls, frozenset(roles))
