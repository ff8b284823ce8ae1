"""Optuna picks a sweep's trials, and says which parameters mattered.

Each question gets a new sampler, seeded from the number of trials so far: a reopened one would repeat its first points.
"""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, cast

from autoprompt.files import digest
from autoprompt.sweep.result import Parameter, SweepTrial, Value
from autoprompt.tracking.optuna_storage import quietly
from autoprompt.tracking.optuna_sweeps import directions, distributions, objectives

if TYPE_CHECKING:
    from optuna import Study
    from optuna.samplers import BaseSampler

_GUIDED_DRAWS, _DRAWS = 4, 500
_TRIALS_A_PARAMETER = 2
"""With fewer, parameters change together, and their shares are chance."""


def propose(
    space: Mapping[str, Parameter], sampler: str, past: Sequence[SweepTrial], count: int, *, seed: int, pareto: bool
) -> list[dict[str, Value]]:
    """Up to `count` points that have not been tried."""
    from optuna.samplers import GridSampler, RandomSampler, TPESampler

    seed = int(digest(seed, len(past))[:7], 16)
    shapes = distributions(space)
    fallback = first = _study(space, (), RandomSampler(seed))
    if sampler == "grid":
        first = _study(space, (), GridSampler({name: _points(axis) for name, axis in space.items()}, seed))
    elif sampler == "tpe":
        first = _study(space, past, TPESampler(seed=seed, n_startup_trials=2), pareto)
    tried = [trial.params for trial in past]
    for _ in range(count):
        # TPE likes to return to its best point, which has nothing more to show.
        for draw in range(_DRAWS):
            asked = (first if draw < _GUIDED_DRAWS else fallback).ask(shapes).params
            params = {name: _tidy(axis, asked[name]) for name, axis in space.items()}
            if params not in tried:
                tried.append(params)
                break
    return tried[len(past) :]


def importance(space: Mapping[str, Parameter], trials: Sequence[SweepTrial]) -> dict[str, float]:
    """Each parameter's share of the differences in score, by fANOVA. Empty with too few trials to tell.

    Pruned trials count with their corrected scores: without them, the decisive parameter would not vary.
    """
    from optuna.importance import FanovaImportanceEvaluator, get_param_importances

    varied = [name for name in space if len({trial.params[name] for trial in trials}) > 1]
    if not varied or len({trial.score for trial in trials} - {None}) < 2:
        return {}
    if sum(trial.score is not None for trial in trials) < _TRIALS_A_PARAMETER * len(varied):
        return {}
    if len(varied) == 1:
        return {varied[0]: 1.0}
    evaluator = FanovaImportanceEvaluator(n_trees=32, seed=0)
    shares = get_param_importances(_study(space, trials), evaluator=evaluator, params=varied)
    return {name: round(float(share), 4) for name, share in shares.items()}


def _study(
    space: Mapping[str, Parameter],
    trials: Sequence[SweepTrial],
    sampler: "BaseSampler | None" = None,
    pareto: bool = False,
) -> "Study":
    """An Optuna study of these trials. It is in memory, since estimates move, and a stored trial cannot."""
    import optuna

    with quietly():
        study = optuna.create_study(sampler=sampler, directions=directions(pareto))
    shapes = distributions(space)
    study.add_trials(
        optuna.trial.create_trial(params=trial.params, distributions=shapes, values=objectives(trial, pareto))
        for trial in trials
        if trial.score is not None
    )
    return study


def _points(axis: Parameter) -> Sequence[Value]:
    return [_tidy(axis, value) for value in axis.each_value()]


def _tidy(axis: Parameter, value: Value) -> Value:
    """A number that a person would write into a config."""
    if axis.choices or isinstance(axis.step, int):
        return value
    number = cast(float, value)
    return min(max(round(number, 12) if axis.step else float(f"{number:.4g}"), axis.low), axis.high)
