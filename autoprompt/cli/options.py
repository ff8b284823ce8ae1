"""The flags and the ending that all run commands share."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from autoprompt.errors import LimitReachedError, RunError

if TYPE_CHECKING:
    from pydantic import BaseModel
    from rich.console import Console

    from autoprompt.run.result import Result

F = TypeVar("F", bound=Callable[..., Any])

R = TypeVar("R", bound="BaseModel")

PATH = click.Path(path_type=Path)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result alone, as JSON.")


def run_options(command: F) -> F:
    """EXPERIMENT, --out, --reuse, --replay and --json."""
    for decorate in (
        json_flag,
        click.option(
            "--replay",
            is_flag=True,
            help="Give the result from the run folder, calling no model. EXPERIMENT may be that folder.",
        ),
        click.option("--reuse", type=PATH, multiple=True, metavar="RUN", help="Take calls from an earlier run."),
        click.option("--out", type=PATH, metavar="DIR", help="The run folder.  [default: runs/<file name>-<command>]"),
        click.argument("experiment", type=PATH),
    ):
        command = decorate(command)
    return command


def run_folder(out: Path | None, experiment: Path) -> Path:
    if out is None and (experiment / "manifest.json").is_file() and click.get_current_context().params.get("replay"):
        return experiment
    return out or Path("runs") / f"{experiment.stem}-{click.get_current_context().info_name}"


def show(result: R, printer: Callable[[R, "Console"], None], as_json: bool) -> None:
    from rich.console import Console

    from autoprompt.run.folder import to_json

    if as_json:
        click.echo(to_json(result), nl=False)
    else:
        printer(result, Console(width=None if sys.stdout.isatty() else 110))


def end_run(result: "Result", out: Path, as_json: bool) -> None:
    """Prints the result and how to open the run, and exits with its status."""
    from autoprompt.run.folder import RunFolder
    from autoprompt.sweep.summary import print_summary
    from autoprompt.tracking.mirror import viewer_commands

    folder = RunFolder(out)
    show(result, lambda result, console: print_summary(result, folder, console), as_json)
    for name, command in {"Run": str(out), "Report": str(folder.report), **viewer_commands(folder)}.items():
        click.echo(f"{name + ':':8}{command}", err=as_json)
    exit_with_status(result)


def exit_with_status(result: "Result") -> None:
    if result.status != "complete":
        raise (LimitReachedError if result.status == "paused" else RunError)(result.message)
