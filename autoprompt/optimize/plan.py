"""How `optimize` divides its evaluations. The test's cost is set aside first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.run.inputs import Domain
from autoprompt.search.edit_search import agent_rounds
from autoprompt.search.pacing import least_evaluations
from autoprompt.search.starting_edits import starting_edits

_PLAYOFF_SHARE = 0.2


@dataclass(frozen=True)
class BudgetPlan:
    searched: tuple[Domain, ...]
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


def plan_budget(experiment: Experiment, domains: Sequence[Domain]) -> BudgetPlan:
    search, has_agent = experiment.search, experiment.models.optimizer is not None
    _check_locked(search.locked, domains)
    if search.styles and not has_agent:
        raise InputError("search.styles needs models.optimizer, which drafts each style. Add it, or remove the styles.")
    searched, warnings = searchable(domains, has_agent)
    options = max(len(starting_edits(search, d.seed.template, d.splits.train, experiment.seed).edits) for d in searched)
    rounds = agent_rounds(experiment)
    if not options and not rounds and not search.styles:
        raise InputError("There is nothing to try. Add models.optimizer, search.ideas or search.demonstrations.")
    test = cost_of_test(experiment, domains)
    searches = len(searched) * max(len(search.styles), 1)
    share = _PLAYOFF_SHARE if search.styles else 0
    least = test + searches * math.ceil(least_evaluations(options, rounds=rounds) / (1 - share) + bool(share))
    if experiment.budget.evaluations < least:
        raise InputError(
            f"budget.evaluations is {experiment.budget.evaluations}, too small to search: the least that would do is "
            f"{least}, of which the final test takes {test}. Raise it, or lower search.max_turns or split.test."
        )
    each = (experiment.budget.evaluations - test) // searches
    playoff = math.ceil(share * each)
    return BudgetPlan(searched, each - playoff, playoff, test, warnings)


def _too_few(domain: Domain, has_agent: bool) -> str | None:
    train, validation, test = domain.sizes
    if train >= has_agent and validation >= 2 and test >= 1:
        return None
    return (
        f"data: {domain.name} has too few trajectories in its splits ({train} in train, {validation} in validation, "
        f"{test} in test; a group counts once). Add more: about 30 give the 10 in test that a verdict needs."
    )


def _check_locked(locked: Sequence[str], domains: Sequence[Domain]) -> None:
    """A mistyped lock would protect nothing."""
    blocks = [block for domain in domains for block in domain.seed.template.blocks]
    sections = dict.fromkeys(["task", *(block.section for block in blocks), "demonstrations"])
    if unknown := [name for name in locked if name not in sections and all(name != block.id for block in blocks)]:
        raise InputError(
            f"search.locked: '{unknown[0]}' is not in the template. Name a section ({', '.join(sections)}), "
            "or a block by its section and number, such as task.1."
        )
