"""Chat in which the assistant writes `<tool_call>` and the next message holds `<tool_response>`."""

import re
from typing import Any

from autoprompt.compat.importers.conversation import describe, messages_of, text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record
from autoprompt.data.lines import parse_json

_CALL = re.compile(r"<tool_call>((?:(?!<tool_call>).)*?)(?:</tool_call>|\Z)", re.DOTALL)
_THINKING = re.compile(r"<think>.*?</think>|\A(?:(?!<tool_call>).)*?</think>", re.DOTALL)
# A result may quote the closing tag, so one ends only where the next begins or the message does.
_RESPONSE = re.compile(
    r"<tool_response>\n?(.*?)\n?(?:</tool_response>(?=\s*<tool_response>|(?!.*</tool_response>))|\Z)", re.S
)
_FUNCTION = re.compile(r"<function=([^>]+)>")
_PARAMETER = re.compile(r"<parameter=([^>]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_TOOLS = re.compile(r"<tools>\s*([\[{].*?)</tools>", re.DOTALL)


def _recognises(record: dict[str, Any]) -> bool:
    messages = messages_of(record)
    tagged = any(m["role"] == "assistant" and "<tool_call>" in text_of(m["content"]) for m in messages)
    return tagged and not any(m.get("tool_calls") for m in messages)


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    describe(record, episode)
    for message in messages_of(record):
        text = text_of(message["content"])
        if message["role"] == "assistant":
            episode.next_step()
            for written in _CALL.findall(_THINKING.sub("", text)):
                episode.call(*_parse_call(written.strip()))
        elif text.lstrip().startswith("<tool_response>"):
            for response in _RESPONSE.findall(text):
                episode.result(response)
        elif message["role"] == "tool":
            episode.result(text)
        else:
            episode.tools = episode.tools or _declared(text)
            if message["role"] == "user":
                # Some harnesses put their instructions first, and the question after "User:".
                episode.user_said(text.rpartition("\nUser: ")[2])


def _parse_call(written: str) -> tuple[str, Any]:
    """A call that is malformed stays as written: the environment answered it too."""
    call = parse_json(written)
    if isinstance(call, dict) and call.get("name"):
        return call["name"], call.get("arguments", call.get("parameters"))
    if function := _FUNCTION.match(written):
        return function[1], dict(_PARAMETER.findall(written))
    return "", written


def _declared(text: str) -> list[Any]:
    if not (block := _TOOLS.search(text)):
        return []
    whole = parse_json(block[1])
    return whole if isinstance(whole, list) else [parse_json(line) for line in block[1].split("\n")]


IMPORTER = Importer("tagged chat", _recognises, each_record(_fill))
