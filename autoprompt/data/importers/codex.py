"""Codex CLI's session files: Responses items, each the `payload` of a line, among lines of other kinds.

`codex exec --json` prints events instead, of which those of finished commands and MCP calls are read.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.data.importers import openai_responses
from autoprompt.data.importers.conversation import text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The harness writes these in the user's name.
_NOT_THE_TASK = ("<environment_context>", "<user_instructions>", "# AGENTS.md")


def _recognises(record: dict[str, Any]) -> bool:
    is_event = str(record.get("type")).startswith(("thread.", "turn.", "item."))
    return is_event or (isinstance(record.get("payload"), dict) and record.get("type") in _KINDS)


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    sessions: list[tuple[LoggedEpisode, list[Any]]] = []
    for line in lines:
        kind, payload = line.value.get("type"), line.value.get("payload") or line.value
        if kind in ("session_meta", "thread.started") or not sessions:
            name, parent = first_text(payload, "id", "thread_id"), _parent(payload)
            sessions.append((LoggedEpisode(line, notes, id=name, group=parent, session=name, domain="swe"), []))
        if kind == "item.completed":
            sessions[-1][1].extend(_as_call(payload["item"]))
        if kind == "response_item" and not text_of(payload.get("content")).startswith(_NOT_THE_TASK):
            sessions[-1][1].append(payload)
    for episode, items in sessions:
        openai_responses.fill({"items": items}, episode)
        yield episode


def _parent(about: dict[str, Any]) -> str:
    """Of a sub-agent or a fork."""
    spawn = about.get("source")
    for key in ("subagent", "thread_spawn"):
        spawn = spawn.get(key) if isinstance(spawn, dict) else None
    return first_text(about, "parent_thread_id", "forked_from_id") or first_text(spawn, "parent_thread_id")


def _as_call(item: dict[str, Any]) -> Iterator[dict[str, Any]]:
    """An item of `codex exec --json`, as one that holds its own output."""
    call = {"type": "function_call", "call_id": item.get("id")}
    if item.get("type") == "command_execution":
        yield call | {"name": "shell", "arguments": {"command": item["command"]}, "output": item["aggregated_output"]}
    elif item.get("type") == "mcp_tool_call":
        output = (item.get("result") or {}).get("content") or (item.get("error") or {}).get("message")
        yield call | {"name": item["tool"], "arguments": item.get("arguments"), "output": output}


IMPORTER = Importer("Codex CLI", _recognises, _read)
