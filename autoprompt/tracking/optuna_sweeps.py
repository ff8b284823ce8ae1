"""A sweep's trials in Optuna's storage, which every worker keeps current in its turn."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from autoprompt.sweep.result import Parameter, SweepResult, SweepStudy, SweepTrial
from autoprompt.tracking.optuna_storage import opened_storage, study_id

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution
    from optuna.storages import BaseStorage
    from optuna.trial import FrozenTrial


def write_studies(folder: Path, url: str | None, run: str, result: SweepResult) -> None:
    """It only moves trials forward, so a worker that lags changes nothing, and one that died leaves none behind."""
    with opened_storage(folder, url) as storage:
        for name, study in result.studies.items():
            if study.trials:
                _write_study(storage, f"{run}/{name}", study, result.pareto)


def _write_study(storage: "BaseStorage", name: str, own: SweepStudy, pareto: bool) -> None:
    study, baseline = study_id(storage, name, directions(pareto)), own.baseline.model_dump(include={"score", "tokens"})
    if own.baseline.state != "running" and storage.get_study_user_attrs(study).get("baseline") != baseline:
        storage.set_study_user_attr(study, "baseline", baseline)
    stored = {old.user_attrs.get("trial"): old for old in storage.get_all_trials(study, deepcopy=False)}
    for trial in own.trials:
        new, old = _frozen(trial, own, pareto), stored.get(trial.number)
        if old is None:
            storage.create_new_trial(study, new)
        elif not old.state.is_finished():
            place = storage.get_trial_id_from_study_id_trial_number(study, old.number)
            for step in sorted(new.intermediate_values.keys() - old.intermediate_values.keys()):
                storage.set_trial_intermediate_value(place, step, new.intermediate_values[step])
            if new.state.is_finished():
                storage.set_trial_user_attr(place, "samples", trial.samples)
                storage.set_trial_state_values(place, new.state, new.values)


def _frozen(trial: SweepTrial, study: SweepStudy, pareto: bool) -> "FrozenTrial":
    from optuna.trial import TrialState, create_trial

    values = objectives(trial, pareto) if trial.state == "complete" else None
    if trial.state == "pruned" and trial.curve and not pareto:
        values = [trial.curve[-1][1]]  # as Optuna's own pruning leaves it
    return create_trial(
        state=TrialState[trial.state.upper()],
        values=values,
        params=trial.params,
        distributions=distributions(study.space),
        intermediate_values={} if pareto else dict(trial.curve),
        user_attrs={"trial": trial.number} | ({} if trial.state == "running" else {"samples": trial.samples}),
    )


def distributions(space: Mapping[str, Parameter]) -> "dict[str, BaseDistribution]":
    from optuna.distributions import CategoricalDistribution, FloatDistribution, IntDistribution

    def of(axis: Parameter) -> "BaseDistribution":
        if axis.choices:
            return CategoricalDistribution(axis.choices)
        if isinstance(axis.step, int):
            return IntDistribution(int(axis.low), int(axis.high), step=axis.step)
        return FloatDistribution(axis.low, axis.high, step=axis.step)

    return {name: of(axis) for name, axis in space.items()}


def directions(pareto: bool) -> list[Literal["minimize", "maximize"]]:
    return ["maximize", "minimize"] if pareto else ["maximize"]


def objectives(trial: SweepTrial, pareto: bool) -> list[float]:
    return [trial.score or 0, trial.tokens or 0] if pareto else [trial.score or 0]
