"""Getting what can be read out of a damaged ledger."""

import json
import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import count
from pathlib import Path
from typing import Any

from sqlalchemy import Table

from autoprompt.models.ledger.database import is_damage
from autoprompt.models.ledger.ledger import Call, Ledger
from autoprompt.models.ledger.tables import CALLS, RECORDS

_MOST_GAP = 5000
"""Row numbers in a row that give nothing, after which the table is taken to have ended."""


def mend(file: Path, *, name: Path | None = None) -> None:
    """If the ledger is damaged, put a new one with its readable calls in its place.

    If `file` is a copy, `name` is the original, which the warning names.
    """
    if not file.is_file() or (fault := damage(file)) is None:
        return
    mended = file.with_name(f".{file.name}.mended")
    for suffix in ("", "-wal", "-shm"):
        Path(f"{mended}{suffix}").unlink(missing_ok=True)
    with Ledger(mended) as ledger, closing(_connect(file)) as old:
        calls = [_copy_call(ledger, row) for row in _rows(old, CALLS)]
        for row in _rows(old, RECORDS):
            with suppress(ValueError, TypeError):
                ledger.close_record(row["name"], json.loads(row["value"]))
    places = (file.with_name(f"{file.name}.damaged-{n}") for n in count(1))
    aside = next(path for path in places if not path.exists())
    for suffix in ("-wal", "-shm", ""):
        with suppress(FileNotFoundError):
            Path(f"{file}{suffix}").rename(f"{aside}{suffix}")
    mended.rename(file)
    logging.getLogger(__name__).warning(
        "Warning: the ledger %s is damaged (%s). %d calls could be read and are used. Any others are paid for again "
        "where they are still needed, and are missing from the usage and the limits.%s",
        *(name or file, fault, sum(calls), "" if name else f" The damaged file is kept as {aside.name}."),
    )


def damage(file: Path) -> str | None:
    """What is wrong with its content. A file that cannot be opened at all is not called damaged."""
    try:
        with closing(_connect(file)) as connection:
            if connection.execute("PRAGMA quick_check(1)").fetchone() != ("ok",):
                return "its pages do not agree"
            if connection.execute(f"SELECT 1 FROM {CALLS.name} WHERE NOT json_valid(reply) LIMIT 1").fetchone():
                return "a reply cannot be read"
    except sqlite3.Error as error:
        return str(error) if is_damage(error) else None
    return None


def _connect(file: Path) -> sqlite3.Connection:
    mode = "mode=ro" if Path(f"{file}-wal").exists() else "immutable=1"
    return sqlite3.connect(f"{file.resolve().as_uri()}?{mode}", uri=True)


def _rows(connection: sqlite3.Connection, table: Table) -> Iterator[dict[str, Any]]:
    """One by one, since a scan would end at the first bad page."""
    query = f"SELECT {', '.join(table.c.keys())} FROM {table.name} WHERE rowid = ?"
    with suppress(sqlite3.Error):
        connection.execute("PRAGMA writable_schema = ON")  # lets it read a file that was cut short
    last = 0
    for number in count(1):
        if number >= last + _MOST_GAP:
            return
        try:
            row = connection.execute(query, (number,)).fetchone()
        except sqlite3.Error:
            continue
        if row:
            last = number
            yield dict(zip(table.c.keys(), row, strict=True))


def _copy_call(ledger: Ledger, row: dict[str, Any]) -> bool:
    counts = [row[name] for name in ("prompt_tokens", "cached_tokens", "completion_tokens", "reused")]
    texts = [row[name] for name in ("key", "role", "model", "reply")]
    if not all(isinstance(value, int) for value in counts) or not all(isinstance(value, str) for value in texts):
        return False
    try:
        json.loads(row["reply"])
    except ValueError:
        return False
    del row["run"]
    row["reused"] = bool(row["reused"])
    ledger.add_call(Call(**row))
    return True
