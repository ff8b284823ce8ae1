"""mini-swe-agent: chat with tool calls, or a fenced command that the next user message answers."""

import re
from typing import Any

from autoprompt.data.importers import chat
from autoprompt.data.importers.conversation import logged_messages, text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record
from autoprompt.data.importers.swe_agent import task_in_name

_COMMAND = re.compile(
    r"```(?:mswea_bash_command|bash|sh)[ \t]*\n(.*?)\n```|<(?:mswea_)?bash_(?:command|code)>(.*?)</(?:mswea_)?bash_",
    re.DOTALL,
)
_RESULT = re.compile(r'\s*(?:<returncode>|<exception>|\{\s*"returncode"|The last command <command>)')


def _recognises(record: dict[str, Any]) -> bool:
    answered = any(m["role"] == "user" and _RESULT.match(text_of(m["content"])) for m in logged_messages(record))
    return answered or str(record.get("trajectory_format")).startswith("mini-swe-agent")


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    episode.domain = "swe"
    episode.group = episode.group or task_in_name(episode.line.path)
    messages = logged_messages(record)
    if any(message.get("tool_calls") for message in messages):
        chat.fill(record, episode)
        return
    for message, following in zip(messages, [*messages[1:], {"content": None}], strict=True):
        text = text_of(message["content"])
        if message["role"] == "user":
            episode.user_said(text)
        elif message["role"] == "assistant":
            commands = _COMMAND.findall(text.rpartition("</think>")[2])
            reply = text_of(following["content"])
            if commands:
                episode.turn(
                    "bash", {"command": "".join(commands[-1]).strip()}, reply if _RESULT.match(reply) else None
                )
            else:
                episode.skip("steps without an action")


IMPORTER = Importer("mini-swe-agent", _recognises, each_record(_fill))
