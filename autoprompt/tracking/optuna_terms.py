"""A sweep's space and trials in Optuna's terms."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal

from autoprompt.sweep.result import Parameter, SweepTrial

if TYPE_CHECKING:
    from optuna.distributions import BaseDistribution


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
