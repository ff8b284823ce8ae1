"""The result of a run that exists."""

from contextlib import suppress

from autoprompt.calibration.labelling.result import AuditResult
from autoprompt.calibration.result import CalibrationResult, RubricTuneResult
from autoprompt.config import RunPath
from autoprompt.errors import AutoPromptError, InputError
from autoprompt.files import read_text
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.usage import total_usage
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import FINISHED, EvaluateResult, OptimizeResult, Result, RunUsage
from autoprompt.sweep.result import SweepResult

AUDIT_FILE = "audits/audit.json"
RESULTS: dict[str, type[Result]] = {
    "evaluate": EvaluateResult,
    "optimize": OptimizeResult,
    "sweep": SweepResult,
    "rubric calibrate": CalibrationResult,
    "rubric tune": RubricTuneResult,
}


def load_result(run: RunPath) -> Result:
    """The result that a run saved, as the type that its command returns.

    >>> autoprompt.load_result("runs/tickets").domains["custom"].verdict
    'improved'
    """
    folder = RunFolder.open(run)
    return folder.result(RESULTS.get(folder.manifest().command, Result)).stored_in(folder.path)


def load_latest(run: RunPath) -> Result:
    """The saved result, or an empty one if there is none yet. An unfinished run's has all that it has spent."""
    folder = RunFolder.open(run)
    if folder.file("result.json").exists() or folder.result_record():
        result = load_result(run)
    else:
        manifest = folder.manifest()
        kind = RESULTS.get(manifest.command, Result)
        result = kind(command=manifest.command, name=manifest.experiment["name"], status="running", usage=RunUsage())
    if result.status in FINISHED:
        return result
    return result.model_copy(update={"usage": _spent(folder, result.usage)})


def _spent(folder: RunFolder, saved: RunUsage) -> RunUsage:
    """A result is saved between steps, and the ledger after each call."""
    # A run that was stopped at once has no ledger, or one without tables.
    with suppress(AutoPromptError), Ledger(folder.ledger, read_only=True) as ledger:
        usage = total_usage(ledger.tallies(), ledger.failures())
        if usage.calls >= saved.calls:  # with `storage`, the folder's ledger may be behind
            return RunUsage(**dict(usage), evaluations=saved.evaluations)
    return saved


def load_audit(folder: RunFolder) -> AuditResult | None:
    """The latest audit of its verdict."""
    file = folder.file(AUDIT_FILE)
    try:
        return AuditResult.model_validate_json(read_text(file)) if file.is_file() else None
    except ValueError:
        raise InputError(f"{file} is damaged. Delete it, and run `autoprompt rubric audit` again.") from None
