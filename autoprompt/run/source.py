"""What is put to work: a run's recommended prompts and models, or an experiment's own."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.models.settings import PACING_KEYS, ModelSpec
from autoprompt.prompts.parsing import load_template
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs, load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import DomainResult, EvaluateResult, OptimizeResult, RunStatus, TunedDomain
from autoprompt.run.stored import load_result
from autoprompt.sweep.result import Setup, SweepResult

ExperimentSource = Experiment | Path | str
_NAME_AGAIN = "name the experiment with --experiment FILE"


@dataclass(frozen=True)
class Deployment:
    """One domain's recommended prompt and model."""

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

    @cached_property
    def inputs(self) -> Inputs:
        try:
            return load_inputs(self.experiment)
        except InputError as error:
            raise InputError(f"{error} If the project has moved, {_NAME_AGAIN}.") if self.folder else error from None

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
        result, prompt, world = self.results.get(name), domain.seed, self.experiment.models.world
        if not isinstance(result, TunedDomain):
            return Deployment(domain, prompt, world, (prompt,))
        if result.recommended == "best" and result.prompt_file:
            prompt, world = domain.prompt(load_template(self.file(result.prompt_file))), self.best_world(name)
        styles = tuple(domain.prompt(load_template(self.file(style.prompt_file))) for style in result.styles)
        return Deployment(domain, prompt, world, styles or (prompt,))

    def best_world(self, name: str) -> ModelSpec | None:
        """The world model that the best prompt was tested with."""
        own = self.experiment.models.world
        if (winner := self.winners.get(name)) is None:
            return own
        choices = self.experiment.sweep.models if self.experiment.sweep else ()
        listed = [spec for spec in choices if isinstance(spec, ModelSpec)]
        # The result says what shapes a reply, and the experiment where the model is.
        place = next((spec for spec in listed if spec.model == winner.world["model"]), own)
        pacing = place.model_dump(include=set(PACING_KEYS)) if place else {}
        return ModelSpec.model_validate(pacing | winner.world)

    def file(self, name: str) -> Path:
        return (self.folder.path if self.folder else Path()).absolute() / name

    def changed_inputs(self, name: str) -> list[str]:
        """Which of a domain's files no longer hold what the run read."""
        old = self.folder.manifest().inputs if self.folder else {}
        keys = (f"the {what} of {name}" for what in ("data", "row_template", "rubric"))
        return [key for key in keys if key in old and old[key] != self.inputs.hashes.get(key)]

    def require_same_data(self, name: str) -> None:
        for key in self.changed_inputs(name):
            if not key.startswith("the rubric"):
                raise self._changed(key)

    def caveats(self, *names: str) -> Iterator[str]:
        """Where what is put to work may not be what its user expects."""
        if self.status != "complete":
            yield f"The run is not complete ({self.status.replace('_', ' ')}), and may lack domains or a verdict."
        for name in names:
            if isinstance(result := self.results.get(name), TunedDomain) and result.recommended == "seed":
                yield f"The run recommends the seed for {name}, as its best prompt is not proven better."

    def changed_world(self) -> Iterator[str]:
        if self.folder:
            old = self.folder.manifest()
            changes = Manifest.of(self.experiment, old.command, old.inputs).changes_since(old)
            for change in (change for change in changes if change.startswith("models.world.")):
                yield f"{change}, so the run's scores are not this model's."

    def _changed(self, what: str) -> InputError:
        return InputError(
            f"{self.file('')}: {what} has changed since this run. Restore it, or {_NAME_AGAIN} if the run's own is "
            "elsewhere. For new data, run `evaluate` with this prompt as `template`, and use that run."
        )


def open_source(source: ExperimentSource, experiment: ExperimentSource | None = None) -> Source:
    if not isinstance(source, Experiment) and Path(source).is_dir():
        return open_run(source, experiment)
    if experiment is not None:
        raise InputError("--experiment goes with a run folder. To use an experiment itself, name it alone.")
    return Source(load_experiment(source))


def open_run(run: Path | str, experiment: ExperimentSource | None = None) -> Source:
    """`experiment` says where the data and the models are now. What shapes the prompt is always the run's own."""
    folder = RunFolder.open(run)
    result, stored = load_result(run), folder.experiment()
    if not isinstance(result, EvaluateResult | OptimizeResult):
        raise InputError(f"{run} is a run of `{result.command}`. Name one of `evaluate`, `optimize` or `sweep`.")
    if not result.domains or not all(domain.seed_file for domain in result.domains.values()):
        raise InputError(f"{run} has saved no prompt yet. Run its command again to go on with it.")
    studies = result.studies.values() if isinstance(result, SweepResult) else ()
    winners = {name: study.winner for study in studies if study.winner for name in study.domains}
    source = Source(stored, folder, result.domains, winners, result.status)
    own = {
        "template": {name: str(source.file(domain.seed_file or "")) for name, domain in result.domains.items()},
        "variables": stored.variables,
        "max_history_chars": stored.max_history_chars,
    }
    return replace(source, experiment=load_experiment(experiment or stored).model_copy(update=own))
