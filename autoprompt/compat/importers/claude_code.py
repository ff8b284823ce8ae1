"""Claude Code's transcripts: a line for each part of an Anthropic message, with sub-agents' lines among them."""

from collections.abc import Iterable
from typing import Any

from autoprompt.compat.importers.anthropic import add_message
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_MARKS = {"sessionId", "parentUuid", "isSidechain", "leafUuid", "messageId", "parent_tool_use_id"}


def _recognises(record: dict[str, Any]) -> bool:
    message = record.get("message")
    streamed = "session_id" in record and "subtype" in record
    return (isinstance(message, dict) and "role" in message) or (
        "type" in record and (streamed or bool(_MARKS & record.keys()))
    )


def _read(lines: Iterable[Line], notes: Notes) -> Iterable[LoggedEpisode]:
    episodes: dict[tuple[str, str], LoggedEpisode] = {}
    agents: dict[str, str] = {}
    seen: set[str] = set()
    latest = ""
    for line in lines:
        record = line.value
        if (uuid := first_text(record, "uuid")) in seen:
            notes.add("Skipped lines that a resumed session repeats", line.place)
            continue
        seen.update([uuid] if uuid else [])
        agent = first_text(record, "agentId", "parent_tool_use_id")
        if record.get("isSidechain"):
            # Sub-agents run side by side, so only the chain of parents tells their lines apart.
            agent = latest = agent or agents.get(record.get("parentUuid")) or record.get("uuid") or latest or "side"
            agents[record.get("uuid") or agent] = agent
        if not isinstance(record.get("message"), dict) or record.get("isMeta") or record.get("isCompactSummary"):
            continue
        session = first_text(record, "sessionId", "session_id") or line.path.stem
        if (session, agent) not in episodes:
            name = f"{session}/{agent}" if agent else session
            state = f"Working directory: {record['cwd']}" if record.get("cwd") else ""
            domain = "swe" if state else ""
            episodes[session, agent] = LoggedEpisode(
                line, notes, id=name, group=session, domain=domain, initial_state=state
            )
        add_message(record["message"], episodes[session, agent])
    return episodes.values()


IMPORTER = Importer("Claude Code", _recognises, _read)
