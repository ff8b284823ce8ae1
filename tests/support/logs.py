"""One made-up run in each log format that holds tool calls: two calls at once, answered, and a last one that is not.

Each log is a list of records. The agent thinks `THOUGHT` wherever its format has a place for that.
"""

import json

THOUGHT = "I suspect that it rains in Oslo"
TASK = "Compare the weather."
CALLS = [("a", {"city": "Oslo"}), ("b", {"city": "Rome"})]
RESULTS = [("b", ""), ("a", "rain")]  # out of order, and one is empty
LAST = ("c", {"city": "Lima"})
SCHEMA = {"type": "object", "properties": {"city": {"type": "string"}}}
TOOL = {"name": "weather", "description": "Today's weather.", "parameters": SCHEMA}


def _chat_calls(*calls):
    written = [{"id": id, "function": {"name": "weather", "arguments": json.dumps(given)}} for id, given in calls]
    return {"role": "assistant", "content": THOUGHT, "reasoning_content": THOUGHT, "tool_calls": written}


def _anthropic_calls(*calls):
    uses = [{"type": "tool_use", "id": id, "name": "weather", "input": given} for id, given in calls]
    return {"role": "assistant", "content": [{"type": "thinking", "thinking": THOUGHT}, *uses]}


def _tagged_calls(*calls):
    tags = "".join(f"<tool_call>\n{json.dumps({'name': 'weather', 'arguments': a})}\n</tool_call>" for _, a in calls)
    return {"role": "assistant", "content": f"<think>{THOUGHT} <tool_call>{{}}</tool_call></think>{tags}"}


def _atif_step(calls, results):
    return {
        "source": "agent",
        "message": THOUGHT,
        "tool_calls": [{"tool_call_id": id, "function_name": "weather", "arguments": given} for id, given in calls],
        "observation": {"results": [{"source_call_id": id, "content": text} for id, text in results]},
    }


def _item(id, given):
    return {"type": "function_call", "call_id": id, "name": "weather", "arguments": json.dumps(given)}


def _event(number, given):
    return {
        "id": number,
        "action": "call_tool_mcp",
        "args": {"name": "weather", "arguments": given, "thought": THOUGHT},
    }


def _sdk_event(id, given):
    named = {"source": "agent", "tool_name": "weather", "tool_call_id": id}
    return {"kind": "ActionEvent", "thought": THOUGHT, "action": given | {"kind": "Weather"}} | named


def _model_span(*calls):
    parts = [{"type": "tool_call", "id": id, "name": "weather", "arguments": given} for id, given in calls]
    return {
        "gen_ai.operation.name": "chat",
        "gen_ai.input.messages": json.dumps([{"role": "user", "parts": [{"type": "text", "content": TASK}]}]),
        "gen_ai.output.messages": json.dumps([{"parts": [{"type": "reasoning", "content": THOUGHT}, *parts]}]),
    }


