"""A run in MLflow: a parent, a child for each domain, and metrics by round."""

import logging
import os
import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from typing import Any

from autoprompt.files import digest
from autoprompt.run.folder import RunFolder, file_name
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import DomainResult, Result, TunedDomain
from autoprompt.sweep.result import SweepResult
from autoprompt.tracking.prompt_registry import register_prompts

DATABASE = "mlflow.db"
_TIMEOUT = "MLFLOW_HTTP_REQUEST_TIMEOUT"
# By default a dead server blocks each call for four minutes.
_ENVIRONMENT = {
    "MLFLOW_DISABLE_TELEMETRY": "true",
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_BACKOFF_FACTOR": "0",
    _TIMEOUT: "10",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",
}
_FIGURES = ["score", "rubric", "rules", "obeyed", "samples", "model_failed", "unscored"]
_FIGURES += ["baseline", "gain", "wins", "losses", "validation_score"]


def local_uri(folder: RunFolder) -> str:
    return f"sqlite:///{folder.path.absolute() / DATABASE}"


def mirror_result(folder: RunFolder, result: Result, server: str | None) -> None:
    """Replaces an older mirror of the same run, and leaves a current one alone."""
    with _client(server or local_uri(folder)) as client:
        manifest, stamp = folder.manifest(), _stamp(result)
        experiment = _experiment(client, result.name, None if server else folder.path.absolute().as_uri())
        old = client.search_runs([experiment], f"tags.`autoprompt.run` = '{manifest.id}'")
        if any(run.data.tags.get("autoprompt.mirrored") == stamp for run in old):
            return
        for run in old:
            client.delete_run(run.info.run_id)
        tags = {"autoprompt.run": manifest.id, "command": result.command, "status": result.status}
        parent = client.create_run(experiment, tags=tags, run_name=f"{result.name} {result.command}").info.run_id
        usage = result.usage.model_dump(exclude={"roles"})
        _log(client, parent, _params(manifest), [(k, v, 0) for k, v in {"score": result.score, **usage}.items()])
        for name, domain in getattr(result, "domains", {}).items():
            own = tags | {"mlflow.parentRunId": parent, "domain": name}
            if verdict := getattr(domain, "verdict", None):
                own["verdict"] = verdict
            child = client.create_run(experiment, tags=own, run_name=name).info.run_id
            _log(
                client,
                child,
                _params(manifest) | {"rubric_hash": domain.rubric_hash} | _winner(result, name),
                _metrics(domain),
            )
            register_prompts(client, folder, experiment, child, result.name, name, domain)
            client.set_terminated(child)
        for file in ("result.json", "manifest.json", "report.html") if server else ():
            if (folder.path / file).is_file():
                client.log_artifact(parent, str(folder.path / file))
        client.set_terminated(parent, {"complete": "FINISHED", "paused": "KILLED"}.get(result.status, "FAILED"))
        client.set_tag(parent, "autoprompt.mirrored", stamp)


@contextmanager
def _client(uri: str) -> Iterator[Any]:
    added = _ENVIRONMENT.keys() - os.environ.keys()
    os.environ.update({name: _ENVIRONMENT[name] for name in added})
    before = logging.root.manager.disable
    logging.disable(logging.WARNING)  # it reports each migration of a new database, and each retry
    try:
        from mlflow import MlflowClient

        client = MlflowClient(uri, uri)
        client.search_experiments(max_results=1)
        # It is up. A write that timed out would be sent again, and collide with itself.
        if _TIMEOUT in added:
            os.environ[_TIMEOUT] = "120"
        yield client
    finally:
        logging.disable(before)
        for name in added:
            del os.environ[name]


def _experiment(client: Any, name: str, artifacts: str | None) -> str:
    found = client.get_experiment_by_name(name)
    return str(found.experiment_id if found else client.create_experiment(name, artifacts))


def _params(manifest: Manifest) -> dict[str, Any]:
    """The same names in every run, so that MLflow can put them side by side."""
    experiment = manifest.experiment
    return {
        **{role: ", ".join(names) for role, names in manifest.models.items()},
        "objective": experiment["objective"],
        "budget.evaluations": experiment["budget"]["evaluations"],
        "seed": manifest.seed,
    }


def _winner(result: Result, domain: str) -> dict[str, Any]:
    """A sweep's winning parameters. Its trials are in Optuna."""
    studies = result.studies.values() if isinstance(result, SweepResult) else ()
    winner = next((study.winner for study in studies if domain in study.domains), None)
    return {f"winner/{_key(name)}": value for name, value in winner.params.items()} if winner else {}


def _stamp(result: Result) -> str:
    """The same for every worker of a run. Warnings can hold a host's own paths."""
    return digest(result.model_dump(exclude={"warnings"}))


def _metrics(domain: DomainResult) -> list[tuple[str, float | None, int]]:
    metrics = [(name, getattr(domain, name, None), 0) for name in _FIGURES]
    metrics += [(f"dimension/{_key(name)}", score, 0) for name, score in domain.dimensions.items()]
    if isinstance(domain, TunedDomain):
        metrics += zip(("gain_low", "gain_high"), domain.gain_interval or (), (0, 0), strict=False)
        for row in domain.rounds:
            search = f"search/{file_name(row.style)}" if row.style else "search"
            metrics += [
                (f"{search}/{name}", getattr(row, name), row.round) for name in ("score", "gain", "evaluations")
            ]
    return metrics


def _log(client: Any, run: str, params: Mapping[str, Any], metrics: list[tuple[str, float | None, int]]) -> None:
    from mlflow.entities import Metric, Param

    now = int(time.time() * 1000)
    client.log_batch(
        run,
        metrics=[Metric(name, float(value), now, step) for name, value, step in metrics if value is not None],
        params=[Param(name, str(value)) for name, value in params.items() if value not in (None, "")],
    )


def _key(name: str) -> str:
    return re.sub(r"[^\w -]", "_", name)
