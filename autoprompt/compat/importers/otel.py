"""OpenTelemetry GenAI spans: a trace is an episode, and each tool span a turn."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from autoprompt.compat.importers.conversation import text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, ToolCall, task_id
from autoprompt.compat.importers.spans import Span, raw_spans, to_span
from autoprompt.data.lines import Line, parse_json
from autoprompt.data.notes import Notes

_NAME = ("gen_ai.tool.name", "tool.name", "ai.toolCall.name", "traceloop.entity.name")
_ID = ("gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.tool.arguments", "gen_ai.tool.input"),
    *("tool_arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args", "traceloop.entity.input", "input.value"),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.tool.message", "gen_ai.tool.result", "gen_ai.tool.output", "gen_ai.output"),
    *(
        "tool_response",
        "gcp.vertex.agent.tool_response",
        "ai.toolCall.result",
        "traceloop.entity.output",
        "output.value",
    ),
)
_INDEXED_CALL = re.compile(r"gen_ai\.completion\.\d+\.tool_calls\.\d+\.(?=name$)")


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    traces: dict[str, tuple[Line, list[Span]]] = {}
    for line in lines:
        for span in map(to_span, raw_spans(line.value)):
            traces.setdefault(span.trace, (line, []))[1].append(span)
    for trace, (line, spans) in traces.items():
        by_id = {span.id: span for span in spans}
        episodes: dict[str, LoggedEpisode] = {}
        for span in sorted(spans, key=lambda span: span.start):
            agent = _agent(span, by_id)
            episode = episodes.setdefault(agent, LoggedEpisode(line, notes, id=trace))
            (_add_tool_span if _runs_tool(span) else _add_model_span)(span, episode)
        active = [episode for episode in episodes.values() if episode.calls] or list(episodes.values())[:1]
        group = next(filter(None, map(_task_id, spans)), trace if len(active) > 1 else "")
        for episode in active:
            episode.group = group
            yield episode


def _runs_tool(span: Span) -> bool:
    kind = span.get("gen_ai.operation.name", "openinference.span.kind", "traceloop.span.kind")
    return str(kind).lower() in ("execute_tool", "tool") or span.name.startswith(("execute_tool", "ai.toolCall"))


def _agent(span: Span, by_id: dict[str, Span]) -> str:
    """The nearest `invoke_agent` span at or above it: a sub-agent has an episode of its own."""
    seen = set()
    while span.get("gen_ai.operation.name") != "invoke_agent":
        seen.add(span.id)
        if span.parent not in by_id or span.parent in seen:
            return ""
        span = by_id[span.parent]
    return span.id


def _add_tool_span(span: Span, episode: LoggedEpisode) -> None:
    name = str(span.get(*_NAME) or span.name.removeprefix("execute_tool").strip() or "tool")
    call_id = str(span.get(*_ID) or "")
    arguments = parse_json(span.get(*_ARGUMENTS) or span.events.get("gen_ai.tool.message", {}).get("content"))
    call = _requested(episode, name, call_id, arguments) or episode.call(name, arguments, call_id)
    if arguments is not None:
        call.arguments = arguments
    result = span.get(*_RESULT)
    if result is None:
        result = span.events.get("gen_ai.choice", {}).get("message", span.error or None)
    call.result = None if result is None else text_of(result)


def _requested(episode: LoggedEpisode, name: str, call_id: str, arguments: Any) -> ToolCall | None:
    """The open call of the latest model span that this tool span carries out."""
    waiting = [call for call in episode.calls if call.result is None and call.step == episode.calls[-1].step]
    named = [call for call in waiting if call.name == name and not (call.id and call_id)]
    same = [call for call in waiting if call_id and call.id == call_id] or [
        c for c in named if c.arguments == arguments
    ]
    return next(iter(same or named), None)


def _add_model_span(span: Span, episode: LoggedEpisode) -> None:
    if not episode.tools and isinstance(tools := parse_json(span.get("gen_ai.tool.definitions")), list):
        episode.tools = tools
    for message in _messages(span.get("gen_ai.input.messages", "gen_ai.prompt")):
        parts = _parts(message)
        if message.get("role") == "user":
            texts = [text_of(part.get("content")) for part in parts if part.get("type") == "text"]
            episode.user_said("\n".join(texts) or text_of(message.get("content")))
        # A tool span may leave its result out, or be missing. The model's next request has it too.
        for part in parts:
            waiting = any(call.result is None and call.id == part.get("id") for call in episode.calls)
            if part.get("type") == "tool_call_response" and waiting:
                episode.result(text_of(part.get("response", part.get("result"))), part["id"])
    # An agent's span repeats what the spans inside it hold.
    if span.get("gen_ai.operation.name") != "invoke_agent" and (calls := list(_calls(span))):
        episode.next_step()
        for call in calls:
            episode.call(*call)


def _calls(span: Span) -> Iterator[tuple[Any, Any, Any]]:
    if name := span.get("gen_ai.tool.name"):
        yield name, span.get(*_ARGUMENTS), span.get(*_ID)
        return
    for message in _messages(span.get("gen_ai.output.messages")):
        for part in _parts(message):
            if part.get("type") == "tool_call":
                yield part["name"], part.get("arguments"), part.get("id")
    for key in span.attributes:
        if found := _INDEXED_CALL.match(key):
            yield span.get(key), span.get(f"{found[0]}arguments"), span.get(f"{found[0]}id")


def _messages(value: Any) -> list[dict[str, Any]]:
    parsed = parse_json(value)
    if isinstance(parsed, list):
        return [message for message in map(parse_json, parsed) if isinstance(message, dict)]
    return [{"role": "user", "content": value}] if value else []


def _parts(message: dict[str, Any]) -> list[dict[str, Any]]:
    return [part for part in message.get("parts") or [] if isinstance(part, dict)]


def _task_id(span: Span) -> str:
    values = {key.rpartition(".")[2]: value for key, value in span.attributes.items()}
    return task_id(values | {"metadata": parse_json(values.get("metadata"))})


IMPORTER = Importer("OpenTelemetry GenAI", lambda record: any(raw_spans(record)), _read)
