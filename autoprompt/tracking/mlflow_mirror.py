"""A run in MLflow: a parent, a child for each domain or card, and metrics by round."""

import re
import time
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from autoprompt.calibration.card import Card
from autoprompt.calibration.result import CalibrationResult
from autoprompt.files import digest
from autoprompt.run.folder import RunFolder, file_name
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import FINISHED, DomainResult, OptimizeResult, Result, Round
from autoprompt.sweep.result import SweepResult, SweepStudy
from autoprompt.tracking.prompt_registry import register_prompts

_FIGURES = ["score", "rubric", "rules", "obeyed", "samples", "model_failed", "unscored"]
_FIGURES += ["baseline", "gain", "wins", "losses", "validation_score", "chance_better", "more_trajectories", "passes"]
_ENDINGS = {"complete": "FINISHED", "paused": "KILLED"}


@dataclass(frozen=True)
class _Child:
    name: str
    tags: dict[str, str]
    params: dict[str, Any]
    figures: dict[str, float | None]
    rounds: Sequence[Round] = ()


def mirror_result(client: Any, folder: RunFolder, result: Result, artifacts: str | None) -> None:
    """Adds the rounds that are new, and at the end the figures. `artifacts` is None on a server."""
    manifest, ended = folder.manifest(), result.status != "running"
    found = client.get_experiment_by_name(result.name)
    experiment = str(found.experiment_id if found else client.create_experiment(result.name, artifacts))
    runs = {run.info.run_name: run for run in _runs_of(client, experiment, manifest)}
    name, stamp = f"{result.name} {result.command}", _stamp(result)
    known = runs.get(name)
    if known and known.data.tags.get("autoprompt.mirrored") == stamp:
        return
    if known and not ended and known.data.tags["status"] in FINISHED:  # from a worker that lags
        return
    tags = {"autoprompt.run": manifest.id, "command": result.command, "status": result.status}
    parent = (known or client.create_run(experiment, tags=tags, run_name=name)).info.run_id
    usage = result.usage.model_dump(exclude={"roles", "models"})
    pooled_tags, pooled = _pooled(result)
    _log(client, parent, tags | pooled_tags, _params(manifest), _at_once({"score": result.score, **usage, **pooled}))
    for child in _children(result):
        own = tags | child.tags | {"mlflow.parentRunId": parent}
        run = runs.get(child.name) or client.create_run(experiment, tags=own, run_name=child.name)
        metrics = [*_new_rounds(child.rounds, run.data.metrics), *(_at_once(child.figures) if ended else ())]
        params = _params(manifest) | (child.params if result.status in FINISHED else {})
        if metrics or ended or run.info.status != "RUNNING" or not run.data.params:
            _log(client, run.info.run_id, own, params, metrics)
        if ended and isinstance(domain := getattr(result, "domains", {}).get(child.name), DomainResult):
            register_prompts(client, folder, experiment, run.info.run_id, result.name, child.name, domain)
        if ended or run.info.status != "RUNNING":
            _set_status(client, run.info.run_id, result.status)
    if ended and not artifacts:
        for file in ("result.json", "manifest.json", "report.html"):
            if folder.file(file).is_file():
                client.log_artifact(parent, str(folder.file(file)))
    _set_status(client, parent, result.status)
    client.set_tag(parent, "autoprompt.mirrored", stamp)


def _runs_of(client: Any, experiment: str, manifest: Manifest) -> list[Any]:
    """This run's MLflow runs. A parameter cannot change, so if a mistyped model was corrected, they are deleted."""
    if not re.fullmatch(r"\w+", manifest.id):
        raise ValueError("the manifest's id is damaged")
    runs = list(client.search_runs([experiment], f"tags.`autoprompt.run` = '{manifest.id}'"))
    params = _params(manifest).items()
    if all(run.data.params.get(name, str(value)) == str(value) for run in runs for name, value in params):
        return runs
    for run in runs:
        client.delete_run(run.info.run_id)
    return []


def _pooled(result: Result) -> tuple[dict[str, str], dict[str, float | None]]:
    """The tags and figures of the verdict on the mean of domains."""
    if not isinstance(result, OptimizeResult) or not result.pooled or not result.pooled.verdict:
        return {}, {}
    tags = {"pooled/verdict": result.pooled.verdict, "proven_only_together": str(result.proven_only_together).lower()}
    figures = {name: getattr(result.pooled, name) for name in ("gain", "chance_better", "more_trajectories")}
    figures |= _gain_bounds(result.pooled.gain_interval)
    return tags, {f"pooled/{name}": value for name, value in figures.items()}


