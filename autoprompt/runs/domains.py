"""An experiment's data, seed prompt and scoring, domain by domain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autoprompt.config.experiment import Experiment
from autoprompt.data.splits import Splits, load_splits
from autoprompt.judging.scorer import build_scorer
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.parsing import builtin_template, load_template
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.prompts.template import Template


@dataclass(frozen=True)
class Domain:
    name: str
    splits: Splits
    seed: Prompt
    scoring_hash: str

    def prompt(self, template: Template) -> Prompt:
        return Prompt(template, self.seed.context)


@dataclass(frozen=True)
class Inputs:
    domains: tuple[Domain, ...]
    warnings: tuple[str, ...]

    @property
    def hashes(self) -> dict[str, str]:
        """Under the names by which a changed one is reported."""
        hashes = {}
        for domain in self.domains:
            hashes[f"the data of {domain.name}"] = domain.splits.hash
            hashes[f"the template of {domain.name}"] = domain.seed.template.hash
            hashes[f"the rubric of {domain.name}"] = domain.scoring_hash
            if origin := domain.seed.context.row_template:
                hashes[f"the row_template of {domain.name}"] = origin.hash
        return hashes


def load_inputs(experiment: Experiment) -> Inputs:
    """Reads and checks every file that a run needs, before it costs anything."""
    splits = load_splits(experiment)
    domains = tuple(_domain(experiment, name, splits.of(name)) for name in splits.domains)
    return Inputs(domains, (*splits.warnings, *_warnings(experiment, domains)))


def _domain(experiment: Experiment, name: str, splits: Splits) -> Domain:
    origin = experiment.row_template_for(name)
    row_template = load_template(origin) if origin else None
    if chosen := experiment.template_for(name):
        template = load_template(chosen)
    elif row_template:
        template = row_template
    elif all(trajectory.system_prompt is not None for trajectory in splits.all):
        template = Template()  # the rows' own prompts are the seed, and what is tuned is added to them
    else:
        template = builtin_template(name)
    context = Context(experiment.variables, Retriever(splits.train), row_template, experiment.max_history_chars)
    # An unknown variable, or a row that is not from `row_template`, would otherwise stop the run halfway.
    for trajectory in splits.all if row_template else splits.all[:1]:
        template.render(context.values(trajectory))
    return Domain(name, splits, Prompt(template, context), build_scorer(experiment, name, ()).hash)


def _warnings(experiment: Experiment, domains: Sequence[Domain]) -> Iterator[str]:
    names = [domain.name for domain in domains]
    for key in ("template", "row_template", "rubric"):
        if isinstance(choice := getattr(experiment, key), dict):
            for name in sorted({name.lower() for name in choice} - {*names}):
                yield f"{key}.{name} is not used: the data's domains are {', '.join(names)}."
    for domain in domains:
        has_tools = any(trajectory.tools and not trajectory.system_prompt for trajectory in domain.splits.all)
        if has_tools and "tool_definitions" not in domain.seed.template.names:
            yield f"The {domain.name} template has no tool_definitions slot, so the model never sees the data's tools."
