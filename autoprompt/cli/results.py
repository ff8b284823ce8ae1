"""`report`, `compare`, `track` and `trust`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import PATH, json_flag, show
from autoprompt.errors import RunError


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


@click.command("compare")
@click.argument("a", type=PATH)
@click.argument("b", type=PATH)
@click.option(
    "--require",
    type=click.Choice(["not-worse", "improved", "nothing"]),
    default="not-worse",
    show_default=True,
    help="Exit with 1 unless B is so. `not-worse` also fails if any one domain is worse.",
)
@click.option("--any-judge", is_flag=True, help="Compare results from different judges or rubrics.")
@json_flag
def compare_command(a: Path, b: Path, require: str, any_judge: bool, as_json: bool) -> None:
    """Is B better than A? Each is a run folder or a judged.jsonl."""
    from autoprompt.evaluation.compare import compare, print_comparison

    result = compare(a, b, any_judge=any_judge)
    show(result, print_comparison, as_json)
    if require != "nothing" and (fault := result.shortfall(improved=require == "improved")):
        raise RunError(f"B does not pass as {require}. {fault} `--require nothing` turns this gate off.")


@click.command("track")
@click.argument("run", type=PATH)
@click.option("--mlflow", metavar="URL", help="The server to fill in.  [default: the experiment's]")
def track_command(run: Path, mlflow: str | None) -> None:
    """Fill in MLflow and Optuna from a run folder, as after a server was down."""
    from autoprompt.tracking.mirror import track

    track(run, mlflow)
    click.echo(f"{run} is mirrored.")


@click.command("trust")
@click.argument("run", type=PATH)
def trust_command(run: Path) -> None:
    """Let a run folder from elsewhere run its verifiers and use the keys that it names."""
    from autoprompt.run.trust import trust

    powers = trust(run)
    click.echo(f"{run} may now:" if powers else f"{run} runs no code and uses no key.")
    for power in powers:
        click.echo(f"  {repr(power)[1:-1]}")


COMMANDS = (report_command, compare_command, track_command, trust_command)
