"""Finding a list of chat messages in a record, and the text in a message."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from autoprompt.data.importers.episode import LoggedEpisode, first_of, first_text, parse_value
from autoprompt.data.lines import Line, parse_json
from autoprompt.data.records import as_text

Message = dict[str, Any]
_USUAL_KEYS = ("messages", "conversations", "traj", "trajectory")
_HALVES = (("query", "response"), ("prompt", "completion"), ("input", "output"), ("input_messages", "output_messages"))
_ROLES = {
    "human": "user",
    **dict.fromkeys(("gpt", "ai", "model"), "assistant"),
    **dict.fromkeys(("function", "observation", "tool_response", "toolresult", "ipython", "environment"), "tool"),
}
_CALLING_ROLES = ("function_call", "tool_call")
_KNOWN_ROLES = {"system", "user", "assistant", "tool", *_ROLES}
_ITEM_KEYS = {"call_id", "callId", "status", "summary", "encrypted_content"}
_ITEM_ENDINGS = ("_call", "_call_output", "_call_result", "reasoning", "tool_search_output")
_MEDIA_KEYS = {"source", "image_url", "data", "image"}
_SILENT_BLOCKS = ("thinking", "redacted_thinking", "reasoning", "tool_use", "tool_result")
_LANGCHAIN_CLASS = re.compile(r"(Human|AI|System|Tool|Function)Message(?:Chunk)?")
_latest: tuple[object, list[Message]] = (None, [])


def messages_of(record: dict[str, Any], depth: int = 2) -> list[Message]:
    """The record's conversation, under whatever key, with roles under OpenAI's names. Empty where it has none."""
    usual = [parse_json(record[key]) for key in _USUAL_KEYS if key in record]
    for values in (usual, record.values()):
        if found := list(filter(None, map(_listed, values))):
            return [tidy(message) for message in max(found, key=len)]
    nested = (messages_of(value, depth - 1) for value in record.values() if depth and isinstance(value, dict))
    return max(nested, key=len, default=[])


def logged_messages(record: dict[str, Any]) -> list[Message]:
    """As `messages_of`, with a request and its response joined. Each importer asks, so the last answer is kept."""
    global _latest
    known, messages = _latest
    if known is not record:
        halves = ((_listed(record.get(first)), _listed(record.get(second))) for first, second in _HALVES)
        asked, answered = next((pair for pair in halves if all(pair)), ([], []))
        if asked and not record.keys() & _USUAL_KEYS:
            messages = list(map(tidy, answered if answered[0] == asked[0] else asked + answered))
        else:
            messages = messages_of(record)
        _latest = record, messages
    return messages


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    if "role" in value:
        if value.keys() & {"content", "tool_calls", "function_call", "tool_messages"}:
            return True
        if str(value["role"]).lower() in _KNOWN_ROLES and value.keys() & {"parts", "text"}:
            return True
    is_item = str(value.get("type")).endswith(_ITEM_ENDINGS) and bool(_ITEM_KEYS & value.keys())
    return is_item or ("from" in value and "value" in value) or _of_langchain(value) is not None


def bundle_messages(lines: Iterable[Line]) -> Iterator[Line]:
    """Turns a file that is nothing but messages, or lists of them, into records with `messages`."""
    lines = (line for line in lines if line.value != {"record_type": "state"})  # between an old Codex session's items
    for (bare, _, name), run in groupby(lines, _conversation):
        if not bare:
            for line in run:
                listed = isinstance(line.value, list) and any(map(is_message, line.value))
                yield replace(line, value={"messages": line.value}) if listed else line
        else:
            messages = list(run)
            yield replace(messages[0], value={"id": name, "messages": [line.value for line in messages]})


def text_of(content: Any) -> str:
    """A message's or a result's content, which is text, a list of blocks, or any JSON value."""
    if content is None:
        return ""
    blocks = content if isinstance(content, list) else [content]
    texts = [_block_text(block) for block in blocks]
    if content == [] or None in texts:
        return as_text(content)
    return "\n".join(text for text in texts if text)


def describe(record: dict[str, Any], episode: LoggedEpisode) -> None:
    """Take the tool definitions and the answer from wherever a conversation's record keeps them."""
    for holder in (record, *(value for value in record.values() if isinstance(value, dict))):
        for key in ("tools", "functions", "function", "tool_definitions"):
            if not episode.tools and isinstance(tools := parse_json(holder.get(key)), list):
                episode.tools = tools
    answer = record.get("answer")
    while isinstance(answer, list) and answer:
        answer = answer[0]
    episode.answer = str(answer) if isinstance(answer, str | int | float) else ""


