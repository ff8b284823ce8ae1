"""`demo`, `init` and `check`."""

import shlex
from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import PATH, json_flag, show
from autoprompt.cli.runs import optimize_command

_STARTERS = ("terminal", "mcp", "search", "swe", "android", "web", "os", "custom")


@click.command("demo")
@click.option("--out", type=PATH, default="runs/demo", show_default=True, metavar="DIR", help="The run folder.")
@json_flag
@click.pass_context
def demo_command(context: click.Context, out: Path, as_json: bool) -> None:
    """Teach a small real model a shell from its logs, on the CPU and with no key."""
    from autoprompt.project.starter import DEMO, describe_demo

    click.echo(describe_demo(), err=True)
    context.invoke(optimize_command, experiment=DEMO, out=out, as_json=as_json, reuse=())


@click.command("init")
@click.argument("folder", type=PATH, default=".")
@click.option("--domain", type=click.Choice(_STARTERS, case_sensitive=False), default="terminal", show_default=True)
def init_command(folder: Path, domain: str) -> None:
    """Write a starter project: an experiment, a template and example data."""
    from autoprompt.project.starter import write_project

    files = write_project(folder, domain)
    click.echo("\n".join(f"Wrote {file}" for file in files))
    click.echo(f"Name your models in the experiment, then run: autoprompt check {shlex.quote(str(files[0]))}")


@click.command("check")
@click.argument("experiment", type=PATH)
@click.option(
    "--for",
    "command",
    type=click.Choice(["evaluate", "optimize", "sweep", "calibrate", "tune"]),
    help="The command to price.  [default: sweep if the experiment has one, else optimize]",
)
@click.option(
    "--pilot",
    type=click.IntRange(min=2),
    is_flag=False,
    flag_value=8,
    metavar="[N]",
    help="Run N validation trajectories of each domain twice, to measure noise and pace.  [N: 8]",
)
@json_flag
def check_command(experiment: Path, command: Any, pilot: int | None, as_json: bool) -> None:
    """Try an experiment's files and endpoints, and estimate its cost."""
    from autoprompt.project.check import check
    from autoprompt.project.result import print_check

    show(check(experiment, command=command, pilot=pilot or 0, progress=True), print_check, as_json)


COMMANDS = (demo_command, init_command, check_command)
