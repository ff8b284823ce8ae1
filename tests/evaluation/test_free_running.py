import json

import pytest

from autoprompt import InputError, evaluate, load_result
from tests.support.server import Fault
from tests.support.world import write_experiment


def counting(turns, count=3):
    """Each observation is the one before it plus one."""
    return [
        {"turns": [{"action": f"next {n}/{t}", "observation": f"n{100 * n + t}"} for t in range(1, turns + 1)]}
        for n in range(count)
    ]


def slips_at_the_third_turn(body):
    messages = body["messages"]
    episode, turn = map(int, messages[-1]["content"].split("next ")[1].split("\n")[0].split("/"))
    before = int(messages[-2]["content"].rpartition("n")[2]) if turn > 1 else 100 * episode
    return f"n{before + (50 if turn == 3 else 1)}"


def run(tmp_path, server, records, **options):
    server.respond = slips_at_the_third_turn
    experiment = write_experiment(tmp_path, server.url, records=records, objective="rules", domain="custom")
    return evaluate(experiment, tmp_path / "run", free_running=True, **options)


def test_one_slip_spoils_every_later_turn_only_when_running_free(tmp_path, server):
    result = run(tmp_path, server, counting(12))
    free = result.domains["custom"].free_running
    assert [(part.first_turn, part.last_turn) for part in free.turns] == [*((n, n) for n in range(1, 9)), (9, 12)]
    assert [part.usual == 100 for part in free.turns] == [True, True, False, *[True] * 6]
    assert [part.change < 0 for part in free.turns] == [False] * 3 + [True] * 6
    assert free.overall.change == pytest.approx(free.score - result.score)
    assert len(server.requests) == 3 * (12 + 9)  # up to the slip, the requests are the usual ones
    assert result.usage.evaluations == 72
    assert load_result(tmp_path / "run") == result
    assert "9–12" in (tmp_path / "run" / "summary.txt").read_text()
    saved = [json.loads(line) for line in (tmp_path / "run" / "free_running.jsonl").read_text().splitlines()]
    assert {row["prediction"] for row in saved if row["observation"] == "n4"} == {"n53"}
    assert len((tmp_path / "run" / "outcomes.jsonl").read_text().splitlines()) == 36
    assert run(tmp_path, server, counting(12), replay=True) == result


def test_turns_that_are_not_scored_are_still_predicted(tmp_path, server):
    free = run(tmp_path, server, [{**record, "targets": [5]} for record in counting(6)]).domains["custom"].free_running
    [part] = free.turns
    assert (part.first_turn, part.samples, part.usual, part.change < 0) == (5, 3, 100, True)


def test_a_lost_call_leaves_the_rest_of_its_episode_unscored(tmp_path, server):
    server.faults = lambda body: Fault(400) if "n152" in str(body["messages"]) else None
    result = run(tmp_path, server, counting(6))
    free = result.domains["custom"].free_running
    assert (result.status, free.unscored, free.overall.samples) == ("incomplete", 3, 15)
    assert "free-running" in result.message


def test_its_predictions_count_against_the_budget(tmp_path, server):
    experiment = write_experiment(tmp_path, server.url, records=counting(2), budget={"evaluations": 6})
    with pytest.raises(InputError, match="there are 12"):
        evaluate(experiment, tmp_path / "run", free_running=True)
