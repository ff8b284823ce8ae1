"""Anthropic messages: `tool_use` blocks, answered by `tool_result` blocks."""

from typing import Any

from autoprompt.compat.importers.conversation import Message, describe, messages_of, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record


def add_message(message: Message, episode: LoggedEpisode) -> None:
    if message.get("role") == "assistant":
        episode.next_step()
    elif message.get("role") == "user":
        episode.user_said(text_of(message.get("content")))
    for block in _blocks(message):
        # Tools that run on the server have a prefix, as in `mcp_tool_use` and `web_search_tool_result`.
        if str(block.get("type")).endswith("tool_use"):
            episode.call(block["name"], block.get("input"), block.get("id"))
        elif str(block.get("type")).endswith("tool_result"):
            episode.result(text_of(block.get("content")), block.get("tool_use_id"))


def _blocks(message: Message) -> list[dict[str, Any]]:
    content = message.get("content")
    return [block for block in content if isinstance(block, dict)] if isinstance(content, list) else []


def _recognises(record: dict[str, Any]) -> bool:
    return any(str(block.get("type")).endswith("tool_use") for m in messages_of(record) for block in _blocks(m))


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    for message in messages_of(record):
        add_message(message, episode)


IMPORTER = Importer("Anthropic messages", _recognises, each_record(_fill))
