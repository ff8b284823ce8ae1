"""A run's ledger and journal in the database that `storage` names, and their copies in this worker's folder."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from autoprompt.errors import AutoPromptError, InputError
from autoprompt.models.ledger.copy import copy_run
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.run.folder import RunFolder
from autoprompt.run.journal import Journal
from autoprompt.run.manifest import bare_storage


@contextmanager
def joined(shared: Ledger, journal: Journal, url: str, folder: RunFolder, new_id: str) -> Iterator[str]:
    """Gives the run's id. Work that the folder holds goes into a database that lacks the run, and on leaving the
    folder gets everyone's, so that it replays alone."""
    if not folder.started or not folder.ledger.is_file():
        run_id = shared.close_record("id", new_id)
    else:
        is_new, own_id = shared.record("id") is None, folder.manifest().id
        run_id = shared.close_record("id", own_id)
        with Ledger(folder.ledger) as own:
            if run_id != own_id and own.tallies():
                raise InputError(
                    f"{folder.path} and {bare_storage(url)} hold two separate runs of this experiment. Choose another "
                    f"--out to join the shared one, or remove `storage` to go on with this one."
                )
            if is_new:
                copy_run(own, url, shared.run)
                with Journal(folder.journal) as steps:
                    steps.copy_to(journal)
    try:
        yield str(run_id)
    finally:
        try:
            with Journal(folder.journal) as steps:
                journal.copy_to(steps)
            copy_run(shared, folder.ledger)
        except AutoPromptError as error:
            logging.getLogger(__name__).warning("Warning: %s cannot replay alone yet. %s", folder.path, error)
