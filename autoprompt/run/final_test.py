"""Seed and best meet on the sealed test: who is tested, and what the result says of it."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import TypeVar

from autoprompt.files import digest
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.template import Template
from autoprompt.run.budget import BudgetPlan, sealed_samples
from autoprompt.run.by_kind import outcomes_by_kind
from autoprompt.run.classification import classify
from autoprompt.run.figures import failure_warnings, mean, no_model_baseline, summarize
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.passes import Finalist, Passes, Sides, plan_passes, run_passes
from autoprompt.run.protection import protection_warnings
from autoprompt.run.result import Comparison, OptimizeResult, RunStatus, Trial, TunedDomain
from autoprompt.run.session import TEST_OPENED, Session
from autoprompt.run.steps import Measurement, read_scores
from autoprompt.run.verdict import Verdict, adopts, decide, pool
from autoprompt.scoring.evaluator import coverage, why_unscored
from autoprompt.scoring.outcome import Outcome

S = TypeVar("S", Outcome, Measurement)

_SEALED = TunedDomain(reason="The test is still sealed, so there is no verdict.", passes=0)
_UNFINISHED = TunedDomain(reason="The test has begun and is not finished, so there is no verdict yet.", passes=0)


@dataclass(frozen=True)
class _Choice:
    template: Template
    samples: tuple[str, ...]


@dataclass
class Tested:
    domains: dict[str, TunedDomain] = field(default_factory=dict)
    pooled: Comparison | None = None
    outcomes: list[tuple[Measurement, str]] = field(default_factory=list)
    """Each with its prompt: `seed` or `best`."""
    trials: list[Trial] = field(default_factory=list)
    shortfall: str = ""
    """Why there is no verdict, if too few samples were scored."""


def record_finalist(
    session: Session, domain: Domain, best: Callable[[], Template], world: ModelSpec | None = None
) -> Finalist:
    """Record the best prompt and the test's samples.

    Call it before the test opens, so that nothing seen there and no later release can change either.
    """

    def choose() -> _Choice:
        return _Choice(best(), tuple(sample.id for sample in sealed_samples(session.experiment, domain)))

    choice = session.journal.decide_as(_Choice, f"finalist/{domain.name}", choose)
    return Finalist(domain, domain.prompt(choice.template), choice.samples, world)


async def final_test(session: Session, finalists: Sequence[Finalist], budget: BudgetPlan | None = None) -> Tested:
    """Open the test and compare each finalist with its seed. Without a `budget`, in one pass on the whole test."""
    plan = plan_passes(session, finalists, budget)
    open_test(session, [finalist.domain for finalist in finalists])
    passes = await run_passes(session, finalists, plan)
    tested = Tested()
    for sides in passes.domains:
        await _add_domain(session, sides, passes, tested)
    if len(finalists) > 1:
        verdict = pool([pair for sides in passes.domains for pair in sides.pairs()], risk_share=passes.risk_share)
        tested.pooled = _comparison(verdict, all(finalist.is_seed for finalist in finalists))
    return tested


def open_test(session: Session, domains: Sequence[Domain]) -> None:
    """Puts on record which test trajectories this run sees. A resumed run counts once."""
    session.journal.decide(TEST_OPENED + session.manifest.id, lambda: sorted(_units(domains)))


def left_open(session: Session) -> str:
    """Why a run that skips its test cannot call it sealed, if so."""
    if session.journal.plan(TEST_OPENED + session.manifest.id) is None or session.journal.steps("result/"):
        return ""
    return "This run has opened its test and not finished it. Run it again without --no-test."


def tuned_result(
    session: Session,
    inputs: Inputs,
    tested: Tested | None,
    *,
    status: RunStatus,
    message: str,
    found: Mapping[str, Mapping[str, object]],
    warnings: Iterable[str],
) -> OptimizeResult:
    """What the test decided, joined to `found`: by domain, the fields of `TunedDomain` that come from the search."""
    untested = _UNFINISHED if left_open(session) else _SEALED
    domains = {
        name: (tested.domains[name] if tested else untested).model_copy(update=own) for name, own in found.items()
    }
    domains |= {name: own.model_copy(update={"recommended": "seed"}) for name, own in domains.items() if own.broken}
    protected = [warning for name, own in domains.items() for warning in protection_warnings(name, own.protected)]
    units, journal = _units(inputs.domains), session.journal
    return OptimizeResult(
        command=session.manifest.command,
        name=session.experiment.name,
        status=status,
        message=message,
        score=mean(domain.score for domain in domains.values()) if status != "incomplete" else None,
        usage=session.usage(),
        domains=domains,
        pooled=tested.pooled if tested else None,
        test_openings=sum(not units.isdisjoint(journal.plan(step) or ()) for step in journal.steps(TEST_OPENED)),
        warnings=(*inputs.warnings, *warnings, *protected, *(_warnings(domains) if tested else ())),
    )


async def _add_domain(session: Session, sides: Sides, passes: Passes, tested: Tested) -> None:
    finalist, domain = sides.finalist, sides.finalist.domain
    seed, best = read_scores(session.journal, sides.seed), read_scores(session.journal, sides.best)
    compare = partial(decide, comparisons=len(passes.domains), risk_share=passes.risk_share)
    comparison = _comparison(compare(sides.pairs()), finalist.is_seed)
    if comparison.verdict is None and not tested.shortfall:
        tested.shortfall = f"{domain.name}: {why_unscored(min(seed, best, key=coverage))}"
    seed_side = summarize(_shared(seed, best), classify(domain, session.journal, _shared(sides.seed, sides.best)))
    best_side = summarize(_shared(best, seed), classify(domain, session.journal, _shared(sides.best, sides.seed)))
    tested.domains[domain.name] = TunedDomain(
        **(dict(best_side) | dict(comparison)),
        seed=seed_side,
        recommended="best" if not finalist.is_seed and adopts(comparison, session.experiment.recommend) else "seed",
        passes=sides.passes,
        by_kind=outcomes_by_kind(domain, best, seed),
        stopped=None if finalist.is_seed else passes.stopped,
        risk_share=passes.risk_share,
        subsample_of=len(finalist.samples) if len(sides.samples) < len(finalist.samples) else None,
        rubric_hash=session.evaluator(domain).rubric_hash,
        no_model=await no_model_baseline(
            session.journal, domain, [domain.samples[name] for name in sides.samples], best, compare
        ),
    )
    prompts = [(domain.seed, seed_side)] if finalist.is_seed else [(domain.seed, seed_side), (finalist.best, best_side)]
    tested.trials += [
        Trial(domain=domain.name, split="test", prompt_hash=prompt.template.hash, score=side.score, samples=len(seed))
        for prompt, side in prompts
    ]
    listed = slice(len(sides.samples) if sides.repeats_are_identical else None)
    for side, measured in (("seed", sides.seed), ("best", sides.best)):
        tested.outcomes += [(each, side) for each in measured[listed]]


def _shared(own: Sequence[S], others: Sequence[S]) -> list[S]:
    """A sample that one side lacks in a pass leaves both there."""
    return [other if other.score is None else one for one, other in zip(own, others, strict=True)]


def _comparison(verdict: Verdict, is_seed: bool) -> Comparison:
    return Comparison(**dict(verdict.of_seed_alone("prompt") if is_seed else verdict))


def _units(domains: Sequence[Domain]) -> set[str]:
    return {digest(trajectory.unit) for domain in domains for trajectory in domain.splits.test}


def _warnings(domains: dict[str, TunedDomain]) -> Iterator[str]:
    for name, best in domains.items():
        seed = best.seed
        if seed and (seed.causes, seed.score) != (best.causes, best.score):
            yield from failure_warnings({f"{name} under the seed": seed, f"{name} under the best": best})
        else:
            yield from failure_warnings({name: best})
    for name, best in domains.items():
        seed = best.seed
        if seed is None or seed.rubric is None or seed.rules is None or best.rubric is None or best.rules is None:
            continue
        if best.rubric > seed.rubric and best.rules < seed.rules:
            other = "metric" if best.metric else "rule score"
            yield (
                f"In {name} the rubric score rose by {best.rubric - seed.rubric:.1f} while the {other} fell by "
                f"{seed.rules - best.rules:.1f}. The prompt may be pleasing the judge: read the samples, and "
                "run `autoprompt rubric calibrate`."
            )
