"""The prompts and the model that each point of a sweep's space stands for."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from typing import Any

from pydantic import ValidationError

from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.models.secrets import without_secrets
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.parsing import load_template, of_kind
from autoprompt.prompts.template import SLOTS, Block, Retrieval, Template
from autoprompt.run.inputs import Domain
from autoprompt.sweep.result import Value
from autoprompt.sweep.settings import Sweep
from autoprompt.sweep.space import Params, build_space, label

_SEED = "seed"


def vary_template(
    template: Template, settings: Mapping[str, Any], experiment: Experiment, train: Retriever
) -> Template:
    """The template under a trial's settings. Its variables are written in, so a user deploys what was evaluated."""
    search = experiment.search
    count = settings.get("demonstrations", 0)
    texts = train.write_fixed(count, limit=search.max_edit_chars, seed=experiment.seed, layout=template.layout)
    edits = [Edit("add", text, section="demonstrations") for text in texts.values()]
    if retrieved := settings.get("retrieved"):
        edits.append(Edit("retrieve", retrieval=Retrieval(retrieved, search.demonstrations.per)))
    template = apply_edits(template, edits)
    template = template.without(*(name for name, on in _under("sections", settings).items() if not on))
    if retrieved == 0 or (template.retrieval and "demonstrations" not in template.names):
        template = replace(template, retrieval=None)
    return _bake(template, experiment.variables | _under("variables", settings))


def vary_world(world: ModelSpec, settings: Mapping[str, Any]) -> ModelSpec:
    spec: ModelSpec = settings.get("model", world)
    changes = {name: settings[name] for name in ("temperature", "max_tokens") if name in settings}
    try:
        return ModelSpec.model_validate(
            dict(spec) | changes | {"extra_body": spec.extra_body | _under("extra_body", settings)}
        )
    except ValidationError as error:
        fault = error.errors()[0]
        message = fault["msg"].removeprefix("Value error, ").rstrip(".")
        raise InputError(f"{'.'.join(map(str, ('sweep', *fault['loc'][:1])))}: {message}.") from None


def _under(group: str, settings: Mapping[str, Any]) -> dict[str, Any]:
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


@dataclass(frozen=True)
class Variant:
    templates: dict[str, Template]
    """By domain."""
    world: ModelSpec

    @property
    def key(self) -> str:
        return digest([template.hash for template in self.templates.values()], self.world.reply_keys())


class Variants:
    """Turns a trial's parameters into its variant. Making one checks the space, so that no trial fails on a typo."""

    def __init__(self, experiment: Experiment, sweep: Sweep, domains: Sequence[Domain]) -> None:
        self._experiment, self.sweep, self._domains = experiment, sweep, domains
        self.space = build_space(sweep, experiment.world_model())
        self._files = {name: of_kind(load_template(name), experiment.kind) for name in sweep.templates if name != _SEED}
        self._check_names()
        for params in self._probes():
            for domain, template in zip(domains, self.of(params, domains).templates.values(), strict=True):
                values = domain.seed.context.values(domain.splits.validation[0])
                template.render(values)
                template.render_after_history(values)
                if experiment.search.plain_text:
                    domain.require_plain_text(template, "a prompt of the sweep")

    @property
    def hashes(self) -> dict[str, list[str]]:
        labels = self.space.parameters["template"].choices if self.sweep.templates else ()
        files = [self._files[name].hash if name != _SEED else name for name in self.sweep.templates]
        return {"sweep.templates": [f"{name}: {file}" for name, file in zip(labels, files, strict=True)]}

    @property
    def sources(self) -> dict[str, str]:
        return {f"sweep.templates.{n}": template.source for n, template in enumerate(self._files.values(), 1)}

    @property
    def models(self) -> Sequence[ModelSpec]:
        return self.space.meanings.get("model", ())

    def world(self, params: Params) -> ModelSpec:
        return vary_world(self._experiment.world_model(), self.space.settings(params))

    def of(self, params: Params, domains: Sequence[Domain]) -> Variant:
        """With no `params`, the baseline."""
        settings = self.space.settings(params)
        chosen = self._files.get(settings.get("template", _SEED))
        templates = {
            domain.name: vary_template(
                chosen or domain.seed.template, settings, self._experiment, domain.seed.context.retriever
            )
            for domain in domains
        }
        return Variant(templates, self.world(params))

    def baseline_params(self, domain: Domain) -> dict[str, Value]:
        world, retrieval = self._experiment.world_model(), domain.seed.template.retrieval
        own = {"template": _SEED, "demonstrations": 0, "retrieved": retrieval.count if retrieval else 0}
        own |= {"model": world.model, "temperature": world.temperature, "max_tokens": world.max_tokens}
        own |= {f"sections.{name}": True for name in self.sweep.sections}
        own |= {f"variables.{name}": value for name, value in self._experiment.variables.items()}
        own |= {f"extra_body.{name}": value for name, value in without_secrets(world.extra_body).items()}
        return {name: label(own.get(name)) for name in self.space.parameters}

    def warnings(self) -> Iterator[str]:
        if (axis := self.space.parameters.get("demonstrations")) is None:
            return
        wanted = max(self.space.meanings.get("demonstrations") or [axis.high])
        for domain in self._domains:
            if (have := len({trajectory.unit for trajectory in domain.splits.train})) < wanted:
                yield f"sweep.demonstrations goes up to {wanted}, but {domain.name} has only {have} in train to show."

    def _check_names(self) -> None:
        templates = list(self._files.values())
        if not self.sweep.templates or _SEED in self.sweep.templates:
            templates += [domain.seed.template for domain in self._domains]
        sections = {name for template in templates for name in template.sections}
        if self.sweep.demonstrations or self.sweep.retrieved:
            sections.add("demonstrations")
        variables = {name for template in templates for name in template.names} - {*SLOTS}
        for key, names, known, cure in (
            ("sections", self.sweep.sections, sections, "A line {# section: NAME #} starts one."),
            ("variables", self.sweep.variables, variables, "Write {{ NAME }} in a .j2 template; a slot is not one."),
        ):
            for name in names:
                if name not in known:
                    near = get_close_matches(name, known, n=1)
                    hint = f"Did you mean '{near[0]}'?" if near else cure
                    raise InputError(f"sweep.{key}: '{name}' is in none of the templates. {hint}")

    def _probes(self) -> Iterator[Params]:
        """Each listed value, and both ends of each range, with each template."""
        values = {name: axis.choices or (axis.low, axis.high) for name, axis in self.space.parameters.items()}
        first = {name: own[0] for name, own in values.items()}
        for template in [{"template": name} for name in values.pop("template", ())] or [{}]:
            yield first | template
            yield from (first | template | {name: value} for name, own in values.items() for value in own[1:])
