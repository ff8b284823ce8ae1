"""A Parquet file's rows, read a few at a time."""

from collections.abc import Iterator
from pathlib import Path

from autoprompt.data.lines import Line
from autoprompt.data.memory import Row, plain_row
from autoprompt.data.notes import Notes
from autoprompt.errors import InputError

_ROWS_AT_ONCE = 64


def read_parquet(path: Path, notes: Notes) -> Iterator[Line]:
    import pyarrow
    import pyarrow.parquet

    try:
        with pyarrow.parquet.ParquetFile(path) as file:
            batches = (batch.to_pylist(maps_as_pydicts="lossy") for batch in file.iter_batches(_ROWS_AT_ONCE))
            for number, value in enumerate(row for batch in batches for row in batch):
                yield plain_row(Row(path, number, value), notes)
    except (pyarrow.ArrowException, OSError) as error:
        fault = str(error).partition("\n")[0].rstrip(".")
        raise InputError(f"{path}: cannot be read as Parquet ({fault}). Copy or save it again.") from None
