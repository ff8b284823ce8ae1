"""What is put to work: a run's recommended prompts and models, or an experiment's own."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from autoprompt.arguments import as_path
from autoprompt.config import RunPath
from autoprompt.data.hub import hub_name, is_on_hub
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, ExperimentSource, experiment_file, load_experiment
from autoprompt.models.secrets import with_secrets, without_secrets
from autoprompt.models.settings import PACING_KEYS, ModelSpec
from autoprompt.prompts.parsing import load_template, parse_template
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import Template
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.loading import inputs_of_run
from autoprompt.run.manifest import Manifest, bare_address
from autoprompt.run.result import DomainResult, EvaluateResult, OptimizeResult, RunStatus, TunedDomain
from autoprompt.run.stored import load_audit, load_result
from autoprompt.run.stored_inputs import Header, read_header, read_inputs
from autoprompt.run.trust import (
    code_powers,
    is_trusted,
    model_powers,
    model_specs,
    own_experiment,
    refusal,
    scoring_powers,
)
from autoprompt.scoring.scorer import Scoring, load_scoring
from autoprompt.sweep.result import Setup, SweepResult

_NAME_AGAIN = "name the experiment with --experiment FILE"


@dataclass(frozen=True)
class Deployment:
    """One domain's recommended prompt and model. The model is called only through `Source.usable`."""

    domain: Domain
    prompt: Prompt
    world: ModelSpec | None
    tuned_set: tuple[Prompt, ...]
    """A prompt for each style, or else the recommended one alone."""


