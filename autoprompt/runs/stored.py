"""A run that exists: open it, or mirror it again."""

from pathlib import Path

from autoprompt.store.result import EvaluateResult, OptimizeResult, Result
from autoprompt.store.run_folder import RunFolder
from autoprompt.store.sweep_result import SweepResult
from autoprompt.tracking.mirror import mirror_run

_RESULTS: dict[str, type[Result]] = {"evaluate": EvaluateResult, "optimize": OptimizeResult, "sweep": SweepResult}


def load_result(run: Path | str) -> Result:
    """The result that a run saved, as the type that its command returns."""
    folder = RunFolder.open(run)
    return folder.result(_RESULTS.get(folder.manifest().command, Result))


def track(run: Path | str, mlflow: str | None = None) -> None:
    """Fill in MLflow and Optuna from a run folder. `mlflow` is a server to use in place of the experiment's."""
    folder = RunFolder.open(run)
    experiment = folder.experiment()
    mirror_run(
        folder, load_result(run), mlflow=mlflow or experiment.tracking.mlflow or True, storage=experiment.storage
    )
