"""OpenHands: a list of events, alone or as a record's `history`. An observation's `cause` is its action's `id`."""

from collections.abc import Iterable, Iterator
from itertools import groupby
from typing import Any

from autoprompt.data.importers.conversation import text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_of, task_id
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes

Event = dict[str, Any]
_NOT_TURNS = {
    *("message", "system", "recall", "think", "finish", "reject", "null", "initialize", "start"),
    *("change_agent_state", "agent_state_changed", "condensation", "condensation_request", "condense", "summarize"),
}
_OLD_ACTIONS = (
    *("message", "run", "run_ipython", "read", "write", "edit", "browse", "browse_interactive"),
    *("think", "recall", "finish", "kill"),
)
"""The oldest logs have an action's arguments beside its name."""
_OF_THE_EVENT = {"action", "id", "source", "timestamp", "message", "cause"}
_BOOKKEEPING = {
    *("thought", "blocking", "hidden", "is_static", "impl_source", "translated_ipython_code", "include_extra"),
    *("confirmation_state", "is_confirmed", "security_risk", "kernel_init_code", "keep_prompt", "background", "kind"),
}


def _is_event(value: Any) -> bool:
    if not isinstance(value, dict):
        return False
    is_old = value.get("action") in _OLD_ACTIONS and first_of(value, "observation", "output") is None
    acts = isinstance(value.get("action"), str) and ("args" in value or is_old)
    observes = isinstance(value.get("observation"), str) and "content" in value
    return acts or observes or (str(value.get("kind")).endswith("Event") and "source" in value)


def _history(record: dict[str, Any]) -> list[Event]:
    """The oldest logs hold pairs of an action and its observation."""
    entries = record.get("history") or record.get("events") or record.get("trajectory")
    if not isinstance(entries, list):
        return []
    return [event for entry in entries for event in (entry if isinstance(entry, list) else [entry]) if _is_event(event)]


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    for (_, bare), run in groupby(lines, lambda line: (line.array, _is_event(line.value))):
        if bare:
            events = list(run)
            yield _episode([line.value for line in events], LoggedEpisode(events[0], notes))
        else:
            yield from (
                _episode(_history(line.value), LoggedEpisode(line, notes, group=task_id(line.value))) for line in run
            )


def _episode(events: list[Event], episode: LoggedEpisode) -> LoggedEpisode:
    episode.domain = "swe"
    ignored: set[Any] = set()
    previous: Event = {}
    for event in map(_with_args, events):
        if "kind" in event:
            _add_sdk_event(event, episode)
        elif "args" in event:
            if event["action"] in _NOT_TURNS:
                ignored.add(event.get("id"))
                _add_other(event, episode)
            else:
                episode.next_step()
                episode.call(*_call(event), event.get("id"))
        elif event["observation"] not in _NOT_TURNS:
            text = (event.get("extras") or {}).get("formatted_output_and_error") or text_of(event["content"])
            if event.get("cause") is not None and event["cause"] not in ignored:
                episode.result(text, event["cause"])
            elif _follows(event, previous):
                episode.result(text)
            else:
                episode.skip("results without a call")
        previous = event
    return episode


def _with_args(event: Event) -> Event:
    if "kind" in event or "args" in event or event.get("observation") is not None:
        return event
    if isinstance(event.get("extras"), dict):  # as feedback was published
        return event | {"args": event["extras"]}
    return event | {"args": {key: value for key, value in event.items() if key not in _OF_THE_EVENT}}


def _follows(observation: Event, previous: Event) -> bool:
    """Whether an observation that names no cause answers the event before it."""
    if "args" not in previous or previous["action"] in _NOT_TURNS:
        return False
    return "id" not in observation or previous["action"].startswith(observation["observation"])


def _add_other(event: Event, episode: LoggedEpisode) -> None:
    if event["action"] == "system":
        episode.tools = event["args"].get("tools") or []
    elif event["action"] == "message" and event.get("source", "user") == "user":
        episode.user_said(text_of(event["args"].get("content")))
    elif event["action"] in ("recall", "think"):
        episode.skip("recall and think events")


def _call(event: Event) -> tuple[str, Any]:
    """The call as the model wrote it, where the log kept that. An event's own `args` are OpenHands' translation."""
    metadata = event.get("tool_call_metadata") or {}
    for choice in (metadata.get("model_response") or {}).get("choices") or []:
        for call in choice["message"].get("tool_calls") or []:
            if call.get("id") == metadata.get("tool_call_id"):
                return call["function"]["name"], call["function"]["arguments"]
    if event["action"] == "call_tool_mcp":
        return event["args"]["name"], event["args"].get("arguments")
    return metadata.get("function_name") or event["action"], _meant(event["args"])


def _add_sdk_event(event: Event, episode: LoggedEpisode) -> None:
    """Since version 1, an event has a `kind`, and a call and its result share a `tool_call_id`."""
    if event.get("tool_name") in _NOT_TURNS:
        return
    if event["kind"] == "SystemPromptEvent":
        episode.tools = event.get("tools") or []
    elif event["kind"] == "MessageEvent" and event["source"] == "user":
        episode.user_said(text_of(event["llm_message"]["content"]))
    elif event["kind"] == "ActionEvent":
        episode.next_step()
        episode.call(event["tool_name"], _meant(event.get("action") or {}), event.get("tool_call_id"))
    elif event["kind"] in ("ObservationEvent", "AgentErrorEvent"):
        seen = event.get("observation") or {}
        text = text_of(seen.get("content", seen.get("output", event.get("error") or _meant(seen))))
        episode.result(text, event.get("tool_call_id"))


def _meant(arguments: dict[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in arguments.items() if key not in _BOOKKEEPING and value is not None}


IMPORTER = Importer("OpenHands", lambda record: _is_event(record) or bool(_history(record)), _read)
