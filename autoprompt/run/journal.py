"""The journal: each step's plan, written before it runs, and its outcome, written when it closes.

Nothing in it is ever overwritten. The first writer wins, and every writer gets back what is stored.
"""

import json
import zlib
from collections.abc import Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, Self, TypeVar

from pydantic import TypeAdapter
from sqlalchemy import (
    Column,
    Connection,
    Double,
    Integer,
    LargeBinary,
    MetaData,
    String,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from autoprompt.errors import AutoPromptError, RunError
from autoprompt.files import digest
from autoprompt.models.ledger.copy import copy_rows
from autoprompt.models.ledger.database import Database
from autoprompt.run.release import release

T = TypeVar("T")

_TABLES = MetaData()
_STEPS = Table(
    "autoprompt_steps",
    _TABLES,
    Column("run", String, primary_key=True),
    Column("name", String, primary_key=True),
    Column("release", String, nullable=False),
    Column("plan", LargeBinary, nullable=False),
    Column("outcome", LargeBinary),
)
# Predictions and critiques, by the hash of their content. Apart, so that resuming reads scores alone.
_DETAILS = Table(
    "autoprompt_details",
    _TABLES,
    Column("run", String, primary_key=True),
    Column("key", String, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)
# The scores so far of steps that are open. Finding them again in the ledger would mean writing each request again.
_OPEN_SCORES = Table(
    "autoprompt_open_scores",
    _TABLES,
    Column("run", String, primary_key=True),
    Column("step", String, primary_key=True),
    Column("task", Integer, primary_key=True),
    Column("value", Text, nullable=False),
)
# Which worker has which task. A task is done once it has a value. Nothing here is needed to replay a run.
LEASES = Table(
    "autoprompt_leases",
    _TABLES,
    Column("run", String, primary_key=True),
    Column("step", String, primary_key=True),
    Column("task", Integer, primary_key=True),
    Column("worker", String, nullable=False),
    Column("expires", Double, nullable=False),
    Column("value", Text),
)

_OF_STEP = (_STEPS.c.run == bindparam("of"), _STEPS.c.name == bindparam("key"))
_PLAN = select(_STEPS.c.plan).where(*_OF_STEP)
_OUTCOME = select(_STEPS.c.outcome).where(*_OF_STEP)
_DETAIL = select(_DETAILS.c.value).where(_DETAILS.c.run == bindparam("of"), _DETAILS.c.key == bindparam("key"))
_UNWRITTEN_DETAILS = 64

MIGRATED = "format-1"
"""The step whose plan says how many steps each search and each study had closed under format 1."""


class NotRecordedError(RunError):
    """A replay came to a step that the run never did."""


class Journal:
    """A run's steps, in `where`: a SQLite file or a SQLAlchemy URL. Plans and outcomes are JSON values."""

    def __init__(self, where: Path | str, run: str = "", *, read_only: bool = False) -> None:
        self.run = run
        self.database = Database(where, run, read_only, tables=_TABLES, noun="journal")
        self.replaying = False
        """Then no policy is called: a step with no plan is a `NotRecordedError`."""
        self.writes = 0
        self._unwritten: dict[str, bytes] = {}
        self._unwritten_scores: list[dict[str, Any]] = []
        adding = self.database.insert(_STEPS)
        self._add_step = adding.on_conflict_do_update(
            index_elements=["run", "name"],
            set_={"outcome": adding.excluded.outcome},
            where=_STEPS.c.outcome.is_(None),
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        with suppress(AutoPromptError):  # they only save time
            self.flush()
        self.database.close()

    def decide(self, step: str, policy: Callable[[], Any]) -> Any:
        """The step's plan. `policy` is called only if none is recorded."""
        if (stored := self._read(_PLAN, step)) is not None:
            return self._unpack(stored)
        self.refuse_replay(step)
        self.record({step: (policy(), None)})
        return self.plan(step)

    def decide_as(self, kind: type[T], step: str, policy: Callable[[], T]) -> T:
        """`decide`, for a plan that is a dataclass."""
        return loaded(kind, self.decide(step, lambda: dumped(kind, policy())))

    async def decide_awaiting(self, kind: type[T], step: str, policy: Callable[[], Awaitable[T]]) -> T:
        """`decide_as`, for an async policy, such as one that asks a person."""
        if (stored := self.plan(step)) is not None:
            return loaded(kind, stored)
        self.refuse_replay(step)
        plan = await policy()
        return self.decide_as(kind, step, lambda: plan)

    async def once(self, step: str, plan: Any, work: Callable[[], Awaitable[Any]]) -> Any:
        """The step's outcome. `work` is called only if none is recorded."""
        if (outcome := self.outcome(step)) is not None:
            return outcome
        self.refuse_replay(step)
        self.record({step: (plan, None)})
        return self.close(step, await work())

    def close(self, step: str, outcome: Any) -> Any:
        self.record({step: (None, outcome)})
        self.database.write(lambda connection: connection.execute(_OPEN_SCORES.delete().where(*self._open(step))))
        return self.outcome(step)

    def record(self, steps: Mapping[str, tuple[Any, Any]], made_by: str | None = None) -> None:
        """Plans and outcomes by step, all or none."""
        self.flush()
        common = {"run": self.run, "release": made_by or release()}
        rows = [
            common | {"name": name, "plan": _pack(plan), "outcome": None if outcome is None else _pack(outcome)}
            for name, (plan, outcome) in steps.items()
        ]
        if rows:
            self.database.write(lambda connection: connection.execute(self._add_step, rows))
            self.writes += 1

    @contextmanager
    def only_reading(self) -> Iterator[None]:
        before, self.replaying = self.replaying, True
        try:
            yield
        finally:
            self.replaying = before

    def refuse_replay(self, step: str) -> None:
        if self.replaying:
            raise NotRecordedError(f"The run never finished {step}, so it cannot be replayed. Run it without --replay.")

    def plan(self, step: str) -> Any | None:
        return self._unpack(self._read(_PLAN, step))

    def outcome(self, step: str) -> Any | None:
        return self._unpack(self._read(_OUTCOME, step))

    def steps(self, prefix: str = "") -> list[str]:
        # LIKE would ignore case in SQLite only.
        starts = func.substr(_STEPS.c.name, 1, len(prefix)) == prefix
        query = select(_STEPS.c.name).where(_STEPS.c.run == self.run, starts)
        return sorted(self.database.read(lambda connection: connection.scalars(query).all()))

    def other_releases(self) -> list[str]:
        """Those that planned some of the steps."""
        query = select(_STEPS.c.release).where(_STEPS.c.run == self.run, _STEPS.c.release != release()).distinct()
        return sorted(self.database.read(lambda connection: connection.scalars(query).all()))

    def keep(self, details: Any) -> str:
        """Store a prediction's details, and return their key. They are on disk before any step that names them."""
        key = digest(details)
        self._unwritten[key] = _pack(details)
        if len(self._unwritten) >= _UNWRITTEN_DETAILS:
            self.flush()
        return key

    def details(self, key: str) -> Any:
        if (stored := self._unwritten.get(key) or self._read(_DETAIL, key)) is None:
            raise self.database.damaged("a sample is missing")
        return self._unpack(stored)

    def note(self, step: str, task: int, value: Any) -> None:
        """A task's outcome, until its step closes. It is written along with the next details."""
        self._unwritten_scores.append(
            {"run": self.run, "step": _in_this_release(step), "task": task, "value": json.dumps(value)}
        )

    def notes(self, step: str, *, any_release: bool = False) -> dict[int, Any]:
        """An open step's outcomes by task. A run resumes with this release's only, so both sides are scored alike."""
        of_any = _OPEN_SCORES.c.run == self.run, _OPEN_SCORES.c.step.startswith(f"{step}@", autoescape=True)
        query = select(_OPEN_SCORES.c.task, _OPEN_SCORES.c.value).where(*(of_any if any_release else self._open(step)))
        return {task: json.loads(value) for task, value in self.database.read(lambda c: c.execute(query).all())}

    def flush(self) -> None:
        rows = [{"run": self.run, "key": key, "value": value} for key, value in self._unwritten.items()]

        def work(connection: Connection) -> None:
            for table, own in ((_DETAILS, rows), (_OPEN_SCORES, self._unwritten_scores)):
                if own:
                    connection.execute(self.database.insert(table).on_conflict_do_nothing(), own)

        if rows or self._unwritten_scores:
            self.database.write(work)
            self._unwritten, self._unwritten_scores = {}, []

    def clear(self) -> None:
        """Delete the run's rows. For a run that no model has answered, and whose experiment was corrected."""

        def work(connection: Connection) -> None:
            for table in _TABLES.tables.values():
                connection.execute(table.delete().where(table.c.run == self.run))

        self.database.write(work)

    def copy_to(self, target: "Journal") -> None:
        """Steps come first, so that the copy has all the details that they name, even of a run that goes on."""
        add_details = target.database.insert(_DETAILS).on_conflict_do_nothing()
        for table, adding in ((_STEPS, target._add_step), (_DETAILS, add_details)):
            copy_rows(table, adding, (self.database, self.run), (target.database, target.run))

    def _open(self, step: str) -> tuple[Any, Any]:
        return _OPEN_SCORES.c.run == self.run, _OPEN_SCORES.c.step == _in_this_release(step)

    def _read(self, query: Any, key: str) -> bytes | None:
        found: bytes | None = self.database.read(lambda c: c.scalar(query, {"of": self.run, "key": key}))
        return found

    def _unpack(self, packed: bytes | None) -> Any:
        try:
            return None if packed is None else json.loads(zlib.decompress(packed))
        except (zlib.error, ValueError, TypeError):
            raise self.database.damaged("an entry cannot be read") from None


def is_migrated(journal: Journal) -> bool:
    """Whether format 1 began the run."""
    return journal.plan(MIGRATED) is not None


def dumped(kind: type[T], value: T) -> Any:
    return _adapter(kind).dump_python(value, mode="json")


def loaded(kind: type[T], value: Any) -> T:
    result: T = _adapter(kind).validate_python(value)
    return result


_adapter: Callable[[Any], TypeAdapter[Any]] = cache(TypeAdapter)


def _in_this_release(step: str) -> str:
    return f"{step}@{release()}"


def _pack(value: Any) -> bytes:
    data = json.dumps(value, separators=(",", ":")).encode()
    # Setting up zlib's usual tables takes longer than packing a short text.
    packer = zlib.compressobj(3, wbits=10, memLevel=3) if len(data) < 1024 else zlib.compressobj(3)
    return packer.compress(data) + packer.flush()
