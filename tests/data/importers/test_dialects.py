"""Ways in which one framework's or one version's logs depart from their format's usual shape."""

import json

from tests.support.data_files import call, load, noted, pairs, write_jsonl

ASKED = {"role": "user", "content": "Tide?"}
TIDE = (call("tide", port="Northby"), "4.1 m")


def read(tmp_path, *records):
    return load(write_jsonl(tmp_path / "log.jsonl", *records))


def turns(tmp_path, *records):
    (found,) = read(tmp_path, *records).trajectories
    return pairs(found)


def span(id, name, attributes):
    return {"trace_id": "t", "span_id": id, "name": name, "start_time": int(id), "attributes": attributes}


def test_gemini_cli_with_every_result_under_every_call(tmp_path):
    both = [{"functionResponse": {"id": n, "name": "tide", "response": {"output": f"{n} m"}}} for n in "12"]
    calls = [{"id": n, "name": "tide", "args": {"day": n}, "result": both} for n in "12"]
    log = {"sessionId": "s", "projectHash": "p", "messages": [{"id": "m", "type": "gemini", "toolCalls": calls}]}
    assert turns(tmp_path, log) == [(call("tide", day=n), f"{n} m") for n in "12"]


def test_inspect_gives_the_call_that_ran_after_an_approver_changed_it(tmp_path):
    asked = {"id": "c", "function": "tide", "arguments": {"port": "Southby"}}
    messages = [ASKED, {"role": "assistant", "tool_calls": [asked]}]
    messages.append({"role": "tool", "tool_call_id": "c", "content": "4.1 m"})
    approval = {"event": "approval", "call": asked, "modified": asked | {"arguments": {"port": "Northby"}}}
    sample = {"id": 1, "epoch": 1, "input": "Tide?", "target": "", "messages": messages, "events": [approval]}
    assert turns(tmp_path, {"version": 2, "eval": {"task": "tides"}, "samples": [sample]}) == [TIDE]


def test_openhands_events_in_which_every_key_is_present(tmp_path):
    blank = {"action": None, "observation": None, "content": None, "extras": None, "source": "agent"}
    events = [blank | {"action": "run", "extras": {"command": "ls"}}, blank | {"observation": "run", "content": "a"}]
    assert turns(tmp_path, {"feedback": "positive", "trajectory": events}) == [(call("run", command="ls"), "a")]


def test_a_harnesss_example_is_no_turn_and_an_indented_action_is_one(tmp_path):
    def step(command, output):
        act = f"Think: I look.\n\n  Act: bash\n\n```bash\n{command}\n```"
        return [{"role": "assistant", "content": act}, {"role": "user", "content": f"The output of the OS:\n{output}"}]

    anew = {"role": "user", "content": "Now, I will start a new problem in a new OS. Who am I?"}
    loaded = read(tmp_path, {"messages": [ASKED, *step("ls", "a"), anew, *step("whoami", "ada")]})
    assert pairs(loaded.trajectories[0]) == [(json.dumps([{"keystrokes": "whoami\n", "duration": 1.0}]), "ada")]
    assert [count for what, count in noted(loaded).items() if "harness's example" in what] == [1]


def test_a_result_inside_a_langgraph_command(tmp_path):
    message = {"type": "tool", "tool_call_id": "c", "content": "4.1 m"}
    run = {"id": "r", "trace_id": "r", "run_type": "tool", "name": "tide", "inputs": {"port": "Northby"}}
    assert turns(tmp_path, run | {"outputs": {"output": {"update": {"messages": [message]}, "goto": []}}}) == [TIDE]


def test_a_result_inside_llamaindexs_wrapper(tmp_path):
    attributes = {"openinference.span.kind": "TOOL", "tool.name": "tide", "input.value": '{"port": "Northby"}'}
    output = {"blocks": [{"block_type": "text", "text": "4.1 m"}], "tool_name": "tide", "raw_output": "4.1 m"}
    assert turns(tmp_path, span("1", "FunctionTool.call", attributes | {"output.value": json.dumps(output)})) == [TIDE]


def test_adks_sum_of_parallel_calls_is_no_call(tmp_path):
    def tool(id, name, arguments, result):
        attributes = {"gcp.vertex.agent.tool_call_args": arguments, "gcp.vertex.agent.tool_response": result}
        return span(id, f"execute_tool {name}", attributes | {"gen_ai.tool.name": name})

    spans = tool("1", "tide", '{"port": "Northby"}', "4.1 m"), tool("2", "(merged tools)", "N/A", "{}")
    assert turns(tmp_path, *spans) == [TIDE]


