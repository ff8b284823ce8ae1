"""`kind: task` sends what the user's own application would, and its winner can be deployed."""

import gzip
import json

import pandas
import pytest
from hypothesis import given
from hypothesis import strategies as st

import autoprompt
from autoprompt import InputError
from autoprompt.run.loading import load_inputs
from tests.support import tickets, world
from tests.support.tickets import Recorder, experiment

pytestmark = pytest.mark.slow


def chat(*texts):
    roles = {"s": "system", "u": "user", "a": "assistant"}
    return [{"role": roles[text[0]], "content": text} for text in texts]


def sent(tmp_path, **keys):
    model = Recorder(lambda messages: "ok")
    result = autoprompt.evaluate(experiment(model, **keys), tmp_path / "run")
    return sorted(model.requests, key=json.dumps), result


TEXTS = st.lists(
    st.sampled_from([*"{}%# \t\r\n`-aé", "{demonstrations}", "{# turns: plain #}", "{{", "{%", "{#", "```", "\n\n"])
).map(lambda p: "x".join(["".join(p)] * 2))


@given(TEXTS, TEXTS)
def test_the_request_is_the_prompt_and_the_input_byte_for_byte(prompt, text):
    keys = experiment(prompt=prompt, data=[{"input": text, "output": "a", "instruction": "b", "domain": "c/d"}])
    (domain,) = load_inputs(autoprompt.load_experiment(keys)).domains
    (sample,) = domain.samples.values()
    assert [(m.role, m.content) for m in domain.seed.messages(sample)] == [("system", prompt), ("user", text)]


@pytest.mark.parametrize(
    ("reply", "scored"),
    [
        (" <think>a</think>\n yes\n", "yes"),
        ("a</think>yes", "yes"),
        ("Use <think> and </think> tags.",) * 2,
        ("a <predicted_observation>b</predicted_observation>",) * 2,
        ("**Environment Observation:** a",) * 2,
    ],
)
def test_the_whole_reply_is_scored(tmp_path, reply, scored):
    keys = experiment(lambda messages: reply, data=[{"input": "q", "output": scored}])
    assert autoprompt.evaluate(keys, tmp_path).score == 100


@pytest.mark.parametrize("form", ["frame", "csv", "parquet"])
def test_columns_fill_the_user_message(tmp_path, form):
    frame = pandas.DataFrame({"Subject line": ["{body}"], "body": ["a, b\nc"], "n": [7], "Team": ["ok"]})
    frame.to_csv(tmp_path / "t.csv", index=False, sep=";")
    frame.to_parquet(tmp_path / "t.parquet")
    data = frame if form == "frame" else tmp_path / f"t.{form}"
    message = 'Subject: {Subject line}\n{body}\n{{"n": {n}}}'
    requests, result = sent(tmp_path, data=data, user_message=message, columns={"output": "team"})
    assert requests[0][1] == {"role": "user", "content": 'Subject: {body}\na, b\nc\n{"n": 7}'} and result.score == 100
    assert autoprompt.load_prompt(result).messages(frame.iloc[0]) == requests[0]
    with pytest.raises(InputError, match="input: no column `subject_line` among body"):
        autoprompt.load_prompt(result).messages({"body": "b"})


def test_chats_are_sent_as_they_were_held(tmp_path):
    data = [
        {"messages": chat("seed", "u1", "a1", "u2", "a2")},
        {"messages": chat("seed", "a greeting", "u3", "u4", "a4")},
        {"messages": chat("seed", "u5"), "output": "ok"},
        {"prompt": chat("seed", "u6"), "output": chat("a6")},
        {"messages": [*chat("seed", "u7"), {"role": "assistant", "content": None, "tool_calls": [{"id": "1"}]}]},
        {"messages": [{"role": "user", "content": [{"type": "image_url", "image_url": "x"}]}, *chat("a8")]},
    ]
    requests, result = sent(tmp_path, data=data, prompt=None)
    held = [("u1",), ("u1", "a1", "u2"), ("a greeting", "u3", "u4"), ("u5",), ("u6",)]
    assert requests == sorted((chat("seed", *texts) for texts in held), key=json.dumps)
    assert sorted(autoprompt.load_table(result)["observation"]) == ["a1", "a2", "a4", "a6", "ok"]
    assert result.domains["custom"].prompt == "seed"
    assert [w for w in result.warnings if "Skipped" in w] == [
        "Skipped conversations with tool calls, which need `kind: world`: 1 (data[4]).",
        "Skipped conversations with more than text, or with a later system message: 1 (data[5]).",
    ]