USER = {"role": "user", "content": TASK}
CHAT = [
    USER,
    _chat_calls(*CALLS),
    *({"role": "tool", "tool_call_id": id, "content": text or None} for id, text in RESULTS),
    _chat_calls(LAST),
]
_BLOCKS = [{"type": "tool_result", "tool_use_id": id, "content": [{"type": "text", "text": t}]} for id, t in RESULTS]
ANTHROPIC = [USER, _anthropic_calls(*CALLS), {"role": "user", "content": _BLOCKS}, _anthropic_calls(LAST)]
TAGGED = [
    {"role": "system", "content": f"<tools>\n{json.dumps({'type': 'function', 'function': TOOL})}\n</tools>"},
    USER,
    _tagged_calls(*CALLS),
    {"role": "user", "content": "<tool_response>\nrain\n</tool_response>\n<tool_response>\n</tool_response>"},
    _tagged_calls(LAST),
]
ITEMS = [
    {"type": "reasoning", "summary": [{"text": THOUGHT}]},
    *(_item(*call) for call in CALLS),
    *({"type": "function_call_output", "call_id": id, "output": text} for id, text in RESULTS),
    _item(*LAST),
]
EVENTS = [
    {"id": 0, "source": "user", "action": "message", "args": {"content": TASK}},
    {"id": 1, "action": "think", "args": {"thought": THOUGHT}},
    {"id": 2, "cause": 1, "observation": "think", "content": THOUGHT},
    _event(3, CALLS[0][1]),
    _event(4, CALLS[1][1]),
    {"id": 5, "cause": 4, "observation": "mcp", "content": ""},
    {"id": 6, "cause": 3, "observation": "mcp", "content": "rain"},
    _event(7, LAST[1]),
]
SDK_EVENTS = [
    {"kind": "MessageEvent", "source": "user", "llm_message": USER},
    *(_sdk_event(*call) for call in CALLS),
    *(
        {"kind": "ObservationEvent", "source": "environment", "tool_call_id": id, "observation": {"content": text}}
        for id, text in RESULTS
    ),
    _sdk_event(*LAST),
]
_TOOL_SPAN = {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "weather"}
_SPANS = [
    _model_span(*CALLS),
    *(_TOOL_SPAN | {"gen_ai.tool.call.id": id, "gen_ai.tool.call.result": text} for id, text in RESULTS),
    _model_span(LAST),
]
OTLP = [
    {
        "traceId": "t",
        "spanId": str(n),
        "name": "span",
        "startTimeUnixNano": str(8 + n),
        "attributes": [{"key": key, "value": {"stringValue": value}} for key, value in attributes.items()],
    }
    for n, attributes in enumerate(_SPANS)
][::-1]
JAEGER = [
    {
        "traceID": "t",
        "spanID": str(n),
        "operationName": "span",
        "startTime": n,
        "tags": [{"key": key, "type": "string", "value": value} for key, value in attributes.items()],
    }
    for n, attributes in enumerate(_SPANS)
]
SDK_SPANS = [
    {
        "name": "span",
        "context": {"trace_id": "0x1", "span_id": n},
        "start_time": f"2026-01-01T00:00:0{n}Z",
        "attributes": a,
    }
    for n, a in enumerate(_SPANS)
]

LOGS = {
    "chat": [{"task_id": 0, "anything": CHAT, "tools": [{"type": "function", "function": TOOL}]}],
    "chat, a message a line": CHAT,
    "chat, a bare list": [CHAT],
    "chat, as a string": [{"messages": json.dumps(CHAT)}],
    "chat, nested": [{"request": {"messages": CHAT}}],
    "anthropic": [
        {
            "messages": ANTHROPIC,
            "tools": [{"name": "weather", "description": TOOL["description"], "input_schema": SCHEMA}],
        }
    ],
    "claude code": [{"type": "summary", "leafUuid": "x"}, *({"type": m["role"], "message": m} for m in ANTHROPIC)],
    "tagged": [{"messages": TAGGED}],
    "tagged, sharegpt": [{"conversations": [{"from": m["role"], "value": m["content"]} for m in TAGGED]}],
    "responses": [{"responses_create_params": {"input": TASK, "tools": [TOOL]}, "response": {"output": ITEMS}}],
    "responses, a bare list": [[USER, *ITEMS]],
    "codex": [
        {"type": "session_meta", "payload": {"id": "s"}},
        {"type": "event_msg", "payload": {"type": "agent_reasoning", "text": THOUGHT}},
        {"type": "response_item", "payload": USER | {"content": "<environment_context>"}},
        *({"type": "response_item", "payload": item} for item in [USER, *ITEMS]),
    ],
    "atif": [
        {
            "schema_version": "ATIF-v1.7",
            "agent": {"tool_definitions": [{"type": "function", "function": TOOL}]},
            "steps": [{"source": "user", "message": TASK}, _atif_step(CALLS, RESULTS), _atif_step([LAST], [])],
        }
    ],
    "openhands": [EVENTS],
    "openhands, output": [{"instance_id": "w", "history": EVENTS}],
    "openhands, sdk": [SDK_EVENTS],
    "otel, a span a line": OTLP,
    "otel, otlp": [{"resourceSpans": [{"scopeSpans": [{"spans": OTLP}]}]}],
    "otel, tempo": [{"batches": [{"instrumentationLibrarySpans": [{"spans": OTLP}]}]}],
    "otel, jaeger": [{"data": [{"traceID": "t", "spans": JAEGER}]}],
    "otel, sdk": [{"spans": SDK_SPANS}],
}
DECLARING = ("chat", "anthropic", "tagged", "tagged, sharegpt", "responses", "atif")
