"""The experiment file, which gathers each feature's settings, and its JSON Schema."""

import json
import os
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import AfterValidator, Discriminator, Field, NonNegativeInt, PositiveInt, StrictStr, Tag, model_validator
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from autoprompt.calibration.settings import Calibration
from autoprompt.config import NameOrPath, Section, listed, load_mapping, load_yaml
from autoprompt.data.settings import DataConfig
from autoprompt.errors import InputError
from autoprompt.functions.function import with_current_versions
from autoprompt.models.settings import Budget, Models, ModelSpec
from autoprompt.run.settings import FinalTest, Protect, Recommend
from autoprompt.scoring.rubric_schema import RubricFile
from autoprompt.scoring.settings import Judging, MetricChoice, Objective
from autoprompt.search.settings import Search, with_implied_keys
from autoprompt.sweep.settings import Sweep


def _not_a_file(text: str) -> str:
    if len(text.split()) == 1 and Path(text).suffix.lower() in (".txt", ".md", ".j2", ".jinja", ".jinja2"):
        raise ValueError(f"this is the prompt's text, and '{text}' looks like a file. Name a file under `template`")
    return text


def _rubric_form(value: Any) -> str:
    if not isinstance(value, dict):
        return "written here" if isinstance(value, RubricFile) else "named"
    # A domain may be called like a rubric's key, but a map by domain holds only names and paths.
    has_parts = any(isinstance(value.get(key), dict | list | tuple) for key in RubricFile.model_fields)
    return "written here" if has_parts or "extends" in value else "named"


ByDomain = NameOrPath | dict[str, NameOrPath] | None
PromptText = Annotated[StrictStr, AfterValidator(_not_a_file)]
RubricChoice = Annotated[
    Annotated[NameOrPath | dict[str, NameOrPath], Tag("named")] | Annotated[RubricFile, Tag("written here")],
    Discriminator(_rubric_form),
]


class Tracking(Section):
    mlflow: str | bool = True
    """An MLflow server's address. `true` is a database in the run folder, and `false` turns it off."""


