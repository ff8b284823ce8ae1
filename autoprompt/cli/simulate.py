"""`simulate`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import PATH, experiment_option, json_flag, run_folder
from autoprompt.files import inside


@click.command("simulate")
@click.argument("source", type=PATH)
@click.option("--domain", help="The domain to simulate, if there are several.")
@click.option("--like", metavar="ID", help="Start with the state, tools and task of this trajectory.")
@click.option("--initial-state", metavar="TEXT", help="What holds before the first action.")
@click.option("--instruction", metavar="TEXT", help='A steer, such as "the disk fills up during the install".')
@click.option("--task", metavar="TEXT", help="What the agent was asked to do.")
@click.option("--tools", type=PATH, metavar="FILE", help="Tool definitions, as JSON.")
@click.option("--fiction", default="", metavar="SUBJECT", help="Invent a world that every result must agree with.")
@click.option("--perturb", type=float, default=0.0, metavar="RATE", help="The share of turns that a fault strikes.")
@click.option(
    "--perturbation",
    "perturbations",
    multiple=True,
    metavar="KIND",
    help="error, timeout, partial or paged. May be repeated.  [default: all]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Another seed gives other faults and replies.")
@click.option("--mcp", is_flag=True, help="Serve the tools as an MCP server on standard input and output.")
@experiment_option
@click.option(
    "--out",
    type=PATH,
    metavar="DIR",
    help="Keeps the episodes and the ledger.  [default: <run>/simulation, or runs/<file name>-simulate]",
)
@json_flag
def simulate_command(
    source: Path, domain: str | None, experiment: Path | None, out: Path | None, mcp: bool, as_json: bool, **start: Any
) -> None:
    """Use a prompt as an environment: type actions, or pipe them in, one a line.

    SOURCE is a run folder, whose recommended prompt is used, or an experiment.
    """
    import json

    from autoprompt.data.records import to_record
    from autoprompt.simulate.simulator import Simulator
    from autoprompt.simulate.terminal import converse, serve_mcp
    from autoprompt.simulate.tools import read_tools

    if mcp and as_json:
        raise click.UsageError("--mcp needs standard output for itself. Leave --json out.")
    start["tools"] = start["tools"] and read_tools(start["tools"])
    out = out or (inside(source, "simulation") if source.is_dir() else run_folder(None, source))
    with Simulator(source, domain=domain, experiment=experiment, out=out) as simulator:
        if mcp:
            serve_mcp(simulator, start)
            return
        episodes = converse(simulator, start, quiet=as_json)
    if as_json:
        result = {"episodes": list(map(to_record, episodes)), "usage": simulator.usage.model_dump()}
        click.echo(json.dumps(result, indent=2))
    for episode in episodes:
        click.echo(f"Saved {out / 'episodes' / episode.id}.jsonl", err=True)


COMMANDS = (simulate_command,)
