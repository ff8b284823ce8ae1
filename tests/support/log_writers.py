"""Writes one episode in each format that holds tool calls.

An episode is a list of steps. A step is its calls, and the order in which their results came.
"""

import itertools
import json
from typing import NamedTuple

TASK = "Compare the ports."


class Call(NamedTuple):
    id: str
    name: str
    arguments: dict
    result: str

    @property
    def given(self):
        return json.dumps(self.arguments)

    @property
    def named(self):
        return json.dumps({"name": self.name, "arguments": self.arguments})


class Step(NamedTuple):
    calls: list
    answered: list


def said(role, content, **more):
    return {"role": role, "content": content, **more}


def chat(steps, ask, answer, *, in_order=False, user=None):
    """`ask` writes a step's calls as messages, and `answer` its results. A format without ids is `in_order`."""
    messages = [user or said("user", TASK)]
    for step in steps:
        messages += [*ask(step.calls), *answer(step.calls if in_order else step.answered)]
    return messages


def one(role, block, key="content"):
    return lambda calls: [{"role": role, key: list(map(block, calls))}]


def each(message):
    return lambda calls: list(map(message, calls))


def _openai_calls(calls):
    written = [{"id": c.id, "type": "function", "function": {"name": c.name, "arguments": c.given}} for c in calls]
    return [said("assistant", None, tool_calls=written)]


def _flat_calls(name_key="name", arguments_key="arguments"):
    def ask(calls):
        return [
            said(
                "assistant", "", tool_calls=[{"id": c.id, name_key: c.name, arguments_key: c.arguments} for c in calls]
            )
        ]

    return ask


_TOOL_MESSAGES = each(lambda c: said("tool", c.result, tool_call_id=c.id))


def openai(steps):
    return chat(steps, _openai_calls, _TOOL_MESSAGES)


def anthropic(steps):
    return chat(
        steps,
        one("assistant", lambda c: {"type": "tool_use", "id": c.id, "name": c.name, "input": c.arguments}),
        one("user", lambda c: {"type": "tool_result", "tool_use_id": c.id, "content": c.result}),
    )


def ollama(steps):
    """No ids: results of one tool keep their order, and those of different tools need not."""
    by_name = [Step(step.calls, sorted(step.calls, key=lambda c: c.name, reverse=True)) for step in steps]

    def ask(calls):
        return [said("assistant", "", tool_calls=[{"function": json.loads(c.named)} for c in calls])]

    return chat(by_name, ask, each(lambda c: said("tool", c.result, tool_name=c.name)))


def langchain(steps):
    def constructed(message):
        kind = {"user": "Human", "assistant": "AI", "tool": "Tool"}[message.pop("role")]
        return {"lc": 1, "type": "constructor", "id": ["langchain", f"{kind}Message"], "kwargs": message}

    return list(map(constructed, chat(steps, _flat_calls(arguments_key="args"), _TOOL_MESSAGES)))


def items(steps):
    return chat(
        steps,
        each(lambda c: {"type": "function_call", "call_id": c.id, "name": c.name, "arguments": c.given}),
        each(lambda c: {"type": "function_call_output", "call_id": c.id, "output": c.result}),
    )


def written(steps, ask, answer):
    """One call a step, as these harnesses allow."""
    single = [Step([call], [call]) for step in steps for call in step.calls]
    return chat(single, each(lambda c: said("assistant", ask(c))), each(lambda c: said("user", answer(c))))


def spans(steps, span):
    """`span(id, start, call)` for each call. They are listed as they ended."""
    starts = {call.id: n for n, call in enumerate(call for step in steps for call in step.calls)}
    return [span(f"s{c.id}", f"2026-01-05T10:00:{starts[c.id]:02}Z", c) for step in steps for c in step.answered]


def _calls(steps):
    return [call for step in steps for call in step.calls]


def _inspect(steps):
    messages = chat(
        steps, _flat_calls("function"), each(lambda c: said("tool", f"attachment://{c.id}", tool_call_id=c.id))
    )
    attachments = {call.id: call.result for call in _calls(steps)}
    return {"id": 1, "epoch": 1, "target": "", "messages": messages, "attachments": attachments}


def _gemini_messages(steps):
    def made(c):
        result = [{"functionResponse": {"id": c.id, "name": c.name, "response": {"output": c.result}}}]
        return {"id": c.id, "name": c.name, "args": c.arguments, "result": result, "status": "success"}

    yield {"id": "u", "timestamp": "t", "type": "user", "content": [{"text": TASK}]}
    for n, step in enumerate(steps):
        yield {
            "id": f"m{n}",
            "timestamp": "t",
            "type": "gemini",
            "content": "",
            "toolCalls": list(map(made, step.calls)),
        }


def _gemini_lines(steps):
    yield {"sessionId": "s", "projectHash": "p"}
    for message in _gemini_messages(steps):
        yield from (message | {"toolCalls": []}, {"$set": {"lastUpdated": "t"}}, message)


