"""A ledger's or a journal's connection: what differs between SQLite and PostgreSQL, and what to say of a fault."""

import os
import shutil
import sqlite3
import tempfile
import threading
import time
import zlib
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, TypeVar

from sqlalchemy import URL, Connection, Engine, MetaData, Table, create_engine, func, make_url, select
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.exc import ArgumentError, DBAPIError
from sqlalchemy.pool import NullPool

from autoprompt.errors import InputError, RunError
from autoprompt.models.ledger.tables import METADATA

Result = TypeVar("Result")

LOCK_SECONDS = 60
_IF_DAMAGED = {
    "ledger": "Run the run's own command again, which keeps the calls that can be read.",
    "journal": "Restore it. Or delete it and run the same command, which plans anew and pays for no stored call again.",
}
SPARE_BYTES = 32 * 2**20


class EmptyDatabaseError(InputError):
    """It has no tables: it was emptied, or its run was killed at once."""


class Database:
    """One connection, which threads take in turn. The writers of a run queue up, whatever process they are in."""

    def __init__(
        self, where: Path | str, run: str, read_only: bool, *, tables: MetaData = METADATA, noun: str = "ledger"
    ) -> None:
        self._tables, self._noun = tables, noun
        url = _parse(where)
        self.is_sqlite = url.get_backend_name() == "sqlite"
        self.file = Path(url.database) if self.is_sqlite and url.database not in (None, "", ":memory:") else None
        self.name = str(self.file or url.set(query={}).render_as_string(hide_password=True))
        self.is_full = False
        """The disk filled up, and writes now go to the space that was kept back."""
        self._lock = threading.RLock()
        self._compiled: dict[Any, tuple[str, Mapping[str, Any]]] = {}
        self.spare = SpareRoom(self.file and self.file.parent)
        self._begin = "BEGIN IMMEDIATE" if self.is_sqlite else _locking(run)
        try:
            if self.file and read_only:
                url = _for_reading(self.file, briefly=noun == "journal")
            elif self.file:
                self.file.parent.mkdir(parents=True, exist_ok=True)
            self._connection = _engine(url).connect()
        except (DBAPIError, OSError) as error:
            raise self._unusable(error) from None
        try:
            if read_only:
                self._connection.execute(select(next(iter(tables.tables.values()))).limit(1)).all()
            else:
                self._prepare()
        except DBAPIError as error:
            self._connection.close()
            raise self._unusable(error) from None

    def read(self, work: Callable[[Connection], Result]) -> Result:
        return self._attempt(lambda: work(self._connection))

    def write(self, work: Callable[[Connection], Result]) -> Result:
        """Run `work` as one transaction. It is on disk, safe from a kill, when this returns."""
        return self._attempt(lambda: self._transact(self._begin, work))

    def first(self, statement: Any, values: Mapping[str, Any]) -> Sequence[Any] | None:
        """The first row of a statement that every call needs, from inside `read` or `write`.

        SQLite takes a tenth of the time that SQLAlchemy spends around it, so it is asked directly.
        """
        if not self.is_sqlite:
            result = self._connection.execute(statement, values)
            return result.first() if result.returns_rows else None
        if statement not in self._compiled:
            compiled = statement.compile(dialect=sqlite.dialect(paramstyle="named"), column_keys=list(values))
            self._compiled[statement] = str(compiled), compiled.construct_params(values)
        sql, fixed = self._compiled[statement]
        return next(iter(self._directly(sql, {**fixed, **values})), None)

    def insert(self, table: Table) -> sqlite.Insert | postgresql.Insert:
        return sqlite.insert(table) if self.is_sqlite else postgresql.insert(table)

    def now(self, connection: Connection) -> float:
        """Seconds on a clock that all workers share."""
        if self.is_sqlite:
            return time.time()
        return float(connection.execute(select(func.extract("epoch", func.clock_timestamp()))).scalar_one())

    def damaged(self, fault: str) -> InputError:
        return InputError(f"The {self._noun} {self.name} is damaged ({fault}). {_IF_DAMAGED[self._noun]}")

    def close(self) -> None:
        with self._lock:
            self.spare.free()
            self._connection.close()

    def _prepare(self) -> None:
        if self.is_sqlite:
            self._use_write_ahead_log()
        self._transact("BEGIN IMMEDIATE" if self.is_sqlite else _locking("autoprompt tables"), self._tables.create_all)

    def _use_write_ahead_log(self) -> None:
        deadline = time.monotonic() + LOCK_SECONDS
        while True:
            try:
                self._connection.exec_driver_sql("PRAGMA journal_mode=WAL")
                break
            except DBAPIError as error:
                # SQLite does not wait for the lock that this change needs.
                if _sqlite_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                    raise
                time.sleep(0.02)
        self._connection.exec_driver_sql("PRAGMA synchronous=NORMAL")

    def _directly(self, sql: str, values: Mapping[str, Any] | tuple[()] = ()) -> list[Any]:
        driver: Any = self._connection.connection.dbapi_connection
        try:
            return list(driver.execute(sql, values))
        except sqlite3.Error as error:
            raise DBAPIError(sql, None, error) from None

    def _transact(self, begin: str, work: Callable[[Connection], Result]) -> Result:
        execute = self._directly if self.is_sqlite else self._connection.exec_driver_sql
        try:
            execute(begin)
            result = work(self._connection)
            execute("COMMIT")
        except BaseException:
            if not self._connection.invalidated:
                with suppress(DBAPIError):
                    self._connection.exec_driver_sql("ROLLBACK")
            raise
        return result

    def _attempt(self, action: Callable[[], Result]) -> Result:
        with self._lock:
            pauses = [4.0, 2.0, 1.0, 0.0]
            while True:
                try:
                    if self._connection.invalidated:
                        self._connection.rollback()  # Lets it connect again.
                    return action()
                except DBAPIError as error:
                    if self._connection.invalidated and pauses:
                        time.sleep(pauses.pop())
                    elif _is_full(error) and not self.is_full:
                        self.is_full = True
                        self.spare.free()
                    elif is_damage(error):
                        raise self.damaged(_reason(error)) from None
                    else:
                        cure = "Free some space" if _is_full(error) else "Put that right"
                        raise RunError(
                            f"Cannot use the {self._noun} {self.name}: {_reason(error)}. {cure}, and run the same "
                            "command again: stored calls are kept."
                        ) from None

    def _unusable(self, error: Exception) -> InputError | RunError:
        message = f"Cannot open the {self._noun} {self.name}: {_reason(error)}."
        if _is_full(error):
            return RunError(f"{message} Free some space, and run the same command again.")
        if is_damage(error):
            return self.damaged(_reason(error))
        if _reason(error).startswith("no such table"):
            return EmptyDatabaseError(f"The {self._noun} {self.name} holds nothing. Restore it, or go without it.")
        if self.is_sqlite:
            return InputError(f"{message} Check that it is a run's {self._noun}, in a folder that you can write to.")
        return InputError(f"{message} Check the URL, and that the server is up.")