def _conversation(line: Line) -> tuple[bool, int, str]:
    return is_message(line.value), line.array, first_text(line.value, "conversation_id", "session_id", "thread_id")


def _listed(value: Any) -> list[Any]:
    """A list of messages. Of a list of such lists, which hold one conversation as it grew, the longest."""
    if not isinstance(value, list) or not value:
        return []
    if all(isinstance(item, list) for item in value):
        value = max(value, key=len)
    return value if any(map(is_message, value)) else []


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None
    kind = str(block.get("type"))
    if kind in ("text", "input_text", "output_text"):
        text = first_of(block, "text", "value", "content")
        return text if isinstance(text, str) else None
    if kind in ("image", "image_url", "input_image", "document") and block.keys() & _MEDIA_KEYS:
        return "[document]" if kind == "document" else "[image]"
    return "" if kind in _SILENT_BLOCKS else None


def _of_langchain(value: dict[str, Any]) -> Message | None:
    """LangChain writes a message as its constructor's arguments, as a type with `data`, or flat."""
    kind = value.get("type")
    if kind == "constructor" and isinstance(value.get("id"), list) and isinstance(value.get("kwargs"), dict):
        named = _LANGCHAIN_CLASS.fullmatch(str(value["id"][-1])) if value["id"] else None
        return value["kwargs"] | {"role": named[1]} if named else None
    if kind not in ("human", "ai", "tool", "system"):
        return None
    fields = value["data"] if isinstance(value.get("data"), dict) else value
    is_telling = kind in ("human", "ai") or bool(fields.keys() & {"additional_kwargs", "tool_call_id"})
    return fields | {"role": kind} if "content" in fields and is_telling else None


def tidy(message: Any) -> Message:
    """The message with `role` and `content`, whatever the log calls them."""
    if not isinstance(message, dict):
        return {"role": "", "content": None}
    if "role" not in message:
        message = _of_langchain(message) or message
    role = str(message.get("role") or message.get("from") or "").lower()
    content = first_of(message, "content", "value", "parts", "text")
    if role in _CALLING_ROLES:
        return {"role": "assistant", "content": None, "tool_calls": parse_value(content)}
    if content is message.get("parts"):
        content = typed_parts(content)
    more = message.get("additional_kwargs")
    if isinstance(more, dict) and not message.get("tool_calls"):
        message = message | {key: more[key] for key in ("tool_calls", "function_call", "tool_call_id") if key in more}
    return {**message, "role": _ROLES.get(role, role), "content": content}


def typed_parts(parts: Any) -> Any:
    """Give a `type` to Gemini's and Bedrock's blocks, which only say by their one key what they are."""
    if not isinstance(parts, list):
        return parts
    return [_typed_part(part) if isinstance(part, dict) and "type" not in part else part for part in parts]


def _typed_part(part: dict[str, Any]) -> dict[str, Any]:
    if (part.get("thought") and part.get("text")) or "reasoningContent" in part:
        return {"type": "thinking"}
    if isinstance(part.get("text"), str) or "json" in part:
        return {"type": "text", "text": as_text(first_of(part, "text", "json"))}
    if first_of(part, "image", "inlineData", "inline_data"):
        return {"type": "image", "data": ""}
    return part
