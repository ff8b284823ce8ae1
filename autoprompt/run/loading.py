"""From an experiment to its `Inputs`, with what its user should know of them."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from difflib import get_close_matches
from typing import Any

from autoprompt.data.reading import using_readers
from autoprompt.data.rows import BENCHMARK_DOMAINS
from autoprompt.data.splits import NAMES, Splits, load_splits
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.examples import is_shown
from autoprompt.prompts.parsing import builtin_template, literal_template, load_template, of_kind, parse_template
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.prompts.template import Template
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.manifest import Manifest
from autoprompt.scoring.scorer import Scoring, load_scoring
from autoprompt.scoring.verifiers.custom import place_of


def load_inputs(experiment: Experiment) -> Inputs:
    """Reads and checks every file that a run needs, before it costs anything."""
    splits = load_splits(experiment)
    domains = tuple(_domain(experiment, name, splits.of(name)) for name in splits.domains)
    return Inputs(
        domains, (*splits.warnings, *_layout_note(experiment, splits, domains), *_warnings(experiment, domains))
    )


def inputs_of_run(experiment: Experiment, manifest: Manifest | None) -> Inputs:
    """Load the inputs of a run that may have begun.

    If today's importers read its logs differently from what the manifest recorded, those of format 1 are tried.
    """
    recorded = {name: value for name, value in manifest.inputs.items() if "the data of " in name} if manifest else {}
    if not recorded:
        return load_inputs(experiment)
    with suppress(InputError):
        if recorded.items() <= (inputs := load_inputs(experiment)).hashes.items():
            return inputs
    from autoprompt.compat.importers.readers import READERS

    with suppress(InputError), using_readers(READERS):
        if recorded.items() <= (inputs := load_inputs(experiment)).hashes.items():
            return inputs
    return load_inputs(experiment)  # its data has changed, or is gone


def context_of(experiment: Experiment, splits: Splits, row_template: Template | None) -> Context:
    return Context(experiment.variables, Retriever(splits.train), row_template, experiment.max_history_chars)


def _domain(experiment: Experiment, name: str, splits: Splits) -> Domain:
    origin = experiment.row_template_for(name)
    row_template = load_template(origin) if origin else None
    template = _given_seed(experiment, name) or row_template
    if experiment.kind == "task" and not row_template:
        template, splits = _task_seed(template, splits)
    elif template is None:
        # Rows' own prompts are the seed, and what is tuned is added to them.
        template = Template() if all(t.system_prompt is not None for t in splits.all) else builtin_template(name)
    template, scoring = of_kind(template, experiment.kind), load_scoring(experiment, name)
    _check_expected(experiment, scoring, [sample for trajectory in splits.all for sample in trajectory.samples()])
    if template.is_task and not scoring.reads_rows:  # the other columns may be private, and a run keeps its data
        splits = _with(splits, row_values={})
    context = context_of(experiment, splits, row_template)
    if row_template and "tool_definitions" in row_template.names - template.names:
        raise InputError(
            f"{template.origin} has no tool_definitions slot, so the {name} rows would lose their tools. "
            "Add the slot, or remove `row_template` to add the template to each row's own prompt."
        )
    # An unknown variable, or a row that is not from `row_template`, would otherwise stop the run halfway.
    kinds = {tuple(map(bool, values.values())): values for values in map(context.values, splits.all)}
    for values in kinds.values():
        for filled in (values, values | {"demonstrations": "An example."}):
            template.render(filled)
            template.render_after_history(filled)
    domain = Domain(name, splits, Prompt(template, context), scoring)
    if experiment.search.plain_text:
        domain.require_plain_text(template, "the seed")
    return domain


def _given_seed(experiment: Experiment, name: str) -> Template | None:
    if (text := experiment.prompt_for(name)) is not None:
        if experiment.kind == "task":
            return literal_template(text)
        return parse_template(text, jinja=False, origin="prompt")
    return load_template(chosen) if (chosen := experiment.template_for(name)) else None


def _task_seed(given: Template | None, splits: Splits) -> tuple[Template, Splits]:
    """The system message that all chats share is the seed, or gives way to the one given. Others' own are kept."""
    own = {trajectory.system_prompt for trajectory in splits.all} - {None}
    if len(own) != 1:
        return given or Template(), splits
    return given or literal_template(own.pop() or ""), _with(splits, system_prompt=None)


def _with(splits: Splits, **fields: Any) -> Splits:
    train, validation, test = (tuple(replace(t, **fields) for t in getattr(splits, name)) for name in NAMES)
    return Splits(train, validation, test, splits.warnings)


