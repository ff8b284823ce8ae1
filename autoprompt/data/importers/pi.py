"""Sessions of pi, and of OpenClaw, which is built on it: a header, and then an entry a line.

A session is a tree, but going back in it undoes nothing on the machine. So calls are read in the order that they ran.
"""

import re
from collections.abc import Iterable
from pathlib import PureWindowsPath
from typing import Any

from autoprompt.data.importers.chat import add_message
from autoprompt.data.importers.conversation import text_of, tidy
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_text
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

_SLASH_COMMAND = re.compile(r"/[\w-]+")


def _recognises(record: dict[str, Any]) -> bool:
    if record.get("type") == "session":
        return "cwd" in record
    is_message = record.get("type") == "message" and isinstance(record.get("message"), dict)
    is_setting = record.get("type") in ("model_change", "thinking_level_change")
    return is_message or is_setting or {"type", "id", "parentId", "timestamp"} <= record.keys()


def _read(lines: Iterable[Line], notes: Notes) -> Iterable[LoggedEpisode]:
    episodes: list[LoggedEpisode] = []
    for line in lines:
        record = line.value
        if record["type"] == "session":
            # A fork repeats its parent, whose file is named <time>_<id>.jsonl.
            parent = PureWindowsPath(first_text(record, "parentSession")).stem.rpartition("_")[2]
            name, state = first_text(record, "id"), f"Working directory: {record['cwd']}"
            episodes.append(LoggedEpisode(line, notes, id=name, group=parent, session=name, initial_state=state))
        elif record["type"] == "message":
            episodes = episodes or [LoggedEpisode(line, notes)]
            message = tidy(record["message"])
            if message["role"] == "bashexecution":  # typed by the user, in the same shell
                episodes[-1].turn("bash", {"command": message["command"]}, message["output"])
            elif not (message["role"] == "user" and _SLASH_COMMAND.fullmatch(text_of(message["content"]))):
                add_message(message, episodes[-1])
    return episodes


IMPORTER = Importer("pi or OpenClaw", _recognises, _read)