def test_a_prompt_replaces_a_shared_system_message_and_follows_those_that_differ(tmp_path):
    same = [chat("s1", "u1", "a"), chat("s1", "u2", "a")]
    assert sent(tmp_path / "a", data=same, prompt="s2")[0] == [chat("s2", "u1"), chat("s2", "u2")]
    requests, result = sent(tmp_path / "b", data=[chat("s1", "u1", "a"), chat("s2", "u2", "a")], prompt="more")
    assert requests == [chat("s1\n\nmore", "u1"), chat("s2\n\nmore", "u2")]
    assert any("different system messages" in warning for warning in result.warnings)
    assert autoprompt.load_prompt(result).messages("u", system_prompt="s3") == chat("s3\n\nmore", "u")


def test_chat_without_kind_says_how_to_read_it(tmp_path):
    with pytest.raises(InputError, match="set `kind: task`"):
        sent(tmp_path, data=[chat("u", "a")], kind="world")


def test_rows_need_no_expected_output_for_a_judge_or_a_metric(tmp_path):
    data = [{"input": f"Write poem {n}", "most": n % 2 * 5} for n in range(10)]

    def short(sample, prediction):
        return sample.expected is None and len(prediction) <= sample.row["most"]

    assert sent(tmp_path / "a", data=data, metric=short)[1].score == 50
    judge = Recorder(lambda messages: '{"scores": {"rhyme": 4}}')
    keys = {"data": data, "metric": None, "rubric": {"dimensions": {"rhyme": "Does it?"}}, "models": {"judge": judge}}
    for objective in (None, "hybrid"):
        judged = sent(tmp_path / str(objective), objective=objective, **keys)[1].domains["custom"]
        assert (judged.score, judged.rules, judged.no_model, judged.classification) == (75, None, None, None)
    shown = json.dumps(judge.requests[0])
    assert "Expected output:" not in shown and "simulat" not in shown and "observation" not in shown
    with pytest.raises(InputError, match="no expected output, which the rule score needs"):
        sent(tmp_path / "c", objective="rules", **keys)


def test_a_table_without_kind_says_which_layout_it_gets(tmp_path):
    requests, result = sent(tmp_path / "a", kind=None)
    assert "### Turn 1" in requests[0][1]["content"]
    assert "'### Turn 1' heading" in result.warnings[0] and "`kind: task`" in result.warnings[0]
    assert sent(tmp_path / "b", kind="world")[1].warnings == ()


@pytest.mark.parametrize("context", [60_000, 4000])
def test_the_agent_is_told_of_a_task(tmp_path, context):
    def answer(messages):
        if "parts" in messages[0]["content"]:
            return json.dumps({"parts": [{"section": "task", "text": "Route each ticket."}]})
        rule = tickets.RULES["shipping"]
        small = {"mistake": "It chose the wrong team.", "instruction": rule}
        return json.dumps(small) if context < 8000 else world.proposal(rule)

    agent, model = Recorder(answer), Recorder()
    search = {"proposer": None, "notes": True, "context_chars": context, "styles": "Short."}
    result = autoprompt.optimize(experiment(model, models={"optimizer": agent}, search=search), tmp_path)
    assert tickets.RULES["shipping"] in [edit.text for edit in result.domains["custom"].edits]
    assert "Expected:\\n```\\nshipping" in json.dumps(agent.requests)
    told = json.dumps(model.requests + agent.requests[1:]).lower()
    assert "an example:" in told
    assert [
        word for word in ("world model", "episode", "simulator", "environment", "observation") if word in told
    ] == []


def test_a_winner_that_retrieves_is_rendered_as_it_was_tested(tmp_path):
    model, search = Recorder(), {"proposer": None, "demonstrations": {"retrieved": 3}}
    result = autoprompt.optimize(experiment(model, search=search), tmp_path / "a")
    tuned, prompt = result.domains["custom"], autoprompt.load_prompt(result)
    assert (tuned.verdict, tuned.prompt_format, prompt.text) == ("improved", "jinja2", None)
    for text in autoprompt.load_table(result)["action"]:
        assert prompt.messages(text) in model.requests
    assert tickets.reply(prompt.messages("Where is my parcel?")) == "shipping"
    assert autoprompt.load_prompt(result, which="seed").text == tickets.SEED

    search |= {"plain_text": True, "ideas": tickets.RULES["shipping"]}
    plain = autoprompt.optimize(experiment(search=search), tmp_path / "b").domains["custom"]
    assert plain.prompt_format == "text" and [edit.kind for edit in plain.edits] == ["add"]
    with pytest.raises(InputError, match=r"search.plain_text: .* it retrieves"):
        autoprompt.sweep(experiment(search=search, sweep={"retrieved": [0, 2]}), tmp_path / "c")


