"""`export prompt`: a run's winner, and beside it where it came from."""

from collections.abc import Collection, Iterator, Sequence
from hashlib import sha256
from importlib import metadata
from pathlib import Path
from typing import Any, Literal

from autoprompt.data.layout import CLOSING_REQUEST
from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.experiment import ExperimentSource
from autoprompt.export.mix import other_mix
from autoprompt.export.result import check_output
from autoprompt.files import write_text
from autoprompt.prompts.jinja import SANDBOX
from autoprompt.prompts.plain_text import NotPlainError, plain_text
from autoprompt.prompts.prompt import Context
from autoprompt.prompts.template import ACTION_KIND, AFTER_HISTORY_NOTE, VARYING, Template
from autoprompt.reporting.evidence import awaits_test, how_to_open_test, outlook, validation_sentence
from autoprompt.reporting.searches import best_of
from autoprompt.run.folder import RunFolder, to_json
from autoprompt.run.result import Comparison, OptimizeResult, Stored, TunedDomain
from autoprompt.run.source import Source, open_run
from autoprompt.run.stored import load_audit

_JINJA = {name: getattr(SANDBOX, name) for name in ("trim_blocks", "lstrip_blocks", "keep_trailing_newline")}
_TOGETHER = "The gain is proven for the domains together, and for none alone."
_KEEP_THE_SEED = "Keep the seed, or add --force to export this prompt all the same."
_TAKE_ALL = "To take it, export with --force the prompt of every domain where it is not worse."


class Provenance(Stored):
    file: str
    sha256: str
    format: Literal["jinja2", "text"]
    name: str
    run: str
    """The id in the run's manifest."""
    command: str
    version: str
    domain: str
    test: Comparison
    """The seed against this prompt. Its `verdict` is None where the two never met on the test."""
    test_samples: int
    test_passes: int
    recommended: Literal["seed", "best"]
    """By the run. `seed` means that the export was forced, or is another mix."""
    edits: tuple[str, ...] = ()
    """The ids of those that it holds."""
    objective: str
    inputs: dict[str, Any]
    """Hashes of the run's data, seed and rubric."""
    world: dict[str, Any]
    """The model and the settings that it was tested with."""
    judges: list[str]
    variables: dict[str, Any]
    jinja: dict[str, bool] | None
    """The options under which Jinja2 renders it as it was tested."""
    turns: Literal["agentworld", "plain"]
    closing_request: str
    """What ended each user message."""
    after_history: str | None = None
    """What followed that in the last user message, after a blank line. None if nothing did, or if it has slots."""
    max_history_chars: int | None
    notes: tuple[str, ...]


def provenance_file(output: Path) -> Path:
    return output.with_name(f"{output.name}.provenance.json")


def export_prompt(
    run: Path | str,
    output: Path | str,
    *,
    domain: str | None = None,
    force: bool = False,
    experiment: ExperimentSource | None = None,
    with_edits: Sequence[str] = (),
    without_edits: Sequence[str] = (),
) -> Provenance:
    """Write a run's best prompt: as Jinja2 if `output` ends in .j2 or .jinja, else as plain text.

    One that the run does not recommend needs `force`.
    """
    source, output = open_run(run, experiment), Path(output)
    check_output(source, output)
    name = source.choose_domain(domain)
    folder, result = RunFolder(Path(run)), source.results[name]
    tuned = result if isinstance(result, TunedDomain) else None
    edits = best_of(tuned)[1] if tuned else frozenset()
    if mix := other_mix(folder, name, result, with_edits, without_edits):
        protected = _protected_doubts(tuned, mix.edits, force=force) if tuned else []
        template, edits, tuned = mix.template, mix.edits, None
        test = Comparison(reason="This mix of edits was never tested, so it has no verdict.")
        doubts = [f"{test.reason} To test it: {mix.how_to_test}", *protected]
    else:
        template = source.template((tuned and tuned.prompt_file) or result.seed_file or "")
        test = Comparison(**dict(tuned)) if tuned else Comparison(reason="`evaluate` tunes nothing.")
        is_chosen = bool(with_edits or without_edits) and not (tuned and tuned.broken)
        doubts = _doubts(folder, name, test, tuned, force=force or is_chosen)
    jinja = output.suffix.lower() in (".j2", ".jinja", ".jinja2")
    try:
        text = template.source if jinja else plain_text(template, _fillings(source, name, template))
    except NotPlainError as error:
        raise InputError(
            f"Plain text cannot hold this prompt: {error}. Give -o a name that ends in .j2, or render its requests "
            "with `autoprompt.load_prompt`. `search.plain_text` keeps a search to plain text."
        ) from None
    manifest = folder.manifest()
    # As it was tested, whatever `experiment` says now.
    world = open_run(run).best_world(name)
    provenance = Provenance(
        file=output.name,
        sha256=sha256(text.encode(errors="backslashreplace")).hexdigest(),
        format="jinja2" if jinja else "text",
        name=manifest.experiment["name"],
        run=manifest.id,
        command=manifest.command,
        version=manifest.packages.get("agentworld-autoprompt") or metadata.version("agentworld-autoprompt"),
        domain=name,
        test=test,
        test_samples=tuned.samples if tuned else 0,
        test_passes=tuned.passes if tuned else 0,
        recommended=tuned.recommended if tuned else "seed",
        edits=tuple(sorted(edits)),
        objective=manifest.experiment["objective"],
        inputs={key: value for key, value in manifest.inputs.items() if key.endswith(f" of {name}")},
        world=world.reply_keys() if world else {},
        judges=manifest.models["judge"],
        variables=source.experiment.variables,
        jinja=_JINJA if jinja else None,
        turns="plain" if template.plain_turns else "agentworld",
        closing_request="" if template.plain_turns else CLOSING_REQUEST,
        after_history=_after_history(source, name, template),
        max_history_chars=source.experiment.max_history_chars,
        notes=(*doubts, *_notes(source, name, template, jinja)),
    )
    write_text(output, text)
    write_text(provenance_file(output), to_json(provenance))
    return provenance


