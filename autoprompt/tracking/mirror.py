"""Tracking is a mirror: it is made from the run folder alone, so it can be made again at any time."""

import shlex
from pathlib import Path

from autoprompt.errors import RunError
from autoprompt.run.folder import RunFolder
from autoprompt.run.manifest import bare_address
from autoprompt.run.result import Result
from autoprompt.sweep.result import SweepResult
from autoprompt.tracking.mlflow_mirror import DATABASE, mirror_result
from autoprompt.tracking.optuna_mirror import JOURNAL, mirror_trials, opened_storage, with_driver
from autoprompt.tracking.optuna_studies import write_studies


def mirror_run(folder: RunFolder, result: Result, *, mlflow: str | bool, storage: str | None) -> None:
    """Raises one `RunError` for whatever could not be reached, having done the rest."""
    faults = []
    if result.status != "paused":  # its prompts will be evaluated further
        try:
            _mirror_in_optuna(folder, result, storage)
        except Exception as error:  # a mirror must never cost a run its result
            faults.append(f"Optuna's storage ({type(error).__name__})")
    if mlflow:
        server = mlflow if isinstance(mlflow, str) else None
        try:
            mirror_result(folder, result, server)
        except Exception as error:
            detail = " ".join(str(error).replace(server or "\0", "it").split())[:160]
            faults.append(f"MLflow at {bare_address(server) if server else folder.path / DATABASE} ({detail})")
    if faults:
        raise RunError(
            f"Could not write to {' or '.join(faults)}. The run is whole: "
            f"`autoprompt track {shlex.quote(str(folder.path))}` fills it in later."
        )


def _mirror_in_optuna(folder: RunFolder, result: Result, url: str | None) -> None:
    if isinstance(result, SweepResult):
        write_studies(folder.path, url, folder.manifest().key, result)
        return
    with opened_storage(folder.path, url) as storage:
        mirror_trials(storage, folder.manifest().key, list(folder.trials()))


def viewer_commands(folder: RunFolder) -> dict[str, str]:
    """How to open each mirror that exists."""
    experiment, commands = folder.manifest().experiment, {}
    if isinstance(server := experiment["tracking"]["mlflow"], str):
        commands["MLflow"] = server
    elif (folder.path / DATABASE).is_file():
        commands["MLflow"] = f"mlflow ui --backend-store-uri {shlex.quote(f'sqlite:///{folder.path / DATABASE}')}"
    studies: Path | str = experiment.get("storage") or folder.path / JOURNAL
    if isinstance(studies, str) or studies.is_file():
        commands["Optuna"] = f"optuna-dashboard {shlex.quote(with_driver(str(studies)))}"
    return commands
