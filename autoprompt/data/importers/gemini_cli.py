"""Gemini CLI's sessions: one document, or a header and then a line for each change. A call holds its own result."""

from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.data.importers.chat import result_text
from autoprompt.data.importers.conversation import text_of, typed_parts
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_KINDS = ("user", "gemini", "info", "error", "warning")
_NOT_THE_TASK = ("<session_context>", "/")


def _is_header(record: dict[str, Any]) -> bool:
    return "sessionId" in record and "projectHash" in record


def _recognises(record: dict[str, Any]) -> bool:
    is_message = record.get("type") in _KINDS and {"id", "timestamp", "content"} <= record.keys()
    return _is_header(record) or is_message or "$set" in record or "$rewindTo" in record


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    sessions: list[tuple[LoggedEpisode, dict[object, Any]]] = []
    for line in lines:
        record = line.value
        if _is_header(record) or not sessions:
            name = first_text(record, "sessionId")
            parent = line.path.absolute().parent.name if record.get("kind") == "subagent" else ""
            group = "" if parent == "chats" else parent  # a sub-agent's file lies in a folder named after its parent
            sessions.append((LoggedEpisode(line, notes, id=name, group=group, session=name), {}))
        messages = sessions[-1][1]
        if "type" in record:  # It is written again whenever it grows.
            messages[record["id"]] = record
        for message in record.get("$set", record).get("messages") or ():
            # A later copy may have had its results shortened to save room.
            messages.setdefault(message.get("id") or object(), message)
    for episode, messages in sessions:
        for message in messages.values():
            _add(message, episode)
        yield episode


def _add(message: dict[str, Any], episode: LoggedEpisode) -> None:
    if message["type"] == "user":
        text = text_of(typed_parts(message["content"]))
        if not text.startswith(_NOT_THE_TASK):
            episode.user_said(text)
    for call in message.get("toolCalls") or ():
        parts = call.get("result")
        if not isinstance(parts, list):
            parts = [] if parts is None else [parts]
        # A session that was saved again has all the results of a step under each of its calls.
        own = [part for part in parts if call.get("id") and _answered_id(part) == call["id"]]
        if own and sum(_answered_id(part) is not None for part in parts) > 1:
            parts = own
        episode.turn(call["name"], call.get("args"), "\n".join(map(_text, parts)) if parts else None)


def _answered_id(part: Any) -> Any:
    return part["functionResponse"].get("id") if isinstance(part, dict) and "functionResponse" in part else None


def _text(part: Any) -> str:
    if isinstance(part, str):
        return part
    return result_text(part["functionResponse"]) if "functionResponse" in part else text_of(typed_parts([part]))


IMPORTER = Importer("Gemini CLI", _recognises, _read)
