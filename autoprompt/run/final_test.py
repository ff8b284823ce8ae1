"""Seed and best meet once, on the sealed test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import by_unit
from autoprompt.files import digest
from autoprompt.models.settings import ModelSpec
from autoprompt.optimize.plan import sealed_samples
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.figures import failure_warnings, no_model_baseline, summarize
from autoprompt.run.inputs import Domain
from autoprompt.run.pieces import Piece, at_once
from autoprompt.run.result import Comparison, Trial, TunedDomain
from autoprompt.run.session import TEST_OPENED, Session
from autoprompt.run.verdict import SIDE_COVERAGE, Pair, Verdict, decide, pool
from autoprompt.scoring.evaluator import coverage, why_unscored
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.worker import Job


@dataclass(frozen=True)
class Finalist:
    domain: Domain
    best: Prompt
    world: ModelSpec | None = None
    """The best's own model or sampling settings, where a sweep changed them."""

    @property
    def is_seed(self) -> bool:
        same_values = self.best.context.variables == self.domain.seed.context.variables
        return self.best.template.source == self.domain.seed.template.source and same_values and self.world is None


@dataclass(frozen=True)
class Tested:
    domains: dict[str, TunedDomain]
    pooled: Comparison | None
    outcomes: list[Outcome]
    trials: list[Trial]
    warnings: list[str]
    shortfall: str
    """Why there is no verdict, if too few samples were scored."""


async def final_test(session: Session, finalists: Sequence[Finalist]) -> Tested | None:
    """None for a guest, which leaves once the calls are made."""
    open_test(session, [finalist.domain for finalist in finalists])
    if session.crew.claims:
        await _share_calls(session, finalists)
    if session.guest:
        return None
    # The first worker closes the test, and the others read what it found.
    async with session.crew.turn("test"):
        return await _decide(session, finalists)


async def _share_calls(session: Session, finalists: Sequence[Finalist]) -> None:
    session.progress.phase("testing")
    pieces = []
    for finalist in finalists:
        domain = finalist.domain
        groups = by_unit(domain.splits.test, session.experiment.search.max_turns)
        for prompt, world in [(domain.seed, None), (finalist.best, finalist.world)][: 1 if finalist.is_seed else 2]:
            evaluator = session.evaluator(domain.name, world=world)
            pieces += [Piece(evaluator, prompt, group) for group in groups]
    done_before = session.progress.done

    async def measure(piece: Piece) -> None:
        session.progress.advance(len(await piece.measure()))

    await session.crew.share("test", pieces, measure, limit=at_once(pieces, session.crew))
    session.progress.done = done_before  # they count once, when the test reads them all


async def _decide(session: Session, finalists: Sequence[Finalist]) -> Tested:
    domains, all_pairs, outcomes, trials, shortfall = {}, [], [], [], ""
    for finalist in finalists:
        domain = finalist.domain
        session.progress.phase(f"testing {domain.name}")
        seed, best = await _both_sides(session, finalist)
        pairs = [Pair(a.unit, a.score, b.score, domain.name) for a, b in zip(seed, best, strict=True)]
        comparison = _comparison(decide(pairs, comparisons=len(finalists)), finalist.is_seed)
        if comparison.verdict is None:
            shortfall = shortfall or f"{domain.name}: {why_unscored(min(seed, best, key=coverage))}"
        # A sample that one side lacks leaves both.
        seed_side, best_side = (
            summarize([other if other.score is None else own for own, other in zip(a, b, strict=True)])
            for a, b in ((seed, best), (best, seed))
        )
        evaluator = session.evaluator(domain.name)
        domains[domain.name] = TunedDomain(
            **(dict(best_side) | dict(comparison)),
            seed=seed_side,
            recommended="best" if comparison.verdict == "improved" else "seed",
            rubric_hash=evaluator.rubric_hash,
            no_model=await no_model_baseline(evaluator.scorer, sealed_samples(session.experiment, domain)),
        )
        sides = [(domain.seed, seed_side), (finalist.best, best_side)][: 1 if finalist.is_seed else 2]
        trials += [
            Trial(domain=domain.name, split="test", prompt_hash=p.template.hash, score=side.score, samples=side.samples)
            for p, side in sides
        ]
        all_pairs += pairs
        outcomes += [*seed, *(outcome.model_copy(update={"prompt": "best"}) for outcome in best)]
    pooled = _comparison(pool(all_pairs), all(f.is_seed for f in finalists)) if len(finalists) > 1 else None
    return Tested(domains, pooled, outcomes, trials, [*failure_warnings(domains), *_warnings(domains)], shortfall)


def open_test(session: Session, domains: Sequence[Domain]) -> None:
    """Puts on record which test trajectories this run sees. A resumed run counts once."""
    if not session.replay:
        session.ledger.close_record(TEST_OPENED + session.manifest.id, sorted(_units(domains)))


def count_openings(session: Session, domains: Sequence[Domain]) -> int:
    units = _units(domains)
    return sum(not units.isdisjoint(seen) for seen in session.ledger.records(TEST_OPENED).values())


async def _both_sides(session: Session, finalist: Finalist) -> tuple[list[Outcome], list[Outcome]]:
    domain = finalist.domain
    samples = sealed_samples(session.experiment, domain)

    async def side(name: str, prompt: Prompt, world: ModelSpec | None) -> list[Outcome]:
        jobs = [Job(prompt, sample) for sample in samples]
        evaluator = session.evaluator(domain.name, world=world)
        return await evaluator.run(f"{domain.name}/test-{name}", jobs, close_at=SIDE_COVERAGE)

    seed = await side("seed", domain.seed, None)
    return seed, seed if finalist.is_seed else await side("best", finalist.best, finalist.world)


def _comparison(verdict: Verdict, is_seed: bool) -> Comparison:
    return Comparison(**dict(verdict.of_seed_alone("prompt") if is_seed else verdict))


def _units(domains: Sequence[Domain]) -> set[str]:
    return {digest(trajectory.unit) for domain in domains for trajectory in domain.splits.test}


def _warnings(domains: dict[str, TunedDomain]) -> Iterator[str]:
    for name, best in domains.items():
        seed = best.seed
        if seed is None or seed.rubric is None or seed.rules is None or best.rubric is None or best.rules is None:
            continue
        if best.rubric > seed.rubric and best.rules < seed.rules:
            yield (
                f"In {name} the rubric score rose by {best.rubric - seed.rubric:.1f} while the rule score fell by "
                f"{seed.rules - best.rules:.1f}. The prompt may be pleasing the judge: read the samples, and "
                "run `autoprompt rubric calibrate`."
            )