def _check_expected(experiment: Experiment, scoring: Scoring, samples: Sequence[Sample]) -> None:
    """A row may lack its expected output only where nothing compares with it."""
    metric = scoring.metric
    by_rules = "rules" in (experiment.objective, experiment.search.objective) and not scoring.verifiers
    needs_expected = metric.is_builtin if metric else by_rules
    if needs_expected:
        sample = next((sample for sample in samples if sample.expected is None), None)
        if sample:
            columns = f" Its columns are {', '.join(sample.row)}." if sample.row else ""
            raise InputError(
                f"data: {place_of(sample)} has no expected output, which {metric.name if metric else 'the rule score'} "
                f"needs.{columns} Name that column with `columns: {{output: …}}`, fill it in, or score with a judge "
                "or a metric of your own."
            )
    if metric and metric.is_builtin:
        metric.check(samples)


def _layout_note(experiment: Experiment, splits: Splits, domains: Sequence[Domain]) -> Iterator[str]:
    if splits.has_table and "kind" not in experiment.model_fields_set:
        layout = "bare, as plain turns"
        if not all(domain.seed.template.plain_turns for domain in domains):
            layout = "under a '### Turn 1' heading, with a request for <predicted_observation> tags"
        yield (
            f"The table is read as a world model's turns, and each input is sent {layout}. For an ordinary prompt, "
            "set `kind: task`. To keep this layout, set `kind: world`."
        )


def _warnings(experiment: Experiment, domains: Sequence[Domain]) -> Iterator[str]:
    names = [domain.name for domain in domains]
    yield from _other_domains(experiment, domains)
    for key in ("template", "prompt", "row_template", "rubric"):
        if isinstance(choice := getattr(experiment, key), dict):
            for name in sorted({name.lower() for name in choice} - {*names}):
                yield f"{key}.{name} is not used: the data's domains are {', '.join(names)}."
    for domain in domains:
        near = get_close_matches(domain.name, BENCHMARK_DOMAINS, n=1, cutoff=0.75)
        seeded = experiment.template_for(domain.name) or experiment.prompt_for(domain.name) or experiment.kind == "task"
        if near and near[0] != domain.name and not seeded:
            yield f"Domain '{domain.name}' is not built in, and gets the general template. Did you mean '{near[0]}'?"
        yield from _template_warnings(domain)


def _other_domains(experiment: Experiment, domains: Sequence[Domain]) -> Iterator[str]:
    """`domain` reads as if it chose or renamed the data's domains, and does neither."""
    others = [f"{each.name} ({len(each.splits.all):,})" for each in domains if each.name != experiment.domain]
    if not experiment.domain or not others:
        return
    choices = {key: getattr(experiment, key) for key in ("template", "prompt", "rubric")}
    shared = [f"`{key}`" for key, choice in choices.items() if choice is not None and not isinstance(choice, dict)]
    served = f", with the same {' and '.join(shared)}" if shared else ""
    yield (
        f"`domain: {experiment.domain}` is only for records that name no domain. The data has trajectories of "
        f"{', '.join(others)}, which are run as domains of their own{served}. Take them out of `data`, or rename "
        f"them with `autoprompt data import --domain {experiment.domain}`."
    )


def _template_warnings(domain: Domain) -> Iterator[str]:
    template, splits, start = domain.seed.template, domain.splits, f"The {domain.name} template"
    if "tool_definitions" not in template.names:
        if any(trajectory.tools and not trajectory.system_prompt for trajectory in splits.all):
            yield f"{start} has no tool_definitions slot, so the model never sees the data's tools."
    elif not domain.seed.context.row_template and any(trajectory.system_prompt for trajectory in splits.all):
        yield f"{start} is a whole prompt, and follows each row's own. For rows, leave it out or set row_template."
    if template.is_task and any(trajectory.system_prompt for trajectory in splits.all):
        yield f"The {domain.name} chats have different system messages. Each is kept, and what is tuned follows it."
    if template.retrieval and "demonstrations" not in template.names:
        yield f"{start} asks to retrieve examples, but has no demonstrations slot to show them in."
    if not any(block.text.strip() for block in template.blocks) and not any(t.system_prompt for t in splits.all):
        yield f"{start} is empty, so the model gets no system prompt."
    for split in NAMES:
        if shown := sum(any(is_shown(sample, template) for sample in t.samples()) for t in getattr(splits, split)):
            yield f"{start} shows the answers of {shown} {split} trajectories, so its score on {split} flatters it."
            break
