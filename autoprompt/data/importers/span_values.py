"""What frameworks put into a span as its input and output, without their wrappers."""

import ast
import re
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from autoprompt.data.importers.conversation import Message, is_message, messages_of, text_of, tidy, typed_parts
from autoprompt.data.importers.episode import first_of, parse_value
from autoprompt.data.importers.spans import Span
from autoprompt.data.lines import parse_json

_BESIDE_KWARGS = {"args", "kwargs", "sanitize_inputs_outputs"}
_PRINTED_MESSAGE = re.compile(r"""content=('(?>(?:[^'\\]|\\.)*)'|"(?>(?:[^"\\]|\\.)*)") .*\btool_call_id='([^']*)'""")
_WRAPPED = re.compile(r'tool_call_id|"tool_name"')
_WRAPPERS = ("message", "tool_call", "message_content")
_QUESTIONS = ("task", "input", "question", "query", "prompt", "user_input", "message")


def arguments_of(value: Any) -> Any:
    value = parse_value(value)
    if not isinstance(value, dict):
        return value
    if value.get("type") == "tool_call" and "args" in value:
        return value["args"]
    if "input_str" in value:  # OpenLLMetry
        return value.get("inputs") or parse_value(value["input_str"])
    if isinstance(value.get("kwargs"), dict) and value.keys() <= _BESIDE_KWARGS:
        positional = value.get("args") or []
        if len(positional) == 1 and isinstance(positional[0], dict):
            return positional[0] | value["kwargs"]
        return {"args": positional} | value["kwargs"] if positional else value["kwargs"]
    if list(value) == ["input"] and isinstance(inner := parse_value(value["input"]), dict):
        return inner
    return value


def result_of(value: Any) -> tuple[str, Any]:
    """Its text, and its call's id where LangChain has wrapped it in a message."""
    if isinstance(value, str) and (printed := _PRINTED_MESSAGE.match(value)):
        with suppress(ValueError, SyntaxError):
            return ast.literal_eval(printed[1]), printed[2]
    parsed = parse_json(value) if not isinstance(value, str) or _WRAPPED.search(value) else None
    if isinstance(parsed, dict) and "tool_name" in parsed and isinstance(parsed.get("blocks"), list):  # LlamaIndex
        return text_of(typed_parts(parsed["blocks"])), None
    if isinstance(parsed, dict):
        inner = parsed["output"] if isinstance(parsed.get("output"), dict) else parsed
        if "goto" in inner and isinstance(inner.get("update"), dict):  # a LangGraph command, with the message inside
            inner = (inner["update"].get("messages") or [inner])[-1]
        if (message := tidy(inner)).get("tool_call_id") and message["role"] in ("tool", ""):
            return text_of(message["content"]), message["tool_call_id"]
    return text_of(value), None


def claude_sdk_text(tool: str, result: Any) -> Any:
    """The text inside the Claude Agent SDK's record of a command or a sub-agent. Any other result is left as it is."""
    record = parse_json(result) if tool in ("Bash", "Agent", "Task") else None
    if not isinstance(record, dict):
        return result
    if record.keys() >= {"stdout", "stderr"} and record.get("interrupted") is False and not record.get("isImage"):
        return "\n".join(text_of(record[stream]) for stream in ("stdout", "stderr") if record[stream])
    return text_of(record["content"]) if record.keys() >= {"content", "totalTokens"} else result


def smolagents_tool(span: Span) -> dict[str, Any] | None:
    """The definition that a tool span of smolagents holds. Its code agent sends the model none."""
    call, inputs = parse_json(span.get("input.value")), parse_json(span.get("tool.parameters"))
    if not isinstance(call, dict) or "sanitize_inputs_outputs" not in call or not isinstance(inputs, dict):
        return None
    properties = {}
    for name, about in inputs.items():
        properties[name] = dict(about) if isinstance(about, dict) else {}
        if properties[name].get("type") in ("any", "image", "audio"):  # JSON Schema has no such types
            del properties[name]["type"]
    parameters = {"type": "object", "properties": properties}
    return {"name": span.get("tool.name"), "description": span.get("tool.description"), "parameters": parameters}


def messages_in(value: Any) -> list[Message]:
    """A model's request or reply, however it is held."""
    value = parse_json(value)
    if isinstance(value, list):
        return messages_of({"messages": list(map(parse_json, value))})
    if not isinstance(value, dict):
        return []
    if is_message(value):
        return [tidy(value)]
    first = first_of(value, "choices", "generations")
    while isinstance(first, list) and first:
        first = first[0]
    if isinstance(first, dict):
        return messages_in(first.get("message"))
    alone = first_of(value, "content", "new_message")  # as Google's ADK has one
    return [tidy(alone)] if is_message(alone) else messages_of(value)


def question_in(value: Any) -> str:
    """The task, where an agent's input is no conversation."""
    value = arguments_of(value)
    if isinstance(value, dict):
        value = first_of(value, *_QUESTIONS, "args")
        value = value[0] if isinstance(value, list) and len(value) == 1 else value
    return value if isinstance(value, str) else ""


def numbered(span: Span, prefix: str) -> list[Any]:
    """The list that attributes such as `llm.input_messages.0.message.role` spell out."""
    tree: dict[str, Any] = {}
    for key, value in span.attributes.items():
        if key.startswith(f"{prefix}."):
            *path, last = (step for step in key.removeprefix(f"{prefix}.").split(".") if step not in _WRAPPERS)
            node = tree
            for step in path:
                node = node.setdefault(step, {})
            node[last] = value
    return list(_items(tree))


def _items(tree: dict[str, Any]) -> Iterator[Any]:
    for number in sorted(filter(str.isdecimal, tree), key=int):
        item = tree[number]
        if isinstance(item, dict):
            lists = {key: list(_items(item[key])) for key in ("tool_calls", "contents") if key in item}
            item = item | lists | ({"content": lists["contents"]} if "contents" in lists else {})
        yield item
