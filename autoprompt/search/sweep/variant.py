"""From a trial's settings to its template and its world model."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pydantic import ValidationError

from autoprompt.config.experiment import Experiment
from autoprompt.config.models import ModelSpec
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.prompts.demonstrations import fixed_demonstrations
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.template import SLOTS, Block, Retrieval, Template


def vary_template(
    template: Template, settings: Mapping[str, Any], experiment: Experiment, train: Sequence[Trajectory]
) -> Template:
    """It holds its own variables, so what is evaluated is the file that a user deploys."""
    search = experiment.search
    count = settings.get("demonstrations", 0)
    texts = fixed_demonstrations(
        train, count, limit=search.max_edit_chars, seed=experiment.seed, plain=template.plain_turns
    )
    edits = [Edit("add", text, section="demonstrations") for text in texts.values()]
    if retrieved := settings.get("retrieved"):
        edits.append(Edit("retrieve", retrieval=Retrieval(retrieved, search.demonstrations.per)))
    template = apply_edits(template, edits)
    template = template.without(*(name for name, on in under("sections", settings).items() if not on))
    if retrieved == 0 or (template.retrieval and "demonstrations" not in template.names):
        template = replace(template, retrieval=None)
    return _bake(template, experiment.variables | under("variables", settings))


def vary_world(world: ModelSpec, settings: Mapping[str, Any]) -> ModelSpec:
    spec: ModelSpec = settings.get("model", world)
    changes = {name: settings[name] for name in ("temperature", "max_tokens") if name in settings}
    try:
        return ModelSpec.model_validate(
            dict(spec) | changes | {"extra_body": spec.extra_body | under("extra_body", settings)}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"sweep.{fault['loc'][0]}: {message}.") from None


def under(group: str, settings: Mapping[str, Any]) -> dict[str, Any]:
    return {name.removeprefix(f"{group}."): value for name, value in settings.items() if name.startswith(f"{group}.")}


def _bake(template: Template, variables: Mapping[str, Any]) -> Template:
    names = sorted(variables.keys() & template.names - {*SLOTS})
    blocks = [
        Block(f"variables.{n}", "variables", f"{{% set {name} = {_literal(variables[name])} %}}", "\n")
        for n, name in enumerate(names, 1)
    ]
    return replace(template, blocks=(*blocks, *template.blocks))


def _literal(value: Any) -> str:
    """Jinja2 reads Python's own spelling of these, and never runs what is inside a string."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_literal(key)}: {_literal(inner)}" for key, inner in value.items()) + "}"
    if isinstance(value, list | tuple):
        return f"[{', '.join(map(_literal, value))}]"
    return repr(value if isinstance(value, bool | int | float | str | None) else str(value))
