"""Codex CLI's session files: Responses items, each the `payload` of a line, among lines of other kinds."""

from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.compat.importers import openai_responses
from autoprompt.compat.importers.conversation import text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_KINDS = ("session_meta", "response_item", "event_msg", "turn_context", "compacted")
# The harness writes these in the user's name.
_NOT_THE_TASK = ("<environment_context>", "<user_instructions>", "# AGENTS.md")


def _recognises(record: dict[str, Any]) -> bool:
    return isinstance(record.get("payload"), dict) and record.get("type") in _KINDS


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    sessions: list[tuple[LoggedEpisode, list[Any]]] = []
    for line in lines:
        kind, payload = line.value.get("type"), line.value["payload"]
        if kind == "session_meta" or not sessions:
            sessions.append((LoggedEpisode(line, notes, id=first_text(payload, "id"), domain="swe"), []))
        if kind == "response_item" and not text_of(payload.get("content")).startswith(_NOT_THE_TASK):
            sessions[-1][1].append(payload)
    for episode, items in sessions:
        openai_responses.fill({"items": items}, episode)
        yield episode


IMPORTER = Importer("Codex CLI", _recognises, _read)