def _children(result: Result) -> Iterator[_Child]:
    if isinstance(result, CalibrationResult):
        yield from map(_card_child, result.cards)
    for name, domain in getattr(result, "domains", {}).items():
        yield _domain_child(result, name, domain)


def _card_child(card: Card) -> _Child:
    figures = {"fit": float(card.fit), "truth": card.truth.value, "caught": card.caught.value}
    figures |= {"noise": card.noise.value, "turing": card.turing.accuracy.value if card.turing else None}
    figures |= {f"caught/{kind}": harm.caught.value for kind, harm in card.harmful.items()}
    tags = {"domain": card.domain, "faults": ", ".join(fault.name for fault in card.faults)}
    return _Child(f"{card.domain} {card.judge}", tags, {"rubric_hash": card.rubric_hash}, figures)


def _domain_child(result: Result, name: str, domain: Any) -> _Child:
    figures = {figure: getattr(domain, figure, None) for figure in _FIGURES}
    figures |= {f"dimension/{_key(key)}": score for key, score in getattr(domain, "dimensions", {}).items()}
    figures |= _gain_bounds(getattr(domain, "gain_interval", None))
    tags = {"domain": name}
    if verdict := getattr(domain, "verdict", None):
        tags |= {"verdict": verdict, "recommended": domain.recommended}
    params = {"rubric_hash": domain.rubric_hash} | _winner(result, name)
    return _Child(name, tags, params, figures, getattr(domain, "rounds", None) or _rungs(result, name))


def _gain_bounds(interval: tuple[float, float] | None) -> dict[str, float]:
    return {"gain_low": interval[0], "gain_high": interval[1]} if interval else {}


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
    study = _study_of(result, domain)
    if study is None or study.winner is None:
        return {}
    return {f"winner/{_key(name)}": value for name, value in study.winner.params.items()}


def _rungs(result: Result, domain: str) -> list[Round]:
    """A sweep's leader as of now. Its step is the evaluations spent."""
    study = _study_of(result, domain)
    if study is None or study.winner is None or study.baseline.score is None:
        return []
    leader = study.baseline if study.winner.trial is None else study.trials[study.winner.trial]
    gain = (leader.score or 0) - study.baseline.score
    return [Round(round=study.evaluations, evaluations=study.evaluations, score=leader.score, gain=gain)]


def _study_of(result: Result, domain: str) -> SweepStudy | None:
    studies = result.studies.values() if isinstance(result, SweepResult) else ()
    return next((study for study in studies if domain in study.domains), None)


def _stamp(result: Result) -> str:
    """The same for every worker of a run. Warnings can hold a host's own paths."""
    return digest(result.model_dump(exclude={"warnings"}))


def _at_once(figures: Mapping[str, float | None]) -> list[tuple[str, float | None, int]]:
    return [(name, value, 0) for name, value in figures.items()]


def _new_rounds(rounds: Sequence[Round], latest: Mapping[str, float]) -> Iterator[tuple[str, float | None, int]]:
    for row in rounds:
        search = f"search/{file_name(row.style)}" if row.style else "search"
        if row.evaluations > latest.get(f"{search}/evaluations", -1):
            for name in ("score", "gain", "evaluations"):
                yield f"{search}/{name}", getattr(row, name), row.round


def _log(
    client: Any,
    run: str,
    tags: Mapping[str, str],
    params: Mapping[str, Any],
    metrics: list[tuple[str, float | None, int]],
) -> None:
    from mlflow.entities import Metric, Param, RunTag

    now = int(time.time() * 1000)
    client.log_batch(
        run,
        metrics=[Metric(name, float(value), now, step) for name, value, step in metrics if value is not None],
        params=[Param(name, str(value)) for name, value in params.items() if value not in (None, "")],
        tags=[RunTag(name, value) for name, value in tags.items()],
    )


def _set_status(client: Any, run: str, status: str) -> None:
    if status == "running":
        client.update_run(run, status="RUNNING")
    else:
        client.set_terminated(run, _ENDINGS.get(status, "FAILED"))


def _key(name: str) -> str:
    return re.sub(r"[^\w -]", "_", name)
