"""What the commands that search share: which domains they can search, and what the final test will cost."""

from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.run.inputs import Domain


@dataclass(frozen=True)
class BudgetPlan:
    searched: tuple[str, ...]
    """The domains with enough trajectories. The others keep their seed."""
    search: int
    """Evaluations for each style of each searched domain."""
    playoff: int
    """Validation samples on which a domain's styles meet."""
    test: int
    warnings: tuple[str, ...]


def sealed_samples(experiment: Experiment, domain: Domain) -> list[Sample]:
    return [sample for group in by_unit(domain.splits.test, experiment.search.max_turns) for sample in group]


def cost_of_test(experiment: Experiment, domains: Sequence[Domain]) -> int:
    return 2 * sum(len(sealed_samples(experiment, domain)) for domain in domains)


def searchable(domains: Sequence[Domain], has_agent: bool) -> tuple[tuple[Domain, ...], tuple[str, ...]]:
    """The domains with enough trajectories, and a warning for each of the others."""
    faults = {domain.name: fault for domain in domains if (fault := _too_few(domain, has_agent))}
    if not (searched := tuple(domain for domain in domains if domain.name not in faults)):
        raise InputError(next(iter(faults.values())))
    return searched, tuple(f"{fault} It keeps its seed." for fault in faults.values())


def _too_few(domain: Domain, has_agent: bool) -> str | None:
    train, validation, test = domain.sizes
    if train >= has_agent and validation >= 2 and test >= 1:
        return None
    return (
        f"data: {domain.name} has too few trajectories in its splits ({train} in train, {validation} in validation, "
        f"{test} in test; a group counts once). Add more: about 30 give the 10 in test that a verdict needs."
    )
