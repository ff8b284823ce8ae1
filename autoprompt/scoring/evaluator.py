"""Evaluations in steps. A closed step never changes, which is what lets a run resume and replay."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass

from autoprompt.errors import RunError
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.scorer import Scorer
from autoprompt.scoring.settings import Objective
from autoprompt.scoring.worker import Job, evaluate_job, unscored

_CHARS_IN_FLIGHT = 8_000_000


@dataclass(frozen=True)
class Evaluator:
    world: Model
    scorer: Scorer
    ledger: Ledger
    objective: Objective
    shortcut: bool = True
    """An exact match needs no judge call."""
    replay: bool = False
    on_outcome: Callable[[Outcome], None] = lambda outcome: None
    keep: Callable[[Outcome], Outcome] = lambda outcome: outcome
    """What is held in memory of each outcome."""

    @property
    def rubric_hash(self) -> str | None:
        return None if self.objective == "rules" else self.scorer.prompt.hash

    async def run(self, step: str, jobs: Sequence[Job], *, close_at: float | None) -> list[Outcome]:
        """Outcomes in the order of `jobs`.

        Once the share `close_at` of them is scored, the step closes and records what is missing. Until then, or
        for ever if that is None, the next run tries the unscored ones again.
        """
        name = f"step/{step}"
        missing: dict[str, str] | None = self.ledger.record(name)

        async def work(n: int) -> Outcome:
            if missing and str(n) in missing:
                outcome = unscored(jobs[n], missing[str(n)])
            else:
                outcome = await evaluate_job(
                    self.world, self.scorer, jobs[n], objective=self.objective, shortcut=self.shortcut
                )
            self.on_outcome(outcome)
            return self.keep(outcome)

        outcomes = await run_all(range(len(jobs)), work, limit=self._outstanding(jobs))
        if missing is None and not self.replay and close_at is not None and coverage(outcomes) >= close_at:
            causes = {str(n): outcome.cause for n, outcome in enumerate(outcomes) if outcome.status == "unscored"}
            missing = self.ledger.close_record(name, causes)  # another worker may have closed it first
        return [
            unscored(jobs[n], missing[str(n)]) if missing and str(n) in missing else outcome
            for n, outcome in enumerate(outcomes)
        ]

    async def run_or_stop(self, step: str, jobs: Sequence[Job]) -> list[Outcome]:
        """For a search, which bears a few unscored samples but would waste its budget on a judge that is down."""
        if self.replay and self.ledger.record(f"step/{step}") is None:
            raise RunError(f"The run never finished {step}, so it cannot be replayed. Run it without --replay.")
        outcomes = await self.run(step, jobs, close_at=0.5)
        if coverage(outcomes) < 0.5:
            raise RunError(f"The search stopped at {step}. {why_unscored(outcomes)}")
        return outcomes

    def _outstanding(self, jobs: Sequence[Job]) -> int:
        """Enough to keep the world model and the judge busy, and to order calls for the cache if prompts are short."""
        some = jobs[:: len(jobs) // 8 + 1]
        chars = sum(len(message.content) for job in some for message in job.prompt.messages(job.sample))
        concurrency = self.world.spec.concurrency
        return min(max(_CHARS_IN_FLIGHT * len(some) // (chars + 1), 2 * concurrency), 4 * concurrency)


def coverage(outcomes: Sequence[Outcome]) -> float:
    return sum(outcome.status != "unscored" for outcome in outcomes) / len(outcomes) if outcomes else 1.0


def why_unscored(outcomes: Sequence[Outcome]) -> str:
    causes = Counter(outcome.cause for outcome in outcomes if outcome.status == "unscored")
    return (
        f"{causes.total()} of {len(outcomes)} samples went unscored, most often because: "
        f"{causes.most_common(1)[0][0].rstrip('.')}. The same command tries them again."
    )
