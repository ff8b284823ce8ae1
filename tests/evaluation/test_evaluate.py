import asyncio
import json

import pytest

from autoprompt import InputError, evaluate, load_result
from tests.support.server import Answer, Fault
from tests.support.world import judge, requests_to, trajectories, write_experiment, write_lines


def one_turn(*words):
    return [{"domain": "terminal", "turns": [{"action": f"twice {w}", "observation": w * 2}]} for w in words]


def outcomes(folder):
    return [json.loads(line) for line in (folder / "outcomes.jsonl").read_text().splitlines()]


def test_the_hybrid_score_is_nine_parts_rubric_and_one_part_rules(tmp_path, server):
    result = evaluate(write_experiment(tmp_path, server.url, records=trajectories(12)), tmp_path / "run")
    domain = result.domains["terminal"]
    right = sum(row["action"].startswith("twice") for row in outcomes(tmp_path / "run"))
    assert (result.status, domain.samples, result.usage.evaluations) == ("complete", 36, 36)
    assert domain.rubric == pytest.approx((100 * right + 25 * (36 - right)) / 36)
    assert result.score == pytest.approx(0.9 * domain.rubric + 0.1 * domain.rules)
    assert domain.interval[0] < domain.score < domain.interval[1]
    assert len(requests_to(server, "judge")) == 36 - right
    assert load_result(tmp_path / "run") == result
    assert "baseline" not in json.loads((tmp_path / "run" / "result.json").read_text())["domains"]["terminal"]


def test_a_failure_of_the_model_is_a_zero_and_names_its_cause(tmp_path, server):
    replies = {
        "cut": Answer("<predicted_observation>cutcut", finish="length"),
        "mute": Answer(None),
        "muse": Answer(None, reasoning="Hm."),
        "calm": "<predicted_observation></predicted_observation>",
    }
    records = [*one_turn("cut", "mute", "muse"), {"turns": [{"action": "twice calm", "observation": ""}]}]
    server.respond = lambda body: next(r for w, r in replies.items() if f"twice {w}" in body["messages"][-1]["content"])
    result = evaluate(write_experiment(tmp_path, server.url, records=records, domain="terminal"), tmp_path / "run")
    assert (result.score, result.domains["terminal"].model_failed) == (25, 3)
    assert any("max_tokens" in warning for warning in result.warnings)


def test_unscored_samples_give_no_score_and_are_tried_again(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=one_turn("a", "b", "c", "d"))

    def respond(body):
        if body["model"] == "world":
            return "WRONG"
        return Fault(400) if broken and "twice d" in body["messages"][-1]["content"] else judge(body)

    server.respond, broken = respond, True
    first = evaluate(experiment, tmp_path / "run")
    assert (first.status, first.score, first.domains["terminal"].unscored) == ("incomplete", None, 1)
    broken, before = False, len(server.requests)
    assert evaluate(experiment, tmp_path / "run").status == "complete"
    assert len(server.requests) == before + 1


def test_a_limit_reaches_as_many_trajectories_as_it_can(tmp_path, server):
    result = evaluate(write_experiment(tmp_path, server.url), tmp_path / "run", limit=10, split="validation")
    assert (result.domains["terminal"].samples, result.domains["terminal"].trajectories) == (10, 10)


def test_a_stated_budget_is_a_hard_limit(tmp_path, server):
    with pytest.raises(InputError, match=r"budget\.evaluations is 5, but there are 144"):
        evaluate(write_experiment(tmp_path, server.url, budget={"evaluations": 5}), tmp_path / "run")
    assert not server.requests


def test_shortened_histories_are_counted(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=trajectories(4), max_history_chars=1)
    assert evaluate(experiment, tmp_path / "run").domains["terminal"].shortened == 8


def test_it_runs_inside_a_running_event_loop(tmp_path, server):
    async def notebook():
        return evaluate(write_experiment(tmp_path, server.url, records=one_turn("a")), tmp_path / "run")

    assert asyncio.run(notebook()).score == 100


def test_reuse_asks_again_what_was_too_long_for_a_smaller_server(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=one_turn("a", "b" * 900))
    server.max_model_len = 200
    assert evaluate(experiment, tmp_path / "small").domains["terminal"].model_failed == 1
    server.max_model_len = 2000
    again = evaluate(experiment, tmp_path / "large", reuse=[tmp_path / "small"])
    assert (again.score, again.usage.calls) == (100, 1)


def test_a_run_inside_the_data_folder_does_not_become_data(tmp_path, server):
    (tmp_path / "logs").mkdir()
    write_lines(tmp_path / "logs" / "mine.jsonl", one_turn("a", "b"))
    experiment = write_experiment(tmp_path, server.url, data="logs")
    for out in ("logs/run", "logs", "elsewhere"):
        assert evaluate(experiment, tmp_path / out).domains["terminal"].samples == 2
    assert list(load_result(tmp_path / "elsewhere").domains) == ["terminal"]


def test_a_mistyped_domain_is_pointed_out(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=trajectories(1, "termnal"), template=None)
    assert any("Did you mean 'terminal'?" in warning for warning in evaluate(experiment, tmp_path / "run").warnings)
