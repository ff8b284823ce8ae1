"""Terminus, the terminal agent whose habits show through several log formats."""

import json
import re
from collections.abc import Iterator
from itertools import groupby
from typing import Any

from autoprompt.compat.importers.episode import LoggedEpisode, ToolCall

COMPLETE = "mark_task_complete"
_HEADER = re.compile(r"^(?:New Terminal Output|Current Terminal Screen):[ ]*\n?", re.MULTILINE)
_CONFIRM = "Are you sure you want to mark the task as complete?"
_PARSE_ERROR = "Previous response had parsing errors"
_PROMPT = re.compile(r"Task Description:\s*(.*)\nCurrent terminal state:\n(.*)", re.DOTALL)
_XML = re.compile(r'<keystrokes(?: duration="(\d+(?:\.\d+)?)")?>(.*?)</keystrokes>', re.DOTALL)


def is_screen(text: str) -> bool:
    return _HEADER.search(text) is not None


def types_keys(call: ToolCall) -> bool:
    return isinstance(call.arguments, dict) and isinstance(call.arguments.get("keystrokes"), str)


def add_written_calls(reply: str, episode: LoggedEpisode) -> bool:
    """Add the keystrokes that a reply holds as JSON or XML, and none of its analysis. False where it has none."""
    reply = reply.rpartition("</think>")[2]
    written = _reply_object(reply)
    commands = written.get("commands") or [
        {"keystrokes": keys, "duration": float(duration or 1)} for duration, keys in _XML.findall(reply)
    ]
    if not commands and written.get("task_complete"):
        episode.call(COMPLETE, {})
    elif commands or written:
        for command in commands or [{"keystrokes": ""}]:
            episode.call("bash_command", command)
    return bool(commands or written)


def take_harness_out(episode: LoggedEpisode) -> None:
    """Leave the terminal's own turns: one for each batch of keystrokes, answered by the bare screen."""
    if not any(types_keys(call) for call in episode.calls):
        return
    if prompt := _PROMPT.search(episode.task):
        episode.task, episode.initial_state = prompt[1].strip(), _screen(prompt[2])
    episode.calls = [
        call for _, step in groupby(episode.calls, lambda c: c.step) for call in _turns(list(step), episode)
    ]


def _turns(step: list[ToolCall], episode: LoggedEpisode) -> Iterator[ToolCall]:
    results = [call.result for call in step if call.result is not None]
    typed = [call for call in step if types_keys(call)]
    others = [call for call in step if not types_keys(call) and call.name != COMPLETE]
    if any(result.startswith(_PARSE_ERROR) for result in results):
        episode.skip("replies that the agent's harness could not parse")
        return
    if not typed and not others:
        episode.skip("steps that only mark the task complete")
    screens = [call.result for call in step if call.result is not None and call not in others]
    batches = [([call], call.result) for call in typed] if len(screens) != 1 else [(typed, screens[0])]
    for batch, screen in batches:
        if batch:
            keys = [
                {"keystrokes": c.arguments["keystrokes"], "duration": c.arguments.get("duration", 1.0)} for c in batch
            ]
            yield ToolCall("", keys, step[0].step, result=None if screen is None else _screen(screen))
    yield from others


def _screen(text: str) -> str:
    header = _HEADER.search(text)
    return (text[header.end() :] if header else text).partition(_CONFIRM)[0].strip("\n")


def _reply_object(reply: str) -> dict[str, Any]:
    for start in re.finditer(r'\{\s*"(?:analysis|state_analysis|plan|commands)"', reply):
        try:
            value, _ = json.JSONDecoder(strict=False).raw_decode(reply, start.start())
        except (ValueError, RecursionError):
            continue
        if isinstance(value.get("commands"), list):
            return dict(value)
    return {}
