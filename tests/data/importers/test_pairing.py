"""Which result belongs to which call, which episodes belong together, and readers of other kinds."""

import json
import subprocess
import sys

import pytest

from autoprompt import InputError, evaluate, load_result, show
from autoprompt.compat.importers.readers import READERS
from autoprompt.data.reading import using_readers
from tests.support.cli import invoke
from tests.support.data_files import call, load, noted, pairs, write_jsonl
from tests.support.log_writers import said
from tests.support.world import write_experiment


def read(tmp_path, *records, **keys):
    return load(write_jsonl(tmp_path / "log.json", *records), **keys)


def asks(*names):
    return said("assistant", None, tool_calls=[{"name": name, "arguments": {"n": n}} for n, name in enumerate(names)])


def test_one_result_for_several_calls_keeps_them_together(tmp_path):
    (found,) = read(tmp_path, [asks("tide", "wind"), said("tool", '["4.1 m", "18 knots"]')]).trajectories
    assert pairs(found) == [(f"[{call('tide', n=0)}, {call('wind', n=1)}]", '["4.1 m", "18 knots"]')]
    assert (found.domain, [tool["name"] for tool in found.tools]) == ("mcp", ["tide", "wind"])


@pytest.mark.parametrize(
    ("messages", "count"),
    [
        ([asks("tide", "wind", "fog"), said("tool", "a"), said("tool", "b")], 2),
        ([asks("tide", "tide"), said("tool", "a", name="tide")], 1),
        ([asks("tide"), asks("wind"), said("tool", "a")], 1),
    ],
)
def test_what_stays_ambiguous_is_skipped_and_counted(tmp_path, messages, count):
    loaded = read(tmp_path, [*messages, asks("last"), said("tool", "sure")])
    assert pairs(loaded.trajectories[0]) == [(call("last", n=0), "sure")]
    assert noted(loaded)["Skipped results that could answer more than one call"] == count


def test_a_named_result_leaves_the_other_call_unanswered(tmp_path):
    (found,) = read(tmp_path, [asks("tide", "wind"), said("tool", "18 knots", name="wind")]).trajectories
    assert pairs(found) == [(call("wind", n=1), "18 knots")]


def test_less_common_items_of_the_responses_api(tmp_path):
    items = [
        {"type": "code_interpreter_call", "id": "a", "status": "completed", "code": "1+1", "outputs": [{"logs": "2"}]},
        {"type": "file_search_call", "id": "b", "status": "completed", "queries": ["tide"], "results": []},
        {"type": "tool_search_call", "call_id": "c", "arguments": {"query": "sea"}},
        {"type": "tool_search_output", "call_id": "c", "tools": [{"name": "tide"}]},
        {"type": "custom_tool_call", "call_id": "d", "name": "patch", "input": "*** Begin"},
        {"type": "custom_tool_call_output", "call_id": "d", "output": "Done"},
        {"type": "function_call", "callId": "e", "name": "tide", "arguments": "{}"},
        {"type": "function_call_result", "callId": "e", "output": {"type": "text", "text": "4.1 m"}},
    ]
    (found,) = read(tmp_path, items).trajectories
    assert [turn.observation for turn in found.turns] == ["2", "[]", '[{"name": "tide"}]', "Done", "4.1 m"]
    assert found.turns[0].action == call("code_interpreter", code="1+1")


def test_a_code_block_in_ordinary_chat_is_no_call(tmp_path):
    talk = [said("user", "How do I list files?"), said("assistant", "```bash\nls\n```"), said("user", "Thanks!")]
    talk += [said("assistant", "Action: try it."), said("user", "I will.")]
    with pytest.raises(InputError, match="no tool call was found"):
        read(tmp_path, talk)


def test_written_calls_keep_their_documentation_and_take_no_nudge_for_a_result(tmp_path):
    system = "---- BEGIN FUNCTION #1: view ----\nDescription: Shows a file.\n---- END FUNCTION #1 ----"
    view = said("assistant", "<function=view>\n<parameter=path>a</parameter>\n</function>")
    talk = [said("system", system), said("user", "Fix it."), view, said("user", "EXECUTION RESULT of [view]:\nx = 1")]
    (found,) = read(tmp_path, [*talk, view, said("user", "Please go on.")]).trajectories
    assert pairs(found) == [(call("view", path="a"), "x = 1")]
    assert found.tools == ({"name": "view", "description": "Shows a file."},)


def span(trace, id, parent, kind, **attributes):
    values = {"openinference.span.kind": kind} | {key.replace("_", "."): value for key, value in attributes.items()}
    return {"trace_id": trace, "span_id": id, "parent_span_id": parent, "name": id, "attributes": values}


def test_a_graphs_agent_node_is_no_sub_agent_and_a_chain_inside_a_tool_is(tmp_path):
    spans = [
        span("t", "graph", "", "CHAIN", input_value='{"messages": [{"type": "human", "content": "Count."}]}'),
        span("t", "agent", "graph", "AGENT"),
        span(
            "t", "ask", "graph", "TOOL", input_value="crates", output_value="content='31' name='ask' tool_call_id='c'"
        ),
        span("t", "inner", "ask", "CHAIN"),
        span("t", "count", "inner", "TOOL", output_value="31 crates"),
    ]
    lead, helper = read(tmp_path, *spans).trajectories
    assert (lead.task, [turn.observation for turn in lead.turns], pairs(helper)) == (
        "Count.",
        ["31"],
        [(call("count"), "31 crates")],
    )


