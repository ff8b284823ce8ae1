"""Seed and best meet once, on the sealed test."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

from autoprompt.files import digest
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import Template
from autoprompt.run.budget import sealed_samples
from autoprompt.run.classification import classify
from autoprompt.run.figures import failure_warnings, mean, no_model_baseline, summarize
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.result import Comparison, OptimizeResult, RunStatus, Trial, TunedDomain
from autoprompt.run.session import TEST_OPENED, Session
from autoprompt.run.steps import Measurement, evaluations, measure_samples, read_scores
from autoprompt.run.verdict import SIDE_COVERAGE, Pair, Verdict, decide, pool
from autoprompt.scoring.evaluator import Job, coverage, why_unscored
from autoprompt.scoring.outcome import Outcome

S = TypeVar("S", Outcome, Measurement)

_SEALED = TunedDomain(reason="The test is still sealed, so there is no verdict.")


@dataclass(frozen=True)
class _Choice:
    template: Template
    samples: tuple[str, ...]


@dataclass(frozen=True)
class Finalist:
    domain: Domain
    best: Prompt
    samples: tuple[str, ...]
    """Those of the test that it will meet."""
    world: ModelSpec | None = None
    """The best's own model or sampling settings, where a sweep changed them."""

    @property
    def is_seed(self) -> bool:
        return self.best.template.source == self.domain.seed.template.source and self.world is None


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
    """Before the test opens, so that nothing seen there and no later release can change who was tested, or on what."""

    def choose() -> _Choice:
        return _Choice(best(), tuple(sample.id for sample in sealed_samples(session.experiment, domain)))

    choice = session.journal.decide_as(_Choice, f"finalist/{domain.name}", choose)
    return Finalist(domain, domain.prompt(choice.template), choice.samples, world)


async def final_test(session: Session, finalists: Sequence[Finalist]) -> Tested:
    open_test(session, [finalist.domain for finalist in finalists])
    tested, pairs = Tested(), []
    for finalist in finalists:
        session.progress.phase(f"testing {finalist.domain.name}")
        pairs += await _test_domain(session, finalist, tested, comparisons=len(finalists))
    if len(finalists) > 1:
        tested.pooled = _comparison(pool(pairs), all(finalist.is_seed for finalist in finalists))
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
    domains = {
        name: (tested.domains[name] if tested else _SEALED).model_copy(update=own) for name, own in found.items()
    }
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
        warnings=(*inputs.warnings, *warnings, *(_warnings(domains) if tested else ())),
    )


async def _test_domain(session: Session, finalist: Finalist, tested: Tested, comparisons: int) -> list[Pair]:
    """Adds what it finds to `tested`."""
    domain = finalist.domain
    of_seed = await _measure_side(session, finalist, "seed")
    of_best = of_seed if finalist.is_seed else await _measure_side(session, finalist, "best")
    seed, best = read_scores(session.journal, of_seed), read_scores(session.journal, of_best)
    pairs = [Pair(a.unit, a.score, b.score, domain.name) for a, b in zip(seed, best, strict=True)]
    comparison = _comparison(decide(pairs, comparisons=comparisons), finalist.is_seed)
    if comparison.verdict is None and not tested.shortfall:
        tested.shortfall = f"{domain.name}: {why_unscored(min(seed, best, key=coverage))}"
    seed_side, best_side = (
        summarize(_shared(own, other), classify(domain, session.journal, _shared(*measured)))
        for own, other, *measured in ((seed, best, of_seed, of_best), (best, seed, of_best, of_seed))
    )
    evaluator = session.evaluator(domain)
    tested.domains[domain.name] = TunedDomain(
        **(dict(best_side) | dict(comparison)),
        seed=seed_side,
        recommended="best" if comparison.verdict == "improved" else "seed",
        rubric_hash=evaluator.rubric_hash,
        no_model=await no_model_baseline(domain, [domain.samples[name] for name in finalist.samples]),
    )
    sides = [(domain.seed, seed_side)] if finalist.is_seed else [(domain.seed, seed_side), (finalist.best, best_side)]
    tested.trials += [
        Trial(domain=domain.name, split="test", prompt_hash=p.template.hash, score=side.score, samples=side.samples)
        for p, side in sides
    ]
    tested.outcomes += [(each, "seed") for each in of_seed] + [(each, "best") for each in of_best]
    return pairs


def _shared(own: Sequence[S], others: Sequence[S]) -> list[S]:
    """A sample that one side lacks leaves both."""
    return [other if other.score is None else one for one, other in zip(own, others, strict=True)]


async def _measure_side(session: Session, finalist: Finalist, side: str) -> list[Measurement]:
    domain = finalist.domain
    prompt, world = (domain.seed, None) if side == "seed" else (finalist.best, finalist.world)
    evaluator = session.evaluator(domain, world=world)
    return await measure_samples(
        session,
        f"test/{domain.name}/{side}",
        finalist.samples,
        lambda names: evaluations(session, [(evaluator, Job(prompt, domain.samples[name])) for name in names]),
        enough=SIDE_COVERAGE,
    )


def _comparison(verdict: Verdict, is_seed: bool) -> Comparison:
    return Comparison(**dict(verdict.of_seed_alone("prompt") if is_seed else verdict))


def _units(domains: Sequence[Domain]) -> set[str]:
    return {digest(trajectory.unit) for domain in domains for trajectory in domain.splits.test}


def _warnings(domains: dict[str, TunedDomain]) -> Iterator[str]:
    yield from failure_warnings(domains)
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
