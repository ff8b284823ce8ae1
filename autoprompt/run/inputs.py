"""An experiment's data, seed prompt and scoring, domain by domain."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from difflib import get_close_matches
from functools import cached_property

from autoprompt.data.rows import BENCHMARK_DOMAINS
from autoprompt.data.splits import NAMES, Split, Splits, load_splits
from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import builtin_texts, digest
from autoprompt.prompts.demonstrations import Retriever, format_turns
from autoprompt.prompts.jinja import unescape
from autoprompt.prompts.parsing import builtin_template, load_template
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.prompts.template import Template
from autoprompt.scoring.scorer import Scoring, load_scoring


@dataclass(frozen=True)
class Domain:
    name: str
    splits: Splits
    seed: Prompt
    scoring: Scoring

    @property
    def sizes(self) -> tuple[int, int, int]:
        """The trajectories in train, validation and test. A group counts once."""
        train, validation, test = (len(by_unit(getattr(self.splits, name), 1)) for name in NAMES)
        return train, validation, test

    @cached_property
    def samples(self) -> dict[str, Sample]:
        """By id."""
        return {sample.id: sample for trajectory in self.splits.all for sample in trajectory.samples()}

    def choose_samples(self, split: Split, limit: int | None, seed: int) -> list[Sample]:
        """In trajectory order. A limit is spread over as many trajectories as it can reach."""
        groups = by_unit(getattr(self.splits, split), None)
        ranks = {s.id: n for group in groups for n, s in enumerate(sorted(group, key=lambda s: digest(seed, s.id)))}
        chosen = set(sorted(ranks, key=lambda name: (ranks[name], digest(seed, name)))[:limit])
        return [sample for group in groups for sample in group if sample.id in chosen]

    def prompt(self, template: Template) -> Prompt:
        return Prompt(template, self.seed.context)


@dataclass(frozen=True)
class Inputs:
    domains: tuple[Domain, ...]
    warnings: tuple[str, ...]
    builtins: Mapping[str, str] = field(default_factory=builtin_texts)
    """The built-in files as they were when the rest was loaded."""

    def domain(self, name: str) -> Domain:
        return next(domain for domain in self.domains if domain.name == name)

    def check_verifiers(self) -> None:
        """It runs their files, so it is for the user's own experiment only."""
        for domain in self.domains:
            domain.scoring.scorer(())

    @property
    def hashes(self) -> dict[str, str]:
        """Under the names by which a changed one is reported."""
        hashes = {}
        for domain in self.domains:
            hashes[f"the data of {domain.name}"] = domain.splits.hash
            hashes[f"the template of {domain.name}"] = domain.seed.template.hash
            hashes[f"the rubric of {domain.name}"] = domain.scoring.hash
            if origin := domain.seed.context.row_template:
                hashes[f"the row_template of {domain.name}"] = origin.hash
        return hashes


def load_inputs(experiment: Experiment) -> Inputs:
    """Reads and checks every file that a run needs, before it costs anything."""
    splits = load_splits(experiment)
    domains = tuple(_domain(experiment, name, splits.of(name)) for name in splits.domains)
    return Inputs(domains, (*splits.warnings, *_warnings(experiment, domains)))


def context_of(experiment: Experiment, splits: Splits, row_template: Template | None) -> Context:
    return Context(experiment.variables, Retriever(splits.train), row_template, experiment.max_history_chars)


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
    context = context_of(experiment, splits, row_template)
    if row_template and "tool_definitions" in row_template.names - template.names:
        raise InputError(
            f"{template.origin} has no tool_definitions slot, so the {name} rows would lose their tools. "
            "Add the slot, or remove `row_template` to add the template to each row's own prompt."
        )
    # An unknown variable, or a row that is not from `row_template`, would otherwise stop the run halfway.
    kinds = {tuple(map(bool, values.values())): values for values in map(context.values, splits.all)}
    for values in kinds.values():
        template.render(values)
        template.render(values | {"demonstrations": "An example."})
    return Domain(name, splits, Prompt(template, context), load_scoring(experiment, name))


def _warnings(experiment: Experiment, domains: Sequence[Domain]) -> Iterator[str]:
    names = [domain.name for domain in domains]
    for key in ("template", "row_template", "rubric"):
        if isinstance(choice := getattr(experiment, key), dict):
            for name in sorted({name.lower() for name in choice} - {*names}):
                yield f"{key}.{name} is not used: the data's domains are {', '.join(names)}."
    for domain in domains:
        near = get_close_matches(domain.name, BENCHMARK_DOMAINS, n=1, cutoff=0.75)
        if near and near[0] != domain.name and not experiment.template_for(domain.name):
            yield f"Domain '{domain.name}' is not built in, and gets the general template. Did you mean '{near[0]}'?"
        yield from _template_warnings(domain)


def _template_warnings(domain: Domain) -> Iterator[str]:
    template, splits, start = domain.seed.template, domain.splits, f"The {domain.name} template"
    if "tool_definitions" not in template.names:
        if any(trajectory.tools and not trajectory.system_prompt for trajectory in splits.all):
            yield f"{start} has no tool_definitions slot, so the model never sees the data's tools."
    elif not domain.seed.context.row_template and any(trajectory.system_prompt for trajectory in splits.all):
        yield f"{start} is a whole prompt, and follows each row's own. For rows, leave it out or set row_template."
    if template.retrieval and "demonstrations" not in template.names:
        yield f"{start} asks to retrieve examples, but has no demonstrations slot to show them in."
    if not any(block.text.strip() for block in template.blocks) and not any(t.system_prompt for t in splits.all):
        yield f"{start} is empty, so the model gets no system prompt."
    text = unescape(template.source)
    for split in NAMES:
        openings = (format_turns(t.turns[:1], plain=template.plain_turns) for t in getattr(splits, split))
        if shown := sum(opening in text for opening in openings):
            yield f"{start} shows the answers of {shown} {split} trajectories, so its score on {split} flatters it."
            break