def test_sessions_of_one_task_share_a_group_across_files(tmp_path):
    task = "Count the crates in the harbour. " * 5
    for name, session, question in (("a", "s1", task), ("b", "s1", "And now?"), ("c", "s2", task), ("d", "s3", "Hi")):
        root = span(name, "root", "", "AGENT", input_value=question, session_id=session)
        write_jsonl(tmp_path / f"{name}.json", root, span(name, "count", "root", "TOOL", output_value=name))
    assert [each.group for each in load(tmp_path).trajectories] == ["s1", "s1", "s1", "s3"]


@pytest.mark.slow
def test_a_trace_that_the_real_mlflow_wrote(tmp_path):
    program = """
import json, mlflow, sys
mlflow.set_tracking_uri("sqlite:///mlflow.db")
@mlflow.trace(span_type="TOOL")
def tide(port):
    return {"height": len(port)}
@mlflow.trace(span_type="AGENT")
def agent(question):
    mlflow.update_current_trace(metadata={"mlflow.trace.session": "talk"})
    return [tide("Northby"), tide(port="Ness")]
agent("Tides?")
open("trace.json", "w").write(mlflow.get_trace(mlflow.get_last_active_trace_id(), flush=True).to_json())
"""
    quiet = {"MLFLOW_DISABLE_TELEMETRY": "true", "HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, env=quiet, check=True, capture_output=True)
    (found,) = load(tmp_path / "trace.json").trajectories
    assert pairs(found) == [
        (call("tide", port="Northby"), '{"height": 7}'),
        (call("tide", port="Ness"), '{"height": 4}'),
    ]
    assert (found.task, found.group) == ("Tides?", "talk")


def test_an_inspect_log_packed_with_zstandard(tmp_path):
    zipfile = pytest.importorskip("backports.zstd.zipfile")
    failed = said("tool", "", function="tide", error={"type": "timeout", "message": "Too slow."})
    with zipfile.ZipFile(tmp_path / "a.eval", "w", zipfile.ZIP_ZSTANDARD) as archive:
        archive.writestr("header.json", json.dumps({"eval": {"task": "ports"}}))
        for epoch in (1, 2):
            sample = {"id": 7, "epoch": epoch, "messages": [asks("tide"), failed]}
            archive.writestr(f"samples/7_epoch_{epoch}.json", json.dumps(sample))
    found = load(tmp_path).trajectories
    assert [(each.group, pairs(each)) for each in found] == 2 * [("ports/7", [(call("tide", n=0), "Error: Too slow.")])]


IMPORTER = """
def read(path):
    if path.suffix != ".log":
        return None
    lines = [line.split(" -> ") for line in path.read_text().splitlines()]
    return [{"id": path.stem, "turns": [{"action": asked, "observation": got} for asked, got in lines]}]
"""


def test_a_users_importer_reads_its_own_files_and_leaves_the_others(tmp_path):
    (tmp_path / "mine.py").write_text(IMPORTER)
    write_jsonl(tmp_path / "logs/chat.json", [asks("tide"), said("tool", "4.1 m")])
    (tmp_path / "logs/a.log").write_text("login -> token=abc123def456\n")
    command = (
        "data",
        "import",
        tmp_path / "logs",
        "-o",
        tmp_path / "out.jsonl",
        "--importer",
        f"{tmp_path}/mine.py:read",
    )
    assert invoke(*command).exit_code == 0
    assert list(map(pairs, load(tmp_path / "out.jsonl").trajectories)) == [
        [("login", "token=<masked-1>")],
        [(call("tide", n=0), "4.1 m")],
    ]
    (tmp_path / "logs/a.log").write_text("no arrow\n")
    refused = invoke(*command)
    assert refused.exit_code == 2 and "a.log: the importer failed" in refused.stderr and "mine.py:6" in refused.stderr


def test_a_run_on_logs_that_format_1_misread_still_opens(tmp_path, server):
    log = [asks("tide", "wind"), said("tool", "18 knots", tool_name="wind"), said("tool", "4.1 m", tool_name="tide")]
    server.respond = lambda body: "4.1 m"
    file = write_experiment(tmp_path, server.url, records=[{"messages": log}], objective="rules")
    with using_readers(READERS):
        old = evaluate(file, tmp_path / "run")
    assert evaluate(file, tmp_path / "run", replay=True) == evaluate(file, tmp_path / "run") == old
    (tmp_path / "run/inputs.jsonl.gz").unlink()  # format 1 kept none
    assert len(show(tmp_path / "run").samples) == 2 and load_result(tmp_path / "run") == old
    assert len(server.requests) == 2
    write_jsonl(tmp_path / "data.jsonl", {"messages": [asks("fog"), said("tool", "thick")]})
    with pytest.raises(InputError, match="the data of mcp"):
        evaluate(file, tmp_path / "run")
