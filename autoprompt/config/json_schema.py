"""The experiment file's JSON Schema, which lets an editor complete and check it."""

import json

from pydantic.json_schema import GenerateJsonSchema, JsonSchemaValue
from pydantic_core import core_schema

from autoprompt.config.experiment import Experiment
from autoprompt.config.section import listed


class _AsWritten(GenerateJsonSchema):
    """Also allows the short forms that are widened before they are checked."""

    def function_before_schema(self, schema: core_schema.BeforeValidatorFunctionSchema) -> JsonSchemaValue:
        full = super().function_before_schema(schema)
        return {"anyOf": [full.get("items", {}), full]} if schema["function"]["function"] is listed else full

    def field_title_should_be_set(self, schema: object) -> bool:
        return False


def experiment_schema() -> str:
    return json.dumps(Experiment.model_json_schema(schema_generator=_AsWritten), indent=2, ensure_ascii=False) + "\n"
