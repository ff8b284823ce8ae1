"""What is particular to each format."""

import json

import pytest

from autoprompt.data.importers.conversion import NO_SCREEN
from autoprompt.errors import InputError
from tests.support.data_files import call, load, noted, pairs, write_jsonl


def read(tmp_path, *records, name="log.json", **keys):
    return load(write_jsonl(tmp_path / name, *records), **keys)


def said(role, content):
    return {"role": role, "content": content}


def chat(*turns, **keys):
    messages = []
    for name, arguments, result in turns:
        calls = [{"id": "same", "function": {"name": name, "arguments": arguments}}]
        messages += [{"role": "assistant", "tool_calls": calls}, said("tool", result) | {"tool_call_id": "same"}]
    return {"messages": messages, **keys}


def keys_typed(*keystrokes):
    return [{"keystrokes": keys, "duration": 1.0} for keys in keystrokes]


def test_a_reused_id_does_not_answer_an_abandoned_call(tmp_path):
    log = chat(("get", {"n": 1}, "lost"), ("get", {"n": 2}, "two"), ("get", "{broken", "Bad JSON"), task_id=0)
    del log["messages"][1]
    (found,) = read(tmp_path, log).trajectories
    assert pairs(found) == [(call("get", n=2), "two"), ('{"name": "get", "arguments": "{broken"}', "Bad JSON")]
    assert found.group == "0"


def test_a_message_a_line_is_split_by_conversation(tmp_path):
    lines = [message | {"conversation_id": n} for n in "ab" for message in chat(("f", {}, n))["messages"]]
    assert [(one.id, pairs(one)) for one in read(tmp_path, *lines).trajectories] == [
        (n, [(call("f"), n)]) for n in "ab"
    ]


def test_legacy_function_calls_and_results_that_are_data(tmp_path):
    messages = [{"role": "assistant", "function_call": {"name": "f"}}, said("function", [{"type": "image", "id": 1}])]
    assert pairs(read(tmp_path, messages).trajectories[0]) == [(call("f"), '[{"type": "image", "id": 1}]')]


def test_reasoning_inside_calls_is_removed(tmp_path):
    log = chat(("think", {"text": "private"}, ""), ("get", {"n": 1, "reasoning": "private"}, "one"))
    (found,) = read(tmp_path, log).trajectories
    assert "private" not in repr(found)
    assert found.targets == (1,)


def test_credentials_in_logs_are_masked_unless_asked(tmp_path):
    log = chat(("login", {"password": "hunter2000"}, "welcome hunter2000"))
    loaded = read(tmp_path, log)
    assert (pairs(loaded.trajectories[0]), loaded.masked) == (
        [(call("login", password="<masked-1>"), "welcome <masked-1>")],
        1,
    )
    assert "hunter2000" in read(tmp_path, log, mask_credentials=False).trajectories[0].turns[0].action


@pytest.mark.parametrize(
    ("tools", "domain"),
    [
        (["bash"], "terminal"),
        (["bash", "read_file"], "swe"),
        (["str_replace_editor"], "swe"),
        (["web_search", "web_extractor"], "search"),
        (["search", "book_flight"], "mcp"),
        (["mcp__playwright__browser_click"], "web"),
        (["computer"], "os"),
        (["mobile_use"], "android"),
    ],
)
def test_the_domain_is_guessed_and_can_be_set(tmp_path, tools, domain):
    log = chat(*((tool, {"command": "x"}, "y") for tool in tools))
    assert read(tmp_path, log).trajectories[0].domain == domain
    assert read(tmp_path, log, domain="Mine").trajectories[0].domain == "mine"


def test_a_shell_call_is_typed_in_the_terminal_domain_only(tmp_path):
    log = chat(("bash", {"command": "ls"}, "a.txt"))
    (found,) = read(tmp_path, log).trajectories
    assert (pairs(found), found.initial_state, found.tools) == (
        [(json.dumps(keys_typed("ls\n")), "a.txt")],
        NO_SCREEN,
        (),
    )
    assert pairs(read(tmp_path, log, domain="swe").trajectories[0]) == [(call("bash", command="ls"), "a.txt")]


def test_a_broken_log_is_named_by_line(tmp_path):
    broken = {"messages": [{"role": "assistant", "tool_calls": [{"function": {}}]}]}
    with pytest.raises(InputError, match=r"log\.json:2: this looks like OpenAI chat, but it lacks the key 'name'"):
        read(tmp_path, chat(("f", {}, "x")), broken, chat(("f", {}, "y")))


