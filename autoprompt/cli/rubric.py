"""`rubric`: design, calibrate and tune a judge."""

import math
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from autoprompt.cli.options import COUNT, PATH, exit_with_status, json_flag, run_folder, run_options, show
from autoprompt.errors import InputError

if TYPE_CHECKING:
    from autoprompt.calibration.result import CalibrationResult, RubricTuneResult


@click.group("rubric")
def rubric() -> None:
    """Design a judge's rubric, prove it and improve it."""


@rubric.command("new")
@click.argument("file", type=PATH, default="rubric.yaml")
@click.option("--from", "base", default="custom", metavar="RUBRIC", help="A built-in name or a file to start from.")
def new_command(file: Path, base: str) -> None:
    """Start a rubric in FILE (default: rubric.yaml), with each key explained."""
    from autoprompt.scoring.rubric import load_rubric
    from autoprompt.scoring.rubric_files import write_starter

    load_rubric(base)  # a mistyped name must not fall back on the general rubric
    file = file if file.suffix else file.with_name(f"{file.name}.yaml")
    write_starter(file, base)
    click.echo(f"Wrote {file}. Name it under `rubric` in an experiment, and run `autoprompt rubric calibrate`.")


@rubric.command("calibrate")
@run_options
def calibrate_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Make a judge's report card: is it fit to tune against? The same command again resumes."""
    from autoprompt.calibration.command import calibrate

    out = run_folder(out, experiment)
    _end(calibrate(experiment, out, progress=True, **options), out, as_json)


@rubric.command("tune")
@run_options
def tune_command(experiment: Path, out: Path | None, as_json: bool, **options: Any) -> None:
    """Tune a rubric's guidance, and test whether it is better. The same command again resumes."""
    from autoprompt.calibration.tuning.command import tune_rubric

    out = run_folder(out, experiment)
    _end(tune_rubric(experiment, out, progress=True, **options), out, as_json)


@rubric.command("label")
@click.argument("run", type=PATH)
@click.option("-n", type=COUNT, default=60, show_default=True, metavar="N", help="Predictions to draw.")
@click.option("-o", "--output", type=PATH, required=True, metavar="FILE", help="A .csv, or an .html page to label in.")
@click.option("--random-share", type=float, metavar="SHARE", help="The part to draw at random.  [default: a third]")
@click.option("--skip", type=PATH, multiple=True, metavar="FILE", help="Leave out the cases that this file holds.")
@click.option("--audit", is_flag=True, help="Draw random pairs from the finished test, for `rubric audit`.")
@json_flag
def label_command(run: Path, output: Path, random_share: float | None, as_json: bool, **options: Any) -> None:
    """Draw a run's predictions for people to score, calling no model."""
    from autoprompt.calibration.labelling.draw import RANDOM_SHARE, draw_labels
    from autoprompt.calibration.labelling.summary import print_draw

    drawn = draw_labels(run, output, random_share=RANDOM_SHARE if random_share is None else random_share, **options)
    show(drawn, partial(print_draw, audit=options["audit"]), as_json)


@rubric.command("audit")
@click.argument("run", type=PATH)
@click.option("--labels", type=PATH, multiple=True, metavar="FILE", help="Scores of what `rubric label --audit` drew.")
@click.option("--judge", type=PATH, metavar="EXPERIMENT", help="Have this experiment's judge score them instead.")
@click.option(
    "-n", type=click.IntRange(min=2), default=60, show_default=True, metavar="N", help="For --judge to score."
)
@json_flag
def audit_command(run: Path, as_json: bool, **options: Any) -> None:
    """Correct a finished test's gain by the scores of people, or of a costlier judge."""
    from autoprompt.calibration.labelling.audit import audit
    from autoprompt.calibration.labelling.summary import print_audit

    show(audit(run, progress=True, **options), print_audit, as_json)


@rubric.command("reweight")
@click.argument("run", type=PATH, metavar="DIR")
@click.option("--weight", "given", multiple=True, metavar="NAME=NUMBER", help="A dimension's weight. Others weigh 1.")
@click.option("--rubric", "source", metavar="RUBRIC", help="Take the weights of this built-in rubric or file.")
@json_flag
def reweight_command(run: Path, given: tuple[str, ...], source: str | None, as_json: bool) -> None:
    """Show a finished run under other weights, calling no model."""
    from autoprompt.calibration.reweight import reweight_run
    from autoprompt.calibration.summary import print_reweighting
    from autoprompt.scoring.rubric import load_rubric

    if not given and not source:
        raise InputError("There are no new weights. Give some, such as `--weight factuality=4`, or `--rubric FILE`.")
    other = load_rubric(source) if source else None
    if other and other.criteria:
        click.echo("Warning: only its weights are taken. The run's own criteria stay as they were.", err=True)
    weights = {**(other.weights if other else {}), **dict(map(_weight, given))}
    show(reweight_run(run, weights), print_reweighting, as_json)


def _weight(text: str) -> tuple[str, float]:
    name, _, number = text.rpartition("=")
    try:
        weight = float(number)
    except ValueError:
        weight = math.nan
    if not name.strip() or not 0 <= weight < math.inf:
        raise InputError(f"--weight {text}: expected a dimension and a number from 0 up, such as factuality=4.")
    return name.strip(), weight


def _end(result: "CalibrationResult | RubricTuneResult", out: Path, as_json: bool) -> None:
    from autoprompt.calibration.summary import print_rubric_summary
    from autoprompt.run.folder import RunFolder

    show(result, print_rubric_summary, as_json)
    if not as_json:
        click.echo(f"Saved in {out}. Report: {RunFolder(out).report}", err=True)
    exit_with_status(result)


COMMANDS = (rubric,)