def test_responses_items_in_a_langfuse_generation_with_the_tools_in_its_metadata(tmp_path):
    tool = {"name": "tide", "description": "The height of high water."}
    items = [
        ASKED,
        {"type": "function_call", "call_id": "c", "name": "tide", "arguments": {"port": "Northby"}},
        {"type": "function_call_output", "call_id": "c", "output": "4.1 m"},
    ]
    metadata = {"attributes": {"llm.tools.0.tool.json_schema": {"type": "function", "function": tool}}}
    generation = {"id": "g", "traceId": "t", "type": "GENERATION", "startTime": "2026-01-01T00:00:00Z"}
    generation |= {"input": items, "metadata": metadata}
    (found,) = read(tmp_path, {"trace": {"id": "t"}, "observations": [generation]}).trajectories
    assert (pairs(found), list(found.tools)) == ([TIDE], [tool])


def test_the_events_of_codex_exec(tmp_path):
    command = {"id": "1", "type": "command_execution", "command": "ls", "aggregated_output": ""}
    events = [{"type": "thread.started", "thread_id": "t"}, {"type": "item.started", "item": command}]
    events.append({"type": "item.completed", "item": command | {"aggregated_output": "a"}})
    (found,) = turns(tmp_path, *events)
    assert found == (call("shell", command="ls"), "a")


def test_a_codex_sub_agent_shares_its_parents_group(tmp_path):
    def session(**about):
        asked = {"type": "function_call", "call_id": "c", "name": "tide", "arguments": json.dumps({"by": about["id"]})}
        answer = {"type": "function_call_output", "call_id": "c", "output": "4.1 m"}
        items = [{"type": "response_item", "payload": item} for item in (asked, answer)]
        return [{"type": "session_meta", "payload": about}, *items]

    spawned = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    parent, child = read(tmp_path, *session(id="parent"), *session(id="child", source=spawned)).trajectories
    assert child.group == (parent.group or parent.id) == "parent"


def test_toucans_tools_are_declared_in_its_system_message(tmp_path):
    tool = {"name": "tide", "description": "The height of high water."}
    declared = json.dumps([{"type": "function", "function": tool}])
    messages = [
        {"role": "system", "content": f"<|im_system|>tool_declare<|im_middle|>{declared}<|im_end|>"},
        ASKED,
        {"role": "assistant", "content": "", "function_call": {"name": "tide", "arguments": '{"port": "Northby"}'}},
        {"role": "function", "content": "4.1 m"},
    ]
    (found,) = read(tmp_path, {"messages": json.dumps(messages)}).trajectories
    assert (pairs(found), list(found.tools), found.tools_inferred) == ([TIDE], [tool], False)


def test_smolagents_tools_are_described_in_their_own_spans(tmp_path):
    def tool(id, name, inputs):
        given = {"args": [], "sanitize_inputs_outputs": False, "kwargs": {"port": "Northby"}}
        attributes = {"openinference.span.kind": "TOOL", "input.value": json.dumps(given), "output.value": "4.1 m"}
        about = {"tool.name": name, "tool.description": f"The {name}.", "tool.parameters": json.dumps(inputs)}
        return span(id, "SimpleTool", attributes | about)

    def definition(name, **properties):
        return {"name": name, "description": f"The {name}.", "parameters": {"type": "object", "properties": properties}}

    wind, tide = tool("1", "wind", {"port": {"type": "any"}}), tool("2", "tide", {"port": {"type": "string"}})
    (found,) = read(tmp_path, wind, tide).trajectories
    assert list(found.tools) == [definition("tide", port={"type": "string"}), definition("wind", port={})]
    del wind["attributes"]["tool.parameters"]
    (found,) = read(tmp_path, wind, tide).trajectories
    assert found.tools_inferred


def test_the_claude_agent_sdks_results_are_the_text_inside_its_records(tmp_path):
    def observation(name, **result):
        attributes = {"openinference.span.kind": "TOOL", "tool.name": name, "output.value": json.dumps(result)}
        ((_, text),) = turns(tmp_path, span("1", name, attributes | {"input.value": '{"command": "ls"}'}))
        return text

    ran = {"stdout": "a", "stderr": "no b", "interrupted": False}
    assert observation("Bash", **ran) == "a\nno b"
    assert observation("Bash", stdout="", stderr="", interrupted=False) == ""
    assert observation("Agent", content=[{"type": "text", "text": "4.1 m"}], totalTokens=9) == "4.1 m"
    assert observation("run", **ran) == json.dumps(ran)
    assert json.loads(observation("Bash", **ran | {"interrupted": True}))["interrupted"]
