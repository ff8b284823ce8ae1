"""A user's importer: a function that reads a file of a private format."""

from collections.abc import Iterable, Iterator
from pathlib import Path

from autoprompt.data.lines import Line
from autoprompt.data.memory import InMemory
from autoprompt.data.notes import Notes
from autoprompt.errors import InputError
from autoprompt.functions.calling import explain
from autoprompt.functions.code import FunctionCode


def read_with(importer: str, path: Path, notes: Notes) -> Iterator[Line] | None:
    """The records that it makes of the file, or None if it leaves the file to us. This runs its code."""
    code = FunctionCode.read(importer)
    function = code.load("importer", "path")
    try:
        records = function(path)
        is_list = isinstance(records, Iterable) and not isinstance(records, str | bytes | dict)
        rows = InMemory(records) if is_list else None
    except Exception as error:
        raise InputError(f"{path}: the importer failed: {explain(error, function)}. Correct it or the file.") from None
    if rows is None and records is not None:
        raise InputError(
            f"{path}: {code.name} returned {records!r:.60}. Return or yield a record for each episode, "
            "or return None for a file that it does not read."
        )
    return None if rows is None else rows.lines(str(path), notes)
