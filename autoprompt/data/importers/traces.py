"""Traces: each agent in one is an episode, and each of its tool spans a turn."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from autoprompt.data.importers import chat
from autoprompt.data.importers.conversation import Message, text_of
from autoprompt.data.importers.episode import TASK_KEYS, Importer, LoggedEpisode, ToolCall, first_text, task_id
from autoprompt.data.importers.span_values import (
    arguments_of,
    claude_sdk_text,
    messages_in,
    numbered,
    question_in,
    result_of,
    smolagents_tool,
)
from autoprompt.data.importers.spans import Span, raw_spans, to_span
from autoprompt.data.lines import Line, parse_json
from autoprompt.data.notes import Notes

KIND, INPUT, OUTPUT, SESSION = "openinference.span.kind", "input.value", "output.value", "session.id"
TOOLS = "gen_ai.tool.definitions"
THREAD_KEYS = ("thread_id", "conversation_id", "session_id")
_ADK_REQUEST = "gcp.vertex.agent.llm_request"
_LLAMAINDEX = "FunctionTool.task"
_SESSIONS = (
    *("gen_ai.conversation.id", SESSION, "session_id", "langfuse.session.id", "gcp.vertex.agent.session_id"),
    *("traceloop.association.properties.session_id", "traceloop.association.properties.thread_id"),
    *("langsmith.metadata.thread_id", "ai.telemetry.metadata.sessionId"),
)
_NAME = ("gen_ai.tool.name", "tool.name", "tool_call.function.name", "ai.toolCall.name", "traceloop.entity.name")
_ID = ("gen_ai.tool.call.id", "gen_ai.tool.call_id", "tool_call.id", "ai.toolCall.id")
_ARGUMENTS = (
    *("gen_ai.tool.call.arguments", "gen_ai.tool.args", "gen_ai.tool.arguments", "gen_ai.tool.input"),
    *("tool_arguments", "tool_call.function.arguments", "gcp.vertex.agent.tool_call_args", "ai.toolCall.args"),
    *("traceloop.entity.input", INPUT),
)
_RESULT = (
    *("gen_ai.tool.call.result", "gen_ai.tool.message", "gen_ai.tool.result", "gen_ai.tool.output", "gen_ai.output"),
    *("tool_response", "gcp.vertex.agent.tool_response", "ai.toolCall.result", "traceloop.entity.output", OUTPUT),
)


def reading_traces(
    spans_of: Callable[[dict[str, Any]], Iterable[Span]],
) -> Callable[[Iterable[Line], Notes], Iterator[LoggedEpisode]]:
    """An importer's `read`, for a format whose records hold spans."""

    def read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
        traces: dict[str, tuple[Line, dict[object, Span]]] = {}
        for line in lines:
            for span in spans_of(line.value):
                _, by_id = traces.setdefault(span.trace, (line, {}))
                by_id[span.id or object()] = span  # exports overlap
        for line, by_id in traces.values():
            yield from _episodes(sorted(by_id.values(), key=lambda span: span.start), line, notes)

    return read


def _episodes(spans: Sequence[Span], line: Line, notes: Notes) -> list[LoggedEpisode]:
    trace = spans[0].trace
    if any(_runs_tool(span) and (span.get(*_RESULT) is not None or span.error or span.events) for span in spans):
        episodes = _of_agents(spans, line, notes)
    else:
        episodes = _of_requests(spans, line, notes) or _of_agents(spans, line, notes)
    active = [episode for episode in episodes if episode.calls] or episodes[:1]
    group = next(filter(None, map(_task_id, spans)), "")
    session = next(filter(None, map(_session, spans)), trace if len(active) > 1 else "")
    task = next((episode.task for episode in episodes if episode.task), "")
    for episode in active:
        episode.id, episode.group, episode.session, episode.task = trace, group, session, episode.task or task
    return active


