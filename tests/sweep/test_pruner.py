import sys

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from autoprompt.experiment import Experiment
from autoprompt.prompts.demonstrations import Retriever
from autoprompt.prompts.parsing import parse_template
from autoprompt.run.steps import Measurement
from autoprompt.sweep.pruner import LAG, Pruner
from autoprompt.sweep.result import Parameter, SweepTrial
from autoprompt.sweep.sampler import propose
from autoprompt.sweep.scoreboard import Scoreboard
from autoprompt.sweep.variants import vary_template


def run(matrix, budget=sys.maxsize, tokens=None, domains=None, **options):
    board = Scoreboard([(domain, 1) for domain in domains or "a" * len(matrix[0])])
    pruner = Pruner(len(matrix) - 1, sys.maxsize, **options)
    for row in range(len(matrix)):
        board.enter(row)
    running = []
    while (tasks := pruner.next_rung(board, budget - board.planned)) or running:
        if tasks:
            board.plan(tasks)
            running.append(tasks)
        if len(running) > LAG or not tasks:
            scored = running.pop(0)
            board.add(((row, n), [Measurement(matrix[row][n], tokens[row] if tokens else 1)]) for row, n in scored)
            board.prune(pruner.losers(board))
    return board


def test_pruning_saves_half_and_loses_little():
    rng, spent, regrets = np.random.default_rng(1), [], []
    for _ in range(30):
        matrix = 50 + rng.normal(0, 3, (12, 1)) + rng.normal(0, 20, (1, 80)) * 0.5 + rng.normal(0, 10, (12, 80))
        board = run(matrix)
        spent.append(board.spent / matrix.size)
        regrets.append(matrix.mean(axis=1).max() - matrix[board.ranking()[0]].mean())
    assert np.mean(spent) < 0.5
    assert np.mean(regrets) < 0.5


def test_a_small_steady_gap_shows_through_hard_samples_and_ties_prune_nothing():
    hardness = np.linspace(5, 95, 40)
    board = run([hardness, hardness - 2, hardness])
    assert [(r.pruned, r.depth) for r in board.trials.values()] == [(False, 40), (True, 11), (False, 40)]
    assert [e.score for e in board.estimates().values()] == pytest.approx([50, 48, 50])
    assert board.ranking(favourite=2) == [2, 0]


def test_a_cheaper_trial_is_never_pruned_by_a_dearer_one():
    board = run([[90] * 20, [40] * 20, [30] * 20], tokens=[100, 10, 50], pareto=True)
    assert (board.front(), board.trials[2].pruned) == ([1, 0], True)


def test_domains_weigh_the_same_however_many_samples_they_have():
    board = run([[100, 0, 0, 0], [0, 60, 60, 60]], domains="abbb")
    assert [e.score for e in board.estimates().values()] == [50, 30]


@settings(max_examples=25)
@given(
    st.lists(st.lists(st.sampled_from([None, 0, 50, 100]), min_size=14, max_size=14), min_size=1, max_size=4),
    st.integers(0, 60),
)
def test_no_scores_break_the_budget_or_empty_the_race(matrix, budget):
    board = run(matrix, budget)
    assert board.spent <= budget
    assert not all(trial.pruned for trial in board.trials.values())
    assert all(0 <= estimate.score <= 100 for estimate in board.estimates().values())


def test_tpe_goes_where_the_scores_were_and_repeats_nothing():
    space = {"x": Parameter(low=0, high=99, step=1)}
    past = [SweepTrial(number=n, params={"x": x}, score=100 - abs(x - 80)) for n, x in enumerate(range(0, 100, 4))]
    guided, blind = (
        [point["x"] for point in propose(space, sampler, past, 6, seed=0, pareto=False)]
        for sampler in ("tpe", "random")
    )
    assert len({*guided, *range(0, 100, 4)}) == 31
    assert np.mean(np.abs(np.array(guided) - 80)) < 12 < np.mean(np.abs(np.array(blind) - 80))


TEXTS = st.text() | st.sampled_from(["{{ 7 * 7 }}", "%}{% raw %}", "a\r\n\n```\n- b\n{# section: x #}\n", "\\n'\"😀"])
SCALARS = TEXTS | st.booleans() | st.none() | st.integers() | st.floats(allow_nan=False, allow_infinity=False)


@given(st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(TEXTS, inner), max_leaves=3))
def test_a_baked_variable_loads_back_as_itself(value):
    template = parse_template("Before {{ x }} after.\n")
    baked = vary_template(template, {"variables.x": value}, Experiment(data="unused"), Retriever(()))
    assert parse_template(baked.source).render({"x": "another"}) == template.render({"x": value})
