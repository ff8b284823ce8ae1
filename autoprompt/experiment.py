"""The experiment file, which gathers each feature's settings, and its JSON Schema."""

import json
from pathlib import Path
from typing import Any

from pydantic import Field, NonNegativeInt, PositiveInt
from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from autoprompt.calibration.settings import Calibration
from autoprompt.config import NameOrPath, Section, listed, load_yaml
from autoprompt.data.settings import DataConfig
from autoprompt.errors import InputError
from autoprompt.models.settings import Budget, Models, ModelSpec
from autoprompt.scoring.settings import Judging, Objective
from autoprompt.search.settings import Search
from autoprompt.sweep.settings import Sweep

ByDomain = NameOrPath | dict[str, NameOrPath] | None


class Tracking(Section):
    mlflow: str | bool = True
    """An MLflow server's address. `true` is a database in the run folder, and `false` turns it off."""


class Experiment(DataConfig):
    name: str = "experiment"
    """Names the run in reports, MLflow and Optuna."""
    template: ByDomain = None
    """A built-in name or a file, or a map of them by domain. Left out: the domain's built-in."""
    variables: dict[str, Any] = Field(default_factory=dict)
    """Values for the template's own variables."""
    row_template: ByDomain = None
    """The template that rows' `system_str` was filled from, to tune it. Left out: guidance is added to each row's."""
    max_history_chars: PositiveInt | None = None
    """The oldest turns are left out until the history fits. Left out: a request that is too long scores 0."""
    rubric: ByDomain = None
    """A built-in name or a file, or a map of them by domain. Left out: the domain's built-in."""
    objective: Objective = "hybrid"
    """What a score is. `hybrid` is 0.9 × rubric + 0.1 × rules."""
    judging: Judging = Judging()
    """How the judge is asked."""
    models: Models = Models()
    """The models of the three roles."""
    search: Search = Search()
    """What `optimize` tries."""
    sweep: Sweep | None = None
    """What `sweep` tries."""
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

    def template_for(self, domain: str) -> str | None:
        return _for_domain(self.template, domain)

    def row_template_for(self, domain: str) -> str | None:
        return _for_domain(self.row_template, domain)

    def rubric_for(self, domain: str) -> str | None:
        return _for_domain(self.rubric, domain)

    def world_model(self) -> ModelSpec:
        if self.models.world is None:
            raise InputError("models.world is missing. Add it, such as `world: {model: NAME, base_url: URL}`.")
        return self.models.world


def _for_domain(choice: ByDomain, domain: str) -> str | None:
    return {key.lower(): value for key, value in choice.items()}.get(domain) if isinstance(choice, dict) else choice


def load_experiment(source: Experiment | Path | str) -> Experiment:
    if isinstance(source, Experiment):
        return source
    experiment = load_yaml(Path(source), Experiment)
    named = "name" in experiment.model_fields_set
    return experiment if named else experiment.model_copy(update={"name": Path(source).stem})


class _AsWritten(GenerateJsonSchema):
    """Also allows the short forms that are widened before they are checked."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        full = super().function_before_schema(schema)
        return {"anyOf": [full.get("items", {}), full]} if schema["function"]["function"] is listed else full

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def experiment_schema() -> str:
    return json.dumps(Experiment.model_json_schema(schema_generator=_AsWritten), indent=2, ensure_ascii=False) + "\n"
