"""Whole runs against models that cut, refuse, babble or have too little room."""

import json

import pytest

from autoprompt import InputError, check, evaluate, optimize, show
from tests.support.server import Answer, Fault, ScriptedServer
from tests.support.world import judge, requests_to, respond, trajectories, world, write_experiment

pytestmark = pytest.mark.slow


def padded(count, turns, chars):
    """Trajectories of which only the last turn is predicted, after a long history."""
    records = trajectories(count, turns=turns)
    for record in records:
        record["targets"] = [turns]
        for number, turn in enumerate(record["turns"][:-1], 1):
            turn["observation"] = f"page{number}. " + "x" * chars
    return records


def test_slow_replies_get_through_a_timeout_that_is_shorter_than_they_are(tmp_path, server):
    server.respond = lambda body: Answer(world(body), reasoning="hmm " * 40, pause=0.05)
    options = {"objective": "rules", "records": trajectories(4), "models": {"world": {"timeout": 1.5}}}
    result = evaluate(write_experiment(tmp_path, server.url, **options), tmp_path / "run")
    assert (result.status, len(server.requests), result.usage.failed_calls) == ("complete", 12, 0)


def test_a_result_says_which_calls_were_drawn_again_and_what_they_may_have_cost(tmp_path, server):
    server.faults = lambda body: len(server.requests) <= 3 and Fault(504)
    priced = {"world": {"max_tokens": 1000, "price": {"input": 0, "output": 100}}}
    file = write_experiment(tmp_path, server.url, objective="rules", records=trajectories(4), models=priced)
    result = evaluate(file, tmp_path / "run")
    assert any(warning.startswith("3 of the world model's calls were cut (HTTP 504") for warning in result.warnings)
    assert result.usage.failed_usd == pytest.approx(0.3) and result.usage.usd > 0.3
    assert "up to $0.30 for 3 more calls" in (tmp_path / "run" / "report.html").read_text()


def test_an_unreadable_judge_is_asked_again_by_the_same_command_and_only_then(tmp_path, server):
    server.respond = lambda body: "Hard to say." if body["model"] == "judge" else respond(body)
    file = write_experiment(tmp_path, server.url, records=trajectories(4))
    first = evaluate(file, tmp_path / "run")
    asked = len(requests_to(server, "judge"))
    assert first.status == "incomplete" and asked == 3 * first.domains["terminal"].unscored
    assert evaluate(file, tmp_path / "run").status == "incomplete"
    assert len(requests_to(server, "judge")) == 2 * asked
    server.respond = respond
    mended = evaluate(file, tmp_path / "run")
    assert (mended.status, len(requests_to(server, "world"))) == ("complete", 12)
    assert mended.domains == evaluate(file, tmp_path / "clean").domains
    rows = map(json.loads, (tmp_path / "run" / "outcomes.jsonl").read_text().splitlines())
    wrong = next(row for row in rows if row["prediction"] == "WRONG")
    assert "scores" in show(tmp_path / "run", wrong["sample"]).predictions[-1].judgements[-1].reply


@pytest.mark.parametrize(
    ("reply", "cause"),
    [(Answer(None, refusal="I cannot help."), "refused: I cannot help"), (Answer(None, "4"), "reasoning parser")],
)
@pytest.mark.parametrize("role", ["world", "judge"])
def test_a_refusal_and_a_misplaced_answer_are_the_stated_cause(tmp_path, server, role, reply, cause):
    server.respond = lambda body: reply if body["model"] == role else respond(body)
    result = evaluate(write_experiment(tmp_path, server.url, records=trajectories(2)), tmp_path / "run")
    assert cause in next(iter(result.domains["terminal"].causes))


def test_a_judge_with_too_little_room_sees_the_latest_turns_and_both_check_and_the_result_say_so(tmp_path, server):
    server.models = ["world"]
    with ScriptedServer(judge, models=["judge"], max_model_len=4500) as small:
        models = {"judge": {"base_url": small.url}}
        file = write_experiment(tmp_path, server.url, records=padded(30, 9, 4000), models=models)
        assert any("30 of 30 samples" in text and "latest turns" in text for text in check(file).warnings)
        result = optimize(file, tmp_path / "run")
    assert result.status == "complete" and result.domains["terminal"].verdict is not None
    assert any("too long for the judge, which saw only their latest turns" in text for text in result.warnings)
    shown = small.requests[-1]["messages"][-1]["content"]
    assert "first 6 turns are left out" in shown and "page6." not in shown and "page7." in shown and "page8." in shown


def test_a_turn_that_no_shortening_fits_fails_check_and_is_judged_once_there_is_room(tmp_path, server):
    server.models = ["world"]
    records = [record | {"initial_state": "x" * 30_000} for record in trajectories(4, turns=2)]
    with ScriptedServer(judge, models=["judge"], max_model_len=4500) as small:
        file = write_experiment(tmp_path, server.url, records=records, models={"judge": {"base_url": small.url}})
        with pytest.raises(InputError, match=r"^models\.judge: About 8 of 8 .* 4,500 tokens .* even with no history"):
            check(file, command="evaluate")
        assert evaluate(file, tmp_path / "run").status == "incomplete"
        small.max_model_len = 10**6
        assert evaluate(file, tmp_path / "run").status == "complete"


def test_check_warns_of_prompts_that_the_world_model_has_no_room_for(tmp_path, server):
    server.models, server.max_model_len = ["world"], 4500
    file = write_experiment(tmp_path, server.url, records=padded(4, 9, 4000), objective="rules")
    assert any("4 samples of terminal are too long" in text for text in check(file, command="evaluate").warnings)


@pytest.mark.parametrize(
    "refusal",
    [Answer("", finish="content_filter"), Answer(None, refusal="No."), Fault(400, "This violates our content policy.")],
)
def test_a_refusal_by_the_optimizer_is_unusable_advice(tmp_path, server, refusal):
    def refusing_once(body):
        is_first = body["model"] == "optimizer" and body == requests_to(server, "optimizer")[0]
        return refusal if is_first else respond(body)

    server.respond = refusing_once
    search = {"notes": False, "demonstrations": {"fixed": 0, "retrieved": 0}}
    file = write_experiment(tmp_path, server.url, roles=("world", "optimizer"), objective="rules", search=search)
    found = optimize(file, tmp_path / "run").domains["terminal"]
    assert found.verdict == "improved"
    assert any("refused" in each.reason for each in found.refused)


def test_evaluations_that_closed_rounds_lost_are_in_the_result(tmp_path, server):
    server.faults = lambda body: len(server.requests) in (10, 11, 12) and Fault(503, "Down for a moment.")
    file = write_experiment(tmp_path, server.url, objective="rules", models={"world": {"retries": 0}})
    result = optimize(file, tmp_path / "run")
    (warning,) = [text for text in result.warnings if "Down for a moment" in text]
    assert result.status == "complete" and warning.startswith("3 evaluations in 1 of the search's steps")


def test_a_broken_connection_is_not_put_down_to_a_timeout(tmp_path, server):
    server.faults = lambda body: len(server.requests) <= 1 and Fault("reset")
    file = write_experiment(tmp_path, server.url, objective="rules", records=trajectories(4))
    (warning,) = (warning for warning in evaluate(file, tmp_path / "run").warnings if "were cut" in warning)
    assert "the connection broke" in warning and "no timeout helps" in warning
