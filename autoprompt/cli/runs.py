"""`evaluate`, `optimize` and `sweep`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import COUNT, PATH, end_run, run_folder, run_options

test_flag = click.option(
    "--test/--no-test", default=True, help="With --no-test the test stays sealed, and there is no verdict."
)
workers_option = click.option(
    "--workers", type=COUNT, default=1, metavar="N", help="Divide the work among N processes."
)


@click.command("evaluate")
@run_options
@click.option(
    "--split", type=click.Choice(["all", "train", "validation", "test"]), default="all", help="Score only this split."
)
@click.option("--limit", type=COUNT, metavar="N", help="Score only N samples of each domain.")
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
@click.option("--from", "from_run", type=PATH, metavar="RUN", help="Go on with that run's edits, evidence and calls.")
@click.option("--keep", multiple=True, metavar="ID", help="Put this edit of that run into every prompt, from now on.")
@click.option("--drop", multiple=True, metavar="ID", help="Keep this edit of that run out, from now on.")
@click.option("--search/--no-search", default=True, help="With --no-search, test that run's best prompt as overruled.")
@click.option("--review", is_flag=True, help="Ask you about each proposal before it is measured.")
def optimize_command(experiment: Path, out: Path | None, as_json: bool, review: bool, **options: Any) -> None:
    """Tune a prompt, and test whether it is better. The same command again resumes."""
    from autoprompt.cli.review import ask_in_terminal
    from autoprompt.optimize.command import optimize

    out = run_folder(out, experiment)
    reviewer = ask_in_terminal if review else None
    end_run(optimize(experiment, out, progress=True, review=reviewer, **options), out, as_json)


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
