import numpy as np
import pytest
from scipy import linalg, stats

from autoprompt.stats import effects as model
from autoprompt.stats.paired import PairedComparison
from autoprompt.stats.prior import CENTRES, SCALES, Traits, prior_of
from autoprompt.stats.shrinkage import shrink


def alike(edits):
    return Traits(places=np.zeros(edits), sizes=np.full(edits, 100), shares=np.zeros(edits))


def fit_effects(comparisons, edits):
    return model.fit_effects(comparisons, alike(edits))


def duels_of(score, edits, count, *, noise, units=None, seed=0):
    """One-turn comparisons of random mixes, where `score(mix, unit)` is free of noise."""
    rng, comparisons = np.random.default_rng(seed), []
    for row in range(count):
        unit, (first, second) = row % (units or count), rng.random((2, edits)) < 0.5
        gap = score(first, unit) - score(second, unit) + rng.normal(0, noise)
        comparisons.append(
            PairedComparison(unit, (0,), tuple(np.flatnonzero(first)), tuple(np.flatnonzero(second)), gap)
        )
    return comparisons


def test_large_effects_agree_with_least_squares():
    comparisons = duels_of(lambda mix, unit: mix @ [30, -20, 25], 3, 400, noise=10)
    x = np.array(
        [[(edit in comparison.first) - (edit in comparison.second) for edit in range(3)] for comparison in comparisons]
    )
    expected, residual, *_ = linalg.lstsq(x, [comparison.gap for comparison in comparisons])
    errors = np.sqrt(residual / 397 * np.diag(linalg.inv(x.T @ x)))
    effects = fit_effects(comparisons, 3).effects(np.zeros(3))
    assert [effect.mean for effect in effects] == pytest.approx(expected, abs=0.15)
    assert [effect.stderr for effect in effects] == pytest.approx(errors, rel=0.15)


@pytest.mark.parametrize("estimate", [-6.0, 0.5, 2.0, 30.0])
def test_shrinkage_agrees_with_numerical_integration(estimate):
    grid = np.linspace(-60, 60, 24001)
    prior = prior_of(alike(1), 0)
    shares = prior.credence @ prior.shares[0]
    density = stats.norm.pdf(grid[:, None], CENTRES, SCALES) @ shares * stats.norm.pdf(grid, estimate, 1)
    posterior = shrink(np.eye(1), np.array([estimate]), prior)
    assert posterior.mean[0] == pytest.approx(grid @ density / density.sum(), abs=0.02)


def test_idle_neighbours_make_the_fit_sceptical():
    fits = (shrink(np.eye(31), np.array([2.0] + [other] * 30), prior_of(alike(31), 0)) for other in (0.0, 2.0))
    among_idle, among_helpful = (fit.mean[0] for fit in fits)
    assert among_idle < 0.3 < 1.3 < among_helpful


def test_repeats_on_a_few_trajectories_do_not_pass_for_many_trajectories():
    own_effect = [12, -6, 9, -3]
    comparisons = duels_of(lambda mix, unit: mix[0] * own_effect[unit], 2, 400, noise=1, units=4)
    effect = fit_effects(comparisons, 2).effects(np.zeros(2))[0]
    expected = stats.ttest_1samp(own_effect, 0).confidence_interval()
    assert (effect.mean - effect.margin(), effect.mean + effect.margin()) == pytest.approx(tuple(expected), abs=1)


def test_an_edit_that_needs_another_is_credited_in_context():
    fit = fit_effects(duels_of(lambda mix, unit: 12 * mix[1] * mix[3], 5, 400, noise=5), 5)
    alone, beside = (fit.effects(mix)[3] for mix in (np.zeros(5), np.eye(5)[1]))
    assert fit.pairs == ((1, 3),)
    assert abs(alone.mean) < alone.margin(0.99) < 2.5
    assert abs(beside.mean - 12) < beside.margin(0.99) < 2.5


def test_noise_does_not_pass_for_pairs():
    fits = [fit_effects(duels_of(lambda mix, unit: 0, 12, 100, noise=15, seed=seed), 12) for seed in range(20)]
    assert sum(len(fit.pairs) for fit in fits) <= 1


def test_an_edit_is_measured_where_it_applies_and_credited_for_the_average_turn():
    """It gains 30 on a tenth of the turns. Half of the comparisons are on those."""
    rng, comparisons = np.random.default_rng(0), []
    for unit in range(400):
        in_scope = unit % 2
        comparisons.append(PairedComparison(unit, (0,), (0,), (), rng.normal(30 * in_scope, 5), (0,) * in_scope))
    fit = model.fit_effects(comparisons, Traits(np.zeros(1), np.full(1, 100), shares=np.full(1, 0.1)))
    (effect,) = fit.effects(np.zeros(1))
    assert abs(effect.mean - 3) < effect.margin(0.99) < 1.5
    assert fit.gain(np.ones(1)) == pytest.approx(3, abs=0.6)


def test_an_edit_that_was_never_flipped_could_do_anything():
    effect = fit_effects([], 1).effects(np.zeros(1))[0]
    assert effect.mean == pytest.approx(0, abs=1e-6)
    assert effect.margin() > 100
