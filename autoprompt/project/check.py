"""`check`: try an experiment before it costs anything."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import get_args

from autoprompt.arguments import as_count
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, ExperimentSource, load_experiment
from autoprompt.functions.function import keeping_versions
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.project.commands import CommandName, Planned, plan_command
from autoprompt.project.estimate import Measured, estimate_costs, total_hours
from autoprompt.project.lengths import length_warnings
from autoprompt.project.pilot import run_judge_pilot, run_pilot
from autoprompt.project.result import CheckedDomain, CheckResult, Pilot
from autoprompt.run.blocking import run_blocking
from autoprompt.run.figures import failure_warnings
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.loading import load_inputs
from autoprompt.run.manifest import Manifest
from autoprompt.run.session import RunOptions, Session, open_session
from autoprompt.run.verdict import LEAST_TRAJECTORIES
from autoprompt.scoring.evaluator import Job
from autoprompt.sweep.command import name_models


def check(
    experiment: ExperimentSource, *, command: CommandName | None = None, pilot: int = 0, progress: bool = False
) -> CheckResult:
    """Read every file, try every endpoint for a few tokens, and estimate what `command` costs.

    `command` is `evaluate`, `optimize`, `sweep`, `calibrate` or `tune`. Left out: `sweep` if the experiment has that
    section, and else `optimize`. `pilot` is how many validation trajectories of each domain to run twice, to measure
    the noise, the replies' length and their pace.

    >>> autoprompt.check(experiment).evaluations
    600
    """
    names = get_args(CommandName)
    if command is not None and (not isinstance(command, str) or command not in names):
        raise InputError(f"command: there is no {command!r:.60} to price. Choose from {', '.join(names)}.")
    experiment, pilot = load_experiment(experiment), as_count(pilot or 0, "pilot")
    if experiment.storage:
        Ledger(experiment.storage).close()
    with TemporaryDirectory() as scratch, keeping_versions(experiment):
        alone = experiment.model_copy(update={"storage": None})
        return run_blocking(_check(alone, command, RunOptions(Path(scratch), progress=progress), pilot))


async def _check(experiment: Experiment, asked: CommandName | None, options: RunOptions, size: int) -> CheckResult:
    inputs = load_inputs(experiment)
    inputs.check_code()
    command, planned = _plan(asked, experiment, inputs)
    models, pilots = list(planned.models), {}
    piloted = [domain for domain in planned.predicted if domain.sizes[1] >= 2]
    if size and not piloted and not planned.judged:
        raise InputError("--pilot (pilot=): no domain has 2 trajectories in validation. Add data, or leave it out.")
    async with open_session(experiment, Manifest.of(experiment, "check", {}), options, planned.models) as session:
        if planned.variants:
            name_models(session, planned.variants)
            models += [(spec, "world") for spec in planned.variants.models]
        for spec, role in models:
            await session.gateway.check(spec, role)
        lengths = list(length_warnings(session, planned.models, planned.predicted or inputs.domains))
        if size:
            pilots = {d.name: await run_pilot(session, d, size, len(inputs.domains)) for d in piloted}
            for prompt, cases in planned.judged:
                await run_judge_pilot(session, prompt, cases[: 2 * size])
        measured = Measured(session.usage(), session.gateway.paces())
        notices = session.gateway.warnings()
        if not size and planned.predicted and experiment.world_model().function:
            await _try_function(session, planned.predicted[0])
    costs = estimate_costs(planned.workload, measured)
    result = CheckResult(
        name=experiment.name,
        status="complete",
        usage=measured.usage,
        priced=command,
        domains={domain.name: _describe(domain, pilots.get(domain.name)) for domain in inputs.domains},
        evaluations=planned.workload.evaluations,
        test_evaluations=planned.workload.test,
        costs=tuple(costs),
        calls=sum(cost.calls for cost in costs),
        tokens=sum(cost.tokens for cost in costs),
        cached_tokens=sum(cost.cached_tokens for cost in costs),
        usd=_total_usd(cost.usd for cost in costs),
        usd_without_cache=_total_usd(cost.usd_without_cache for cost in costs),
        hours=total_hours(costs),
    )
    failures = failure_warnings({name: pilot.seed for name, pilot in pilots.items()})
    warnings = (*inputs.warnings, *planned.warnings, *lengths, *notices, *failures, *_warnings(experiment, result))
    return result.model_copy(update={"warnings": warnings})


def _plan(asked: CommandName | None, experiment: Experiment, inputs: Inputs) -> tuple[CommandName, Planned]:
    command = asked or ("sweep" if experiment.sweep else "optimize")
    try:
        return command, plan_command(command, experiment, inputs)
    except InputError as error:
        if asked or experiment.sweep or not experiment.models.judge:
            raise
        raise InputError(
            f"{error} That is for `optimize`. If the experiment is about its judge, check it with `--for calibrate` "
            'or `--for tune` (command="calibrate").'
        ) from None


def _total_usd(prices: Iterable[float | None]) -> float | None:
    known = list(prices)
    return None if None in known else sum(price or 0 for price in known)


def _warnings(experiment: Experiment, result: CheckResult) -> Iterator[str]:
    for name, domain in result.domains.items():
        if result.test_evaluations and domain.test < LEAST_TRAJECTORIES:
            yield f"{name} has {domain.test} test trajectories, and a verdict needs {LEAST_TRAJECTORIES}. Add data."
    budget = experiment.budget
    for key, limit, expected in (("tokens", budget.tokens, result.tokens), ("usd", budget.usd, result.usd)):
        if limit and expected and expected > limit:
            yield f"The estimate is above budget.{key} ({limit:,}), so the run may pause there."
    if budget.usd and result.usd == 0:
        yield "Models at your own addresses count as free, so budget.usd limits nothing. Give each a `price`."


async def _try_function(session: Session, domain: Domain) -> None:
    """Try a world model that is a function, and the metric, on one real sample."""
    (sample,) = domain.choose_samples("validation" if domain.splits.validation else "all", 1, session.experiment.seed)
    outcome = await session.evaluator(domain, "rules").evaluate(Job(domain.seed, sample))
    if outcome.status == "unscored":
        raise InputError(f"models.world: {outcome.cause} Correct it, and run again.")


def _describe(domain: Domain, pilot: Pilot | None) -> CheckedDomain:
    train, validation, test = domain.sizes
    return CheckedDomain(
        train=train, validation=validation, test=test, template_chars=domain.seed.template.length, pilot=pilot
    )
