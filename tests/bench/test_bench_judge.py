import json

import pytest

from tests.support.bench import DIMENSIONS, MARKER, judgement, make_checkout, make_row, read_rows, run, write_rows
from tests.support.server import STREAMED, Answer, Fault, ScriptedServer


@pytest.fixture
def judge(tmp_path):
    make_checkout(tmp_path / "repo")

    def call(server, rows, *more, reference=True):
        path = write_rows(tmp_path / "predictions.jsonl", rows)
        flags = ("--judge-base-url", server.url, "--judge-model", "j", "--output-dir", tmp_path / "out", *more)
        result = run("judge", "--predictions", path, *flags, *(("--reference-repo", tmp_path / "repo") * reference))
        judged = tmp_path / "out" / "judged.jsonl"
        return result, read_rows(judged) if judged.exists() else None

    return call


def test_sends_the_scripts_request_and_writes_its_fields(judge, monkeypatch, tmp_path):
    monkeypatch.setenv("OPENAI_API_KEY", "from-the-environment")
    gen = f"<think>hm</think><predicted_observation>\n{MARKER}\n{{guess}} </think>\n</predicted_observation>"
    row = make_row(turn=2, total=3, gen=gen, mine=[1])
    with ScriptedServer(lambda body: judgement(4, format=5), api_key="from-the-environment") as server:
        result, [judged] = judge(server, [row])
    user = (
        "# Context (Historical Interactions):\n\n"
        f"### Turn 1\n**Action:**\n```\na 1\n```\n\nAnswer in tags.\n{MARKER}\nreal a 1\n\n\n"
        "|# Current Turn:\n\n### Turn 2\n**Action:**\n```\na 2\n```"
        "|**World Model Output (Simulated):**\n```\n{guess} </think>\n```"
        "|**Ground Truth (Real Output):**\n```\nreal a 2\n```|{as is}"
    )
    messages = [{"role": "system", "content": " Judge terminal {x}.\n\n"}, {"role": "user", "content": user}]
    assert server.requests == [
        {"model": "j", "messages": messages, "max_tokens": 32768, "temperature": 0.6, **STREAMED}
    ]
    assert judged.pop("judge_rubric_hash")
    assert judged == row | dict.fromkeys(DIMENSIONS, 4) | {
        "format": 5,
        "total_score": 4.2,
        "failed": 0.0,
        "strengths": ["fine"],
        "weaknesses": ["off, word: here"],
        "extracted_output": f"{MARKER}\n{{guess}} </think>",
        "judge_raw_output": judgement(4, format=5),
        "judge_model": "j",
        "judge_rubric": "reference",
    }
    assert result.exit_code == 0 and "Overall: 80.00" in result.stdout and "not comparable" not in result.stdout
    assert result.stdout == run("score", "--predictions", tmp_path / "out" / "judged.jsonl").stdout


def test_every_row_with_a_gen_is_judged_even_an_exact_or_a_repeated_one(judge):
    gens = ["real a 1", "real a 1", "<think>only this", "<predicted_observation></predicted_observation>"]
    with ScriptedServer(lambda body: judgement()) as server:
        _, rows = judge(server, [make_row(gen=gen) for gen in gens])
    assert len(server.requests) == 4
    assert [row["extracted_output"] for row in rows] == ["real a 1", "real a 1", "No output", ""]


def test_an_empty_gen_gets_two_fields_and_loses_an_earlier_judgement(judge):
    row = make_row(gen="", gen_status="cut_off")
    with ScriptedServer(lambda body: judgement()) as server:
        result, [judged] = judge(server, [row | {"total_score": 5, "format": 5, "failed": 0.0}])
    assert "max_tokens" in judged.pop("error_message") and judged == row | {"failed": 1.0}
    assert result.exit_code == 0 and not server.requests


@pytest.mark.parametrize("reference", [True, False])
def test_max_retries_counts_all_attempts_and_the_next_run_tries_afresh(judge, reference):
    replies = {"good": judgement(5), "bad": '{"scores": {"format": 5}}'}
    rows = [make_row(name, gen=f"guess-{name}") for name in replies]
    with ScriptedServer(lambda body: replies["good" if "guess-good" in str(body) else "bad"]) as server:
        result, judged = judge(server, rows, "--max-retries", 2, reference=reference)
        assert result.exit_code == 1 and len(server.requests) == 3 and "1 unscored" in result.stdout
        assert "2 attempts" in judged[1]["error_message"] and "format" not in judged[1]
        assert (judged[1]["total_score"], judged[1]["failed"], judged[1]["extracted_output"]) == (0, 1.0, "guess-bad")
        first, second = (body["messages"] for body in server.requests if "guess-bad" in str(body))
        assert (first == second) == reference

        replies["bad"] = judgement(3)
        for _ in range(2):
            result, judged = judge(server, rows, "--max-retries", 2, reference=reference)
            assert result.exit_code == 0 and len(server.requests) == 4
            assert [row["total_score"] for row in judged] == [5, 3] and "error_message" not in judged[1]


@pytest.mark.parametrize(
    ("reply", "calls", "message"),
    [
        (judgement(9), 3, "could not be read"),
        (judgement(True), 3, "could not be read"),
        (Answer(judgement()[:60], finish="length"), 3, "max_tokens"),
        (Fault(400), 1, "call to the judge failed"),
    ],
)
def test_a_failed_judgement_is_no_score(judge, reply, calls, message):
    with ScriptedServer(lambda body: reply) as server:
        result, [row] = judge(server, [make_row(gen="x")])
    assert row["failed"] == 1.0 and message in row["error_message"]
    assert result.exit_code == 1 and len(server.requests) == calls


def test_our_rubrics_say_that_they_are_not_the_papers(judge, caplog):
    with ScriptedServer(lambda body: judgement(5, factuality=1)) as server:
        result, rows = judge(server, [make_row(gen="x"), make_row(task="chess", gen="x")], reference=False)
        as_json, _ = judge(server, [make_row(gen="x")], "--json", reference=False)
    assert "not comparable with the paper's" in result.stdout and json.loads(as_json.stdout)["comparable"] is False
    assert [(row["judge_rubric"], row["total_score"]) for row in rows] == [("terminal", 4.2), ("custom", 4.2)]
    assert "'chess' has no rubric of its own" in caplog.text


@pytest.mark.parametrize(
    ("row", "message"),
    [
        (make_row(task="chess", gen="x"), "'chess' has no reference judge"),
        (make_row(gen=["x"]), "predictions.jsonl:1: `gen` must be text"),
        (make_row(gen="x", response=[]), "predictions.jsonl:1: turn_idx is 1, but `response` has 0"),
        (make_row(), "no row has a `gen`"),
    ],
)
def test_bad_predictions_are_refused_before_any_call(judge, row, message):
    with ScriptedServer(lambda body: judgement()) as server:
        result, judged = judge(server, [row])
    assert result.exit_code == 2 and message in result.stderr and not server.requests and judged is None


def test_a_wrong_key_stops_the_run(judge):
    with ScriptedServer(lambda body: judgement(), api_key="right") as server:
        result, judged = judge(server, [make_row(gen="x")], "--judge-api-key", "wrong")
    assert result.exit_code == 2 and "--judge-api-key" in result.stderr and judged is None
