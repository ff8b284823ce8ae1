"""Real logs, against turns that were counted independently, and against contents read straight from their JSON."""

import functools
import itertools
import json

import pytest

from autoprompt.data.loading import load_trajectories
from tests.support.data_files import pairs

# Trajectories, turns and domain. A comment says where the independent count differs, and why.
EXPECTED = {
    "androidcontrol/episodes": (2, 5, "android"),
    # 2 files, whose 5 sub-agents are trajectories of their own.
    "anthropic-messages/claude-code": (7, 179, "swe"),
    # 8 files and 13 turns. One file continues another and three have no calls. Four of the 13 only mark the task
    # complete, and five more turns have their keystrokes in the message.
    "atif/harbor-golden": (4, 13 - 4 + 5, "terminal"),
    # 60 steps, four of which hold two calls, each with its own result.
    "atif/nemo-hermes": (2, 64, "swe"),
    "mini-swe-agent/deepseek-chat": (8, 604, "swe"),
    # 2 files, one without an answered call.
    "mini-swe-agent/deepseek-reasoner": (1, 15, "swe"),
    "mini-swe-agent/v1-text": (1, 1, "swe"),
    "openai-chat/livemcpbench": (18, 110, "mcp"),
    # 20 conversations, four without a call.
    "openai-chat/tau-bench-airline": (16, 123, "mcp"),
    "openai-responses/claude-code": (5, 16, "swe"),
    # Terminal tasks, but solved with a coding agent's file tools.
    "openai-responses/hermes-terminal": (4, 52, "swe"),
    "openai-responses/mini-swe": (4, 118, "swe"),
    "openai-responses/terminus2": (3, 39, "terminal"),
    "openai-responses/workplace": (5, 8, "mcp"),
    "openhands/event-lists": (3, 8, "swe"),
    "openhands/multi-swe-bench": (2, 80, "swe"),
    "otel-genai/any-agent": (7, 18, "mcp"),
    "otel-genai/macos-gui": (11, 161, "os"),
    "otel-genai/tau2": (16, 112, "mcp"),
    "otel-genai/terminal-tasks": (23, 126, "terminal"),
    "swe-agent/swe-agent": (6, 61, "swe"),
    "tagged-chat/webdancer": (20, 32, "search"),
    "webarena-steps/nnetnav-wa": (9, 83, "web"),
}


@functools.cache
def imported(folder):
    return load_trajectories([folder]).trajectories


def turns(folder):
    return [pair for trajectory in imported(folder) for pair in pairs(trajectory)]


def calls(folder):
    return [(json.loads(action)["arguments"], observation) for action, observation in turns(folder)]


def raw(folder):
    for path in sorted(path for path in folder.rglob("*") if path.suffix):
        if path.is_file():
            text = path.read_text("utf-8")
            value = [json.loads(x) for x in text.split("\n") if x] if path.suffix == ".jsonl" else json.loads(text)
            yield from value if isinstance(value, list) else [value]


@pytest.mark.parametrize("name", EXPECTED)
def test_counts(public_data, name):
    found = imported(public_data / name)
    assert (len(found), len(turns(public_data / name)), *{one.domain for one in found}) == EXPECTED[name]


@pytest.mark.parametrize(
    "name", ["openai-chat/tau-bench-airline", "openai-chat/livemcpbench", "mini-swe-agent/deepseek-chat"]
)
def test_chat_contents(public_data, name):
    expected = []
    for record in raw(public_data / name):
        for message in record.get("traj") or record["messages"]:
            if message.get("tool_calls"):
                asked = {call["id"]: json.loads(call["function"]["arguments"]) for call in message["tool_calls"]}
            elif message["role"] == "tool":
                arguments = (
                    {"thought": "(omitted)"} if message.get("name") == "think" else asked[message["tool_call_id"]]
                )
                expected.append((arguments, message["content"]))
    assert calls(public_data / name) == expected


@pytest.mark.parametrize("name", ["claude-code", "hermes-terminal", "mini-swe", "workplace"])
def test_responses_contents(public_data, name):
    folder, expected = public_data / "openai-responses" / name, []
    for items in (record["response"]["output"] for record in raw(folder)):
        outputs = {item["call_id"]: item["output"] for item in items if "output" in item}
        expected += [
            (json.loads(i["arguments"]), outputs[i["call_id"]])
            for i in items
            if "name" in i and i["call_id"] in outputs
        ]
    assert calls(folder) == expected


