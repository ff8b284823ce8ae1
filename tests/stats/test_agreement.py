import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats
from sklearn.metrics import cohen_kappa_score

from autoprompt.stats.agreement import (
    bootstrap_interval,
    kappa,
    order_agreement,
    rank_correlation,
    rate_interval,
    weighted_kappa,
)

ratings = st.lists(st.tuples(st.integers(1, 5), st.integers(1, 5)), min_size=1, max_size=30)


@given(ratings)
def test_kappas_agree_with_scikit_learn(pairs):
    a, b = zip(*pairs, strict=True)
    if len({*a, *b}) == 1:
        assert kappa(a, b) is None and weighted_kappa(a, b) is None
        return
    assert kappa(a, b) == pytest.approx(cohen_kappa_score(a, b))
    assert weighted_kappa(a, b) == pytest.approx(cohen_kappa_score(a, b, labels=range(1, 6), weights="quadratic"))


@given(ratings)
def test_rank_correlation_agrees_with_scipy(pairs):
    a, b = zip(*pairs, strict=True)
    constant = len(set(a)) == 1 or len(set(b)) == 1
    assert rank_correlation(a, b) == (None if constant else pytest.approx(stats.spearmanr(a, b).statistic))


@pytest.mark.parametrize("hit", [0, 1])
def test_a_unanimous_rate_has_the_wilson_interval_of_its_units(hit):
    units = [f"t{n}" for n in range(12) for _ in range(5)]
    expected = stats.binomtest(12 * hit, 12).proportion_ci(method="wilson")
    assert rate_interval([hit] * 60, units) == pytest.approx(tuple(expected))


def test_independent_cases_have_the_wilson_interval():
    expected = stats.binomtest(30, 40).proportion_ci(method="wilson")
    assert rate_interval([1] * 30 + [0] * 10, [str(n) for n in range(40)]) == pytest.approx(tuple(expected))


def test_the_rate_interval_covers_when_turns_of_a_trajectory_are_alike():
    rng, covered = np.random.default_rng(0), 0
    for _ in range(400):
        sizes = rng.integers(1, 6, size=12)
        hits = rng.random(sizes.sum()) < np.repeat(rng.beta(1.6, 0.4, size=12), sizes)
        low, high = rate_interval(hits.tolist(), np.repeat(np.arange(12), sizes).astype(str).tolist())
        covered += low <= 0.8 <= high
    assert covered / 400 >= 0.93


def test_copies_within_a_trajectory_do_not_narrow_the_bootstrap():
    rng = np.random.default_rng(1)
    a = rng.normal(size=30)
    b, units = a + rng.normal(size=30), np.arange(30).astype(str)
    once = bootstrap_interval(rank_correlation, a, b, units)
    assert once[0] < rank_correlation(a, b) < once[1]
    assert bootstrap_interval(rank_correlation, a.repeat(4), b.repeat(4), units.repeat(4)) == pytest.approx(once)


def test_one_trajectory_gives_no_interval():
    assert rate_interval([1, 0, 1], ["t"] * 3) is None
    assert bootstrap_interval(rank_correlation, [1, 2, 3], [1, 3, 2], ["t"] * 3) is None


@pytest.mark.parametrize("subset", ["Natural", "Adversarial/Neighbor"])
@pytest.mark.parametrize("prompt", ["Vanilla", "Rating"])
def test_reproduces_llmbars_published_figures(public_data, subset, prompt):
    folder = public_data / "human-labels" / "llmbar" / subset / "evaluators" / "GPT-4" / prompt
    rows, published = (json.loads((folder / name).read_text()) for name in ("result.json", "statistics.json"))
    straight, swapped = ([row["results"][-1][f"swap = {swap}"]["winner"] for row in rows] for swap in (False, True))

    ours = order_agreement([str(row["label"]) for row in rows], straight, swapped)

    keys = ("correct_False", "correct_True", "correct_average", "correct_both", "equal")
    shares = [float(published[key].split()[-1].rstrip("%")) / 100 for key in keys]
    assert [ours.straight, ours.swapped, ours.average, ours.both, ours.consistent] == pytest.approx(shares)
    assert kappa(straight, swapped) == pytest.approx(published["kappa_agreement"])
