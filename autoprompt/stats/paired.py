"""Comparisons, and a change of coordinates under which they are independent and equally noisy.

A comparison runs the same turns under two candidates in one round. Its gap is free of the turns' difficulty and of any
drift between rounds. Two dependences remain: turns in a comparison share their candidates, and an edit does more for
some trajectories than for others, so comparisons on one trajectory are alike.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from autoprompt.stats.shrinkage import Array

LIKENESS = 0.2
"""The assumed correlation between two turns of a trajectory, in noise and in what an edit does."""
UNEVENNESS = np.array([0.005, 0.03, 0.12, 0.5, 3, 30])
"""Candidates for the variance of an edit's effect from turn to turn, as a multiple of the noise."""
IN_SCOPE = 4.0
"""How much more an effect varies on the turns that the edit is meant for."""
SIGNALS = np.geomspace(1e-3, 1e3, 13)
"""Candidates for the variance of effects from edit to edit, as a multiple of the noise."""


@dataclass(frozen=True)
class PairedComparison:
    cluster: int
    """The trajectory."""
    turns: tuple[int, ...]
    first: tuple[int, ...]
    """The edits in the first candidate, by number."""
    second: tuple[int, ...]
    gap: float
    """The first candidate's mean score minus the second's."""
    in_scope: tuple[int, ...] = ()
    """The edits that are expected to matter on these turns."""
    continues: bool = False
    """These are more turns of the comparison before, which differ from its own in `in_scope`."""


@dataclass(frozen=True)
class Whitened:
    """Comparisons as arrays of clusters × comparisons × edits, padded with zeros."""

    first: Array
    second: Array
    in_scope: Array
    gap: Array
    transform: Array
    noise: float
    """The variance of a one-turn comparison with the usual number of flips."""

    def rows(self, columns: Array) -> Array:
        """Columns over the comparisons, as independent rows of variance one."""
        return (self.transform @ columns).reshape(self.gap.size, columns.shape[2])


def whiten(comparisons: Sequence[PairedComparison], edits: int) -> Whitened:
    """Estimate the noise and the unevenness of effects by marginal likelihood, and take both out."""
    first, second, in_scope, gap, turns, pairing = _arrays(comparisons, edits)
    flips = first - second
    scoped = in_scope.any(axis=(0, 1))
    columns = np.concatenate([flips, math.sqrt(IN_SCOPE) * (flips * in_scope)[..., scoped]], axis=2)
    correlation = LIKENESS + (1 - LIKENESS) * turns @ turns.mT
    unmix = np.linalg.inv(np.linalg.cholesky(correlation * (pairing[..., None] == pairing[:, None, :])))
    eigenvalues, axes = np.linalg.eigh(unmix @ (columns @ columns.mT * correlation) @ unmix.mT)
    rotation = axes.mT @ unmix
    x, y = (rotation @ columns).reshape(gap.size, -1), (rotation @ gap).ravel()
    eigenvalues = eigenvalues.clip(0)
    fits = [(*_deviance(x, y, 1 + uneven * eigenvalues.ravel(), len(comparisons)), uneven) for uneven in UNEVENNESS]
    _, noise, uneven = min(fits)
    transform = rotation / np.sqrt(noise * (1 + uneven * eigenvalues))[..., None]
    flipped = abs(flips).sum() / max(len(comparisons), 1)
    return Whitened(first, second, in_scope, gap, transform, noise * (1 + uneven * flipped))


def _arrays(comparisons: Sequence[PairedComparison], edits: int) -> tuple[Array, ...]:
    by_cluster: dict[int, list[PairedComparison]] = {}
    for comparison in comparisons:
        by_cluster.setdefault(comparison.cluster, []).append(comparison)
    shape = max(len(by_cluster), 1), max(map(len, by_cluster.values()), default=1)
    first, second, in_scope = np.zeros((3, *shape, edits))
    gap = np.zeros((*shape, 1))
    turns = np.zeros((*shape, 1 + max((max(comparison.turns) for comparison in comparisons), default=0)))
    begins = np.ones(shape)
    for cluster, own in enumerate(by_cluster.values()):
        for row, comparison in enumerate(own):
            first[cluster, row].put(comparison.first, 1)
            second[cluster, row].put(comparison.second, 1)
            in_scope[cluster, row].put(comparison.in_scope, 1)
            turns[cluster, row].put(comparison.turns, 1 / len(comparison.turns))
            gap[cluster, row] = comparison.gap
            begins[cluster, row] = not comparison.continues
    return first, second, in_scope, gap, turns, begins.cumsum(axis=1)


def _deviance(x: Array, y: Array, variances: Array, count: int) -> tuple[float, float]:
    """Minus twice the log likelihood, with the effects integrated out, and the noise that goes with it."""
    scaled = x / np.sqrt(variances)[:, None]
    information, axes = np.linalg.eigh(scaled.T @ scaled)
    pull = axes.T @ (x.T @ (y / variances))
    shrunk = information.clip(0) + 1 / SIGNALS[:, None]
    # One imagined comparison with a gap of ten points keeps a few equal scores from passing for certainty.
    noises = (y @ (y / variances) - (pull**2 / shrunk).sum(axis=1) + 100) / (count + 1)
    deviances = (count + 1) * np.log(noises) + np.log(shrunk * SIGNALS[:, None]).sum(axis=1) + np.log(variances).sum()
    support = np.exp((deviances.min() - deviances) / 2)
    return float(deviances.min()), float(support @ noises / support.sum())
