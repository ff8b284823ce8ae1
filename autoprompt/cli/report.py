"""`report`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import PATH


@click.command("report")
@click.argument("run", type=PATH, metavar="DIR")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="A .html, .md, .csv or .parquet.  [default: DIR/report.html]"
)
@click.option(
    "--table",
    type=click.Choice(["samples", "domains", "edits", "trials"]),
    help="What a .csv or .parquet holds.  [default: samples; domains for a rubric run]",
)
def report_command(run: Path, output: Path | None, table: Any) -> None:
    """Write a run's report, its summary in Markdown or one of its tables. The run need not be finished."""
    from autoprompt.reporting.report import report

    click.echo(report(run, output, table=table))


COMMANDS = (report_command,)
