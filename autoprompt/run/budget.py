"""What the commands that search share: which domains they can search, and what the final test will cost."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.run.inputs import Domain
from autoprompt.run.verdict import LEAST_TRAJECTORIES

LEAST_SUBSAMPLE = 100
"""Samples of a domain's test that are kept whatever the budget, since fewer could prove only a very large gain."""


@dataclass(frozen=True)
class BudgetPlan:
    searched: tuple[str, ...]
    """The domains with enough trajectories. The others keep their seed."""
    search: int
    """Evaluations for each style of each searched domain."""
    playoff: int
    """Validation samples on which a domain's styles meet."""
    test: int
    """Evaluations set aside for the final test."""
    warnings: tuple[str, ...]
    # The defaults are what a plan meant before it had these fields.
    most_passes: int = 1
    test_samples: int | None = None
    """Where the test is subsampled: the samples that `test` pays for in a domain, at most."""
    protected: int = 0
    """Evaluations set aside for the cases that must not regress."""


@dataclass(frozen=True)
class Reserve:
    """What is set aside for the final test."""

    evaluations: int
    most_passes: int
    samples: int | None


def sealed_samples(experiment: Experiment, domain: Domain) -> list[Sample]:
    return [sample for group in by_unit(domain.splits.test, experiment.search.max_turns) for sample in group]


def reserve_test(experiment: Experiment, domains: Sequence[Domain], least_search: int, *, format_1: bool) -> Reserve:
    """Set aside the whole number of passes whose cost is nearest to `test.share` of the budget.

    It is at least one pass, so the caller must refuse a budget that cannot pay for that.
    A run of `format_1` began with one pass on the whole test, and keeps it.
    """
    tests = [sealed_samples(experiment, domain) for domain in domains]
    sizes = [len(test) for test in tests]
    settings, budget = experiment.test, experiment.budget.evaluations
    if format_1:
        return Reserve(_pass_cost(sizes, None), 1, None)
    share, spare = round(settings.share * budget), budget - least_search
    samples = samples_that_fit(sizes, min(share, spare))
    cost = _pass_cost(sizes, samples)
    trajectories = len({sample.trajectory.unit for test in tests for sample in test})
    world = experiment.models.world
    if trajectories < LEAST_TRAJECTORIES or (world and world.temperature == 0):
        return Reserve(cost, settings.passes, samples)
    passes = min(round(share / cost), spare // cost, settings.passes)
    return Reserve(max(passes, 1) * cost, settings.passes, samples)


def samples_that_fit(sizes: Sequence[int], evaluations: float) -> int | None:
    """The most samples a domain with which one pass stays within `evaluations`. None is all of them."""
    fitting = bisect_right(range(max(sizes) + 1), evaluations, key=lambda most: _pass_cost(sizes, most)) - 1
    most = max(fitting, LEAST_SUBSAMPLE)
    return most if most < max(sizes) else None


def subsample(samples: Sequence[Sample], most: int | None, seed: int) -> list[Sample]:
    """A systematic sample: evenly spaced along the shuffled trajectories, and returned in the first order.

    Every sample is as likely as any other, so it estimates the mean of the whole. No such draw meets more trajectories.
    """
    if most is None or len(samples) <= most:
        return list(samples)
    shuffled = sorted(samples, key=lambda sample: (digest(seed, sample.trajectory.unit), digest(seed, sample.id)))
    chosen = {shuffled[(2 * n + 1) * len(samples) // (2 * most)].id for n in range(most)}
    return [sample for sample in samples if sample.id in chosen]


def _pass_cost(sizes: Sequence[int], most: int | None) -> int:
    return 2 * sum(size if most is None else min(size, most) for size in sizes)


def searchable(domains: Sequence[Domain], has_agent: bool) -> tuple[tuple[Domain, ...], tuple[str, ...]]:
    """The domains with enough trajectories, and a warning for each of the others."""
    faults = {domain.name: fault for domain in domains if (fault := _too_few(domain, has_agent))}
    if not (searched := tuple(domain for domain in domains if domain.name not in faults)):
        raise InputError(next(iter(faults.values())))
    return searched, tuple(f"{fault} It keeps its seed." for fault in faults.values())


def _too_few(domain: Domain, has_agent: bool) -> str | None:
    train, validation, test = domain.sizes
    least_train = 1 if has_agent else 0
    if train >= least_train and validation >= 2 and test >= 1:
        return None
    return (
        f"data: {domain.name} has too few trajectories in its splits ({train} in train, {validation} in validation, "
        f"{test} in test; a group counts once). Add more: about 30 give the 10 in test that a verdict needs."
    )
