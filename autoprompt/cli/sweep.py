"""`sweep`."""

from pathlib import Path
from typing import Any

import click

from autoprompt.cli.options import end_run, run_folder, run_options
from autoprompt.cli.runs import test_flag, workers_option


@click.command("sweep")
@run_options
@test_flag
@workers_option
def sweep_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Try templates, settings and models, and test the winner. The same command again resumes."""
    from autoprompt.runs.sweep.sweep import sweep

    out = run_folder(out, experiment)
    end_run(sweep(experiment, out, progress=True, **options), out, as_json)


COMMANDS = (sweep_command,)