def test_a_world_models_slots_and_history_are_rendered_as_they_were_sent(tmp_path):
    data = [record | {"initial_state": f"Host {n}", "task": "Go."} for n, record in enumerate(world.trajectories(2))]
    requests, result = sent(tmp_path, data=data, kind="world", prompt=None)
    prompt, (*earlier, last) = autoprompt.load_prompt(result), data[1]["turns"]
    history = [(turn["action"], turn["observation"]) for turn in earlier]
    assert prompt.messages(last["action"], history=history, initial_state="Host 1", task="Go.") in requests
    assert result.domains["terminal"].prompt_format == "jinja2"
    assert prompt.read("<think>a</think><predicted_observation>\nb\n</predicted_observation>") == "b"
    with pytest.raises(InputError, match="history: expected pairs"):
        prompt.messages("a", history=chat("u"))
    with pytest.raises(InputError, match=r"plain text cannot hold the seed.*initial_state"):
        sent(tmp_path / "b", data=data, kind="world", prompt=None, search={"plain_text": True})


def test_wrong_replies_are_counted_under_the_label_that_they_name(tmp_path):
    replies = ["spam", "It is not spam.", "Spam!", "spam or ham", "no idea", "ham", "<think>", "not spam"]
    labels = ["spam", "spam", "spam", "spam", "ham", "ham", "ham", "not spam"]
    data = [{"input": n, "output": label} for n, label in enumerate(labels)]
    keys = experiment(lambda messages: replies[int(messages[-1]["content"])], data=data)
    found = autoprompt.evaluate(keys, tmp_path).domains["custom"]
    assert found.classification.confusion == {
        "ham": {"ham": 1, "not spam": 0, "spam": 0, "(other)": 2},
        "not spam": {"ham": 0, "not spam": 1, "spam": 0, "(other)": 0},
        "spam": {"ham": 0, "not spam": 1, "spam": 1, "(other)": 2},
    }
    assert found.score == found.classification.accuracy == 37.5
    assert found.classification.macro_f1 == pytest.approx((50 + 200 / 3 + 40) / 3)


def test_rows_that_differ_in_a_column_all_count_and_stay_in_one_split(tmp_path):
    data = [{"input": f"Write slogan {n % 5}", "must": "ok" if n < 10 else f"word {n}", "n": n} for n in range(40)]
    _, result = sent(tmp_path, data=data + data[:1], metric=lambda sample, text: sample.row["must"] in text)
    scored = result.domains["custom"]
    assert (scored.samples, scored.trajectories, scored.score) == (40, 5, 25)


def test_a_run_keeps_neither_a_chats_credentials_nor_columns_that_nothing_reads(tmp_path):
    key = "sk-abcd1234abcd1234abcd1234abcd1234"
    data = [{"messages": chat(f"use {key}", "a")}, {"input": "b", "output": True, "phone": "555-0199"}]
    _, result = sent(tmp_path, data=data)
    stored = gzip.decompress((tmp_path / "run" / "inputs.jsonl.gz").read_bytes()).decode()
    assert "use <masked-1>" in stored and key not in stored and "555-0199" not in stored
    assert any("expected as true or false" in warning for warning in result.warnings)


def test_asking_for_retrieval_is_a_change_and_dumping_the_experiment_is_none(tmp_path):
    keys = experiment(search={"notes": True})
    first = autoprompt.optimize(keys, tmp_path, test=False)
    assert autoprompt.optimize(autoprompt.load_experiment(keys).model_dump(), tmp_path, test=False) == first
    with pytest.raises(InputError, match=r"demonstrations.retrieved was 0"):
        autoprompt.optimize(experiment(search={"notes": True, "demonstrations": {"retrieved": 3}}), tmp_path)


def test_without_a_metric_labels_are_read_and_an_idle_verifier_scores_nothing(tmp_path):
    keys = {"metric": None, "rubric": {"dimensions": {"a": "?"}}, "models": {"judge": lambda messages: '{"a": 1}'}}
    judged = autoprompt.evaluate(experiment(lambda messages: "Billing.", **keys), tmp_path / "a").domains["custom"]
    assert judged.classification.classes["billing"].recall == 100
    (tmp_path / "idle.py").write_text("def check(sample, prediction): return None")
    keys |= {"data": [{"input": "a"}], "judging": {"verifiers": f"{tmp_path}/idle.py:check"}}
    assert sent(tmp_path / "b", objective="hybrid", **keys)[1].score == 0
    assert sent(tmp_path / "c", objective="rules", **keys)[1].status == "incomplete"


def test_whole_labels_stay_whole_after_a_gap_and_columns_keep_their_case(tmp_path):
    frame = pandas.DataFrame({"Text": list("ABC"), "text": list("abc"), "output": [1, 0, None]}).dropna()
    model = Recorder(lambda messages: "1")
    assert autoprompt.evaluate(experiment(model, data=frame, user_message="{Text} {text}"), tmp_path).score == 50
    assert {messages[1]["content"] for messages in model.requests} == {"A a", "B b"}
