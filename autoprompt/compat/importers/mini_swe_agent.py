"""mini-swe-agent: chat with tool calls, or a fenced command that the next user message answers."""

import re
from typing import Any

from autoprompt.compat.importers import openai_chat
from autoprompt.compat.importers.conversation import messages_of, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record

_COMMAND = re.compile(
    r"```(?:mswea_bash_command|bash|sh)[ \t]*\n(.*?)\n```|<(?:mswea_)?bash_(?:command|code)>(.*?)</(?:mswea_)?bash_",
    re.DOTALL,
)
_RESULT = re.compile(r'\s*(?:<returncode>|<exception>|\{\s*"returncode"|The last command <command>)')


def _recognises(record: dict[str, Any]) -> bool:
    answered = any(m["role"] == "user" and _RESULT.match(text_of(m["content"])) for m in messages_of(record))
    return answered or str(record.get("trajectory_format")).startswith("mini-swe-agent")


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    episode.domain = "swe"
    stem, traj, _ = episode.line.path.name.partition(".traj")
    episode.group = episode.group or (stem if traj else "")
    messages = messages_of(record)
    if any(message.get("tool_calls") for message in messages):
        openai_chat.fill(record, episode)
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
