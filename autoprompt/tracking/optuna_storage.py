"""Where a run's Optuna studies are kept."""

import logging
import os
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from autoprompt.files import inside

if TYPE_CHECKING:
    from optuna.storages import BaseStorage
    from optuna.storages.journal import JournalFileBackend

LOG = "optuna.log"


def with_driver(url: str) -> str:
    """The URL with psycopg 3 as its driver. Before SQLAlchemy 2.1, a plain `postgresql://` means psycopg 2."""
    return re.sub(r"^postgres(ql)?://", "postgresql+psycopg://", url)


def open_log(folder: Path) -> "JournalFileBackend":
    """The run folder's log, in spite of the stale lock or the half line that a killed run can leave."""
    from optuna.storages.journal import JournalFileBackend, JournalFileOpenLock

    path = inside(folder, LOG)
    backend = JournalFileBackend(str(path), JournalFileOpenLock(str(path), grace_period=3))
    with path.open("r+b") as file:
        end = file.seek(0, os.SEEK_END)
        if end and os.pread(file.fileno(), 1, end - 1) != b"\n":
            file.truncate(path.read_bytes().rfind(b"\n") + 1)
    return backend


def open_storage(folder: Path, url: str | None) -> "BaseStorage":
    """The shared database, or else a log in the run folder, which writes a trial ten times as fast as SQLite."""
    from optuna.storages import JournalStorage, RDBStorage

    return RDBStorage(with_driver(url)) if url else JournalStorage(open_log(folder))


@contextmanager
def opened_storage(folder: Path, url: str | None) -> Iterator["BaseStorage"]:
    """Closes its connections afterwards."""
    storage = open_storage(folder, url)
    try:
        yield storage
    finally:
        storage.remove_session()
        if engine := getattr(storage, "engine", None):
            engine.dispose()


def study_id(storage: "BaseStorage", name: str, directions: Sequence[Literal["minimize", "maximize"]]) -> int:
    """The study's id, creating it if need be. `load_if_exists` alone would add a line to the log each time."""
    import optuna

    try:
        return storage.get_study_id_from_name(name)
    except KeyError:
        with quietly():
            optuna.create_study(storage=storage, study_name=name, directions=directions, load_if_exists=True)
        return storage.get_study_id_from_name(name)


@contextmanager
def quietly() -> Iterator[None]:
    """Optuna announces each study. This hides that for one thread, and leaves the user's verbosity as it is."""
    import optuna

    thread, handlers = threading.get_ident(), list(logging.getLogger(optuna.__name__).handlers)

    def wanted(record: logging.LogRecord) -> bool:
        return record.thread != thread or record.levelno > logging.INFO

    for handler in handlers:
        handler.addFilter(wanted)
    try:
        yield
    finally:
        for handler in handlers:
            handler.removeFilter(wanted)
