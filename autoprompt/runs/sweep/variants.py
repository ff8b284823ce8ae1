"""The prompts and the model that each point of a sweep's space stands for."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches

from autoprompt.config.experiment import Experiment
from autoprompt.config.models import ModelSpec
from autoprompt.config.sweep import Sweep
from autoprompt.errors import InputError
from autoprompt.files import digest
from autoprompt.prompts.parsing import load_template
from autoprompt.prompts.template import SLOTS, Template
from autoprompt.runs.domains import Domain
from autoprompt.search.sweep.space import Params, build_space, reply_keys
from autoprompt.search.sweep.variant import vary_template, vary_world

_SEED = "seed"


@dataclass(frozen=True)
class Variant:
    templates: dict[str, Template]
    """By domain."""
    world: ModelSpec

    @property
    def key(self) -> str:
        return digest([template.hash for template in self.templates.values()], reply_keys(self.world))


class Variants:
    """Making it checks the space against the templates, so that no trial fails on a typing mistake."""

    def __init__(self, experiment: Experiment, sweep: Sweep, domains: Sequence[Domain]) -> None:
        self._experiment, self._sweep, self._domains = experiment, sweep, domains
        self.space = build_space(sweep, experiment.world_model())
        self._files = {name: load_template(name) for name in sweep.templates if name != _SEED}
        self._check_names()
        for params in self._probes():
            for domain, template in zip(domains, self.of(params, domains).templates.values(), strict=True):
                template.render(domain.seed.context.values(domain.splits.validation[0]))

    @property
    def hashes(self) -> dict[str, list[str]]:
        labels = self.space.parameters["template"].choices if self._sweep.templates else ()
        files = [self._files[name].hash if name != _SEED else name for name in self._sweep.templates]
        return {"sweep.templates": [f"{label}: {file}" for label, file in zip(labels, files, strict=True)]}

    def of(self, params: Params, domains: Sequence[Domain]) -> Variant:
        """With no `params`, the baseline."""
        settings = self.space.settings(params)
        chosen = self._files.get(settings.get("template", _SEED))
        templates = {
            domain.name: vary_template(chosen or domain.seed.template, settings, self._experiment, domain.splits.train)
            for domain in domains
        }
        return Variant(templates, vary_world(self._experiment.world_model(), settings))

    def warnings(self) -> Iterator[str]:
        if (axis := self.space.parameters.get("demonstrations")) is None:
            return
        wanted = max(self.space.meanings.get("demonstrations") or [axis.high])
        for domain in self._domains:
            if (have := len({trajectory.unit for trajectory in domain.splits.train})) < wanted:
                yield f"sweep.demonstrations goes up to {wanted}, but {domain.name} has only {have} in train to show."

    def _check_names(self) -> None:
        templates = list(self._files.values())
        if not self._sweep.templates or _SEED in self._sweep.templates:
            templates += [domain.seed.template for domain in self._domains]
        sections = {name for template in templates for name in template.sections}
        if self._sweep.demonstrations or self._sweep.retrieved:
            sections.add("demonstrations")
        variables = {name for template in templates for name in template.names} - {*SLOTS}
        for key, names, known, cure in (
            ("sections", self._sweep.sections, sections, "A line {# section: NAME #} starts one."),
            ("variables", self._sweep.variables, variables, "Write {{ NAME }} in a .j2 template; a slot is not one."),
        ):
            for name in (name for name in names if name not in known):
                near = get_close_matches(name, known, n=1)
                hint = f"Did you mean '{near[0]}'?" if near else cure
                raise InputError(f"sweep.{key}: '{name}' is in none of the templates. {hint}")

    def _probes(self) -> Iterator[Params]:
        """Each listed value, and both ends of each range, with each template."""
        values = {name: axis.choices or (axis.low, axis.high) for name, axis in self.space.parameters.items()}
        first = {name: own[0] for name, own in values.items()}
        for template in [{"template": label} for label in values.pop("template", ())] or [{}]:
            yield first | template
            yield from (first | template | {name: value} for name, own in values.items() for value in own[1:])