def test_strays_and_talk_without_calls_are_counted(tmp_path):
    loaded = read(tmp_path, chat(("f", {}, "x")), {"event": "done"}, {"messages": [said("user", "hi")]})
    assert [note.first[-2:] for note in loaded.notes] == [":2", ":3"]


def terminus_step(screen, *keystrokes, written=False, **keys):
    calls = [{"function_name": "bash_command", "arguments": typed} for typed in keys_typed(*keystrokes)]
    reply = json.dumps({"analysis": "private", "commands": keys_typed(*keystrokes), "task_complete": not keystrokes})
    action = {"message": reply} if written else {"tool_calls": calls}
    return {"source": "agent", "observation": {"results": [{"content": screen}]}} | action | keys


@pytest.mark.parametrize("later", ["a.json", "z.json"])
def test_terminus_batches_and_continuations(tmp_path, later):
    first = [
        {
            "source": "user",
            "message": "Rules.\nTask Description:\nTidy.\nCurrent terminal state:\nCurrent Terminal Screen:\n$",
        },
        terminus_step("Previous response had parsing errors:\nERROR", "rm -r /\n", written=True),
        terminus_step("New Terminal Output:\n\n$ cd a\n$ ls\nb\n", "cd a\n", "ls\n"),
    ]
    second = [
        first[2] | {"is_copied_context": True},
        terminus_step("New Terminal Output:\n$ pwd\n/a", "pwd\n", written=True),
        terminus_step("New Terminal Output:\nAre you sure you want to mark the task as complete?", written=True),
    ]
    write_jsonl(tmp_path / "tidy__x1/agent/m.json", {"steps": first, "continued_trajectory_ref": later})
    write_jsonl(tmp_path / "tidy__x1/agent" / later, {"steps": second})
    (found,) = load(tmp_path).trajectories
    assert [(json.loads(action), screen) for action, screen in pairs(found)] == [
        (keys_typed("cd a\n", "ls\n"), "$ cd a\n$ ls\nb"),
        (keys_typed("pwd\n"), "$ pwd\n/a"),
    ]
    assert (found.domain, found.task, found.initial_state, found.group) == ("terminal", "Tidy.", "$", "tidy")


def test_atif_references_stay_in_the_logs_folder_and_may_loop(tmp_path):
    steps = [terminus_step("New Terminal Output:\n$ ls", "ls\n")]
    write_jsonl(tmp_path / "outside.json", {"steps": steps})
    write_jsonl(tmp_path / "in/a.json", {"steps": steps, "continued_trajectory_ref": "b.json"})
    write_jsonl(tmp_path / "in/b.json", {"steps": steps, "continued_trajectory_ref": "a.json"})
    write_jsonl(tmp_path / "in/c.json", {"steps": steps, "continued_trajectory_ref": "../outside.json"})
    loaded = load(tmp_path / "in")
    assert [len(found.turns) for found in loaded.trajectories] == [2, 1]
    assert list(noted(loaded)) == ["Skipped references to a trajectory file that is not beside the log"]


def test_an_atif_sub_agent_has_its_own_trajectory_in_the_same_group(tmp_path):
    helper = {"session_id": "helper", "steps": [terminus_step("$ id", "id\n")]}
    log = {"session_id": "main", "steps": [terminus_step("$ ls", "ls\n")], "subagent_trajectories": [helper]}
    assert [(one.id, one.group) for one in read(tmp_path, log).trajectories] == [("main", "main"), ("helper", "main")]


def test_terminus_as_plain_chat(tmp_path):
    reply = "<think>private</think>" + json.dumps({"analysis": "private", "commands": keys_typed("ls\n")})
    log = [said("user", "Tidy."), said("assistant", reply), said("user", "New Terminal Output:\n$ ls\nb")]
    assert pairs(read(tmp_path, log).trajectories[0]) == [(json.dumps(keys_typed("ls\n")), "$ ls\nb")]


def test_claude_code_side_chains_are_told_apart(tmp_path):
    def line(uuid, parent, role, block):
        return {
            "uuid": uuid,
            "parentUuid": parent,
            "isSidechain": uuid[0] != "m",
            "sessionId": "s",
            "message": said(role, [block]),
        }

    uses = [
        line(f"{n}1", None, "assistant", {"type": "tool_use", "id": n, "name": "Read", "input": {"f": n}})
        for n in "mab"
    ]
    results = [
        line(f"{n}2", f"{n}1", "user", {"type": "tool_result", "tool_use_id": n, "content": n * 2}) for n in "abm"
    ]
    found = read(tmp_path, *uses, *results, uses[0], results[2]).trajectories
    assert [pairs(one) for one in found] == [[(call("Read", f=n), n * 2)] for n in "mab"]
    assert {one.group for one in found} == {"s"}


