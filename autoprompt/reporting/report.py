"""`report`: a run as a page, a summary or a table."""

import csv
import logging
import re
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from autoprompt.arguments import as_path
from autoprompt.config import RunPath
from autoprompt.errors import InputError
from autoprompt.files import replacing, write_text
from autoprompt.reporting.html.page import write_page
from autoprompt.reporting.markdown import markdown_summary
from autoprompt.reporting.predictions import read_predictions
from autoprompt.reporting.run_view import RunView
from autoprompt.reporting.tables import TABLES, Table, make_table
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Inputs
from autoprompt.run.journal import Journal
from autoprompt.run.result import OptimizeResult
from autoprompt.run.stored import load_latest
from autoprompt.run.stored_inputs import read_inputs

if TYPE_CHECKING:
    from pandas import DataFrame

# Spreadsheets skip leading space, and some take the full-width signs for the usual ones.
_FORMULA = re.compile(r"[\t\r\n]|[\s\x00-\x1f\ufeff]*[=+\-@＝＋－＠]")


def report(run: RunPath, output: Path | str | None = None, *, table: Table | None = None) -> Path:
    """Write a run's report, finished or not, and return the file.

    The suffix of `output` chooses the format: `.html`, `.md`, or one `table` as `.csv` or `.parquet`.

    >>> autoprompt.report("runs/tickets", "summary.md").name
    'summary.md'
    """
    folder = RunFolder.open(run)
    path = as_path(output, "output") if output else folder.report
    suffix = path.suffix.lower()
    writers = {".csv": write_csv, ".parquet": write_parquet}
    if suffix not in (".html", ".htm", ".md", *writers) or path.is_dir():
        raise InputError(f"Cannot write a report to {path}. Name a file that ends in .html, .md, .csv or .parquet.")
    if suffix in writers:
        writers[suffix](load_table(run, table or _main_table(folder)), path)
    elif table:
        raise InputError(f"--table {table} needs a file for it. Add `-o {table}.csv` or `-o {table}.parquet`.")
    elif suffix == ".md":
        write_text(path, markdown_summary(RunView.of(load_latest(run), folder)))
    else:
        write_html(folder, path)
    return path


def write_html(folder: RunFolder, path: Path, inputs: Inputs | None = None, journal: Journal | None = None) -> None:
    """A run that is open gives its own `inputs` and `journal`."""
    result = load_latest(folder.path)
    view = RunView.of(result, folder)
    if result.command.startswith("rubric"):
        write_page(view, path, (), ())
        return
    if inputs is None:
        with suppress(InputError):  # format 1 has none, and the page can do without
            inputs = read_inputs(folder.inputs, folder.experiment())
    domains = inputs.domains if inputs else ()
    with nullcontext(journal) if journal or not domains else folder.reading_journal() as opened:
        write_page(view, path, domains, list(read_predictions(folder, opened, result, domains)))


def load_table(run: RunPath, table: Table = "samples") -> "DataFrame":
    """A run's `samples`, `domains`, `kinds`, `edits` or `trials` as a pandas DataFrame, which may be empty.

    >>> sorted(set(autoprompt.load_table("runs/tickets", "samples")["prompt"]))
    ['best', 'seed']
    """
    if not isinstance(table, str) or table not in TABLES:
        raise InputError(f"There is no table '{table}'. Choose one of {', '.join(TABLES)}.")
    result = load_latest(run)
    frame = make_table(result, RunFolder.open(run), table)
    if table == "samples" and frame.empty and isinstance(result, OptimizeResult):
        logging.getLogger(__name__).warning(
            "Warning: `samples` is empty: it holds the test's predictions, and this run has not run its test. For the "
            "search's samples, use `autoprompt show`, or in Python `autoprompt.show(run).to_pandas()`."
        )
    return frame


def _main_table(folder: RunFolder) -> Table:
    return "domains" if folder.manifest().command.startswith("rubric") else "samples"


def write_csv(frame: "DataFrame", path: Path) -> None:
    """For spreadsheets: text that one would take for a formula gets a leading apostrophe."""
    with replacing(path) as file:
        file.write("\ufeff")  # without it, Excel does not read UTF-8
        # Quotes keep a cell whole where the reader splits at semicolons or tabs too.
        writer = csv.writer(file, quoting=csv.QUOTE_NONNUMERIC)
        writer.writerow(map(_as_text, frame.columns))
        cells = frame.astype(object).where(frame.notna(), None)
        writer.writerows(map(_as_text, row) for row in cells.itertuples(index=False, name=None))


def write_parquet(frame: "DataFrame", path: Path) -> None:
    # A column has one type, but a swept parameter may be a number in one trial and a word in the next.
    mixed = [
        name for name, column in frame.items() if column.dtype == object and column.dropna().map(type).nunique() > 1
    ]
    frame = frame.assign(**{str(name): frame[name].map(str, na_action="ignore") for name in mixed})
    with replacing(path) as file:
        file.buffer.write(frame.to_parquet(index=False))


def _as_text(cell: Any) -> Any:
    return f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell
