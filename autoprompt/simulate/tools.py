"""The tool definitions that a simulator is given."""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

from autoprompt.data.importers.tools import declared_tools
from autoprompt.data.lines import parse_json, read_lines
from autoprompt.errors import InputError

Tools = tuple[Mapping[str, Any], ...]


def read_tools(path: Path) -> Tools:
    """A JSON list or JSON Lines of definitions, or an object with `tools`, such as a reply to MCP's `tools/list`."""
    tools = _checked((line.place, one) for line in read_lines(path) for one in _definitions(line.value))
    if not tools:
        raise InputError(f"{path}: no tools. List objects with `name`, `description` and `parameters`.")
    return tools


def given_tools(definitions: Iterable[Any]) -> Tools:
    """In OpenAI's, Anthropic's or MCP's shape."""
    return _checked(("tools", dict(one) if isinstance(one, Mapping) else one) for one in definitions)


def _definitions(value: Any) -> list[Any]:
    holder = value.get("result", value) if isinstance(value, dict) else None
    if isinstance(holder, dict) and isinstance(holder.get("tools"), list):
        return list(holder["tools"])
    return [value]


def _checked(definitions: Iterable[tuple[str, Any]]) -> Tools:
    tools: dict[str, Mapping[str, Any]] = {}
    for number, (place, definition) in enumerate(definitions, 1):
        tool = next(iter(declared_tools([definition])), None)
        if tool is None or _is_nameless(tool, definition):
            raise InputError(f"{place}: tool {number} has no name. Give each an object with `name` and `parameters`.")
        if not isinstance(tool.get("parameters", {}), dict):
            raise InputError(
                f"{place}: the parameters of '{tool['name']}' are no JSON Schema. Write them as an object."
            )
        if tools.setdefault(tool["name"], tool) != tool:
            raise InputError(f"{place}: two different tools are named '{tool['name']}'. Rename or remove one.")
    return tuple(tools.values())


def _is_nameless(tool: Mapping[str, Any], definition: Any) -> bool:
    """Whether the definition's `type` stands in for a name that it lacks."""
    kind = parse_json(definition).get("type")
    return kind in ("function", "object") and tool["name"] == kind
