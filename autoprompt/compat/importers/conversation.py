"""Finding a list of chat messages in a record, and the text in a message."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import groupby
from typing import Any

from autoprompt.compat.importers.episode import LoggedEpisode, first_text
from autoprompt.data.lines import Line, parse_json
from autoprompt.data.records import as_text

Message = dict[str, Any]
_USUAL_KEYS = ("messages", "conversations", "traj", "trajectory")
_ROLES = {"human": "user", "gpt": "assistant", "ai": "assistant", "function": "tool", "observation": "tool"}
_ITEM_KEYS = {"call_id", "status", "summary", "encrypted_content"}


def messages_of(record: dict[str, Any], depth: int = 2) -> list[Message]:
    """The record's conversation, under whatever key, with roles under OpenAI's names. Empty where it has none."""
    usual = [parse_json(record[key]) for key in _USUAL_KEYS if key in record]
    for values in (usual, record.values()):
        if found := [value for value in values if isinstance(value, list) and any(map(is_message, value))]:
            return [_tidy(message) for message in max(found, key=len)]
    nested = (messages_of(value, depth - 1) for value in record.values() if depth and isinstance(value, dict))
    return max(nested, key=len, default=[])


def is_message(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    spoken = "role" in value and any(key in value for key in ("content", "tool_calls", "function_call"))
    item = str(value.get("type")).endswith(("_call", "_call_output", "reasoning")) and bool(_ITEM_KEYS & value.keys())
    return spoken or item or ("from" in value and "value" in value)


def bundle_messages(lines: Iterable[Line]) -> Iterator[Line]:
    """Turns a file that is nothing but messages, or lists of them, into records with `messages`."""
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
        for key in ("tools", "functions", "tool_definitions"):
            if not episode.tools and isinstance(tools := parse_json(holder.get(key)), list):
                episode.tools = tools
    answer = record.get("answer")
    while isinstance(answer, list) and answer:
        answer = answer[0]
    episode.answer = str(answer) if isinstance(answer, str | int | float) else ""


def _conversation(line: Line) -> tuple[bool, int, str]:
    return is_message(line.value), line.array, first_text(line.value, "conversation_id", "session_id", "thread_id")


def _block_text(block: Any) -> str | None:
    if not isinstance(block, dict):
        return None
    kind = str(block.get("type"))
    if kind in ("text", "input_text", "output_text") and isinstance(block.get("text"), str):
        return str(block["text"])
    if kind in ("image", "image_url", "input_image", "document") and block.keys() & {"source", "image_url", "data"}:
        return "[document]" if kind == "document" else "[image]"
    return "" if kind in ("thinking", "redacted_thinking", "tool_use", "tool_result") else None


def _tidy(message: Any) -> Message:
    if not isinstance(message, dict):
        return {"role": "", "content": None}
    role = str(message.get("role") or message.get("from") or "").lower()
    content = message.get("content", message.get("value"))
    if role == "function_call":
        return {"role": "assistant", "content": None, "tool_calls": parse_json(content)}
    return message | {"role": _ROLES.get(role, role), "content": content}
