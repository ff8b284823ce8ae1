"""Which worker does which piece of a step. A claim is a lease, so a dead worker's pieces come free by themselves."""

import json
import uuid
from typing import Any

from sqlalchemy import Column, Connection, Double, Integer, String, Table, Text, and_, func, insert, select, update

from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.ledger.tables import METADATA

LEASE_SECONDS = 10.0

# A piece is done once it has a value. Nothing here is needed to replay a run.
CLAIMS = Table(
    "autoprompt_claims",
    METADATA,
    Column("run", String, primary_key=True),
    Column("step", String, primary_key=True),
    Column("piece", Integer, primary_key=True),
    Column("worker", String, nullable=False),
    Column("expires", Double, nullable=False),
    Column("value", Text),
)


class Claims:
    """One worker's view. Workers with the same `plan` must agree on what each step's pieces are."""

    def __init__(self, ledger: Ledger, plan: str) -> None:
        self._database = ledger.database
        self._run = f"{ledger.run}/{plan}"
        self._worker = uuid.uuid4().hex
        self._held = and_(CLAIMS.c.run == self._run, CLAIMS.c.worker == self._worker, CLAIMS.c.value.is_(None))

    def take(self, step: str, count: int) -> int | None:
        """Claim the first free one of `count` pieces. None if all are done, or in a live worker's hands."""
        of_step = self._of(step)

        def work(connection: Connection) -> int | None:
            now = self._database.now(connection)
            mine = {"worker": self._worker, "expires": now + LEASE_SECONDS}
            lapsed = (CLAIMS.c.value.is_(None), CLAIMS.c.expires < now, CLAIMS.c.worker != self._worker)
            piece: int | None = connection.scalar(select(func.min(CLAIMS.c.piece)).where(of_step, *lapsed))
            if piece is not None:
                connection.execute(update(CLAIMS).where(of_step, CLAIMS.c.piece == piece).values(mine))
                return piece
            piece = connection.execute(select(func.count()).where(of_step)).scalar_one()
            if piece >= count:
                return None
            connection.execute(insert(CLAIMS).values(run=self._run, step=step, piece=piece, **mine))
            return piece

        return self._database.write(work)

    def finish(self, step: str, piece: int, value: Any) -> None:
        """The first value stands, since a worker that was taken for dead may come back with a second."""
        self._set(and_(self._of(step), CLAIMS.c.piece == piece, CLAIMS.c.value.is_(None)), value=json.dumps(value))

    def release(self, step: str) -> None:
        """Give up the step's unfinished pieces."""
        self._set(and_(self._held, CLAIMS.c.step == step), worker="", expires=0)

    def renew(self) -> None:
        held = update(CLAIMS).where(self._held)
        self._database.write(
            lambda connection: connection.execute(held.values(expires=self._database.now(connection) + LEASE_SECONDS))
        )

    def values(self, step: str, count: int) -> list[Any] | None:
        """Of all pieces in order, or None while one is not done."""

        def work(connection: Connection) -> list[Any] | None:
            if connection.scalar(select(func.count(CLAIMS.c.value)).where(self._of(step))) != count:
                return None
            texts = connection.scalars(select(CLAIMS.c.value).where(self._of(step)).order_by(CLAIMS.c.piece))
            return [json.loads(text) for text in texts]

        return self._database.read(work)

    def _of(self, step: str) -> Any:
        return and_(CLAIMS.c.run == self._run, CLAIMS.c.step == step)

    def _set(self, where: Any, **values: Any) -> None:
        self._database.write(lambda connection: connection.execute(update(CLAIMS).where(where).values(values)))
