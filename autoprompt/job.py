"""The end of every run: save its result, then make what is derived from it."""

import io
import logging
from collections.abc import Iterable

from rich.console import Console

from autoprompt.calibration.result import CalibrationResult, RubricTuneResult
from autoprompt.calibration.summary import print_rubric_summary
from autoprompt.errors import RunError
from autoprompt.files import write_text
from autoprompt.reporting.report import report
from autoprompt.reporting.summary import print_summary
from autoprompt.run.result import Result, Trial
from autoprompt.run.session import Session
from autoprompt.scoring.outcome import Outcome
from autoprompt.tracking.mirror import mirror_run


def finish(session: Session, result: Result, outcomes: Iterable[Outcome] = (), trials: Iterable[Trial] = ()) -> None:
    if _falls_short(session, result):
        return
    session.folder.save_outcomes(outcomes)
    session.folder.save_trials(trials)
    save_result(session, result)
    if not session.replay:
        session.progress.phase("writing to MLflow and Optuna")
        experiment = session.experiment
        try:
            mirror_run(session.folder, result, mlflow=experiment.tracking.mlflow, storage=experiment.storage)
        except RunError as error:
            logging.getLogger(__name__).warning("Warning: %s", error)


def save_result(session: Session, result: Result) -> None:
    """With its summary and its report. The `rubric` commands end here: they have no outcomes to keep or mirror."""
    if _falls_short(session, result):
        return
    session.folder.save_result(result)
    console = Console(file=(text := io.StringIO()), width=110, color_system=None)
    if isinstance(result, CalibrationResult | RubricTuneResult):
        print_rubric_summary(result, console)
    else:
        print_summary(result, session.folder, console)
    summary = "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())
    write_text(session.folder.path / "summary.txt", summary)
    report(session.folder.path)


def save_standing(session: Session, result: Result) -> None:
    """Lets `report` show an unfinished run. A finished one that is being run again keeps its result meanwhile."""
    saved = (session.folder.path / "result.json").is_file() and session.folder.result(Result).status
    if not session.replay and saved != "complete":
        session.folder.save_result(result)


def _falls_short(session: Session, result: Result) -> bool:
    """Such a replay must not replace what the run itself found."""
    return session.replay and result.status != "complete"
