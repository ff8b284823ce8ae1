"""How `optimize` divides its evaluations. The test's cost is set aside first."""

import math
from collections.abc import Sequence

from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.run.budget import BudgetPlan, reserve_test, searchable
from autoprompt.run.inputs import Domain
from autoprompt.search.edit_search import agent_rounds
from autoprompt.search.proposer import load_proposer
from autoprompt.search.schedule import least_evaluations
from autoprompt.search.starting_edits import check_placement, starting_edits

_PLAYOFF_SHARE = 0.2


def plan_budget(experiment: Experiment, domains: Sequence[Domain], *, format_1: bool = False) -> BudgetPlan:
    search, has_agent = experiment.search, experiment.models.optimizer is not None
    if search.proposer:
        load_proposer(search.proposer)
    _check_locked(search.locked, domains)
    for domain in domains:
        check_placement(search, domain.seed.template)
    if search.styles and not has_agent:
        raise InputError("search.styles needs models.optimizer, which drafts each style. Add it, or remove the styles.")
    searched, warnings = searchable(domains, experiment.has_proposer)
    options = max(len(starting_edits(search, d.seed.template, d.splits.train, experiment.seed).edits) for d in searched)
    rounds = agent_rounds(experiment)
    if not options and not rounds and not search.styles:
        cure = "Raise search.rounds, or add" if experiment.has_proposer else "Add models.optimizer, search.proposer,"
        raise InputError(f"There is nothing to try. {cure} search.ideas or search.demonstrations.")
    searches = len(searched) * max(len(search.styles), 1)
    share = _PLAYOFF_SHARE if search.styles else 0
    least_search = searches * math.ceil(least_evaluations(options, rounds=rounds) / (1 - share) + bool(share))
    reserve = reserve_test(experiment, domains, least_search, format_1=format_1)
    test, least = reserve.evaluations, reserve.evaluations + least_search
    if experiment.budget.evaluations < least:
        raise InputError(
            f"budget.evaluations is {experiment.budget.evaluations}, too small to search: the least that would do is "
            f"{least}, of which the final test takes {test}. Raise it, or lower search.max_turns or split.test."
        )
    each = (experiment.budget.evaluations - test) // searches
    playoff = math.ceil(share * each)
    names = tuple(domain.name for domain in searched)
    return BudgetPlan(names, each - playoff, playoff, test, warnings, reserve.most_passes, reserve.samples)


def _check_locked(locked: Sequence[str], domains: Sequence[Domain]) -> None:
    """A mistyped lock would protect nothing."""
    blocks = [block for domain in domains for block in domain.seed.template.blocks]
    sections = dict.fromkeys(["task", *(block.section for block in blocks), "demonstrations"])
    if unknown := [name for name in locked if name not in sections and all(name != block.id for block in blocks)]:
        raise InputError(
            f"search.locked: '{unknown[0]}' is not in the template. Name a section ({', '.join(sections)}), "
            "or a block by its section and number, such as task.1."
        )
