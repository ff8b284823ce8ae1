"""Terminus as plain chat: the assistant writes keystrokes, and the next user message is the screen."""

from typing import Any

from autoprompt.data.importers.conversation import logged_messages, text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record
from autoprompt.data.importers.terminus import add_written_calls, is_screen


def _recognises(record: dict[str, Any]) -> bool:
    messages = logged_messages(record)
    screens = any(m["role"] == "user" and is_screen(text_of(m["content"])) for m in messages[2:])
    return screens and not any(m.get("tool_calls") for m in messages)


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    waiting = False
    for message in logged_messages(record):
        text = text_of(message["content"])
        if message["role"] == "assistant":
            episode.next_step()
            waiting = add_written_calls(text, episode)
        elif message["role"] == "user" and waiting and is_screen(text):
            episode.result(text)
        elif message["role"] == "user":
            episode.user_said(text)


IMPORTER = Importer("Terminus chat", _recognises, each_record(_fill))
