"""`check`: try an experiment before it costs anything."""

from pathlib import Path
from tempfile import TemporaryDirectory

from autoprompt.config import as_count
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, ExperimentSource, load_experiment
from autoprompt.functions.function import keeping_versions
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.optimize.budget import plan_budget
from autoprompt.project.estimate import estimate_costs
from autoprompt.project.pilot import run_pilot
from autoprompt.project.result import CheckedDomain, CheckResult, Pilot
from autoprompt.run.blocking import run_blocking
from autoprompt.run.budget import BudgetPlan
from autoprompt.run.figures import failure_warnings
from autoprompt.run.inputs import Domain
from autoprompt.run.loading import load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.session import RunOptions, Session, open_session, search_models
from autoprompt.run.verdict import LEAST_TRAJECTORIES
from autoprompt.scoring.evaluator import Job
from autoprompt.sweep.command import name_models
from autoprompt.sweep.plan import load_variants, plan_sweep


def check(experiment: ExperimentSource, *, pilot: int = 0, progress: bool = False) -> CheckResult:
    """Read every file, try every endpoint for a few tokens, and estimate what its `sweep`, or else `optimize`, costs.

    `pilot` is how many validation trajectories of each domain to run twice, to measure the noise.

    >>> autoprompt.check(experiment).evaluations
    600
    """
    experiment, pilot = load_experiment(experiment), as_count(pilot or 0, "pilot")
    if experiment.storage:
        Ledger(experiment.storage).close()
    with TemporaryDirectory() as scratch, keeping_versions(experiment):
        alone = experiment.model_copy(update={"storage": None})
        return run_blocking(_check(alone, RunOptions(Path(scratch), progress=progress), pilot))


async def _check(experiment: Experiment, options: RunOptions, size: int) -> CheckResult:
    models, inputs = search_models(experiment), load_inputs(experiment)
    inputs.check_code()
    variants = load_variants(experiment, inputs.domains) if experiment.sweep else None
    sweep = plan_sweep(experiment, inputs.domains, variants) if variants else None
    plan = sweep.budget if sweep else plan_budget(experiment, inputs.domains)
    searched = [inputs.domain(name) for name in plan.searched]
    async with open_session(experiment, Manifest.of(experiment, "check", {}), options, models) as session:
        if variants:
            name_models(session, variants)
            models += [(spec, "world") for spec in variants.models]
        for spec, role in models:
            await session.gateway.check(spec, role)
        pilots = {d.name: await run_pilot(session, d, size, len(inputs.domains)) for d in searched if size}
        usage = session.usage()
        if experiment.world_model().function and not size:
            await _try_function(session, searched[0])
    domains = {domain.name: _describe(domain, pilots.get(domain.name)) for domain in inputs.domains}
    experiment = _as_swept(experiment, plan) if sweep else experiment
    costs = estimate_costs(experiment, searched, plan, usage if size else None)
    tokens, prices = sum(cost.tokens for cost in costs), [cost.usd for cost in costs]
    usd = None if None in prices else sum(price or 0 for price in prices)
    warnings = [*inputs.warnings, *plan.warnings, *failure_warnings({name: p.seed for name, p in pilots.items()})]
    warnings += [
        f"{name} has {domain.test} test trajectories, and a verdict needs {LEAST_TRAJECTORIES}. Add data."
        for name, domain in domains.items()
        if domain.test < LEAST_TRAJECTORIES
    ]
    if sweep:
        warnings.append(
            f"The estimate is for the baseline's prompt and model, with none of the {sweep.trials} trials of a study "
            "pruned. Longer prompts and dearer models cost more."
        )
    for key, limit, expected in (("tokens", experiment.budget.tokens, tokens), ("usd", experiment.budget.usd, usd)):
        if limit and expected and expected > limit:
            warnings.append(f"The estimate is above budget.{key} ({limit:,}), so the run may pause there.")
    if experiment.budget.usd and usd == 0:
        warnings.append(
            "Models at your own addresses count as free, so budget.usd limits nothing. Give each a `price`."
        )
    return CheckResult(
        name=experiment.name,
        status="complete",
        usage=usage,
        warnings=tuple(warnings),
        domains=domains,
        evaluations=experiment.budget.evaluations,
        test_evaluations=plan.test,
        costs=tuple(costs),
        calls=sum(cost.calls for cost in costs),
        tokens=tokens,
        usd=usd,
    )


async def _try_function(session: Session, domain: Domain) -> None:
    """On one real sample, and with it the metric."""
    (sample,) = domain.choose_samples("validation", 1, session.experiment.seed)
    outcome = await session.evaluator(domain, "rules").evaluate(Job(domain.seed, sample))
    if outcome.status == "unscored":
        raise InputError(f"models.world: {outcome.cause} Correct it, and run again.")


def _as_swept(experiment: Experiment, plan: BudgetPlan) -> Experiment:
    """A sweep calls no optimizer, and a small one cannot use up its budget."""
    models = experiment.models.model_copy(update={"optimizer": None})
    budget = experiment.budget.model_copy(update={"evaluations": plan.search + plan.test})
    return experiment.model_copy(update={"models": models, "budget": budget})


def _describe(domain: Domain, pilot: Pilot | None) -> CheckedDomain:
    train, validation, test = domain.sizes
    return CheckedDomain(
        train=train, validation=validation, test=test, template_chars=domain.seed.template.length, pilot=pilot
    )
