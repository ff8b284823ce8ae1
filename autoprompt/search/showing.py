"""Which train samples are run for the proposer."""

from collections import Counter
from collections.abc import Mapping

import numpy as np

from autoprompt.search.problem import Candidate
from autoprompt.search.strategy import History

TURNS = 4
"""Fresh samples of one trajectory, at most. Its turns fail alike, so several trajectories show more."""
RETRIED = 0.5
"""The share of samples that may be earlier failures, run again to show whether the edits for them work."""


def choose_shown(history: History, candidate: Candidate, count: int, seed: int) -> list[tuple[str, ...]]:
    """That many samples if train has them, grouped by trajectory."""
    rng = np.random.default_rng(seed)
    trajectories = [history.train[index] for index in rng.permutation(len(history.train))]
    scores = _scores(history)
    chosen = set(_retried(history, candidate, scores)[: int(RETRIED * count)])
    # A few turns of each trajectory in turn, and those that have been run least first.
    visits = {
        sample: (len(scores.get(sample, ())), int(place) // TURNS, number)
        for number, samples in enumerate(trajectories)
        for sample, place in zip(samples, rng.permutation(len(samples)), strict=True)
        if sample not in chosen
    }
    chosen.update(_across_kinds(history, visits)[: count - len(chosen)])
    groups = (tuple(sample for sample in samples if sample in chosen) for samples in trajectories)
    return [group for group in groups if group]


def _across_kinds(history: History, visits: Mapping[str, tuple[int, int, int]]) -> list[str]:
    """The samples, the least run first. Among equals a kind gets places by the square root of its share, so that rare
    ones are seen."""
    counts = Counter(history.kinds.get(sample) for samples in history.train for sample in samples)
    taken: Counter[tuple[int, str | None]] = Counter()
    ranks = {}
    for sample in sorted(visits, key=visits.__getitem__):
        runs, kind = visits[sample][0], history.kinds.get(sample)
        ranks[sample] = runs, (2 * taken[runs, kind] + 1) ** 2 / counts[kind]
        taken[runs, kind] += 1
    return sorted(ranks, key=ranks.__getitem__)


def _scores(history: History) -> dict[str, list[float | None]]:
    scores: dict[str, list[float | None]] = {}
    for step in history.of_kind("propose"):
        for rollout, own in zip(step.plan.rollouts, step.scores, strict=True):
            for sample, score in zip(rollout.samples, own, strict=True):
                scores.setdefault(sample, []).append(score)
    return scores


def _retried(history: History, candidate: Candidate, scores: dict[str, list[float | None]]) -> list[str]:
    """Samples in the scope of the candidate's edits whose last score was below the median, the worst first."""
    last = {sample: own[-1] for sample, own in scores.items() if own[-1] is not None}
    scopes = [edit.scope for edit in history.edits if edit.id in candidate and edit.scope]
    if not last or not scopes:
        return []
    usual = min(float(np.median(list(last.values()))), 99.9)
    failed = [sample for sample in last if last[sample] <= usual and any(sample in scope for scope in scopes)]
    return sorted(failed, key=lambda sample: (len(scores[sample]), last[sample]))