def test_swe_agent(tmp_path):
    steps = [
        {"action": "ls\n", "observation": "", "thought": "private", "state": '{"working_dir": "/repo"}'},
        {"action": " ", "observation": "Exit due to cost"},
    ]
    history = [said("user", "A demonstration") | {"is_demo": True}, said("user", "Fix it")]
    (found,) = read(tmp_path, {"trajectory": steps, "history": history}, name="a__b-1.traj").trajectories
    assert pairs(found) == [(call("bash", command="ls"), "")]
    assert (found.task, found.group, found.initial_state) == ("Fix it", "a__b-1", "Working directory: /repo")


def test_mini_swe_agent_with_fenced_commands(tmp_path):
    log = [
        said("user", "Fix it"),
        said("assistant", "```bash\nls\n```\n```bash\npwd\n```"),
        said("user", "Please give exactly one action."),
        said("assistant", "THOUGHT: private\n```bash\nls\n```"),
        said("user", "<returncode>0</returncode>"),
    ]
    assert pairs(read(tmp_path, log).trajectories[0]) == [(call("bash", command="ls"), "<returncode>0</returncode>")]


def test_old_openhands_pairs_by_position(tmp_path):
    history = [
        [{"action": "run", "args": {"command": "ls", "thought": "private"}}, {"observation": "run", "content": "a"}],
        [{"action": "message", "args": {"content": "done"}}, {"observation": "error", "content": "stray"}],
    ]
    assert pairs(read(tmp_path, {"history": history}).trajectories[0]) == [(call("run", command="ls"), "a")]


def test_tagged_chat_with_xml_calls_and_a_result_that_quotes_the_tag(tmp_path):
    written = "<tool_call><function=visit><parameter=url>\nx\n</parameter></function></tool_call>"
    log = {"messages": [said("assistant", written), said("user", "<tool_response>a</tool_response>b</tool_response>")]}
    (found,) = read(tmp_path, log | {"answer": [["Oslo"]]}).trajectories
    assert (pairs(found), found.answer) == ([(call("visit", url="x"), "a</tool_response>b")], "Oslo")


def test_otel_sub_agents_errors_and_other_attribute_names(tmp_path):
    def span(id, parent, attributes, **keys):
        return {"traceId": "t", "spanId": id, "parentSpanId": parent, "name": "x", "attributes": attributes} | keys

    agent, tool = {"gen_ai.operation.name": "invoke_agent"}, {"openinference.span.kind": "TOOL", "tool.name": "f"}
    spans = [
        span("1", "", agent),
        span("2", "1", tool | {"input.value": '{"n": 1}', "output.value": "one"}),
        span("3", "2", agent),
        span("4", "3", tool | {"input.value": '{"n": 2}'}, status={"message": "boom"}),
    ]
    found = read(tmp_path, *spans).trajectories
    assert [(pairs(one), one.group) for one in found] == [
        ([(call("f", n=1), "one")], "t"),
        ([(call("f", n=2), "boom")], "t"),
    ]


def test_webarena_takes_the_next_page_as_the_result(tmp_path):
    def step(id, page, action):
        prompt = f"OBSERVATION:\n{page}\nURL: /{page}\nOBJECTIVE: Buy tea.\nPREVIOUS ACTIONS:\n1: None"
        return {
            "id": id,
            "messages": [said("user", prompt), said("assistant", f"Not ```hover [9]``` but ```{action}``````")],
        }

    steps = [step("a", "home", "click [1]"), step("b", "cart", "go_back"), step("a", "tea", "stop [done]")]
    (found,) = read(tmp_path, *steps).trajectories
    assert (found.initial_state, found.task) == ("home\nURL: /home", "Buy tea.")
    assert pairs(found) == [("click [1]", "tea\nURL: /tea")]


def test_android_control(tmp_path):
    box = {"x_min": 1, "y_min": 2, "x_max": 3, "y_max": 4}
    button = {"class_name": "a.Button", "text": "OK", "tooltip": None, "is_clickable": True, "is_enabled": False}
    trees = [[{"text": "Hi"}], [button | {"bbox_pixels": box}]]
    (found,) = read(tmp_path, {"goal": "Go", "accessibility_trees": trees, "actions": [{"x": 1}]}).trajectories
    assert (found.domain, found.initial_state) == ("android", '[0] View text="Hi"')
    assert pairs(found) == [('{"x": 1}', '[0] Button text="OK" bounds=[1,2][3,4] clickable disabled')]
