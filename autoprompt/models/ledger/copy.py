"""Taking a run out of a shared database."""

from pathlib import Path
from typing import Any

from sqlalchemy import Connection, Insert, Select, Table, select

from autoprompt.models.ledger.database import Database
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.ledger.tables import CALLS, HOLDS, RECORDS, SPENT

PAGE = 500


def copy_run(source: Ledger, file: Path | str, run: str = "") -> None:
    """Copy the run's calls, records and spending into a SQLite file, which then replays and resumes alone.

    Copying again brings the file up to date. Calls and records that it already holds stay as they are.
    """
    with Ledger(file, run) as target:
        # Records come first, so the copy holds every call that a record rests on, even of a run that goes on.
        for table in (RECORDS, CALLS):
            adding = target.database.insert(table).on_conflict_do_nothing()
            copy_rows(table, adding, (source.database, source.run), (target.database, target.run))
        _copy_spending(source, target)


def copy_rows(table: Table, adding: Insert, source: tuple[Database, str], target: tuple[Database, str]) -> None:
    """A run's rows, page by page. `source` and `target` are each a database and the run's name in it."""
    (reader, source_run), (writer, target_run) = source, target
    _, name = table.primary_key.columns
    first = select(table).where(table.c.run == source_run).order_by(name).limit(PAGE)

    def copy_page(query: Select[Any]) -> str | None:
        found = reader.read(lambda connection: connection.execute(query).mappings().all())
        rows = [{**row, "run": target_run} for row in found]
        if not rows:
            return None
        writer.write(lambda connection: connection.execute(adding, rows))
        return str(rows[-1][name.name])

    last = copy_page(first)
    while last is not None:
        last = copy_page(first.where(name > last))


def _copy_spending(source: Ledger, target: Ledger) -> None:
    def read(connection: Connection) -> list[list[dict[str, Any]]]:
        queries = (select(table).where(table.c.run == source.run) for table in (SPENT, HOLDS))
        return [[{**row, "run": target.run} for row in connection.execute(query).mappings()] for query in queries]

    def write(connection: Connection) -> None:
        for table, rows in zip((SPENT, HOLDS), tables, strict=True):
            connection.execute(table.delete().where(table.c.run == target.run))
            if rows:
                connection.execute(table.insert(), rows)

    tables = source.database.write(read)  # Under the run's lock, so that no call is in neither table.
    target.database.write(write)