class Experiment(DataConfig):
    """All that a run is made from. Its keys are the same in a file and in a dict."""

    name: str = "experiment"
    """Names the run in reports, MLflow and Optuna."""
    template: ByDomain = None
    """A built-in name or a file, or a map of them by domain. Left out: the domain's built-in."""
    prompt: PromptText | dict[str, PromptText] | None = None
    """The seed as plain text, or a map of them by domain, in place of `template`."""
    variables: dict[str, Any] = Field(default_factory=dict)
    """Values for the template's own variables."""
    row_template: ByDomain = None
    """The template that rows' `system_str` was filled from, to tune it. Left out: guidance is added to each row's."""
    max_history_chars: PositiveInt | None = None
    """The oldest turns are left out until the history fits. Left out: a request that is too long scores 0."""
    metric: MetricChoice | None = None
    """Takes the place of the rule score: `exact_match`, `normalized_match`, `token_f1`, `json_equal`, `number`, or
    your own `metric(sample, prediction)`, as `FILE.py:FUNCTION` or from Python."""
    rubric: RubricChoice | None = None
    """A built-in name, a rubric's file or a judge's prompt, or a map of them by domain; or a rubric's own keys. Left
    out: the domain's built-in."""
    objective: Objective = "hybrid"
    """What a score is. `hybrid` is 0.9 × rubric + 0.1 × rules. With a `metric` and no judge, the metric alone. In a
    task with a judge and no metric, `rubric`."""
    judging: Judging = Judging()
    """How the judge is asked."""
    models: Models = Models()
    """The models of the three roles."""
    search: Search = Search()
    """What `optimize` tries."""
    sweep: Sweep | None = None
    """What `sweep` tries."""
    test: FinalTest = FinalTest()
    """The size of the final test of `optimize` and `sweep`."""
    recommend: Recommend = "proven"
    """When the best is recommended and exported: `proven` on an `improved` verdict, `likely` unless it scored below
    the seed on the test. The verdict is the same under both."""
    protect: Protect = Protect()
    """Cases that must not regress. A prompt that breaks one is not recommended, and fails the gate of `compare`."""
    calibration: Calibration = Calibration()
    """What `rubric calibrate` and `rubric tune` use."""
    budget: Budget = Budget()
    """Hard limits on the whole run."""
    storage: str | None = None
    """A PostgreSQL URL for the ledger and Optuna, shared by workers on several hosts. Left out: the run folder."""
    tracking: Tracking = Tracking()
    """Where the run is mirrored."""
    seed: NonNegativeInt = 0
    """Seeds the search. It does not move the split."""

    @model_validator(mode="before")
    @classmethod
    def _choose_objective(cls, data: Any) -> Any:
        if not isinstance(data, dict) or data.get("objective") is not None:
            return data
        models = data.get("models")
        judge = models.get("judge") if isinstance(models, dict) else getattr(models, "judge", None)
        has_judge = judge is not None and judge not in ((), [])
        if data.get("metric") is not None:
            return data if has_judge else data | {"objective": "rules"}
        return data | {"objective": "rubric"} if data.get("kind") == "task" else data

    @model_validator(mode="before")
    @classmethod
    def _choose_demonstrations(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        return data | {"search": with_implied_keys(data.get("search"), is_task=data.get("kind") == "task")}

    @model_validator(mode="before")
    @classmethod
    def _check_not_a_rubric(cls, data: Any) -> Any:
        if isinstance(data, dict) and "data" not in data and ("extends" in data or "dimensions" in data):
            raise ValueError(
                "this is a rubric, not an experiment. Put it under `rubric` in an experiment that has `data` and "
                "`models.judge`, such as `rubric: my-rubric.yaml`, and give that experiment"
            )
        return data

    @model_validator(mode="after")
    def _check_seed(self) -> Self:
        if self.prompt is not None and self.template is not None:
            raise ValueError("`prompt` and `template` both give the seed. Keep one of the two")
        return self

    @property
    def has_proposer(self) -> bool:
        """The agent, or the user's own."""
        return bool(self.models.optimizer or self.search.proposer)

    @property
    def search_objective(self) -> Objective:
        return self.search.objective or self.objective

    def prompt_for(self, domain: str) -> str | None:
        return _for_domain(self.prompt, domain)

    def template_for(self, domain: str) -> str | None:
        return _for_domain(self.template, domain)

    def row_template_for(self, domain: str) -> str | None:
        return _for_domain(self.row_template, domain)

    def rubric_for(self, domain: str) -> str | RubricFile | None:
        return self.rubric if isinstance(self.rubric, RubricFile) else _for_domain(self.rubric, domain)

    def world_model(self) -> ModelSpec:
        if self.models.world is None:
            raise InputError("models.world is missing. Add it, such as `world: {model: NAME, base_url: URL}`.")
        return self.models.world


def _for_domain(choice: ByDomain, domain: str) -> str | None:
    if not isinstance(choice, dict):
        return choice
    return {key.lower(): value for key, value in choice.items()}.get(domain)


ExperimentSource = Experiment | Mapping[str, Any] | os.PathLike[str] | str


def experiment_file(source: object) -> Path | None:
    return Path(source) if isinstance(source, str | os.PathLike) else None


def load_experiment(source: ExperimentSource) -> Experiment:
    """Reads and checks an experiment: a YAML file, or a dict with the same keys. Every entry point does this itself.

    >>> autoprompt.load_experiment({"data": "tickets.csv", "metric": "exact_match"}).budget.evaluations
    1400
    """
    if isinstance(source, Experiment):
        return with_current_versions(source)
    if isinstance(source, Mapping):
        return load_mapping(source, Experiment, "experiment")
    file = experiment_file(source)
    if file is None or "\n" in str(file) or "\0" in str(file) or len(file.name.encode()) > 255:
        raise InputError(f"experiment: expected a dict or the path of a YAML file, not {source!r:.60}. Give one.")
    experiment = load_yaml(file, Experiment)
    named = "name" in experiment.model_fields_set
    return experiment if named else experiment.model_copy(update={"name": file.stem})


class _AsWritten(GenerateJsonSchema):
    """Also allows the short forms that are widened before they are checked."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        full = super().function_before_schema(schema)
        return {"anyOf": [full.get("items", {}), full]} if schema["function"]["function"] is listed else full

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def experiment_schema() -> str:
    return json.dumps(Experiment.model_json_schema(schema_generator=_AsWritten), indent=2, ensure_ascii=False) + "\n"
