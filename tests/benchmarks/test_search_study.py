import runpy

import numpy as np
import pytest

from benchmarks.search_adapters import search_with_autoprompt, search_with_gepa
from benchmarks.search_world import REGIMES, World


@pytest.fixture(scope="module")
def original(public_data):
    """The script in which this world was first defined."""
    path = public_data.parent / "probes" / "search_study.py"
    if not path.is_file():
        pytest.skip("the original study is not here")
    return runpy.run_path(str(path))


@pytest.mark.parametrize("regime", REGIMES)
def test_the_world_matches_the_original_number_for_number(original, regime):
    assert list(REGIMES) == list(original["REGIMES"])
    ours, theirs = World(3, REGIMES[regime]), original["World"](3, original["REGIMES"][regime])
    rng, prompt = np.random.default_rng(0), frozenset()
    for _ in range(30):
        samples = rng.choice(265, rng.integers(1, 12))
        (scores, critiques), expected = ours.evaluate(prompt, samples), theirs.evaluate(prompt, samples)
        assert (scores.tolist(), critiques) == (expected[0].tolist(), expected[1])
        assert ours.true_gain(prompt) == theirs.true_gain(prompt)
        before, prompt = prompt, ours.propose(prompt, critiques)
        assert (prompt, ours.spent) == (theirs.propose(before, critiques), theirs.spent)


def test_gepa_runs_as_in_the_original(original):
    ours, theirs = World(3, REGIMES["usual"]), original["World"](3, original["REGIMES"]["usual"])
    assert search_with_gepa(ours, 300, validation=30, minibatch=8) == original["with_gepa"](theirs, 300, 30, 8)


@pytest.mark.parametrize("split", [False, True])
def test_the_search_gains_within_its_budget(split):
    world = World(1000, REGIMES["quiet"])
    assert world.true_gain(search_with_autoprompt(world, 600, split=split)) > 5
    assert world.spent <= 600
