import math
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoprompt.search.problem import EditRef
from autoprompt.search.schedule import least_evaluations
from benchmarks.search_planted import Planted


def options(names, size=100, blocks=()):
    return [EditRef(name, size, frozenset(blocks)) for name in names]


def planted(points, idle=2):
    return {"good": points, "bad": -points} | {f"idle {k}": 0 for k in range(idle)}


@pytest.mark.parametrize(
    ("budget", "problem"),
    [
        (600, {"effects": planted(5)}),
        (150, {"effects": planted(30)}),
        (1500, {"effects": planted(1), "noise": 3}),
        (400, {"effects": planted(12, idle=38)}),
        (800, {"effects": planted(25), "binary": True}),
        (400, {"effects": planted(8), "deterministic": True}),
        (400, {"effects": planted(8), "unscored": 0.3}),
        (400, {"effects": planted(8), "drift": 10}),
        (400, {"effects": planted(8) | {"fatal": -50}, "breaks": "fatal"}),
        (400, {"effects": planted(8), "trajectories": 3, "turns": 1}),
        (400, {"effects": planted(8), "trajectories": 3000, "turns": 1}),
    ],
)
def test_the_best_mix_has_the_helpful_edit_and_no_harmful_one(budget, problem):
    problem = Planted(**problem)
    state = problem.search(budget)
    assert "good" in state.best
    assert all(problem.effects[edit] >= 0 for edit in state.best)
    states = {effect.id: effect.state for effect in state.effects}
    assert (states["good"], states["bad"]) == ("kept", "dropped")


@settings(max_examples=30)
@given(
    budget=st.integers(0, 300),
    edits=st.integers(0, 5),
    rounds=st.integers(0, 4),
    trajectories=st.integers(0, 4),
    turns=st.integers(1, 7),
    unscored=st.sampled_from([0, 0.5, 1]),
)
def test_the_contract_holds_on_any_problem(budget, edits, rounds, trajectories, turns, unscored):
    names, proposed = list("abcde")[:edits], list("uvwxyz")
    problem = Planted(dict.fromkeys(names + proposed, 3), trajectories=trajectories, turns=turns, unscored=unscored)
    problem.proposals = options(proposed[:2], blocks=["one"]) + options(proposed[2:])
    state = problem.search(budget, options(names, blocks=["one"]), rounds)

    assert state.spent == problem.spent <= budget
    assert len(problem.calls) <= rounds
    assert len({step for step, _ in problem.steps}) == len(problem.steps)
    rollouts = [rollout for _, step in problem.steps for rollout in step]
    assert all(len(mix & {*names, "u", "v"}) <= 1 for mix in [state.best, *(rollout.candidate for rollout in rollouts)])
    assert all(len({sample.rpartition("/")[0] for sample in rollout.samples}) == 1 for rollout in rollouts)
    runs = Counter((sample, rollout.candidate, rollout.repeat) for rollout in rollouts for sample in rollout.samples)
    assert set(runs.values()) <= {1}
    for _, shown, room in problem.calls:
        assert room > 0
        assert shown
        assert all(rollout in rollouts and rollout.samples[0].startswith("train") for rollout in shown)
    assert all(-100 <= e.interval[0] <= e.estimate <= e.interval[1] <= 100 for e in state.effects)
    if unscored == 1:
        assert (state.best, state.score) == (frozenset(), None)


def test_the_same_seed_and_scores_give_the_same_search():
    one, same, other = (Planted(planted(5), seed=seed) for seed in (1, 1, 2))
    assert one.search(200) == same.search(200) != other.search(200)
    assert one.steps == same.steps != other.steps


def test_the_standing_estimates_the_score_and_the_gain():
    seen = []
    state = Planted(planted(20), trajectories=300).search(600, on_round=seen.append)
    assert (state.score, state.gain) == pytest.approx((70, 20), abs=3)
    assert [s.round for s in seen] == list(range(1, len(seen) + 1))
    assert seen[-1] == state


def test_proposals_are_tested_and_the_proposer_is_shown_the_best_mix():
    problem = Planted(planted(15), proposals=options(planted(15)))
    assert "good" in problem.search(600, [], rounds=3).best
    state, shown, _ = problem.calls[-1]
    assert "good" in state.best
    assert {rollout.candidate for rollout in shown} == {state.best}


def test_without_train_only_the_initial_options_are_tried():
    problem = Planted(planted(15))
    problem.train = []
    assert "good" in problem.search(200, rounds=5).best
    assert not problem.calls


@pytest.mark.parametrize("count", [0, 3, 40])
def test_the_least_budget_asks_the_proposer_and_tests_every_edit(count):
    names = [f"e{k}" for k in range(count)]
    problem = Planted(dict.fromkeys([*names, "new"], 0), proposals=options(["new"]))
    state = problem.search(least_evaluations(count), options(names), rounds=10)
    assert len(state.effects) == count + 1
    assert all(effect.samples >= 5 for effect in state.effects)


def test_a_proposer_with_nothing_to_say_costs_only_what_it_is_shown():
    problem = Planted({})
    state = problem.search(1000, rounds=3)
    assert (len(problem.calls), state.best) == (3, frozenset())
    assert state.spent < 100


def test_idle_edits_leave_and_a_settled_search_stops_early():
    problem = Planted(planted(10, idle=4), noise=2)
    state = problem.search(50_000)
    assert state.best == {"good"}
    assert state.spent < 6000


def test_rounds_keep_a_server_busy():
    problem = Planted(planted(3))
    problem.search(800)
    assert min(sum(len(rollout.samples) for rollout in step) for _, step in problem.steps) >= 64


def test_a_removal_wins_a_true_tie():
    problem = Planted({"useless rule": 0, "useful rule": -2}, noise=2)
    assert problem.search(600, options(problem.effects, size=-100)).best == {"useless rule"}


def test_a_removal_does_not_win_out_of_ignorance():
    names = [f"rule {k}" for k in range(5)]
    problems = [Planted(dict.fromkeys(names, 0), noise=20, seed=seed) for seed in range(10)]
    assert sum(len(problem.search(100, options(names, size=-100)).best) for problem in problems) <= 5


@pytest.mark.parametrize(("long_effect", "expected"), [(10, "short"), (16, "long")])
def test_of_two_alternatives_the_longer_must_be_better(long_effect, expected):
    both = options(["long"], 900, ["rule"]) + options(["short"], 100, ["rule"])
    assert Planted({"short": 10, "long": long_effect}, noise=5).search(500, both).best == {expected}


def test_edits_that_work_only_together_are_both_kept():
    assert Planted({"a": -3, "b": -3, "c": -5}, {("a", "b"): 16}, noise=5).search(600).best == {"a", "b"}


@pytest.mark.parametrize("together", [-20, -10], ids=["clash", "say the same"])
def test_of_two_good_edits_that_do_not_add_up_one_is_kept(together):
    assert len(Planted({"a": 10, "b": 10}, {("a", "b"): together}, noise=5).search(1000).best) == 1


def test_a_dropped_edit_reopens_when_its_partner_arrives():
    problem, states = Planted({"early": -4, "late": 4}, {("early", "late"): 25}, noise=3), []

    def note(state):
        states.append(state.effects[0].state)
        if states[-1] == "dropped":
            problem.proposals = options(["late"])

    assert problem.search(2000, options(["early"]), rounds=10, on_round=note).best == {"early", "late"}
    assert "dropped" in states


def test_scores_that_never_differ_keep_the_seed():
    state = Planted({"a": 0, "b": 0}, noise=0).search(5000)
    assert state.best == frozenset()
    assert math.isclose(state.gain, 0)
    assert state.spent < 1000
