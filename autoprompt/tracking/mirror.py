"""Tracking is a mirror: it is made from what a run folder holds, so it can be made again at any time."""

import shlex
from collections.abc import Sequence
from contextlib import closing
from pathlib import Path

from autoprompt.errors import RunError
from autoprompt.run.folder import RunFolder
from autoprompt.run.manifest import bare_address
from autoprompt.run.result import Result, Trial
from autoprompt.run.stored import load_result
from autoprompt.run.trust import is_trusted, mirror_powers, refusal
from autoprompt.sweep.result import SweepResult
from autoprompt.tracking.mlflow_process import DATABASE, MlflowProcess
from autoprompt.tracking.optuna_searches import TrialWriter
from autoprompt.tracking.optuna_storage import LOG, with_driver
from autoprompt.tracking.optuna_sweeps import write_studies


class Mirror:
    """A run in MLflow and Optuna. `folder` has the files that a result names, and `home` gets the mirrors' files."""

    def __init__(self, folder: RunFolder, home: RunFolder, *, mlflow: str | bool, storage: str | None) -> None:
        self._folder, self._home, self._storage = folder, home, storage
        self._server = mlflow if isinstance(mlflow, str) else None
        self._trials = TrialWriter(home.path, storage)
        self._mlflow = MlflowProcess() if mlflow else None

    def update(self, result: Result, trials: Sequence[Trial]) -> None:
        """Adds what is new. Raises one `RunError` for whatever could not be reached, having done the rest."""
        faults, key = [], self._folder.manifest().key
        try:
            if isinstance(result, SweepResult):
                write_studies(self._home.path, self._storage, key, result)
            else:
                self._trials.write(key, trials)
        except Exception as error:  # a mirror must never cost a run its result
            faults.append(f"Optuna's storage ({type(error).__name__})")
        if self._mlflow and (fault := self._mlflow.update(self._folder, self._home, result, self._server)):
            if self._server:
                fault = fault.replace(self._server, "it")  # the address may hold a password
            detail = " ".join(fault.split())[:160]
            place = bare_address(self._server) if self._server else self._home.path / DATABASE
            faults.append(f"MLflow at {place} ({detail})")
        if faults:
            raise RunError(
                f"Could not write to {' or '.join(faults)}. The run is whole: "
                f"`autoprompt track {shlex.quote(str(self._home.path))}` fills it in later."
            )

    def abandon(self) -> None:
        """Ends an update that another thread is waiting for."""
        if self._mlflow:
            self._mlflow.abandon()

    def close(self) -> None:
        if self._mlflow:
            self._mlflow.close()


def mirror_run(folder: RunFolder, *, mlflow: str | bool, storage: str | None) -> None:
    with closing(Mirror(folder, folder, mlflow=mlflow, storage=storage)) as mirror:
        mirror.update(load_result(folder.path), list(folder.trials()))


def track(run: Path | str, mlflow: str | None = None) -> None:
    """Fill in MLflow and Optuna from a run folder. `mlflow` is a server to use in place of the experiment's."""
    folder = RunFolder.open(run)
    experiment = folder.experiment()
    powers = mirror_powers(experiment.storage, None if mlflow else experiment.tracking.mlflow)
    if powers and not is_trusted(folder):
        raise refusal(folder, powers, "run its command again with your own experiment")
    mirror_run(folder, mlflow=mlflow or experiment.tracking.mlflow or True, storage=experiment.storage)


def viewer_commands(folder: RunFolder) -> dict[str, str]:
    """How to open each mirror that exists."""
    experiment, commands = folder.manifest().experiment, {}
    if isinstance(server := experiment["tracking"]["mlflow"], str):
        commands["MLflow"] = server
    elif (folder.path / DATABASE).is_file():
        commands["MLflow"] = f"mlflow ui --backend-store-uri {shlex.quote(f'sqlite:///{folder.path / DATABASE}')}"
    studies: Path | str = experiment.get("storage") or folder.path / LOG
    if isinstance(studies, str) or studies.is_file():
        commands["Optuna"] = f"optuna-dashboard {shlex.quote(with_driver(str(studies)))}"
    return commands
