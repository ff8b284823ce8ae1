"""The ledger: every finished call of a run. It is a cache beneath the journal."""

import json
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from sqlalchemy import Connection, bindparam, func, select, update

from autoprompt.models.ledger.account import Account, Cost
from autoprompt.models.ledger.database import Database
from autoprompt.models.ledger.tables import CALLS, RECORDS

_CALL = select(*(column for column in CALLS.c if column.name != "run")).where(
    CALLS.c.run == bindparam("of"), CALLS.c.key == bindparam("key")
)
_RECORD = select(RECORDS.c.value).where(RECORDS.c.run == bindparam("of"), RECORDS.c.name == bindparam("name"))
_FAILURES = "failure/"


@dataclass(frozen=True)
class Call:
    key: str
    role: str
    model: str
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    nanodollars: int | None
    """None: the price was not known."""
    reused: bool
    """Another run paid for it."""
    reply: str
    """JSON."""

    @property
    def cost(self) -> Cost:
        return Cost(self.prompt_tokens + self.completion_tokens, self.nanodollars or 0)


@dataclass(frozen=True)
class Failure:
    """An attempt that gave no reply to keep, but was billed or may have been."""

    key: str
    role: str
    model: str
    tokens: int
    nanodollars: int | None
    cause: str
    is_cut: bool
    """It ended while the model may have been at work, so its amounts are the most that it can have cost."""


@dataclass(frozen=True)
class Tally:
    """The sums of one model's paid calls in one role, or of its reused ones."""

    role: str
    model: str
    reused: bool
    calls: int
    priced_calls: int
    prompt_tokens: int
    cached_tokens: int
    completion_tokens: int
    nanodollars: int


class Ledger:
    """A run's stored calls and records.

    `where` is a SQLite file or a SQLAlchemy URL. `run` keeps runs apart in a shared database.

    Nothing in it is ever overwritten: the first writer wins, and every writer gets back what is stored.
    Any number of threads and processes may use one ledger. One that is `read_only` must exist, and is left as it is.
    """

    def __init__(self, where: Path | str, run: str = "", *, read_only: bool = False) -> None:
        self.run = run
        self.database = Database(where, run, read_only)
        self.account = Account(self.database, run)
        self._add_call = self.database.insert(CALLS).on_conflict_do_nothing().returning(CALLS.c.key)
        self._add_record = self.database.insert(RECORDS).on_conflict_do_nothing()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self.close()

    def close(self) -> None:
        self.database.close()

    def call(self, key: str) -> Call | None:
        row = self.database.read(lambda _: self.database.first(_CALL, {"of": self.run, "key": key}))
        return None if row is None else Call(*row)

    def calls(self) -> Iterator[Call]:
        """One at a time, since replies can be long."""
        query = select(CALLS.c.key).where(CALLS.c.run == self.run)
        return filter(None, map(self.call, self.database.read(lambda connection: connection.scalars(query).all())))

    def add_call(self, call: Call, hold: str | None = None) -> Call:
        """Store a call and pay for it in place of its `hold`, in one step."""

        def work(connection: Connection) -> Call:
            if not call.reused:
                self.account.charge(connection, call.role, call.cost, hold)
            if self.database.first(self._add_call, {"run": self.run, **vars(call)}):
                return call
            return Call(*connection.execute(_CALL, {"of": self.run, "key": call.key}).one())

        return self.database.write(work)

    def add_failure(self, failure: Failure, hold: str | None) -> None:
        """Note it and pay for it in place of its `hold`, in one step."""
        row = {"run": self.run, "name": _FAILURES + uuid.uuid4().hex, "value": json.dumps(vars(failure))}

        def work(connection: Connection) -> None:
            # Not under its role, whose largest call stands in for those that a kill loses.
            self.account.charge(connection, _FAILURES, Cost(failure.tokens, failure.nanodollars or 0), hold)
            connection.execute(self._add_record, row)

        self.database.write(work)

    def failures(self) -> list[Failure]:
        return [Failure(**fields) for fields in self.records(_FAILURES).values()]

    def price_calls(self, model: str, price: Callable[[int, int, int], int]) -> None:
        """Charge for calls made before their price was known. `price` takes prompt, completion and cached tokens."""
        unpriced = (CALLS.c.run == self.run, CALLS.c.model == model, CALLS.c.nanodollars.is_(None), ~CALLS.c.reused)
        query = select(
            CALLS.c.key, CALLS.c.role, CALLS.c.prompt_tokens, CALLS.c.completion_tokens, CALLS.c.cached_tokens
        )

        def work(connection: Connection) -> None:
            for key, role, *tokens in connection.execute(query.where(*unpriced)).all():
                money = price(*tokens)
                connection.execute(update(CALLS).where(*unpriced, CALLS.c.key == key).values(nanodollars=money))
                self.account.charge(connection, role, Cost(0, money), None)

        self.database.write(work)

    def tallies(self) -> list[Tally]:
        summed = (CALLS.c.prompt_tokens, CALLS.c.cached_tokens, CALLS.c.completion_tokens, CALLS.c.nanodollars)
        keys = (CALLS.c.role, CALLS.c.model, CALLS.c.reused)
        query = (
            select(*keys, func.count(), func.count(CALLS.c.nanodollars), *map(func.sum, summed))
            .where(CALLS.c.run == self.run)
            .group_by(*keys)
        )
        rows = self.database.read(lambda connection: connection.execute(query).all())
        return [Tally(role, model, reused, *(int(n or 0) for n in sums)) for role, model, reused, *sums in rows]

    def record(self, name: str) -> Any | None:
        found = self.database.read(lambda connection: connection.scalar(_RECORD, {"of": self.run, "name": name}))
        return None if found is None else json.loads(found)

    def close_record(self, name: str, value: Any) -> Any:
        """Store a JSON value under a name for good. Returns what is stored, which an earlier writer may have set."""
        row = {"run": self.run, "name": name, "value": json.dumps(value)}
        self.database.write(lambda connection: connection.execute(self._add_record, row))
        return self.record(name)

    def records(self, prefix: str = "") -> dict[str, Any]:
        """The records whose names start with `prefix`, by whole name and in order of name."""
        # LIKE would ignore case in SQLite only.
        starts = func.substr(RECORDS.c.name, 1, len(prefix)) == prefix
        query = select(RECORDS.c.name, RECORDS.c.value).where(RECORDS.c.run == self.run, starts)
        rows = self.database.read(lambda connection: connection.execute(query).all())
        return {name: json.loads(value) for name, value in sorted(map(tuple, rows))}
