"""`report`: a run as a page, a summary or a table."""

from pathlib import Path
from typing import TYPE_CHECKING

from autoprompt.errors import InputError
from autoprompt.files import write_text
from autoprompt.reporting.html.page import write_page
from autoprompt.reporting.markdown import markdown_summary
from autoprompt.reporting.run_view import RunView
from autoprompt.reporting.table_files import write_csv, write_parquet
from autoprompt.reporting.tables import TABLES, Table, make_table
from autoprompt.run.folder import RunFolder
from autoprompt.run.stored import load_latest

if TYPE_CHECKING:
    from pandas import DataFrame

_TABLE_WRITERS = {".csv": write_csv, ".parquet": write_parquet}


def report(run: Path | str, output: Path | str | None = None, *, table: Table | None = None) -> Path:
    """Write a run's report, finished or not, and return the file.

    The suffix of `output` chooses the format: `.html`, `.md`, or one `table` as `.csv` or `.parquet`.
    """
    folder = RunFolder.open(run)
    path = Path(output) if output else folder.report
    suffix = path.suffix.lower()
    if suffix not in (".html", ".htm", ".md", *_TABLE_WRITERS) or path.is_dir():
        raise InputError(f"Cannot write a report to {path}. Name a file that ends in .html, .md, .csv or .parquet.")
    if suffix in _TABLE_WRITERS:
        _TABLE_WRITERS[suffix](load_table(run, table or _main_table(folder)), path)
    elif table:
        raise InputError(f"--table {table} needs a file for it. Add `-o {table}.csv` or `-o {table}.parquet`.")
    elif suffix == ".md":
        write_text(path, markdown_summary(RunView.of(load_latest(run), folder)))
    else:
        write_page(RunView.of(load_latest(run), folder), path)
    return path


def load_table(run: Path | str, table: Table = "samples") -> "DataFrame":
    """A run's `samples`, `domains`, `edits` or `trials` as a pandas DataFrame. It is empty if the run has none."""
    if table not in TABLES:
        raise InputError(f"There is no table '{table}'. Choose one of {', '.join(TABLES)}.")
    return make_table(load_latest(run), RunFolder.open(run), table)


def _main_table(folder: RunFolder) -> Table:
    return "domains" if folder.manifest().command.startswith("rubric") else "samples"
