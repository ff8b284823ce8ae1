"""What a sweep will try, checked before it costs anything. The test's cost is set aside first."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.run.budget import BudgetPlan, reserve_test, searchable
from autoprompt.run.inputs import Domain
from autoprompt.run.known_cards import judge_warnings
from autoprompt.run.protection import one_pass
from autoprompt.stats.sampling import round_robin
from autoprompt.sweep.pruner import FIRST_RUNG
from autoprompt.sweep.settings import Sweep
from autoprompt.sweep.variants import Variants

_DEFAULT_TRIALS, _LARGEST_GRID = 24, 100_000


@dataclass(frozen=True)
class StudyPlan:
    name: str
    domains: tuple[str, ...]
    trajectories: tuple[tuple[str, tuple[str, ...]], ...]
    """Each one's domain and validation samples, in the order in which every trial meets them."""
    entry_cost: int
    """The least that is spent on a trial."""


@dataclass(frozen=True)
class SweepPlan:
    sampler: str
    trials: int
    """In each study, besides the baseline."""
    studies: tuple[StudyPlan, ...]
    budget: BudgetPlan


def load_variants(experiment: Experiment, domains: Sequence[Domain]) -> Variants:
    if experiment.sweep is None:
        raise InputError("The experiment has no `sweep` section. Add one, such as `sweep: {temperature: [0, 0.7]}`.")
    searched, _ = searchable(domains, has_agent=False)
    return Variants(experiment, experiment.sweep, searched)


def plan_sweep(
    experiment: Experiment, domains: Sequence[Domain], variants: Variants, *, format_1: bool = False
) -> SweepPlan:
    sweep = variants.sweep
    searched, warnings = searchable(domains, has_agent=False)
    together = sweep.domains == "together" and len(searched) > 1
    groups = {"all": searched} if together else {domain.name: (domain,) for domain in searched}
    studies = tuple(_plan_study(experiment, name, group) for name, group in groups.items())
    entry = sum(study.entry_cost for study in studies)
    # A sweep that can only enter its trials tells none apart, so a second pass must leave it twice that.
    _, wanted = _sampler_and_trials(sweep, variants, affordable=_DEFAULT_TRIALS)
    protected = 2 * one_pass(experiment, domains)
    needed = 2 * (wanted + 1) * entry + protected
    reserve = reserve_test(experiment, domains, needed, format_1=format_1)
    test = reserve.evaluations
    left = experiment.budget.evaluations - test - protected
    sampler, trials = _sampler_and_trials(sweep, variants, affordable=left // (2 * entry) - 1)
    if left < (trials + 1) * entry:
        raise InputError(
            f"budget.evaluations is {experiment.budget.evaluations}, too small for the baseline and {trials} trials "
            f"in each study: the least that would do is {test + protected + (trials + 1) * entry}, of which the final "
            f"test takes {test}. Raise it, or lower sweep.trials or search.max_turns."
        )
    most = (trials + 1) * sum(len(samples) for study in studies for _, samples in study.trajectories)
    names = tuple(domain.name for domain in searched)
    warnings += tuple(variants.warnings())
    if not format_1:
        warnings += tuple(judge_warnings(experiment, searched))
        if trials < wanted:
            warnings += (_too_few_trials(experiment, variants, trials, wanted, test + needed),)
    budget = BudgetPlan(names, min(left, most), 0, test, warnings, reserve.most_passes, reserve.samples, protected)
    return SweepPlan(sampler, trials, studies, budget)


def _too_few_trials(experiment: Experiment, variants: Variants, trials: int, wanted: int, budget: int) -> str:
    points = math.prod(axis.points for axis in variants.space.parameters.values())
    tried = f"{trials} points of its space" if points == math.inf else f"{trials} of its {points:,} combinations"
    return (
        f"With budget.evaluations at {experiment.budget.evaluations}, the sweep tries only {tried}, so it may miss "
        f"the best. A budget of {budget} would try {'all' if wanted == points else 'the usual'} {wanted}."
    )


def _sampler_and_trials(sweep: Sweep, variants: Variants, affordable: int) -> tuple[str, int]:
    sizes = {name: axis.points for name, axis in variants.space.parameters.items()}
    points = math.prod(sizes.values())
    if sweep.sampler != "grid":
        trials = sweep.trials or min(_DEFAULT_TRIALS, max(affordable, 2))
        return ("grid", int(points)) if points <= trials else (sweep.sampler, trials)
    for name, size in sizes.items():
        if size == math.inf:
            raise InputError(f"sweep.{name}: a grid cannot hold a whole range. Add `step`, or use `sampler: tpe`.")
    if points > _LARGEST_GRID:
        raise InputError(f"sweep: the grid has {points:,} points. List fewer values, or use `sampler: tpe`.")
    return "grid", int(min(points, sweep.trials or points))


def _plan_study(experiment: Experiment, name: str, domains: Sequence[Domain]) -> StudyPlan:
    """Its trajectories are shuffled, and from each domain in turn, so that the first few stand for all."""
    shuffled = [
        sorted(
            by_unit(domain.splits.validation, experiment.search.max_turns),
            key=lambda group: digest(experiment.seed, group[0].id),
        )
        for domain in domains
    ]
    queues = [
        [(domain.name, tuple(sample.id for sample in group)) for group in groups]
        for domain, groups in zip(domains, shuffled, strict=True)
    ]
    trajectories = tuple(round_robin(queues))
    entry_cost = sum(len(samples) for _, samples in trajectories[: max(FIRST_RUNG, len(domains))])
    return StudyPlan(name, tuple(domain.name for domain in domains), trajectories, entry_cost)
