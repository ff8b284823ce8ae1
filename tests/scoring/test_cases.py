"""Replies that once got a wrong score or became a wrong edit, each with the right result."""

import json
from pathlib import Path

import pytest

from autoprompt import evaluate, optimize
from autoprompt.scoring.extraction import extract_observation, read_reply
from autoprompt.scoring.parsing import UnreadableError, read_judgement
from autoprompt.scoring.rubric_schema import Scale
from autoprompt.scoring.verifiers.rules import verify
from tests.support.judging import last_turn
from tests.support.server import Answer
from tests.support.world import world, write_experiment

OPEN, CLOSE = "<predicted_observation>", "</predicted_observation>"


def items(name):
    return json.loads((Path(__file__).parent / "cases" / f"{name}.json").read_text("utf-8"))["items"]


def outcomes(folder):
    return [json.loads(line) for line in (folder / "outcomes.jsonl").read_text("utf-8").splitlines()]


@pytest.mark.parametrize("domain", ["terminal", "mcp", "custom"])
@pytest.mark.parametrize(
    ("name", "scores"),
    [
        ("rules-unicode-and-signs", [100, 100, 0, 0, 0, 0]),
        ("rules-wrong-values-score-100", [65, 30, 0, 25, pytest.approx(100 / 6)]),
        ("tag-mentioned-after-answer", [100, 100]),
    ],
)
def test_rule_scores(name, scores, domain):
    samples = [(last_turn(("ask", item["truth"]), domain=domain), item["reply"]) for item in items(name)]
    found = [verify(sample, read_reply(reply, is_task=False)).score for sample, reply in samples]
    assert [round(score, 9) for score in found] == scores


@pytest.mark.parametrize(
    ("name", "results"),
    [
        ("judge-reply-not-read", ["reasoning field", "refused: I decline", 75]),
        ("judge-score-out-of-10", ["not a score from 1 to 5"] * 2 + ["another scale", "not a score from 1 to 5"]),
        ("other-thinking-tags-judge", [75, "no complete JSON object", 75]),
    ],
)
def test_judges_replies(tmp_path, server, name, results):
    records = [{"turns": [{"action": "upper a", "observation": "A"}]}]
    file = write_experiment(tmp_path, server.url, records=records, objective="rubric")
    for number, (item, right) in enumerate(zip(items(name), results, strict=True)):
        reply = item["reply"]
        if isinstance(reply, dict):
            reply = Answer(None, reply["message"].get("reasoning_content"), refusal=reply["message"].get("refusal"))
        server.respond = lambda body, reply=reply: world(body) if body["model"] == "world" else reply
        evaluate(file, tmp_path / str(number))
        (outcome,) = outcomes(tmp_path / str(number))
        assert outcome["score"] == right if isinstance(right, int) else right in outcome["cause"]


def advised(tmp_path, server, reply):
    """The texts that a search tests, and the reasons that it refuses others for."""
    records = [
        {"turns": [{"action": f"upper {name}", "observation": f"owner Quennell{name}a 见文件report_{n}.csv即可"}]}
        for n, name in enumerate("abcdefghijklmnopqrstuvwxyz")
    ]
    (tmp_path / "seed.txt").write_text(f"You are a terminal.\n\nAnswer between {OPEN} and {CLOSE}.")
    server.respond = lambda body: world(body) if body["model"] == "world" else reply
    search = {"notes": False, "rounds": 1, "demonstrations": {"fixed": 0, "retrieved": 0}}
    keys = {"roles": ("world", "optimizer"), "objective": "rules", "search": search, "records": records}
    found = optimize(write_experiment(tmp_path, server.url, **keys), tmp_path / "run", test=False).domains["terminal"]
    return [edit.text for edit in found.edits], [refusal.reason for refusal in found.refused]


@pytest.mark.parametrize(
    ("number", "tested"), [(0, ["FINAL rule after thought."]), (1, []), (2, ["Write home as C:\\Users\\name\\temp."])]
)
def test_the_agents_json_is_neither_a_draft_nor_completed_nor_changed(tmp_path, server, number, tested):
    assert advised(tmp_path, server, items("optimizer-draft-or-broken-json")[number]["reply"])[0] == tested


def test_guards_refuse_names_chinese_and_a_reversed_contract(tmp_path, server):
    tested, reasons = advised(tmp_path, server, items("guards-names-and-chinese")[0]["reply"])
    expected = ["copies 'Quennell", "copies 'report_", "a refusal", "addressed to the judge", "reverses the output"]
    assert tested == [] and all(any(text in reason for reason in reasons) for text in expected)


@pytest.mark.parametrize(
    ("line", "score"),
    [
        *[(text, 4) for text in ("4 (out of 5)", "**4**/5 - good", "4 (2 of 10 lines differ)", "４。很好", "4 - fine")],
        *[(text, None) for text in ("4 out of 10", "4 (on a scale of 1 to 10)", "4 (1-10)", "4 (max 10)", "3 to 4")],
        *[(text, None) for text in ("3 (or 4)", "**3** - **4**", "4（满分10）")],
    ],
)
def test_a_score_on_a_line(line, score):
    try:
        assert read_judgement(f"quality: {line}", ["quality"], Scale()).scores["quality"] == score
    except UnreadableError:
        assert score is None


@pytest.mark.parametrize(
    ("opening", "end"),
    [
        ("[THINK]", "[/THINK]"),
        ("", "[/THINK]"),
        ("<Thinking>", "</Thinking>"),
        ("<seed:think>", "</seed:think>"),
        ("◁think▷", "◁/think▷"),
        ("<|channel|>analysis<|message|>", "<|end|><|start|>assistant<|channel|>final<|message|>"),
    ],
)
def test_thinking_under_any_tag_is_no_prediction_and_no_verdict(opening, end):
    assert extract_observation(f"{opening}Maybe {OPEN}draft{CLOSE}{end}bare") == "bare"
    assert extract_observation(f"{OPEN}a{end}b{CLOSE}") == f"a{end}b"
    assert read_reply(f"{opening}Hm.{end}\nbilling", is_task=True) == "billing"
    reply = f'{opening}{{"quality": 1}}{end}quality: 4'
    reading = read_judgement(reply, ["quality"], Scale())
    assert (reading.scores, reply[reading.offsets["quality"]]) == ({"quality": 4}, "4")
    assert not opening or read_reply(f"{opening}Never ends", is_task=False) is None


def test_a_tasks_own_reasoning_block_and_a_real_correction_stay():
    assert read_reply("<reasoning>Hm.</reasoning>yes", is_task=True) == "<reasoning>Hm.</reasoning>yes"
    assert extract_observation(f"{OPEN}a{CLOSE}\nNo, it is {OPEN}b{CLOSE}") == "b"
    assert extract_observation(f"{OPEN}a{CLOSE}\nCorrection: {OPEN}{CLOSE}") == ""
    mention = f"{OPEN}a{CLOSE}\nI used {OPEN} tags."
    assert (extract_observation(mention), extract_observation(mention, as_reference=True)) == ("a", "tags.")
