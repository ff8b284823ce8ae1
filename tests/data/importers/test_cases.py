"""Small logs that were once misread or refused, each with its right reading."""

import json
from pathlib import Path

import pytest

from autoprompt.errors import InputError
from tests.support.data_files import call, load, noted, pairs

CASES = Path(__file__).parent / "cases"
TIDE, WIND = (call("tide", port="Northby"), "4.1 m"), (call("wind", port="Northby"), "18 knots")
COUNT = (json.dumps([{"keystrokes": "wc -l a\n", "duration": 1.0}]), "3 a")
LIST = (call("bash", command="ls"), "cart.py")
RIGHT = {
    "alpaca-instruction/rows.json": [[("Name a sea bird.", "Puffin.")], [("Put into the plural.\n\ngull", "gulls")]],
    "binary-save-as-utf8/log.eval": [[TIDE]],
    "binary-save-as-utf8/rows.parquet": [[("2+2", "4")]],
    "codex-web-search-steals-output/session.jsonl": [[(call("exec_command", cmd="wc -l shop.lock"), "88 shop.lock")]],
    "inspect-log/log.json": [[TIDE]],
    "inspect-log/samples.jsonl": [[TIDE]],
    "langfuse-download/trace.json": [[TIDE, WIND]],
    "langfuse-read-as-table/observations.jsonl": [[TIDE, WIND]],
    "langfuse-read-as-table/trace.json": [[TIDE, WIND]],
    "mlflow-trace/trace.json": [[TIDE]],
    "named-results-out-of-order/chat.jsonl": [[TIDE, WIND], [(call("tide"), "2.7 m"), (call("wind"), "9 knots")]],
    "nested-conversations/tau2.json": [[TIDE]],
    "nested-conversations/toolbench.json": [[TIDE]],
    "openhands-events-without-source/output.jsonl": [[(call("run", command="wc -l a"), "3 a")]],
    "openinference-arguments/spans.json": [[(call("tide", port="Northby", days=2), "4.1 m"), WIND]],
    "openinference-subagents-merged/spans.json": [
        [(call("delegate", job="count crates"), "There are 31 crates.")],
        [(call("count", what="crates"), "31")],
    ],
    "otel-one-conversation/spans.json": [[(call("tide", day=day), f"{day}.1 m")] for day in range(4)],
    "other-cli-sessions/gemini.json": [[COUNT]],
    "other-cli-sessions/opencode.json": [[COUNT]],
    "pi-openclaw-session/session.jsonl": [[COUNT]],
    "sharegpt-parallel-calls/chat.json": [
        [(call("tide", port="Northby"), "Northby: 4.1 m"), (call("tide", port="Southby"), "Southby: 2.7 m")]
    ],
    "text-calls/fenced.jsonl": [[LIST]],
    "text-calls/xml.jsonl": [[LIST]],
    **{f"tool-call-blocks/{name}.jsonl": [[TIDE]] for name in ("azure", "bedrock", "llamafactory", "swift")},
}


@pytest.mark.parametrize("name", RIGHT)
def test_turns(name):
    assert list(map(pairs, load(CASES / name).trajectories)) == RIGHT[name]


def test_parts_of_one_conversation_share_a_group():
    agents = load(CASES / "openinference-subagents-merged/spans.json").trajectories
    assert {(each.group, each.task) for each in agents} == {("t1", "Count the crates.")}
    assert {each.group for each in load(CASES / "otel-one-conversation/spans.json").trajectories} == {"talk-1"}


def test_alpacas_question_is_no_steer_and_a_steer_is_pointed_out(tmp_path):
    assert not any(each.instruction for each in load(CASES / "alpaca-instruction/rows.json").trajectories)
    (tmp_path / "a.csv").write_text("instruction,input,output\nThe disk is full.,touch a,No space\n")
    loaded = load(tmp_path / "a.csv")
    assert loaded.trajectories[0].instruction == "The disk is full." and "hidden steer" in str(noted(loaded))


def test_a_refusal_says_what_was_seen_and_what_to_do(tmp_path):
    with pytest.raises(InputError, match=r"read as OpenAI chat.*no tool call was found.*kind: task.*--importer"):
        load(CASES / "chat-without-tools/train.jsonl")
    for source, message in (("log.eval", "a zip file. Unpack it"), ("rows.parquet", "a Parquet file. End its name")):
        (tmp_path / "log.json").write_bytes((CASES / "binary-save-as-utf8" / source).read_bytes())
        with pytest.raises(InputError, match=message):
            load(tmp_path / "log.json")
    (tmp_path / "log.eval").write_text("{}")
    with pytest.raises(InputError, match="cannot be read as an Inspect log"):
        load(tmp_path / "log.eval")
    (tmp_path / "traces.csv").write_text("id,timestamp,bookmarked,input,output\nt1,2026-01-05,false,Tide?,High.\n")
    with pytest.raises(InputError, match=r"read as Langfuse.*Export whole traces"):
        load(tmp_path / "traces.csv")
    assert len(load(tmp_path / "traces.csv", columns={"input": "input"}).trajectories) == 1
