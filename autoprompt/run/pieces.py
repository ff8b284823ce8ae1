"""What a worker claims of a step: one prompt on one trajectory, whose turns then share a server's prefix cache."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

from autoprompt.data.trajectory import Sample
from autoprompt.models.batch import run_all
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.workers import Crew
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.scoring.worker import Job, evaluate_job
from autoprompt.sweep.pruner import Mark


@dataclass(frozen=True)
class Piece:
    evaluator: Evaluator
    prompt: Prompt
    samples: Sequence[Sample]

    async def measure(self) -> list[Mark]:
        """It closes no step and counts no progress: the step that it belongs to does both."""
        return await run_all(self.samples, self._mark, limit=2 * self.evaluator.world.spec.concurrency)

    async def _mark(self, sample: Sample) -> Mark:
        rules = self.evaluator
        job = Job(self.prompt, sample)
        outcome = await evaluate_job(rules.world, rules.scorer, job, objective=rules.objective, shortcut=rules.shortcut)
        return Mark(outcome.score, outcome.prompt_tokens + outcome.completion_tokens, outcome.cause)


def at_once(pieces: Sequence[Piece], crew: Crew) -> int:
    """Enough to keep the world model and the judge busy. To claim more would leave other workers idle."""
    if not pieces:
        return 1
    specs = [piece.evaluator.world.spec for piece in pieces]
    slots = sum({(spec.model, spec.base_url): spec.concurrency for spec in specs}.values())
    stock = 3 if crew.claims is None else 1.5 if pieces[0].evaluator.objective == "rules" else 2
    return max(math.ceil(stock * slots / fmean(len(piece.samples) for piece in pieces)), 2)