@dataclass(frozen=True)
class Source:
    experiment: Experiment
    folder: RunFolder | None = None
    results: Mapping[str, DomainResult] = field(default_factory=dict)
    winners: Mapping[str, Setup] = field(default_factory=dict)
    """A sweep's, by domain."""
    status: RunStatus = "complete"
    from_user: bool = True
    """The user named `experiment`. Otherwise it is the folder's, and so anyone's."""
    header: Header | None = None
    """None without a folder, and in format 1."""

    @cached_property
    def trusted(self) -> bool:
        return self.from_user or self.folder is None or is_trusted(self.folder)

    @cached_property
    def inputs(self) -> Inputs:
        if self.folder and self.header:
            return read_inputs(self.folder.inputs, self.experiment)
        self._allow([f"download {hub_name(path)}" for path in self.experiment.paths if is_on_hub(path)])
        self._allow([f"run {self.experiment.importer}"] if self.experiment.importer else [])
        try:
            return inputs_of_run(self.experiment, self.folder.manifest() if self.folder else None)
        except InputError as error:
            if not self.folder:
                raise
            raise InputError(f"{error} If the project has moved, {_NAME_AGAIN}.") from None

    def choose_domain(self, name: str | None) -> str:
        names = list(self.results) if self.folder else [domain.name for domain in self.inputs.domains]
        if name is None and len(names) > 1:
            raise InputError(f"There are several domains: {', '.join(names)}. Choose one with --domain.")
        if name is not None and name.lower() not in names:
            raise InputError(f"There is no domain '{name}' here. Choose from {', '.join(names)}.")
        return name.lower() if name else names[0]

    def deploy(self, name: str) -> Deployment:
        domain = next((domain for domain in self.inputs.domains if domain.name == name), None)
        if domain is None:
            raise self._changed(f"the data of {name}")
        if not self.header and not self.trusted:
            self.require_same_data(name)  # or its manifest could name any of the user's files as data
        result, prompt, world = self.results.get(name), domain.seed, self.experiment.models.world
        if result and result.seed_file:
            prompt = domain.prompt(self.template(result.seed_file))
        if not isinstance(result, TunedDomain):
            return Deployment(domain, prompt, world, (prompt,))
        if result.recommended == "best" and result.prompt_file:
            prompt, world = domain.prompt(self.template(result.prompt_file)), self.best_world(name)
        styles = tuple(domain.prompt(self.template(style.prompt_file)) for style in result.styles)
        return Deployment(domain, prompt, world, styles or (prompt,))

    def best_world(self, name: str) -> ModelSpec | None:
        """The world model that the best prompt was tested with."""
        own = self.experiment.models.world
        if (winner := self.winners.get(name)) is None:
            return own
        choices = self.experiment.sweep.models if self.experiment.sweep else ()
        listed = [spec for spec in choices if isinstance(spec, ModelSpec)]
        # The result says what shapes a reply, and the experiment alone where the model is.
        place = next((spec for spec in listed if spec.model == winner.world["model"]), own)
        pacing = place.model_dump(include=set(PACING_KEYS)) if place else {}
        shaping = {key: value for key, value in winner.world.items() if key not in PACING_KEYS}
        if "function" in shaping:
            functions = [spec.function for spec in (own, *listed) if spec and spec.function]
            shaping["function"] = next((f for f in functions if str(f) == shaping["function"]), shaping["function"])
        return ModelSpec.model_validate(pacing | shaping)

    def usable(self, spec: ModelSpec) -> ModelSpec:
        """The model with its secrets, which no run holds, if the user allows what calling it does."""
        if spec.function:
            spec.function.loaded("The model")
        self._allow(powers := model_powers(spec))
        if powers and not spec.base_url and not self._offers(spec):
            raise InputError(
                f"{self.file('')}: the sweep's winner uses {spec.model!r} with settings that the experiment does not "
                f"list. Add them to its `sweep` section, and {_NAME_AGAIN}."
            )
        return spec.model_copy(update={"extra_body": with_secrets(self._secret_holder(spec), spec.extra_body)})

    def scoring(self, name: str) -> Scoring:
        """The run's own, unless the user named an experiment. Its verifiers are ones that the user allows."""
        if self.header and not self.from_user and name in self.header.domains:
            scoring = self.header.domains[name].scoring
            self._allow(scoring_powers(scoring))
            return scoring
        self._allow(code_powers(self.experiment))
        scoring, rubric = load_scoring(self.experiment, name), self.experiment.rubric_for(name)
        is_builtin = rubric is None or (isinstance(rubric, str) and Path(rubric).name == rubric)
        if (
            self.folder
            and not is_builtin
            and self.folder.manifest().inputs.get(f"the rubric of {name}") != scoring.hash
        ):
            self._allow([f"send its judge a rubric that it was not run with ({rubric!s:.200})"])  # any text is one
        return scoring

    def template(self, name: str) -> Template:
        """As it was tested, whatever has become of its file since."""
        file = self.file(name)
        return parse_template(self._recorded[name], origin=str(file)) if name in self._recorded else load_template(file)

    @cached_property
    def _recorded(self) -> Mapping[str, str]:
        record = self.folder.result_record() if self.folder else None
        return {name: text for name, text in record.files.items() if name.startswith("prompts/")} if record else {}

    def file(self, name: str) -> Path:
        return (self.folder.file(name) if self.folder else Path(name)).absolute()

    def changed_inputs(self, name: str) -> list[str]:
        """Which of a domain's inputs are no longer what the run read."""
        old = self.folder.manifest().inputs if self.folder else {}
        if not self.header:
            keys = (f"the {what} of {name}" for what in ("data", "row_template", "rubric"))
            new = {key: self.inputs.hashes.get(key, "") for key in keys}
        elif self.from_user:
            scoring = self.scoring(name)
            new = {f"the rubric of {name}": scoring.hash, "the metric": scoring.metric.label if scoring.metric else ""}
        else:
            return []
        return [key for key in new if old.get(key, "") != new[key]]

    def require_same_data(self, name: str) -> None:
        if self.header:  # the run holds its data
            return
        for key in self.changed_inputs(name):
            if not key.startswith("the rubric"):
                raise self._changed(key)

    def caveats(self, *names: str) -> Iterator[str]:
        """Where what is put to work may not be what its user expects."""
        if self.status != "complete":
            yield f"The run is not complete ({self.status.replace('_', ' ')}), and may lack domains or a verdict."
        for name in names:
            if not isinstance(result := self.results.get(name), TunedDomain):
                continue
            if self.folder and (audit := load_audit(self.folder)) and audit.overturns(name):
                yield f"{audit.caveat(name)} The run itself still recommends the {result.recommended} for {name}."
            if result.broken:
                yield f"The run recommends the seed for {name}, as its best prompt breaks a protected case."
            elif result.recommended == "seed":
                yield f"The run recommends the seed for {name}, as its best prompt is not proven better."
            elif result.verdict != "improved":
                yield f"The run recommends the best prompt for {name} as likely better. It is not proven better."

    def changed_world(self) -> Iterator[str]:
        if self.folder:
            old = self.folder.manifest()
            changes = Manifest.of(self.experiment, old.command, old.inputs).changes_since(old)
            for change in changes:
                if change.startswith("models.world."):
                    yield f"{change}, so the run's scores are not this model's."

    def _allow(self, powers: Sequence[str]) -> None:
        if powers and self.folder and not self.trusted:
            raise refusal(self.folder, powers, _NAME_AGAIN)

    def _offers(self, spec: ModelSpec) -> bool:
        """A hosted model's name and `extra_body` say where keys go, so a result alone may not choose them."""
        sweep, specs = self.experiment.sweep, model_specs(self.experiment)
        if spec.model not in [*(own.model for own in specs), *(sweep.models if sweep else ())]:
            return False
        for key, value in spec.extra_body.items():
            swept = sweep.extra_body.get(key) if sweep else None
            offered = [own.extra_body.get(key) for own in specs] + list(swept if isinstance(swept, tuple) else ())
            if not isinstance(value, int | float) and value not in [*offered, *map(without_secrets, offered)]:
                return False
        return True

    def _secret_holder(self, spec: ModelSpec) -> Mapping[str, Any]:
        """The `extra_body` of the user's own model at the same place."""
        own = self.experiment if self.from_user or not self.folder else own_experiment(self.folder)
        specs = model_specs(own) if own else []
        placed = [each for each in specs if bare_address([*each.base_url]) == bare_address([*spec.base_url])]
        named = [each for each in placed if each.model == spec.model]
        if not named and own and own.sweep and spec.model in own.sweep.models:
            named = [each for each in placed if each is own.models.world]
        same = [each for each in named if each == spec or each.reply_keys() == spec.reply_keys()]
        return next((each.extra_body for each in (*same, *named)), {})

    def _changed(self, what: str) -> InputError:
        return InputError(
            f"{self.file('')}: {what} has changed since this run. Restore it, or {_NAME_AGAIN} if the run's own is "
            "elsewhere. For new data, run `evaluate` with this prompt as `template`, and use that run."
        )