def _of_agents(spans: Sequence[Span], line: Line, notes: Notes) -> list[LoggedEpisode]:
    by_id = {span.id: span for span in spans}
    with_tools = {above.id for span in spans if _runs_tool(span) for above in _ancestors(span, by_id)}
    episodes: dict[str, LoggedEpisode] = {}
    for span in spans:
        if _runs_tool(span) and _repeats(span, by_id.get(span.parent)):
            continue
        episode = episodes.setdefault(_agent(span, by_id, with_tools), LoggedEpisode(line, notes))
        if _runs_tool(span):
            _add_tool_span(span, episode)
        else:
            _add_other_span(span, episode)
    for agent in episodes.keys() & by_id.keys():
        caller = next((each for each in (by_id[agent], *_ancestors(by_id[agent], by_id)) if _runs_tool(each)), None)
        if caller and isinstance(_arguments(caller), dict):
            episodes[agent].task = episodes[agent].task or question_in(_arguments(caller))
    described = {tool["name"]: tool for tool in map(smolagents_tool, filter(_runs_tool, spans)) if tool}
    for episode in episodes.values():
        called = {call.name for call in episode.calls}
        if not episode.tools and called <= described.keys():
            episode.tools = [described[name] for name in sorted(called)]  # sorted, to give no order of calls away
    return list(episodes.values())


def _of_requests(spans: Sequence[Span], line: Line, notes: Notes) -> list[LoggedEpisode]:
    """Where tools have no spans, the model's requests hold what they gave. Each conversation's longest is read."""
    longest: dict[tuple[str, ...], tuple[list[Message], Span]] = {}
    for span in spans:
        asked, answered = _request(span), _reply(span)
        # A chain gives back the whole conversation.
        is_whole = asked[:1] == answered[:1] or len(answered) > len(asked)
        messages = answered if is_whole else [*asked, *answered]
        opening = tuple(text_of(message["content"]) for message in messages if message["role"] == "user")[:1]
        if len(messages) > len(longest.get(opening, ((), span))[0]):
            longest[opening] = messages, span
    episodes = []
    for messages, span in longest.values():
        episode = LoggedEpisode(line, notes, tools=_tools(span))
        for message in messages:
            chat.add_message(message, episode)
        episode.settle()
        episodes.append(episode)
    return [episode for episode in episodes if any(call.result is not None for call in episode.calls)]


def _kind(span: Span) -> str:
    return str(span.get("gen_ai.operation.name", KIND, "traceloop.span.kind")).lower()


def _runs_tool(span: Span) -> bool:
    return _kind(span) in ("execute_tool", "tool") or span.name.startswith(("execute_tool", "ai.toolCall", _LLAMAINDEX))


def _ancestors(span: Span, by_id: dict[str, Span]) -> Iterator[Span]:
    seen = {span.id}
    while span.parent and span.parent in by_id and span.parent not in seen:
        span = by_id[span.parent]
        seen.add(span.id)
        yield span


def _repeats(span: Span, parent: Span | None) -> bool:
    """Whether a tool span repeats another: a second layer of instrumentation, or ADK's sum of parallel calls."""
    if _tool_name(span).startswith("(merged"):
        return True
    if parent is None or not _runs_tool(parent):
        return False
    return _tool_name(parent) == _tool_name(span) and _arguments(parent) == _arguments(span)


def _agent(span: Span, by_id: dict[str, Span], with_tools: set[str]) -> str:
    """The nearest agent at or above it. What runs inside a tool is a sub-agent too: the tool's result gives it away."""
    for each in (span, *_ancestors(span, by_id)):
        # A graph's node may be called an agent though it only asks the model.
        is_agent = _kind(each) == "invoke_agent" or (_kind(each) == "agent" and each.id in with_tools)
        if is_agent or (each is not span and _runs_tool(each)):
            return each.id
    return ""


def _tool_name(span: Span) -> str:
    if span.name == _LLAMAINDEX and (name := first_text(parse_json(span.get(*_RESULT)), "tool_name")):
        return name
    return str(span.get(*_NAME) or span.name.removeprefix("execute_tool").strip() or "tool")


def _arguments(span: Span) -> Any:
    return arguments_of(span.get(*_ARGUMENTS) or span.events.get("gen_ai.tool.message", {}).get("content"))


def _add_tool_span(span: Span, episode: LoggedEpisode) -> None:
    name, arguments, result = _tool_name(span), _arguments(span), span.get(*_RESULT)
    if result is None or (result == "" and span.error):
        result = span.events.get("gen_ai.choice", {}).get("message", span.error or None)
    text, wrapped_id = (None, None) if result is None else result_of(claude_sdk_text(name, result))
    call_id = str(span.get(*_ID) or wrapped_id or "")
    call = _requested(episode, name, call_id, arguments) or episode.call(name, arguments, call_id)
    if isinstance(arguments, dict) or (arguments is not None and not call.arguments):
        call.arguments = arguments
    call.result = text


