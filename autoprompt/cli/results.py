"""`show`, `report`, `compare`, `track` and `trust`."""

from functools import partial
from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import COUNT, PATH, json_flag, show
from autoprompt.errors import InputError, RunError


@click.command("show")
@click.argument("source", type=PATH, metavar="RUN|EXPERIMENT")
@click.argument("sample", required=False)
@click.option("--split", type=click.Choice(["train", "validation", "test"]), help="List only this split.")
@click.option("--domain", help="List only this domain.")
@click.option("--kind", help="List only this tool, command or UI verb.")
@click.option("--find", metavar="TEXT", help="List only samples with this in a label, text or critique.")
@click.option("--below", type=float, metavar="POINTS", help="List only samples whose mean score is lower.")
@click.option("--status", type=click.Choice(["scored", "model_failed", "unscored"]), help="Only such predictions.")
@click.option(
    "--prompt",
    metavar="NAME",
    help="Only predictions under this prompt, such as seed. A search seldom runs `best` before its test.",
)
@click.option("--with", "with_edits", multiple=True, metavar="ID", help="Only predictions made with this edit.")
@click.option("--without", "without_edits", multiple=True, metavar="ID", help="Only predictions made without it.")
@click.option("--limit", type=COUNT, metavar="N", help="List N samples.  [default: 30; all in JSON]")
@click.option(
    "--prediction",
    "numbers",
    type=COUNT,
    multiple=True,
    metavar="N",
    help="Print this one of SAMPLE in full.  [default: the lowest and the highest; all in JSON]",
)
@json_flag
def show_command(source: Path, sample: str | None, numbers: tuple[int, ...], as_json: bool, **filters: Any) -> None:
    """List a run's samples, the lowest first, or open one with its requests and replies. It calls no model."""
    from autoprompt.inspection import command
    from autoprompt.inspection.result import SampleList
    from autoprompt.inspection.summary import print_list, print_sample

    shown = command.show(source, sample, **filters)
    if isinstance(shown, SampleList):
        if numbers:
            raise InputError("--prediction chooses among the predictions of one sample. Name the sample too.")
        show(shown, partial(print_list, most=filters["limit"]), as_json)
        return
    if missing := set(numbers) - {each.number for each in shown.predictions}:
        raise InputError(f"{sample} has no prediction {min(missing)} here. Leave out --prediction to list them.")
    if as_json and numbers:
        shown = shown.model_copy(update={"predictions": tuple(p for p in shown.predictions if p.number in numbers)})
    show(shown, partial(print_sample, numbers=numbers), as_json)


@click.command("report")
@click.argument("run", type=PATH, metavar="DIR")
@click.option(
    "-o", "--output", type=PATH, metavar="FILE", help="A .html, .md, .csv or .parquet.  [default: DIR/report.html]"
)
@click.option(
    "--table",
    type=click.Choice(["samples", "domains", "kinds", "edits", "trials"]),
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
@click.option(
    "--max-drop", type=float, metavar="POINTS", help="Exit with 1 if any domain falls by more, however small the test."
)
@click.option("--min-score", type=float, metavar="POINTS", help="Exit with 1 if B scores less, however small the test.")
@click.option("--any-judge", is_flag=True, help="Compare results from different judges or rubrics.")
@json_flag
def compare_command(a: Path, b: Path, require: str, any_judge: bool, as_json: bool, **limits: float | None) -> None:
    """Is B better than A? Each is a run folder or a judged.jsonl."""
    from autoprompt.evaluation.compare import compare
    from autoprompt.evaluation.comparison import print_comparison

    result = compare(a, b, any_judge=any_judge)
    missed = result.missed_limit(**limits)
    show(result, print_comparison, as_json)
    if missed:
        raise RunError(f"B does not pass. {missed}")
    if require != "nothing" and (fault := result.shortfall(improved=require == "improved")):
        raise RunError(f"B does not pass as {require}. {fault} `--require nothing` turns this gate off.")
    if require == "not-worse" and limits["max_drop"] is None and (doubt := result.undecided()):
        click.echo(f"Warning: {doubt}", err=True)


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


COMMANDS = (show_command, report_command, compare_command, track_command, trust_command)