def open_source(source: ExperimentSource | Source, experiment: ExperimentSource | None = None) -> Source:
    if isinstance(source, Source):
        return source
    if (path := experiment_file(source)) and os.path.isdir(path):  # noqa: PTH112 (Path fails on a long text)
        return open_run(path, experiment)
    if experiment is not None:
        raise InputError("--experiment goes with a run folder. To use an experiment itself, name it alone.")
    return Source(load_experiment(source))


def open_run(run: RunPath, experiment: ExperimentSource | None = None) -> Source:
    """`experiment` says where the models are now, and how to score. What shapes the prompt is always the run's own."""
    run = as_path(run, "run")
    folder = RunFolder.open(run.absolute())
    result, stored = load_result(run), folder.experiment()
    if not isinstance(result, EvaluateResult | OptimizeResult):
        raise InputError(f"{run} is a run of `{result.command}`. Name one of `evaluate`, `optimize` or `sweep`.")
    if not result.domains or not all(domain.seed_file for domain in result.domains.values()):
        raise InputError(f"{run} has saved no prompt yet. Run its command again to go on with it.")
    studies = result.studies.values() if isinstance(result, SweepResult) else ()
    own = {
        "template": {name: str(folder.file(domain.seed_file or "")) for name, domain in result.domains.items()},
        "prompt": None,
        "kind": stored.kind,
        "variables": stored.variables,
        "max_history_chars": stored.max_history_chars,
    }
    return Source(
        load_experiment(stored if experiment is None else experiment).model_copy(update=own),
        folder,
        result.domains,
        {name: study.winner for study in studies if study.winner for name in study.domains},
        result.status,
        from_user=experiment is not None,
        header=read_header(folder.inputs) if folder.inputs.is_file() else None,
    )


def run_inputs(folder: RunFolder) -> Inputs:
    """What a run was made from. Format 1 does not hold that, so its files must be unchanged."""
    if folder.inputs.is_file():
        return read_inputs(folder.inputs, folder.experiment())
    source = open_run(folder.path)
    for name in source.results:
        source.require_same_data(name)
    return source.inputs