def _requested(episode: LoggedEpisode, name: str, call_id: str, arguments: Any) -> ToolCall | None:
    """The open call of the latest model span that this tool span carries out."""
    if call := episode.open_call(call_id):
        return call
    waiting = [call for call in episode.latest if call.result is None and call.name == name]
    named = [call for call in waiting if not (call.id and call_id)]
    # A span may hold only the value of a call's one argument.
    for call in named:
        if arguments in (call.arguments, *_only_value(call.arguments)):
            return call
    if len(named) == 1 or (named and isinstance(arguments, dict)):
        return named[0]
    return None


def _only_value(arguments: Any) -> list[Any]:
    return list(arguments.values()) if isinstance(arguments, dict) and len(arguments) == 1 else []


def _add_other_span(span: Span, episode: LoggedEpisode) -> None:
    episode.tools = episode.tools or _tools(span)
    is_waiting = any(call.result is None for call in episode.latest)
    if not episode.task or is_waiting:
        request = _request(span)
        for message in request:
            if message["role"] == "user":
                episode.user_said(_user_text(message))
            # A tool span may leave its result out, or be missing. The model's next request has it too.
            for call_id, text in chat.results_in(message):
                if episode.open_call(call_id):
                    episode.result(text, call_id)
        if not request:
            episode.user_said(
                text_of(span.get("gen_ai.input.messages", "gen_ai.prompt")) or question_in(span.get(INPUT))
            )
    # An agent's or a chain's span repeats what the spans inside it hold.
    if _kind(span) in ("invoke_agent", "invoke_workflow") or span.get(KIND) not in (None, "LLM"):
        return
    calls = [call for message in _reply(span) for call in chat.calls_in(message)]
    if name := span.get("gen_ai.tool.name"):
        calls = [chat.Call(name, span.get(*_ARGUMENTS), span.get(*_ID))]
    if calls and not all(episode.open_call(call.id) for call in calls):
        episode.next_step()
        for call in calls:
            episode.call(call.name, call.arguments, call.id)


def _user_text(message: Message) -> str:
    content = message["content"]
    texts = [part for part in content if part.get("type") == "text"] if isinstance(content, list) else content
    return text_of(texts or None)


def _request(span: Span) -> list[Message]:
    spelt_out = numbered(span, "llm.input_messages") or numbered(span, "gen_ai.prompt")
    return messages_in(
        spelt_out or span.get("gen_ai.input.messages", "gen_ai.prompt", "ai.prompt.messages", INPUT, _ADK_REQUEST)
    )


def _reply(span: Span) -> list[Message]:
    listed = numbered(span, "llm.output_messages") or numbered(span, "gen_ai.completion")
    listed = listed or parse_json(span.get("gen_ai.output.messages"))
    if isinstance(listed, list):
        return messages_in([{"role": "assistant"} | each for each in map(parse_json, listed) if isinstance(each, dict)])
    return messages_in(span.get(OUTPUT))


def _tools(span: Span) -> list[Any]:
    spelt_out = [each.get("tool", {}).get("json_schema") for each in numbered(span, "llm.tools")]
    tools = parse_json(span.get(TOOLS)) or spelt_out
    if not tools and (span.get(KIND) == "LLM" or span.get(_ADK_REQUEST)):
        for key in (INPUT, OUTPUT, _ADK_REQUEST):
            holder = parse_json(span.get(key))
            if not tools and isinstance(holder, dict):
                tools = (holder.get("config") or holder).get("tools")
    return tools if isinstance(tools, list) else []


def _task_id(span: Span) -> str:
    values = {key.rpartition(".")[2]: value for key, value in span.attributes.items()}
    if not values.keys() & {"metadata", *TASK_KEYS}:
        return ""
    return task_id(values | {"metadata": parse_json(values.get("metadata"))})


def _session(span: Span) -> str:
    metadata = parse_json(span.get("metadata"))
    return first_text(span.attributes, *_SESSIONS) or first_text(metadata, *THREAD_KEYS)


OPENTELEMETRY = Importer(
    "OpenTelemetry GenAI",
    lambda record: any(raw_spans(record)),
    reading_traces(lambda record: map(to_span, raw_spans(record))),
)