def _parse(where: Path | str) -> URL:
    if isinstance(where, Path) or "://" not in where:
        return URL.create("sqlite", database=str(where))
    try:
        url = make_url(where)
    except (ArgumentError, ValueError):
        raise InputError("The database URL cannot be read. Write it as postgresql://USER@HOST:PORT/NAME.") from None
    if url.drivername in ("postgres", "postgresql"):
        return url.set(drivername="postgresql+psycopg")
    if url.get_backend_name() not in ("sqlite", "postgresql"):
        raise InputError(f"A ledger cannot be kept in {url.get_backend_name()}. Give a postgresql:// URL.")
    return url


def _for_reading(file: Path, *, briefly: bool) -> URL:
    # To read beside a writer, SQLite leaves files in the folder. Where it cannot, or has no log, there is no writer.
    alone = not os.access(file.parent, os.W_OK) or (briefly and not Path(f"{file}-wal").exists())
    mode = {"mode": "ro", "immutable": "1"} if alone else {"mode": "ro"}
    return URL.create("sqlite", database=file.resolve().as_uri(), query=mode | {"uri": "true"})


def _engine(url: URL) -> Engine:
    options: dict[str, Any] = {"timeout": LOCK_SECONDS, "check_same_thread": False}
    if url.get_backend_name() != "sqlite":
        options = {"connect_timeout": 10}
    try:
        return create_engine(url, connect_args=options, isolation_level="AUTOCOMMIT", poolclass=NullPool)
    except (ImportError, ArgumentError):
        raise InputError(
            f"The driver for {url.drivername} is missing. Install agentworld-autoprompt[postgres], "
            "and start the URL with postgresql://."
        ) from None


def _locking(name: str) -> str:
    # The timeout frees the lock of a host that vanished in the middle of a transaction.
    return (
        f"BEGIN; SET LOCAL idle_in_transaction_session_timeout = '{LOCK_SECONDS}s'; "
        f"SELECT pg_advisory_xact_lock({zlib.crc32(name.encode())})"
    )


def _sqlite_code(error: Exception) -> int:
    code: int = getattr(getattr(error, "orig", error), "sqlite_errorcode", 0)
    return code & 0xFF


def is_damage(error: Exception) -> bool:
    return _sqlite_code(error) in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB)


def _is_full(error: Exception) -> bool:
    # A quota or a limit on file size shows as an I/O error.
    return _sqlite_code(error) in (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)


def _reason(error: Exception) -> str:
    cause = getattr(error, "orig", error)
    return str(getattr(cause, "strerror", None) or cause).strip().partition("\n")[0].rstrip(".")


class SpareRoom:
    """Disk space held back, so that the calls in flight can still be stored when the disk fills up."""

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._file: IO[bytes] | None = None

    def hold(self) -> None:
        """Only the first call does anything. The file has no name, so a kill leaves nothing behind."""
        folder, self._folder = self._folder, None
        if folder is None:
            return
        with suppress(OSError):
            size = min(SPARE_BYTES, shutil.disk_usage(folder).free // 2)
            self._file = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
            if hasattr(os, "posix_fallocate"):
                os.posix_fallocate(self._file.fileno(), 0, size)
            else:
                self._file.write(bytes(size))

    def free(self) -> None:
        if self._file:
            self._file.close()
