"""How `optimize` divides its evaluations. The test's cost is set aside first."""

import math
from collections.abc import Iterator, Sequence

from autoprompt.data.kinds import count_kinds
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.optimize.mending import TRIES
from autoprompt.run.budget import BudgetPlan, reserve_test, searchable
from autoprompt.run.inputs import Domain
from autoprompt.run.known_cards import judge_warnings
from autoprompt.run.protection import one_pass, repeats_of, requirements
from autoprompt.search.edit_search import agent_rounds
from autoprompt.search.proposer import load_proposer
from autoprompt.search.schedule import least_evaluations
from autoprompt.search.starting_edits import check_placement, count_starting_edits, example_edits, notes_of

_PLAYOFF_SHARE = 0.2
_KINDS_NAMED = 5


def plan_budget(
    experiment: Experiment,
    domains: Sequence[Domain],
    *,
    format_1: bool = False,
    has_edits: bool = False,
    searches: bool = True,
) -> BudgetPlan:
    """With `has_edits`, the run takes edits over from an earlier one. Unless it `searches`, it only tests those."""
    search = experiment.search
    _check_settings(experiment, domains)
    searched, warnings = searchable(domains, experiment.has_proposer)
    count = len(searched) * len(search.searched_styles)
    share = _PLAYOFF_SHARE if search.styles else 0
    least_search = 0
    if searches:
        with_playoff = _least_search(experiment, searched, has_edits) / (1 - share)
        least_search = count * math.ceil(with_playoff + bool(share))  # one more, since the playoff is rounded up
    protected = _for_protected_cases(experiment, domains)
    reserve = reserve_test(experiment, domains, least_search + protected, format_1=format_1)
    test, least = reserve.evaluations, reserve.evaluations + least_search + protected
    if experiment.budget.evaluations < least:
        cases = f" and the protected cases {protected}" if protected else ""
        raise InputError(
            f"budget.evaluations is {experiment.budget.evaluations}, too small to search: the least that would do is "
            f"{least}, of which the final test takes {test}{cases}. Raise it, or lower search.max_turns or split.test."
        )
    each = (experiment.budget.evaluations - test - protected) // count if searches else 0
    playoff = math.ceil(share * each)
    names = tuple(domain.name for domain in searched)
    if not format_1:
        warnings += tuple(warning for domain in searched for warning in _unseen_kinds(experiment, domain))
        warnings += tuple(judge_warnings(experiment, searched))
    return BudgetPlan(names, each - playoff, playoff, test, warnings, reserve.most_passes, reserve.samples, protected)


def _check_settings(experiment: Experiment, domains: Sequence[Domain]) -> None:
    search = experiment.search
    if search.proposer:
        load_proposer(search.proposer)
    _check_locked(search.locked, domains)
    for domain in domains:
        check_placement(search, domain.seed.template)
    if search.styles and experiment.models.optimizer is None:
        raise InputError("search.styles needs models.optimizer, which drafts each style. Add it, or remove the styles.")


def _least_search(experiment: Experiment, domains: Sequence[Domain], has_edits: bool) -> int:
    search, rounds = experiment.search, agent_rounds(experiment)
    edits = max(count_starting_edits(search, domain, experiment.seed) for domain in domains)
    has_examples = (example_edits(search, notes_of(search, domain)) for domain in domains)
    if not edits and not rounds and not search.styles and not has_edits and not any(has_examples):
        cure = "Raise search.rounds, or add" if experiment.has_proposer else "Add models.optimizer, search.proposer,"
        raise InputError(f"There is nothing to try. {cure} search.ideas or search.demonstrations.")
    return least_evaluations(edits, rounds=rounds)


def _for_protected_cases(experiment: Experiment, domains: Sequence[Domain]) -> int:
    """Evaluations to set aside: the seed, the best and the mended best meet every case, and mending takes more."""
    protecting = sum(map(bool, requirements(experiment, domains).values()))
    return 3 * one_pass(experiment, domains) + protecting * TRIES * repeats_of(experiment)


def _unseen_kinds(experiment: Experiment, domain: Domain) -> Iterator[str]:
    """Warnings of kinds of action that train lacks. They read the test's actions, and the search never sees them."""
    if not experiment.search.notes or domain.seed.template.is_task:
        return
    known = count_kinds(domain.splits.train)
    for split in ("validation", "test"):
        counts = count_kinds(getattr(domain.splits, split))
        unseen = {kind: count for kind, count in counts.most_common() if kind not in known}
        if unseen:
            more = f" and {len(unseen) - _KINDS_NAMED} more" if len(unseen) > _KINDS_NAMED else ""
            most = experiment.search.max_turns
            is_thinned = any(len(each.turns) > most for each in getattr(domain.splits, split))
            used = f" Of all those turns, a run scores at most {most} a trajectory (search.max_turns)." * is_thinned
            yield (
                f"{sum(unseen.values())} of {domain.name}'s {counts.total()} {split} turns use kinds of action that "
                f"train lacks ({', '.join(list(unseen)[:_KINDS_NAMED])}{more}), so the search has no example of their "
                f"results to put into the prompt. Add trajectories that use them.{used}"
            )


def _check_locked(locked: Sequence[str], domains: Sequence[Domain]) -> None:
    """A mistyped lock would protect nothing."""
    blocks = [block for domain in domains for block in domain.seed.template.blocks]
    sections = dict.fromkeys(["task", *(name for d in domains for name in d.seed.template.sections), "demonstrations"])
    if unknown := [name for name in locked if name not in sections and all(name != block.id for block in blocks)]:
        raise InputError(
            f"search.locked: '{unknown[0]}' is not in the template. Name a section ({', '.join(sections)}), "
            "or a block by its section and number, such as task.1."
        )