def _doubts(folder: RunFolder, name: str, test: Comparison, tuned: TunedDomain | None, *, force: bool) -> list[str]:
    """What speaks against the best prompt. One that is not recommended is refused for it, unless forced."""
    doubt = f"The verdict for {name} is {test.verdict}." if test.verdict else f"There is no verdict for {name}."
    together = test.verdict == "inconclusive" and folder.result(OptimizeResult).proven_only_together
    evidence = [text for text in (outlook(test, "this prompt"), _TOGETHER if together else "") if text]
    caveats = [f"It breaks a protected case: {case.label}." for case in (tuned.broken if tuned else ())]
    audit = load_audit(folder)
    if audit and (caveat := audit.caveat(name)):
        if audit.overturns(name) and not force:
            raise InputError(f"{caveat} {_KEEP_THE_SEED}")
        caveats.append(caveat)
    if tuned and not force and awaits_test(result := folder.result(OptimizeResult)):
        facts = (
            f"There is no verdict for {name}, as the test is still sealed.",
            validation_sentence(tuned),
            *caveats[:3],
        )
        cure = f"Add --force to export it untested. {how_to_open_test(result, folder.path)}"
        raise InputError(" ".join(filter(None, (*facts, cure))))
    if (not tuned or tuned.recommended == "seed") and not force:
        cure = _TAKE_ALL if together else _KEEP_THE_SEED
        raise InputError(" ".join((doubt, test.reason, *evidence, *caveats[:3], cure)))
    if test.verdict == "improved":
        return caveats
    return [" ".join((doubt, "It is not proven better.", *evidence)), *caveats]


def _protected_doubts(tuned: TunedDomain, edits: Collection[str], *, force: bool) -> list[str]:
    """What protected cases say against another mix. An edit that breaks one is refused, unless forced."""
    known = [f"Edit {edit.id} breaks a protected case." for edit in tuned.edits if edit.breaks and edit.id in edits]
    if known and not force:
        raise InputError(f"{known[0]} Leave it out, or add --force to export this mix all the same.")
    broken = [f"The run's best prompt breaks a protected case, and so may this: {case.label}." for case in tuned.broken]
    return [*known, *broken]


def _fillings(source: Source, name: str, template: Template) -> list[dict[str, Any]]:
    """The values that the template was filled with. The data is read only if they depend on it."""
    if template.retrieval or VARYING.isdisjoint(template.names):
        return [Context(source.experiment.variables).values(Trajectory((), domain=name))]
    source.require_same_data(name)
    domain = source.deploy(name).domain
    return [domain.seed.context.values(trajectory) for trajectory in domain.splits.all]


def _after_history(source: Source, name: str, template: Template) -> str | None:
    if not template.has_after_history or not VARYING.isdisjoint(template.after_history_part.names):
        return None
    texts = {template.render_after_history(values) for values in _fillings(source, name, template)}
    return texts.pop() if len(texts) == 1 else None


def _notes(source: Source, name: str, template: Template, jinja: bool) -> Iterator[str]:
    if template.has_after_history:
        yield AFTER_HISTORY_NOTE
    if not source.template(source.results[name].seed_file or "").blocks:
        yield "It was tested after each row's own system prompt and a blank line, and does not stand alone."
    if template.retrieval:
        yield "It retrieves demonstrations from the train split. `autoprompt.load_prompt` fills that slot."
    if used := sorted(template.names & {ACTION_KIND, "tool_names"} - source.experiment.variables.keys()):
        yield f"It chooses its notes by {' and '.join(used)}. `autoprompt.load_prompt` fills that in."
    if jinja and (used := sorted(template.names & source.experiment.variables.keys())):
        yield f"It reads {', '.join(used)}: the provenance has the values that were tested."
    if not jinja and (fixed := sorted(template.names & {"initial_state", "instruction"})):
        yield f"Plain text has no slot for {' or '.join(fixed)}, so it holds what all of the run's data shared."
    if not jinja and template.layout == "plain":
        yield "It was tested with plain turns. To use it as a `template`, add `{# turns: plain #}` as its first line."
    if name in source.winners:
        yield "A sweep chose it together with model settings: the provenance has them under `world`."