def test_terminus_keeps_every_keystroke_and_no_word_of_its_harness(public_data):
    folder = public_data / "openai-responses/terminus2"
    typed = [json.loads(item["arguments"]) for r in raw(folder) for item in r["response"]["output"] if "name" in item]
    assert [step for action, _ in turns(folder) for step in json.loads(action)] == typed
    for action, screen in turns(public_data / "atif/harbor-golden"):
        assert screen.startswith("root@CONTAINER_ID:/app# " + json.loads(action)[0]["keystrokes"].strip())
    assert not any("Terminal Output" in screen or "task_complete" in screen for _, screen in turns(folder))


def test_atif_exports_of_one_run_agree(public_data):
    first, second = imported(public_data / "atif/nemo-hermes")
    assert [json.loads(turn.action) for turn in first.turns] == [json.loads(turn.action) for turn in second.turns]
    assert first.group == second.group is not None
    steps = next(raw(public_data / "atif/nemo-hermes"))["steps"][1]
    assert [turn.observation for turn in first.turns[:2]] == [r["content"] for r in steps["observation"]["results"]]


def test_claude_code_contents(public_data):
    folder = public_data / "anthropic-messages/claude-code"
    contents = [record["message"]["content"] for record in raw(folder) if "message" in record]
    blocks = [block for content in contents if isinstance(content, list) for block in content]
    inputs = {block["id"]: block["input"] for block in blocks if block["type"] == "tool_use"}
    found = calls(folder)
    for result in (block for block in blocks if block["type"] == "tool_result"):
        text = result["content"] if isinstance(result["content"], str) else result["content"][0]["text"]
        assert (inputs[result["tool_use_id"]], text) in found


def test_swe_agent_contents(public_data):
    folder = public_data / "swe-agent/swe-agent"
    steps = [step for record in raw(folder) for step in record["trajectory"]]
    assert [observation for _, observation in calls(folder)] == [step["observation"] for step in steps]
    for record, found in zip(raw(folder), imported(folder), strict=True):
        made = [message["tool_calls"][0]["function"] for message in record["history"] if message.get("tool_calls")]
        typed = [{"name": "bash", "arguments": {"command": step["action"].strip()}} for step in record["trajectory"]]
        expected = [call | {"arguments": json.loads(call["arguments"])} for call in made] or typed
        assert [json.loads(turn.action) for turn in found.turns] == expected
        assert bool(made) != ("scroll_down" in found.initial_state)


def test_openhands_contents(public_data):
    folder = public_data / "openhands/multi-swe-bench"
    runs = [event for record in raw(folder) for event in record["history"] if event.get("observation") == "run"]
    found = [(arguments["command"], text) for arguments, text in calls(folder) if "path" not in arguments]
    assert found == [(event["extras"]["command"], event["content"]) for event in runs]


@pytest.mark.parametrize("name", ["tau2", "macos-gui"])
def test_otel_contents(public_data, name):
    folder = public_data / "otel-genai" / name
    spans = [{pair["key"]: pair["value"]["stringValue"] for pair in span["attributes"]} for span in raw(folder)]
    assert calls(folder) == [
        (json.loads(chat["gen_ai.tool.call.arguments"]), tool["gen_ai.tool.message"])
        for chat, tool in zip(spans[::2], spans[1::2], strict=True)
    ]


def test_search_results_name_their_query(public_data):
    searches = [(given, text) for given, text in calls(public_data / "tagged-chat/webdancer") if "query" in given]
    assert len(searches) > 20
    assert all(given["query"][0] in text and "<think>" not in text for given, text in searches)


def test_web_pages_follow_their_action(public_data):
    folder = public_data / "webarena-steps/nnetnav-wa"
    records = list(raw(folder))
    steps = [(before, after) for before, after in itertools.pairwise(records) if before["id"] == after["id"]]
    for (action, page), (before, after) in zip(turns(folder), steps, strict=True):
        assert action in before["messages"][-1]["content"]
        assert after["messages"][1]["content"].startswith(f"OBSERVATION:\n{page}\nOBJECTIVE:")


def test_android_screens_follow_their_action(public_data):
    folder = public_data / "androidcontrol/episodes"
    expected = [
        (a, len(t)) for r in raw(folder) for a, t in zip(r["actions"], r["accessibility_trees"][1:], strict=True)
    ]
    assert [(json.loads(action), screen.count("\n") + 1) for action, screen in turns(folder)] == expected
