"""Seed and best meet once, on the sealed test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from autoprompt.config.models import ModelSpec
from autoprompt.evaluation.evaluator import coverage, why_unscored
from autoprompt.evaluation.figures import failure_warnings, summarize
from autoprompt.evaluation.no_model import no_model_baseline
from autoprompt.evaluation.worker import Job
from autoprompt.files import digest
from autoprompt.prompts.prompt import Prompt
from autoprompt.runs.domains import Domain
from autoprompt.runs.plan import sealed_samples
from autoprompt.runs.session import TEST_OPENED, Session
from autoprompt.search.verdict import LEAST_COVERAGE, Pair, Verdict, decide, pool
from autoprompt.store.outcome import Outcome
from autoprompt.store.result import Comparison, Trial, TunedDomain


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


async def final_test(session: Session, finalists: Sequence[Finalist]) -> Tested:
    if not session.replay:
        session.ledger.close_record(TEST_OPENED + session.manifest.id, sorted(_units([f.domain for f in finalists])))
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
        sides = {domain.seed.template.hash: seed_side, finalist.best.template.hash: best_side}
        trials += [
            Trial(domain=domain.name, split="test", prompt_hash=name, score=side.score, samples=side.samples)
            for name, side in sides.items()
        ]
        all_pairs += pairs
        outcomes += [*seed, *(outcome.model_copy(update={"prompt": "best"}) for outcome in best)]
    pooled = _comparison(pool(all_pairs), all(f.is_seed for f in finalists)) if len(finalists) > 1 else None
    return Tested(domains, pooled, outcomes, trials, [*failure_warnings(domains), *_warnings(domains)], shortfall)


def count_openings(session: Session, domains: Sequence[Domain]) -> int:
    units = _units(domains)
    return sum(not units.isdisjoint(seen) for seen in session.ledger.records(TEST_OPENED).values())


async def _both_sides(session: Session, finalist: Finalist) -> tuple[list[Outcome], list[Outcome]]:
    domain = finalist.domain
    samples = sealed_samples(session.experiment, domain)
    # Either side may lose half of what the verdict can bear, or else it stays open for the next run.
    close_at = (1 + LEAST_COVERAGE) / 2

    async def side(name: str, prompt: Prompt, world: ModelSpec | None) -> list[Outcome]:
        jobs = [Job(prompt, sample) for sample in samples]
        evaluator = session.evaluator(domain.name, world=world)
        return await evaluator.run(f"{domain.name}/test-{name}", jobs, close_at=close_at)

    seed = await side("seed", domain.seed, None)
    return seed, seed if finalist.is_seed else await side("best", finalist.best, finalist.world)


def _comparison(verdict: Verdict, is_seed: bool) -> Comparison:
    fields = dict(verdict)
    if is_seed and verdict.verdict:
        fields["reason"] = "Nothing beat the seed on validation, so there was no other prompt to test."
        fields["gain_interval"] = (0.0, 0.0)
    return Comparison(**fields)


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
