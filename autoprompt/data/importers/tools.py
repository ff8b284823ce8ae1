"""Tool definitions in one shape: as a log declares them, or inferred from its calls."""

from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.data.importers.episode import ToolCall, first_of, first_text
from autoprompt.data.lines import parse_json

_SCHEMA_KEYS = ("parameters", "input_schema", "inputSchema", "parameters_json_schema")
_TYPES = {str: "string", bool: "boolean", int: "integer", float: "number", list: "array", dict: "object"}


def declared_tools(definitions: Iterable[Any]) -> tuple[dict[str, Any], ...]:
    tools = []
    for definition in _flat(definitions):
        if isinstance(definition, dict):
            inner = first_of(definition, "function", "toolSpec")
            inner = inner if isinstance(inner, dict) else definition
            tool = {
                "name": first_text(inner, "name", "name_for_model", "title", "type"),
                "description": first_text(inner, "description", "description_for_model"),
                "parameters": _schema_of(inner),
            }
            tools.append({key: value for key, value in tool.items() if value})
    return tuple(tool for tool in tools if "name" in tool)


def _flat(definitions: Iterable[Any]) -> Iterator[Any]:
    """Gemini has all its functions inside one tool."""
    for definition in map(parse_json, definitions):
        inner = isinstance(definition, dict) and first_of(definition, "function_declarations", "functionDeclarations")
        yield from inner if isinstance(inner, list) else [definition]


def _schema_of(definition: dict[str, Any]) -> Any:
    schema = parse_json(first_of(definition, *_SCHEMA_KEYS))
    return schema["json"] if isinstance(schema, dict) and list(schema) == ["json"] else schema  # as Bedrock wraps it


def inferred_tools(calls: Iterable[ToolCall]) -> tuple[dict[str, Any], ...]:
    """Names and types only. A value from a later turn would tell the world model what is coming."""
    seen: dict[str, dict[str, set[str]]] = {}
    for call in calls:
        if call.name:
            parameters = seen.setdefault(call.name, {})
            for key, value in call.arguments.items() if isinstance(call.arguments, dict) else ():
                parameters.setdefault(key, set()).add(_TYPES.get(type(value), "null"))
    return tuple({"name": name, "parameters": _schema(seen[name])} for name in sorted(seen))


def _schema(parameters: dict[str, set[str]]) -> dict[str, Any]:
    types = {key: sorted(parameters[key]) for key in sorted(parameters)}
    return {"type": "object", "properties": {k: {"type": t if len(t) > 1 else t[0]} for k, t in types.items()}}
