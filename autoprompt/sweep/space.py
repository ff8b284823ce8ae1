"""The `sweep` section as named parameters, and what their values stand for."""

import json
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoprompt.errors import InputError
from autoprompt.models.secrets import secrets_in
from autoprompt.models.settings import ModelSpec
from autoprompt.sweep.result import Parameter, Value
from autoprompt.sweep.settings import Range, Sweep

Params = Mapping[str, Value]


@dataclass(frozen=True)
class Space:
    parameters: dict[str, Parameter]
    meanings: dict[str, Sequence[Any]]
    """What each choice stands for, in order. Optuna keeps only short labels."""

    def settings(self, params: Params) -> dict[str, Any]:
        return {
            name: self.meanings[name][self.parameters[name].choices.index(value)] if name in self.meanings else value
            for name, value in params.items()
        }


def build_space(sweep: Sweep, world: ModelSpec) -> Space:
    models = _models(sweep, world)
    axes: dict[str, Sequence[Any] | Range] = {
        "template": sweep.templates,
        **{f"sections.{name}": (True, False) for name in sweep.sections},
        **{f"variables.{name}": values for name, values in sweep.variables.items()},
        "demonstrations": sweep.demonstrations,
        "retrieved": sweep.retrieved,
        "model": models,
        "temperature": sweep.temperature,
        "max_tokens": sweep.max_tokens,
        **{f"extra_body.{name}": values for name, values in sweep.extra_body.items()},
    }
    for name, values in sweep.extra_body.items():
        if any(secrets_in({name: values})):
            raise InputError(f"sweep.extra_body.{name}: a secret cannot be swept. Move it to models.world.extra_body.")
    labels = {
        "template": _numbered([Path(name).name for name in sweep.templates]),
        "model": _numbered([spec.model for spec in models]),
    }
    parameters, meanings = {}, {}
    for name, axis in axes.items():
        if isinstance(axis, Range):
            parameters[name] = _range(axis)
        elif axis:
            parameters[name], meanings[name] = Parameter(choices=labels.get(name) or tuple(map(label, axis))), axis
    if not parameters:
        raise InputError("sweep: there is nothing to try. List some values, such as `temperature: [0, 0.7]`.")
    return Space(parameters, meanings)


def _models(sweep: Sweep, world: ModelSpec) -> list[ModelSpec]:
    specs: list[ModelSpec] = []
    for entry in sweep.models:
        if isinstance(entry, str) and world.function and entry != world.model:
            raise InputError(f"sweep.models: models.world is a function, so write '{entry}' as {{model: …}} in full.")
        if isinstance(entry, str):
            entry = world if entry == world.model else world.model_copy(update={"model": entry, "price": None})
        if any(spec.reply_keys() == entry.reply_keys() for spec in specs):
            raise InputError(
                f"sweep.models: {entry.model} is there twice with the same settings, and calls are told apart by "
                "name, not address. Serve each under its own name, or list replicas in one `base_url`."
            )
        specs.append(entry)
    return specs


def _range(span: Range) -> Parameter:
    if span.step is None:
        return Parameter(low=float(span.low), high=float(span.high))
    high = round(span.low + math.floor((span.high - span.low) / span.step + 1e-9) * span.step, 12)
    if isinstance(span.low, int) and isinstance(span.step, int):
        return Parameter(low=span.low, high=high, step=span.step)
    return Parameter(low=float(span.low), high=float(high), step=float(span.step))


def label(value: Any) -> Value:
    return value if isinstance(value, bool | int | float | str | None) else json.dumps(value, ensure_ascii=False)


def _numbered(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(f"{name} ({n})" if names.count(name) > 1 else name for n, name in enumerate(names, 1))
