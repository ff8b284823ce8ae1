"""Running the final test: its plan, and its passes from look to look. A pass is both sides on the test's samples."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from autoprompt.models.batch import run_all
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.budget import BudgetPlan, samples_that_fit, subsample
from autoprompt.run.inputs import Domain
from autoprompt.run.result import Stop
from autoprompt.run.sequential import Look, plan_looks, spent_risk, why_stop
from autoprompt.run.session import Session
from autoprompt.run.steps import Measurement, measure_prompt
from autoprompt.run.verdict import LEAST_COVERAGE, LEAST_TRAJECTORIES, SIDE_COVERAGE, Pair, scored_share


@dataclass(frozen=True)
class Finalist:
    domain: Domain
    best: Prompt
    samples: tuple[str, ...]
    """The whole of its test."""
    world: ModelSpec | None = None
    """The best's own model or sampling settings, where a sweep changed them."""

    @property
    def is_seed(self) -> bool:
        return self.best.template.source == self.domain.seed.template.source and self.world is None


@dataclass(frozen=True)
class PassPlan:
    samples: dict[str, tuple[str, ...]]
    """By domain."""
    looks: tuple[Look, ...]


@dataclass
class Sides:
    """One domain's measurements: a pass after another, each in the order of `samples`."""

    finalist: Finalist
    samples: tuple[str, ...]
    seed: list[Measurement] = field(default_factory=list)
    best: list[Measurement] = field(default_factory=list)
    passes: int = 0

    @property
    def repeats_are_identical(self) -> bool:
        scores = [(seed.score, best.score) for seed, best in zip(self.seed, self.best, strict=True)]
        return scores == scores[: len(self.samples)] * self.passes

    def pairs(self) -> list[Pair]:
        domain = self.finalist.domain
        return [
            Pair(domain.samples[name].trajectory.unit, seed.score, best.score, domain.name, name)
            for name, seed, best in zip(self.samples * self.passes, self.seed, self.best, strict=True)
        ]


@dataclass(frozen=True)
class Passes:
    domains: Sequence[Sides]
    risk_share: float
    """Of the look at which the test ended."""
    stopped: Stop | None


def plan_passes(session: Session, finalists: Sequence[Finalist], budget: BudgetPlan | None) -> PassPlan:
    """The test's samples and looks. Call it when the search has ended, and before the test opens."""
    if budget is None or (budget.most_passes == 1 and budget.test_samples is None):
        # Nothing is left to decide. The journals of earlier releases hold no such step.
        return PassPlan({finalist.domain.name: finalist.samples for finalist in finalists}, plan_looks(1))
    return session.journal.decide_as(PassPlan, "test_plan", partial(_plan, session, finalists, budget))


async def run_passes(session: Session, finalists: Sequence[Finalist], plan: PassPlan) -> Passes:
    domains = [Sides(finalist, plan.samples[finalist.domain.name]) for finalist in finalists]
    progress, last = session.progress, plan.looks[-1]
    progress.total = progress.done + _cost(finalists, plan.samples, last.passes)
    stop: Stop | None = None
    for look in plan.looks:
        progress.phase("testing" if len(plan.looks) == 1 else f"testing, to pass {look.passes} of {last.passes}")
        await _measure(session, domains, look.passes)
        pairs = {sides.finalist.domain.name: sides.pairs() for sides in domains}
        # With too few scores the look stays open, and the next run tries the samples again.
        if look == last or any(scored_share(own) < LEAST_COVERAGE for own in pairs.values()):
            break
        decision = session.journal.decide_as(_Decision, f"test_look/{look.passes}", partial(_look, pairs, look, last))
        if stop := decision.stop:
            break
    progress.total = progress.done
    return Passes(domains, spent_risk(look, stop), stop)


@dataclass(frozen=True)
class _Decision:
    stop: Stop | None


def _look(pairs: Mapping[str, Sequence[Pair]], look: Look, last: Look) -> _Decision:
    return _Decision(why_stop(pairs, look, last))


def _plan(session: Session, finalists: Sequence[Finalist], budget: BudgetPlan) -> PassPlan:
    """What the search left unspent first widens a subsample, since new samples tell more, and then buys passes."""
    experiment = session.experiment
    changed = [finalist for finalist in finalists if not finalist.is_seed]
    room = max(experiment.budget.evaluations - session.progress.done, budget.test) if changed else budget.test
    most = samples_that_fit([len(finalist.samples) for finalist in finalists], room) if budget.test_samples else None
    samples = {}
    for finalist in finalists:
        whole = [finalist.domain.samples[name] for name in finalist.samples]
        samples[finalist.domain.name] = tuple(sample.id for sample in subsample(whole, most, experiment.seed))
    units = {f.domain.samples[name].trajectory.unit for f in finalists for name in samples[f.domain.name]}
    worlds = [experiment.world_model(), *(finalist.world for finalist in changed if finalist.world)]
    if not changed or len(units) < LEAST_TRAJECTORIES or all(world.temperature == 0 for world in worlds):
        return PassPlan(samples, plan_looks(1))
    more = (room - _cost(finalists, samples, 1)) // _cost(changed, samples, 1)
    return PassPlan(samples, plan_looks(min(1 + max(more, 0), budget.most_passes)))


def _cost(finalists: Sequence[Finalist], samples: Mapping[str, Sequence[str]], passes: int) -> int:
    return sum(len(samples[each.domain.name]) * (1 if each.is_seed else 2 * passes) for each in finalists)


async def _measure(session: Session, domains: Sequence[Sides], passes: int) -> None:
    """Up to that many passes, with all domains and sides at once. A seed that stands alone runs once."""

    async def extend(sides: Sides) -> None:
        alone = sides.finalist.is_seed
        repeats = range(sides.passes, 1 if alone else passes)
        steps = [(side, repeat) for repeat in repeats for side in (["seed"] if alone else ["seed", "best"])]
        measured = await run_all(steps, lambda step: _measure_side(session, sides, *step), limit=len(steps) or 1)
        for (side, _), own in zip(steps, measured, strict=True):
            (sides.seed if side == "seed" else sides.best).extend(own)
        if alone:
            sides.best = sides.seed
        sides.passes += len(repeats)

    await run_all(domains, extend, limit=len(domains))


async def _measure_side(session: Session, sides: Sides, side: str, repeat: int) -> list[Measurement]:
    finalist, domain = sides.finalist, sides.finalist.domain
    prompt, world = (domain.seed, None) if side == "seed" else (finalist.best, finalist.world)
    evaluator = session.evaluator(domain, world=world)
    samples = [domain.samples[name] for name in sides.samples]
    step = f"test/{domain.name}/{side}" + (f"-{repeat}" if repeat else "")
    return await measure_prompt(session, step, evaluator, prompt, samples, repeat=repeat, enough=SIDE_COVERAGE)
