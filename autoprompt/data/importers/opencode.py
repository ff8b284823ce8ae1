"""OpenCode: an exported session, its messages, or the events of `run --format json`. A tool part holds its result."""

from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.data.importers.conversation import text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_of, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes


def _is_message(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("info"), dict) and isinstance(value.get("parts"), list)


def _messages(record: dict[str, Any]) -> list[dict[str, Any]]:
    if isinstance(record.get("part"), dict) and "sessionID" in record:
        return [{"info": record, "parts": [record["part"]]}]
    listed = record.get("messages")
    return list(filter(_is_message, listed if isinstance(listed, list) else [record]))


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    episodes: dict[object, LoggedEpisode] = {}
    for line in lines:
        about = line.value.get("info") if "messages" in line.value else None
        for message in _messages(line.value):
            name = first_text(about, "id") or first_text(message["info"], "sessionID")
            key = name or (line.number if about else line.array)
            if key not in episodes:
                folder = first_text(about, "directory")
                state = folder and f"Working directory: {folder}"
                parent = first_text(about, "parentID")
                episodes[key] = LoggedEpisode(line, notes, id=name, group=parent, session=name, initial_state=state)
            _add(message, episodes[key])
    yield from episodes.values()


def _add(message: dict[str, Any], episode: LoggedEpisode) -> None:
    parts = message["parts"]
    if message["info"].get("role") == "user":
        episode.user_said("\n".join(p["text"] for p in parts if p["type"] == "text" and not p.get("synthetic")))
    for part in parts:
        if part["type"] == "tool":
            state = part["state"]
            has_ended = state["status"] in ("completed", "error")
            result = text_of(first_of(state, "output", "error")) if has_ended else None
            episode.turn(part["tool"], state.get("input"), result)


IMPORTER = Importer("OpenCode", lambda record: bool(_messages(record)), _read)
