"""`autoprompt data record`: trajectories from real environments."""

import json
import os
from pathlib import Path

import click

from autoprompt.cli.options import PATH, data_size, json_flag
from autoprompt.errors import InputError


@click.group()
def record() -> None:
    """Record trajectories from a real environment."""


@record.command()
@click.argument("script", type=PATH)
@click.option(
    "-o", "--output", required=True, type=click.Path(dir_okay=False, path_type=Path), help="The file to write."
)
@json_flag
def terminal(script: Path, output: Path, as_json: bool) -> None:
    """Type SCRIPT's commands into Bash, and record the screen after each.

    SCRIPT has a command a line, and a blank line between trajectories. Each trajectory gets a new shell in a new
    scratch folder. That is no sandbox: the commands run with your rights.
    """
    if os.name != "posix":
        raise InputError("Recording needs a pseudo-terminal. Run it on Linux, macOS or WSL.")
    from autoprompt.data.loading import write_trajectories
    from autoprompt.data.recorders.terminal import record_scene
    from autoprompt.data.recorders.terminal_script import read_script

    scenes = read_script(script)
    if output.exists() and output.samefile(script):
        raise InputError(f"{output} is the script itself. Give -o another file.")
    trajectories = []
    warnings: list[str] = []
    try:
        for number, scene in enumerate(scenes, 1):
            click.echo(f"Recording {number} of {len(scenes)}: {scene.id}", err=True)
            recording = record_scene(scene)
            trajectories.append(recording.trajectory)
            warnings += recording.warnings
            for warning in recording.warnings:
                click.echo(f"Warning: {warning}", err=True)
    except BaseException:
        if trajectories:  # beside the output, which may hold a whole earlier recording
            partial = output.with_stem(f"{output.stem}.partial")
            write_trajectories(partial, trajectories)
            click.echo(f"The trajectories before this one are in {partial}.", err=True)
        raise
    write_trajectories(output, trajectories)
    turns = sum(len(trajectory.turns) for trajectory in trajectories)
    result = {"file": str(output), "trajectories": len(trajectories), "turns": turns, "warnings": warnings}
    click.echo(json.dumps(result) if as_json else f"Wrote {data_size(len(trajectories), turns)} to {output}.")