def _opencode(steps):
    def part(c):
        state = {"status": "completed", "input": c.arguments, "output": c.result}
        return {"type": "tool", "callID": c.id, "tool": c.name, "state": state}

    user = {"info": {"role": "user"}, "parts": [{"type": "text", "text": TASK}]}
    turns = [{"info": {"role": "assistant"}, "parts": list(map(part, step.calls))} for step in steps]
    return {"info": {"id": "s"}, "messages": [user, *turns]}


def _pi(steps):
    messages = chat(
        steps,
        one("assistant", lambda c: {"type": "toolCall", "id": c.id, "name": c.name, "arguments": c.arguments}),
        each(lambda c: said("toolResult", [{"type": "text", "text": c.result}], toolCallId=c.id, toolName=c.name)),
    )
    entries = [{"type": "message", "id": n, "parentId": n - 1, "message": m} for n, m in enumerate(messages)]
    return [{"type": "session", "id": "s", "cwd": "/srv"}, *entries]


def _atif(steps):
    def step(own):
        calls = [{"tool_call_id": c.id, "function_name": c.name, "arguments": c.arguments} for c in own.calls]
        results = [{"source_call_id": c.id, "content": c.result} for c in own.answered]
        return {"source": "agent", "tool_calls": calls, "observation": {"results": results}}

    return {"steps": [{"source": "user", "message": TASK}, *map(step, steps)]}


def _openhands(steps):
    return chat(
        steps,
        each(lambda c: {"id": c.id, "action": "call_tool_mcp", "args": json.loads(c.named)}),
        each(lambda c: {"id": f"o{c.id}", "cause": c.id, "observation": "mcp", "content": c.result}),
        user={"id": 0, "source": "user", "action": "message", "args": {"content": TASK}},
    )


def _swe_agent(steps):
    history = [said("user", TASK), *(_openai_calls([c])[0] | {"action": c.named} for c in _calls(steps))]
    return {"history": history, "trajectory": [{"action": c.named, "observation": c.result} for c in _calls(steps)]}


def _langfuse(id, start, c):
    return {
        "id": id,
        "traceId": "t",
        "type": "TOOL",
        "name": c.name,
        "startTime": start,
        "input": c.given,
        "output": c.result,
    }


def _langsmith(id, start, c):
    outputs = {"output": {"type": "tool", "content": c.result, "tool_call_id": c.id}}
    run = {"id": id, "run_type": "tool", "name": c.name, "start_time": start}
    return run | {"inputs": {"input": repr(c.arguments)}, "outputs": outputs}


def _mlflow(id, start, c):
    values = {"mlflow.spanType": "TOOL", "mlflow.spanInputs": c.arguments, "mlflow.spanOutputs": c.result}
    attributes = {key: json.dumps(value) for key, value in values.items()}
    return {
        "name": c.name,
        "span_id": id,
        "trace_id": "t",
        "start_time_unix_nano": start[-3:-1],
        "attributes": attributes,
    }


def _phoenix(id, start, c):
    attributes = {"tool": {"name": c.name}, "input": {"value": c.given}, "output": {"value": c.result}}
    context = {"trace_id": "t", "span_id": id}
    return {"name": "run", "context": context, "span_kind": "TOOL", "start_time": start, "attributes": attributes}


def _phoenix_row(id, start, c):
    row = {"name": c.name, "span_kind": "TOOL", "start_time": start, "context.span_id": id, "context.trace_id": "t"}
    return row | {"attributes.input.value": c.given, "attributes.output.value": c.result, "attributes.tool.name": None}


def _otel(id, start, c):
    values = {"tool.name": c.name, "tool.call.id": c.id, "tool.call.arguments": c.given, "tool.call.result": c.result}
    attributes = [{"key": f"gen_ai.{key}", "value": {"stringValue": value}} for key, value in values.items()]
    return {"traceId": "t", "spanId": id, "name": "execute_tool", "startTime": start, "attributes": attributes}


def _generations(steps):
    """A trace with no tool spans: each request holds the conversation so far."""
    for n in range(len(steps) + 1):
        span = {"id": f"g{n}", "traceId": "t", "type": "GENERATION", "name": "llm", "startTime": n}
        yield span | {
            "input": openai(steps[:n]),
            "output": (_openai_calls(steps[n].calls)[0] if steps[n:] else "Done."),
        }


def _block(kind, **fields):
    return {"type": kind, **fields}


def _parameters(c):
    return "".join(f"<parameter={key}>\n{value}\n</parameter>\n" for key, value in c.arguments.items())


def _messages(ask, answer, **options):
    return lambda steps: [{"messages": chat(steps, ask, answer, **options)}]


