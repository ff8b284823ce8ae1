"""`evaluate`, `optimize` and `sweep`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import end_run, run_folder, run_options

test_flag = click.option(
    "--test/--no-test", default=True, help="With --no-test the test stays sealed, and there is no verdict."
)
workers_option = click.option(
    "--workers", type=click.IntRange(min=1), default=1, metavar="N", help="Divide the work among N processes."
)


@click.command("evaluate")
@run_options
@click.option(
    "--split", type=click.Choice(["all", "train", "validation", "test"]), default="all", help="Score only this split."
)
@click.option("--limit", type=click.IntRange(min=1), metavar="N", help="Score only N samples of each domain.")
@click.option("--free-running", is_flag=True, help="Also feed the model its own predictions, and score those by turn.")
def evaluate_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Score a prompt. The same command again resumes."""
    from autoprompt.evaluation.command import evaluate

    out = run_folder(out, experiment)
    end_run(evaluate(experiment, out, progress=True, **options), out, as_json)


@click.command("optimize")
@run_options
@test_flag
@workers_option
def optimize_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Tune a prompt, and test whether it is better. The same command again resumes."""
    from autoprompt.optimize.command import optimize

    out = run_folder(out, experiment)
    end_run(optimize(experiment, out, progress=True, **options), out, as_json)


@click.command("sweep")
@run_options
@test_flag
@workers_option
def sweep_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Try templates, settings and models, and test the winner. The same command again resumes."""
    from autoprompt.sweep.command import sweep

    out = run_folder(out, experiment)
    end_run(sweep(experiment, out, progress=True, **options), out, as_json)


COMMANDS = (evaluate_command, optimize_command, sweep_command)
