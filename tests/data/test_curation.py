import pytest

from autoprompt.data.curation import category, curate
from autoprompt.data.settings import Curation
from autoprompt.data.trajectory import Trajectory, Turn
from tests.support.data_files import call


def trajectory(*turns, **keys):
    return Trajectory(tuple(Turn(*turn) for turn in turns), **keys)


@pytest.mark.parametrize(
    ("action", "observation", "expected"),
    [
        ("cat notes", "buy milk and eggs today", "retrieval"),
        ("user ada", "user Ada lives in London town", "expansion"),
        ("delete the old file", "ok", "action"),
        ("rm x", "x is gone", "expansion"),
        ("sort b a d c e f", "a b", "transform"),
        ("save a b c", "a b saved", "boilerplate"),
        ("say a b c", "A B C", "echo"),
        ("a b c", "a " * 60 + "new", "other"),
        ("", "", "transform"),
    ],
)
def test_categories(action, observation, expected):
    assert category(Turn(action, observation)) == expected


def test_broken_trajectories_are_dropped_with_their_reason():
    tools = ({"type": "function", "function": {"name": "get"}},)
    good = trajectory((call("get"), "1"), (call("get", n=2), "2"), domain="mcp", tools=tools)
    one_turn = trajectory(("question", "answer"), domain="custom")
    broken = [
        trajectory(("ls", "a")),
        trajectory((call("get"), "1"), (call("put"), "2"), domain="mcp", tools=tools),
        trajectory(("tap 1", "home"), ("tap 2", ""), domain="android"),
        trajectory(("click 1", "page"), ("click 2", "page"), ("click 3", "page"), domain="web"),
    ]
    curated = curate([good, good, one_turn, *broken], Curation())
    assert curated.trajectories == (good, one_turn)
    assert curated.dropped_trajectories == {
        "duplicate": 1,
        "fewer than two turns": 1,
        "calls an undeclared tool": 1,
        "broken GUI run": 2,
    }


def test_dropped_turns_stay_in_the_history():
    turns = [("hover", "A"), (" ", "B"), ("go", "Error: timeout"), ("go", "C"), ("bad", "Error: no"), ("back", "D")]
    given = trajectory(*turns, domain="web", initial_state="A")
    curated = curate([given], Curation())
    assert (curated.trajectories[0].turns, curated.trajectories[0].targets) == (given.turns, (3, 4, 5))
    assert curated.dropped_turns == {"unchanged GUI state": 1, "empty action": 1, "error that is retried": 1}
    assert curate([given], Curation(filters=False)).trajectories == (given,)


def test_keep_ratios_thin_only_their_category_and_twice_is_once():
    turns = [pair for n in range(1000) for pair in ((f"say a b {n}", f"a b {n}"), ("cat x", f"some new text {n}"))]
    once = curate([trajectory(*turns)], Curation(keep_ratios=True)).trajectories
    assert sum(index % 2 for index in once[0].targets) == 1000
    assert len(once[0].targets) - 1000 == pytest.approx(50, abs=20)
    assert curate(once, Curation(keep_ratios=True)).trajectories == once


def test_five_turns_are_the_first_the_last_and_three_between():
    curated = curate([trajectory(*[(f"cat {n}", "text") for n in range(13)])], Curation(max_turns=5))
    assert (curated.trajectories[0].targets, curated.dropped_turns) == ((0, 3, 6, 9, 12), {"over max_turns": 8})
