import gc
import tracemalloc
from dataclasses import replace

import pytest

from autoprompt.data.layout import action_text, exchange
from autoprompt.data.loading import write_trajectories
from autoprompt.data.rows import bare_action, row_sample, to_row
from autoprompt.data.trajectory import Turn
from autoprompt.errors import InputError
from tests.support.data_files import load, write_jsonl

CLOSING = "\n\nAnswer in tags."


def row(turn, name="x", **keys):
    actions = [f"### Turn {n}\n**Action:**\n```json\n{name}{n}\n```" for n in (1, 2, 3)]
    return {
        "task": "bench/SWE",
        "id": 1,
        "system_str": " Be a world.\u2028",
        "prompt": [action + CLOSING for action in actions],
        "response": [f"**Environment Observation:**\n {name} out {n} 🙂\n" for n in (1, 2, 3)],
        "current_prompt": actions[turn - 1],
        "turn_idx": turn,
        "total_turns": 3,
    } | keys


def test_a_rows_request_is_kept_byte_for_byte():
    given = row(2)
    sample = row_sample(given, "here")
    trajectory = sample.trajectory
    assert [exchange(trajectory, n) for n in (0, 1)] == list(zip(given["prompt"], given["response"], strict=True))[:2]
    assert (trajectory.system_prompt, trajectory.domain, trajectory.targets) == (given["system_str"], "swe", (1,))
    assert sample.action == action_text(trajectory, 1) == given["current_prompt"]
    assert (sample.observation, bare_action(trajectory.turns[1])) == ("x out 2 🙂", "x2")
    assert row_sample(to_row(sample, given["system_str"]), "again") == sample


def test_rows_of_a_trajectory_share_text_and_unit_and_a_colliding_id_does_not(tmp_path):
    first = row(1)
    first["prompt"] = [first["prompt"][0].replace("**Action", "**Current State:**\nidle\n**Action")]
    first["current_prompt"] = ""
    path = write_jsonl(tmp_path / "a.jsonl", first, row(2, id="1"), row(3, id=1.0), row(2, name="y"))
    one, two, three, other = load(path).trajectories
    assert one.unit == two.unit == three.unit != other.unit
    assert two.turns[1] is three.turns[1]


def test_rows_take_about_the_memory_of_their_distinct_text(tmp_path):
    path = write_jsonl(tmp_path / "a.jsonl", *(row(n % 3 + 1, system_str="🙂" + "x" * 100_000) for n in range(9)))
    tracemalloc.start()
    loaded = load(path)
    gc.collect()
    held, _ = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert len(loaded.trajectories) == 9
    assert held < 200_000


def test_a_rows_turn_behaves_as_any_turn(tmp_path):
    trajectory = row_sample(row(2, current_prompt="reworded"), "here").trajectory
    turn = trajectory.turns[1]
    assert {turn} == {Turn("reworded", turn.observation, turn.messages)}
    assert replace(turn, observation="other").observation == "other"
    assert replace(turn, messages=None) == Turn("reworded", turn.observation)
    assert replace(trajectory, id="other").system_prompt == trajectory.system_prompt
    write_trajectories(tmp_path / "a.jsonl", [trajectory])
    assert load(tmp_path / "a.jsonl").trajectories == (trajectory,)


def test_lenient_where_rows_vary():
    sample = row_sample({"prompt": ["a", "b"], "response": ["c"], "turn_idx": "2"}, "here", need_truth=False)
    assert (sample.trajectory.domain, sample.action, sample.observation) == ("mcp", "b", "")


@pytest.mark.parametrize(
    "keys",
    [
        {"turn_idx": 0},
        {"turn_idx": 4},
        {"turn_idx": True},
        {"turn_idx": None},
        {"response": []},
        {"prompt": [1]},
        {"system_str": ["a"]},
    ],
)
def test_a_broken_row_is_named(keys):
    with pytest.raises(InputError, match=f"a.jsonl:9: .*{next(iter(keys))}"):
        row_sample(row(2) | keys, "a.jsonl:9")
