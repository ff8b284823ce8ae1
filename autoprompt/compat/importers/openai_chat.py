"""OpenAI chat messages: `tool_calls`, answered by later `tool` messages."""

from typing import Any

from autoprompt.compat.importers.conversation import describe, messages_of, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record
from autoprompt.data.lines import parse_json


def fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    for message in messages_of(record):
        if message["role"] == "user":
            episode.user_said(text_of(message["content"]))
        elif message["role"] == "tool":
            episode.result(text_of(message["content"]), message.get("tool_call_id"))
        elif calls := parse_json(message.get("tool_calls") or message.get("function_call")):
            episode.next_step()
            for call in calls if isinstance(calls, list) else [calls]:
                function = call["function"] if isinstance(call.get("function"), dict) else call.get("custom") or call
                arguments = next((function[key] for key in ("arguments", "args", "input") if key in function), None)
                episode.call(function["name"], arguments, call.get("id"))


IMPORTER = Importer("OpenAI chat", lambda record: bool(messages_of(record)), each_record(fill))
