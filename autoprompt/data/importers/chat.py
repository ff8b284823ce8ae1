"""Chat whose calls and results are structured: beside a message's content as OpenAI has them, or as blocks in it.

Anthropic, Bedrock, Gemini, Azure, LangChain, the AI SDK, pi, Inspect and the trainers differ only in names.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from autoprompt.data.importers.conversation import Message, describe, logged_messages, text_of, tidy, typed_parts
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record, first_of, parse_value
from autoprompt.data.lines import parse_json

# Tools that run on the server have a prefix, as in `mcp_tool_use` and `web_search_tool_result`.
_CALL = re.compile(r"\w*tool_use|tool[_-]?[cC]all|function_call|custom_tool_call")
_RESULT = re.compile(r"\w*tool[_-]result|tool_call_response|function_result|(?:function|custom_tool)_call_output")
_TOOL_DECLARE = re.compile(r"tool_declare<\|im_middle\|>(.*?)(?:<\|im_end\|>|\Z)", re.DOTALL)
_CALL_KEYS = ("toolUse", "functionCall", "function_call")
_RESULT_KEYS = ("toolResult", "functionResponse", "function_response")
_IDS = ("tool_call_id", "toolCallId", "tool_use_id", "toolUseId", "call_id")
_NAMES = ("tool_name", "toolName", "name", "function")


@dataclass(frozen=True)
class Call:
    name: Any
    arguments: Any
    id: Any = None
    result: str | None = None
    """Where the call holds its own."""


def add_message(message: Message, episode: LoggedEpisode) -> None:
    """Add the calls, results or task in a message, which has been through `tidy`."""
    if calls := calls_in(message):
        if message["role"] == "user":
            episode.skip("calls that the user made", len(calls))
            return
        episode.next_message(call.id for call in calls)
        for call in calls:
            episode.call(call.name, call.arguments, call.id).result = call.result
    results = _result_blocks(message)
    for result in results:
        call_id = first_of(result, *_IDS, "id") or first_of(message, *_IDS)
        episode.result(result_text(result), call_id, first_of(result, *_NAMES))
    if results:
        return
    if message["role"] == "user":
        episode.user_said(text_of(typed_parts(message["content"])))
    elif message["role"] == "tool":
        _add_tool_message(message, episode)
    elif message["role"] == "assistant" and not calls:
        for kind in {str(block.get("type")) for block in _blocks(message)}:
            if re.search(r"tool|call|function", kind, re.IGNORECASE):
                episode.skip(f"blocks of the unknown type {kind[:40]!r}")


def calls_in(message: Message) -> list[Call]:
    listed = parse_value(first_of(message, "tool_calls", "toolCalls") or message.get("function_call")) or []
    calls = [_read_call(parse_value(call)) for call in (listed if isinstance(listed, list) else [listed])]
    known = {str(call.id) for call in calls}  # LangChain keeps a provider's blocks beside its own list
    blocks = (_read_call(call) for block in _blocks(message) if (call := _call_block(block)) is not None)
    return calls + [call for call in blocks if str(call.id) not in known]


def results_in(message: Message) -> list[tuple[Any, str]]:
    """The call's id and the text of each result in a message that names its call."""
    results = [(first_of(result, *_IDS, "id"), result_text(result)) for result in _result_blocks(message)]
    if not results and message["role"] == "tool":
        results = [(first_of(message, *_IDS), text_of(message["content"]))]
    return [(call_id, text) for call_id, text in results if call_id]


def result_text(result: dict[str, Any]) -> str:
    if "response" in result:  # Gemini's, which is always an object
        response = result["response"]
        is_wrapped = isinstance(response, dict) and list(response) in (["output"], ["error"])
        return text_of(next(iter(response.values())) if is_wrapped else response)
    value = first_of(result, "content", "tool_result", "output", "result", "value")
    if "toolUseId" in result:
        value = typed_parts(value)
    elif isinstance(value, dict) and "toolCallId" in result and value.keys() == {"type", "value"}:
        value = value["value"]
    return text_of(value)


def _add_tool_message(message: Message, episode: LoggedEpisode) -> None:
    content = message["content"]
    if message.get("requestor") == "user":
        return
    if "tool_messages" in message:
        for inner in message["tool_messages"]:
            add_message(tidy(inner), episode)
        return
    if isinstance(content, dict) and "function" in content and content.get("type") == "function":
        episode.tools = [*episode.tools, content]  # how Langfuse logs a definition
        return
    call_id = first_of(message, *_IDS)
    if call_id is None and len(message.get("tool_call_ids") or ()) == 1:
        (call_id,) = message["tool_call_ids"]
    if call_id is None and episode.knows(message.get("id")):  # elsewhere `id` is the message's own
        call_id = message["id"]
    error = message.get("error")
    text = f"Error: {error['message']}" if isinstance(error, dict) and "message" in error else text_of(content)
    episode.result(text, call_id, first_of(message, *_NAMES))


def _blocks(message: Message) -> Iterator[dict[str, Any]]:
    content = message["content"] if message["role"] else [message]  # an item of the Responses API has no role
    return (block for block in (content if isinstance(content, list) else ()) if isinstance(block, dict))


def _call_block(block: dict[str, Any]) -> dict[str, Any] | None:
    if _CALL.fullmatch(str(block.get("type"))):
        inner = parse_json(first_of(block, "value", "tool_call"))
        return inner if isinstance(inner, dict) else block
    inner = first_of(block, *_CALL_KEYS)
    return inner if isinstance(inner, dict) else None


def _result_blocks(message: Message) -> list[dict[str, Any]]:
    results = []
    for block in _blocks(message):
        inner = block if _RESULT.fullmatch(str(block.get("type"))) else first_of(block, *_RESULT_KEYS)
        if isinstance(inner, dict):
            results.append(inner)
    return results


def _read_call(call: Any) -> Call:
    if isinstance(call, str):  # A call that is malformed stays as written: the environment answered it too.
        return Call("", call)
    inner = call["function"] if isinstance(call.get("function"), dict) else call.get("custom") or call
    arguments = first_of(inner, "arguments", "args", "input", "parameters")
    own = call.get("error") or call.get("result") if "tool_type" in call else None  # Inspect's hosted tools
    return Call(first_of(inner, *_NAMES) or inner["name"], arguments, first_of(call, *_IDS, "id"), own)


def fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    for message in logged_messages(record):
        if message["role"] == "system" and not episode.tools:
            episode.tools = _declared_in(text_of(message["content"]))
        add_message(message, episode)


def _declared_in(system_prompt: str) -> list[Any]:
    """The tool definitions that Kimi's chat template puts into a system message, as Toucan's logs keep them."""
    found = _TOOL_DECLARE.search(system_prompt)
    tools = parse_json(found[1]) if found else None
    return tools if isinstance(tools, list) else []


def has_calls(record: dict[str, Any]) -> bool:
    beside = any(message.get("tool_calls") or message.get("function_call") for message in logged_messages(record))
    return beside or any(_block_types(record))


def _block_types(record: dict[str, Any]) -> Iterator[str]:
    blocks = (block for message in logged_messages(record) for block in _blocks(message))
    return (str(block.get("type")) for block in blocks if _call_block(block) is not None)


ANTHROPIC = Importer(
    "Anthropic messages",
    lambda record: any(kind.endswith("tool_use") for kind in _block_types(record)),
    each_record(fill),
)
BLOCKS = Importer("chat with tool blocks", lambda record: any(_block_types(record)), each_record(fill))
OPENAI = Importer("OpenAI chat", lambda record: bool(logged_messages(record)), each_record(fill))
