"""The end of every run: save its result, then make what is derived from it."""

import logging
from collections.abc import Iterable

from autoprompt.errors import RunError
from autoprompt.files import write_text
from autoprompt.reporting.summary import summary_text
from autoprompt.runs.report import report
from autoprompt.runs.session import Session
from autoprompt.store.outcome import Outcome
from autoprompt.store.result import Result, Trial
from autoprompt.tracking.mirror import mirror_run


def finish(session: Session, result: Result, outcomes: Iterable[Outcome] = (), trials: Iterable[Trial] = ()) -> None:
    if session.replay and result.status != "complete":
        return  # a replay that falls short must not replace what the run itself found
    session.folder.save_outcomes(outcomes)
    session.folder.save_trials(trials)
    session.folder.save_result(result)
    write_text(session.folder.path / "summary.txt", summary_text(result, session.folder))
    report(session.folder.path)
    if not session.replay:
        session.progress.phase("writing to MLflow and Optuna")
        experiment = session.experiment
        try:
            mirror_run(session.folder, result, mlflow=experiment.tracking.mlflow, storage=experiment.storage)
        except RunError as error:
            logging.getLogger(__name__).warning("Warning: %s", error)


def save_standing(session: Session, result: Result) -> None:
    """Lets `report` show an unfinished run. A finished one that is being run again keeps its result meanwhile."""
    saved = (session.folder.path / "result.json").is_file() and session.folder.result(Result).status
    if not session.replay and saved != "complete":
        session.folder.save_result(result)
