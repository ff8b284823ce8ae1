from dataclasses import replace

import numpy as np
import pytest

from autoprompt.stats.intervals import clustered_mean
from autoprompt.stats.prediction_powered import Audited, corrected_gain


def draw(rng, likeness, bias=10.0, clusters=80, drawn=40):
    """Three samples a cluster, whose true gain is 3 where they differ. A quarter are the same on both sides."""
    samples = []
    for cluster in range(clusters):
        shared = rng.normal(0, 10)
        for _ in range(3):
            true = 3 + shared + rng.normal(0, 10)
            cheap = bias + likeness * true + (1 - abs(likeness)) * rng.normal(0, 14)
            differs = rng.random() < 0.75
            samples.append(Audited(cluster, cheap, cheap, true) if differs else Audited(cluster, 0, 0, None, False))
    chosen = set(rng.choice([n for n, each in enumerate(samples) if each.differs], drawn, replace=False).tolist())
    return [each if n in chosen else replace(each, trusted=None) for n, each in enumerate(samples)]


@pytest.mark.parametrize(("likeness", "least_removed"), [(0.9, 0.4), (0.0, 0), (-0.9, 0)])
def test_it_covers_the_true_gain_and_is_never_wider_than_the_labels_alone(likeness, least_removed):
    rng = np.random.default_rng(0)
    results = [corrected_gain(draw(rng, likeness)) for _ in range(300)]
    errors, alone = (
        np.array([getattr(each, side).mean - 0.75 * 3 for each in results]) for side in ("estimate", "alone")
    )
    assert np.mean(abs(errors) < [each.estimate.margin() for each in results]) > 0.92
    assert all(each.estimate.stderr <= each.alone.stderr for each in results)
    assert np.mean([1 - (each.estimate.stderr / each.alone.stderr) ** 2 for each in results]) >= least_removed
    assert np.mean(errors**2) < (1.05 - least_removed) * np.mean(alone**2)


def test_with_every_sample_labelled_it_is_their_clustered_mean():
    rng = np.random.default_rng(1)
    samples = [Audited(n // 2, (cheap := rng.normal()), cheap, cheap + rng.normal()) for n in range(60)]
    plain = clustered_mean([each.trusted for each in samples], [each.cluster for each in samples])
    result = corrected_gain(samples).estimate
    assert (result.mean, result.stderr) == pytest.approx((plain.mean, plain.stderr))


def test_under_three_clusters_there_is_no_estimate():
    assert corrected_gain([Audited(n, 1, 1, 2.0 if n < 2 else None) for n in range(9)]) is None
