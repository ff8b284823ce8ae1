import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from autoprompt.stats.intervals import clustered_mean, mean_interval, mean_of_estimates

scores = st.lists(st.integers(0, 100), min_size=3, max_size=30).filter(lambda values: len(set(values)) > 1)


@given(scores)
def test_one_sample_a_unit_gives_scipys_t_interval(values):
    interval = mean_interval(values, range(len(values)))
    expected = stats.ttest_1samp(values, 0).confidence_interval(0.95)
    assert (interval.low, interval.high) == pytest.approx(tuple(expected))


@given(scores)
def test_copies_of_a_turn_add_no_certainty(values):
    once, thrice = mean_interval(values, range(len(values))), mean_interval(values * 3, [*range(len(values))] * 3)
    assert (thrice.low, thrice.high) == pytest.approx((once.low, once.high))


@given(st.lists(scores, min_size=2, max_size=6))
def test_the_error_is_that_of_leaving_each_unit_out(groups):
    values, units = np.concatenate(groups), np.repeat(range(len(groups)), [len(group) for group in groups])
    shifts = np.array([values[units != unit].mean() - values.mean() for unit in range(len(groups))])
    expected = np.sqrt((len(groups) - 1) * np.mean(shifts**2))
    assert clustered_mean(values, units).stderr == pytest.approx(expected, abs=1e-9)


@given(scores, scores)
def test_a_mean_of_two_estimates_agrees_with_welchs_test(ones, others):
    parts = [clustered_mean(values, range(len(values))) for values in (ones, [-value for value in others])]
    pooled, welch = mean_of_estimates(parts), stats.ttest_ind(ones, others, equal_var=False)
    assert (pooled.mean / pooled.stderr, pooled.df) == pytest.approx((welch.statistic, welch.df), abs=1e-9)


def test_only_the_side_of_an_outlier_is_widened():
    values = [1, 2, 3] * 6 + [-40]
    estimate, mirrored = (clustered_mean([sign * value for value in values], range(19)) for sign in (1, -1))
    below, above = estimate.skewed_margins()
    assert estimate.skew == pytest.approx(stats.skew(values) / 19**0.5)
    assert above == estimate.margin() < below / 2
    assert mirrored.skewed_margins() == pytest.approx((above, below))


@pytest.mark.parametrize(("values", "units"), [([], []), ([1, 2], "aa")])
def test_under_two_units_there_is_no_interval(values, units):
    assert mean_interval(values, units) is None


def test_each_value_needs_a_cluster():
    with pytest.raises(ValueError):
        mean_interval([1, 2], "a")