WRITERS = {
    "OpenAI chat": lambda steps: [{"messages": openai(steps)}],
    "OpenAI requests": lambda steps: [{"messages": openai(steps[: n + 1])} for n in range(len(steps))],
    "Ollama": lambda steps: [{"messages": ollama(steps)}],
    "OpenAI Responses": lambda steps: [{"input": items(steps)}],
    "Codex": lambda steps: [{"type": "response_item", "payload": item} for item in items(steps)],
    "Anthropic": lambda steps: [{"messages": anthropic(steps)}],
    "Claude Code": lambda steps: [{"type": m["role"], "sessionId": "s", "message": m} for m in anthropic(steps)],
    "LangChain": lambda steps: [{"messages": langchain(steps)}],
    "Bedrock": _messages(
        one("assistant", lambda c: {"toolUse": {"toolUseId": c.id, "name": c.name, "input": c.arguments}}),
        one("user", lambda c: {"toolResult": {"toolUseId": c.id, "content": [{"text": c.result}]}}),
    ),
    "Gemini": _messages(
        one("model", lambda c: {"functionCall": {"name": c.name, "args": c.arguments}}, "parts"),
        one("user", lambda c: {"functionResponse": {"name": c.name, "response": {"output": c.result}}}, "parts"),
        in_order=True,
    ),
    "Azure": _messages(
        one("assistant", lambda c: _block("tool_call", tool_call_id=c.id, name=c.name, arguments=c.arguments)),
        each(lambda c: said("tool", [_block("tool_result", tool_result=c.result)], tool_call_id=c.id)),
    ),
    "AI SDK": _messages(
        one("assistant", lambda c: _block("tool-call", toolCallId=c.id, toolName=c.name, input=c.arguments)),
        one("tool", lambda c: _block("tool-result", toolCallId=c.id, output=_block("text", value=c.result))),
    ),
    "LLaMA-Factory": _messages(
        one("assistant", lambda c: _block("tool_call", value=c.named)),
        each(lambda c: said("tool", [_block("text", value=c.result)])),
        in_order=True,
    ),
    "ms-swift": _messages(
        each(lambda c: said("tool_call", c.named)), each(lambda c: said("tool_response", c.result)), in_order=True
    ),
    "ShareGPT": _messages(
        each(lambda c: {"from": "function_call", "value": c.named}),
        each(lambda c: {"from": "observation", "value": c.result}),
        in_order=True,
    ),
    "tagged": _messages(
        lambda calls: [said("assistant", "".join(f"<tool_call>\n{c.named}\n</tool_call>" for c in calls))],
        lambda calls: [said("user", "\n".join(f"<tool_response>\n{c.result}\n</tool_response>" for c in calls))],
        in_order=True,
    ),
    "<function=…>": lambda steps: [
        written(
            steps, lambda c: f"<function={c.name}>\n{_parameters(c)}</function>", lambda c: f"OBSERVATION:\n{c.result}"
        )
    ],
    "ReAct": lambda steps: [
        written(
            steps,
            lambda c: f"Thought: Hm.\nAction: {c.name}\nAction Input: {c.given}",
            lambda c: f"Observation: {c.result}",
        )
    ],
    "tau2": lambda steps: [
        {"simulations": [{"messages": chat(steps, _flat_calls(), each(lambda c: said("tool", c.result, id=c.id)))}]}
    ],
    "ToolBench": lambda steps: [{"answer_generation": {"train_messages": [openai(steps[:1]), openai(steps)]}}],
    "Inspect": lambda steps: [{"eval": {"task": "ports"}, "samples": [_inspect(steps)]}],
    "pi": _pi,
    "Gemini CLI": lambda steps: [{"sessionId": "s", "projectHash": "p", "messages": list(_gemini_messages(steps))}],
    "Gemini CLI, lines": lambda steps: list(_gemini_lines(steps)),
    "OpenCode": lambda steps: [_opencode(steps)],
    "ATIF": lambda steps: [_atif(steps)],
    "OpenHands": lambda steps: [{"history": _openhands(steps)}],
    "SWE-agent": lambda steps: [_swe_agent(steps)],
    "OpenTelemetry": lambda steps: spans(steps, _otel),
    "Langfuse": lambda steps: [{"id": "t", "input": TASK, "observations": spans(steps, _langfuse)}],
    "Langfuse, a page": lambda steps: [{"data": spans(steps, _langfuse), "meta": {}}],
    "Langfuse, generations": lambda steps: list(_generations(steps)),
    "LangSmith": lambda steps: [{"id": "t", "run_type": "chain", "inputs": {}, "child_runs": spans(steps, _langsmith)}],
    "MLflow": lambda steps: [{"info": {}, "data": {"spans": spans(steps, _mlflow)}}],
    "Phoenix": lambda steps: [{"data": spans(steps, _phoenix)}],
    "Phoenix, a table": lambda steps: spans(steps, _phoenix_row),
}
TEXTS = ("4.1 m", "", "two\nlines", 'a "quote" \\ é 港', '{"depth": 3}', "[1, 2]", "Error: no such port", "  7")


def random_episode(rng):
    numbers, steps = itertools.count(), []
    for _ in range(rng.randint(1, 4)):
        calls = [
            Call(
                f"c{n}",
                rng.choice(["tide", "wind"]),
                {"port": f"P{n} {rng.choice(TEXTS)}."},
                rng.choice(TEXTS + (f"r{n}",) * 8),
            )
            for n in itertools.islice(numbers, rng.randint(1, 3))
        ]
        steps.append(Step(calls, rng.sample(calls, len(calls))))
    return steps
