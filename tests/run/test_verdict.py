import numpy as np
import pytest
from scipy import stats

from autoprompt.run.verdict import Pair, decide, pool, smallest_provable_gain
from benchmarks.verdict_study import CASES, rates


def pairs_of(gains, domain="", turns=1):
    return [Pair(f"{domain}{unit}", 50, 50 + gain, domain) for unit, gain in enumerate(gains) for _ in range(turns)]


@pytest.mark.parametrize(("shift", "expected"), [(12, "improved"), (2, "inconclusive"), (-12, "worse")])
@pytest.mark.parametrize("comparisons", [1, 7])
def test_symmetric_gains_give_scipys_paired_interval(shift, expected, comparisons):
    gains = np.linspace(-20, 20, 21) + shift
    verdict = decide(pairs_of(gains, turns=3), comparisons=comparisons)
    interval = stats.ttest_rel(50 + gains, [50] * 21).confidence_interval(1 - 0.05 / comparisons)
    assert verdict.gain_interval == pytest.approx(tuple(interval))
    assert (verdict.verdict, verdict.samples, verdict.trajectories) == (expected, 63, 21)
    assert (verdict.baseline, verdict.score, verdict.gain) == pytest.approx((50, 50 + shift, shift))
    assert f"{interval.low:+.1f} to {interval.high:+.1f}" in verdict.reason


def test_wins_losses_and_ties_count_samples():
    verdict = decide([*pairs_of([5, 5, -1, 0]), Pair("dust", 0.3, 0.1 + 0.2)])
    assert (verdict.wins, verdict.losses, verdict.ties) == (2, 1, 2)


@pytest.mark.parametrize("count", [0, 1, 9])
def test_under_ten_trajectories_nothing_is_proved(count):
    verdict = decide(pairs_of([40] * count, turns=20))
    assert verdict.verdict == "inconclusive"
    assert verdict.reason == f"A verdict needs 10 test trajectories, and this has {count}."


@pytest.mark.parametrize(("missing", "expected"), [(1, "improved"), (2, None)])
def test_an_unscored_sample_leaves_both_sides_and_too_many_leave_no_verdict(missing, expected):
    lost = [Pair("x", None, 0), Pair("y", 100, None)][:missing]
    verdict = decide(pairs_of([10] * (20 - missing)) + lost)
    assert (verdict.verdict, verdict.baseline, verdict.gain, verdict.unscored) == (expected, 50, 10, missing)


def test_a_gain_that_one_unseen_trajectory_could_undo_is_not_proved():
    assert [decide(pairs_of([2] * count)).verdict for count in (20, 30)] == ["inconclusive", "improved"]


def test_pooling_counts_domains_alike_and_can_prove_what_none_proves_alone():
    small, large = pairs_of(np.linspace(-2, 18, 6), "a"), pairs_of(np.linspace(-8, 12, 8), "b", turns=9)
    verdict = pool(small + large)
    assert decide(small).verdict == decide(large).verdict == "inconclusive"
    assert (verdict.verdict, verdict.gain, verdict.trajectories) == ("improved", pytest.approx(5), 14)


def test_one_lucky_trajectory_as_a_domain_proves_nothing():
    assert pool(pairs_of([0] * 50, "a") + pairs_of([45], "b")).verdict == "inconclusive"


def test_a_stray_domain_does_not_drown_the_others():
    verdict = pool(pairs_of(np.linspace(20, 40, 20), "a") + pairs_of([0], "b"))
    assert (verdict.verdict, verdict.gain) == ("improved", pytest.approx(30))
    assert verdict.reason.endswith("under 3 trajectories: b.")


def test_pooling_does_not_hide_a_domain_that_went_unscored():
    assert pool([*pairs_of([10] * 99, "a"), Pair("x", None, None, "b")]).verdict is None


@pytest.mark.parametrize("trajectories", [10, 20, 60])
def test_no_gain_is_rarely_called_one(trajectories):
    improved, covered, *_ = rates(CASES["no gain"], trajectories, range(400))
    assert improved <= 0.05
    assert covered >= 0.93


def test_a_rare_large_harm_fools_the_t_interval_and_rarely_the_verdict():
    improved, _, by_t_interval, _ = rates(CASES["gains 2, loses 40 on one in twenty, quiet"], 20, range(400))
    assert improved <= 0.05 < 0.25 < by_t_interval


@pytest.mark.parametrize("spread", [1, 10])
def test_the_smallest_provable_gain_is_proved_four_times_in_five(spread):
    rng, gain = np.random.default_rng(0), smallest_provable_gain(spread, 30)
    proved = [decide(pairs_of(rng.normal(gain, spread, 30).tolist())).verdict == "improved" for _ in range(300)]
    assert np.mean(proved) == pytest.approx(0.8, abs=0.07)
    assert smallest_provable_gain(spread, 9) is None
