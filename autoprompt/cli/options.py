"""The flags that commands share, and how they print a result and end."""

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
COUNT = click.IntRange(min=1)
json_flag = click.option("--json", "as_json", is_flag=True, help="Print the result alone, as JSON.")
experiment_option = click.option(
    "--experiment", type=PATH, metavar="FILE", help="Where a run's data and models are now, if the project has moved."
)


def stacked(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    """One decorator that does what these do, written one above the other."""

    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


run_options = stacked(
    click.argument("experiment", type=PATH),
    click.option("--out", type=PATH, metavar="DIR", help="The run folder.  [default: runs/<file name>-<command>]"),
    click.option("--reuse", type=PATH, multiple=True, metavar="RUN", help="Take calls from an earlier run."),
    click.option(
        "--replay",
        is_flag=True,
        help="Give the result from the run folder, calling no model. EXPERIMENT may be that folder.",
    ),
    json_flag,
)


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


def data_size(trajectories: int, turns: int) -> str:
    return f"{trajectories:,} {'trajectory' if trajectories == 1 else 'trajectories'} with {counted(turns, 'turn')}"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
