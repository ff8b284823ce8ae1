"""A world model's prompt as a problem for the search."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from autoprompt.data.trajectory import Sample
from autoprompt.prompts.edits import one_rule_each
from autoprompt.prompts.prompt import Context, Prompt
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.worker import Job
from autoprompt.search.agent.agent import Advice, Agent, recorded
from autoprompt.search.agent.briefing import Failure
from autoprompt.search.edit_book import EditBook
from autoprompt.search.problem import Mix, Proposals, Rollout, Standing


@dataclass
class PromptProblem:
    """It is never given the test split."""

    name: str
    book: EditBook
    context: Context
    train_samples: Sequence[Sequence[Sample]]
    validation_samples: Sequence[Sequence[Sample]]
    evaluator: Evaluator
    critic: Evaluator | None = None
    """Writes the critiques where the search runs on a cheaper signal."""
    agent: Agent | None = None
    diagnoses: list[str] = field(default_factory=list)
    scores: dict[Mix, list[float | None]] = field(default_factory=lambda: defaultdict(list))
    """Of every prompt that was evaluated."""

    def __post_init__(self) -> None:
        groups = (*self.train_samples, *self.validation_samples)
        self._samples = {sample.id: sample for group in groups for sample in group}
        self.train = [[sample.id for sample in group] for group in self.train_samples]
        self.validation = [[sample.id for sample in group] for group in self.validation_samples]
        self._showable = {name for group in self.train for name in group}
        self._outcomes: dict[Rollout, list[Outcome]] = {}
        self._asked = 0

    async def measure(self, step: str, rollouts: Sequence[Rollout]) -> list[list[float | None]]:
        jobs = [job for rollout in rollouts for job in self._jobs(rollout)]
        outcomes = iter(await self.evaluator.run_or_stop(f"{self.name}/{step}", jobs))
        scores = []
        for rollout in rollouts:
            own = [next(outcomes) for _ in rollout.samples]
            if self._showable.issuperset(rollout.samples):
                self._outcomes[rollout] = own
            scores.append([outcome.score for outcome in own])
            self.scores[rollout.mix] += scores[-1]
        return scores

    async def propose(self, standing: Standing, shown: Sequence[Rollout], room: int) -> Proposals:
        self._asked += 1
        step = f"{self.name}/{self._asked}"

        async def ask() -> Advice:
            failures = await self._failures(step, shown, room)
            return (
                await self.agent.propose(self.book, standing, failures, room) if self.agent and failures else Advice()
            )

        advice = await recorded(self.evaluator.ledger, step, ask)
        self.diagnoses += advice.diagnoses
        self.book.refused += advice.unusable
        return Proposals(self.book.admit([rule for edit in advice.edits for rule in one_rule_each(edit)], room))

    async def _failures(self, step: str, shown: Sequence[Rollout], room: int) -> list[Failure]:
        """The worst first, one to a sample."""
        seen = [pair for r in shown for pair in zip(self._jobs(r), self._outcomes[r], strict=True)]
        wrong = {job.sample.id: (job, outcome) for job, outcome in seen if outcome.score not in (None, 100)}
        worst = sorted(wrong.values(), key=lambda pair: pair[1].score or 0)
        worst = worst[: self.agent.reads(room) if self.agent else 0]
        jobs, outcomes = [job for job, _ in worst], [outcome for _, outcome in worst]
        if self.critic:
            judged = await self.critic.run(f"{step}/critiques", jobs, close_at=0)
            outcomes = [old if new.status == "unscored" else new for old, new in zip(outcomes, judged, strict=True)]
        return [Failure(job.sample, o.prediction, o.cause or o.critique) for job, o in zip(jobs, outcomes, strict=True)]

    def _jobs(self, rollout: Rollout) -> list[Job]:
        prompt = Prompt(self.book.template(rollout.mix), self.context)
        return [Job(prompt, self._samples[name], rollout.repeat) for name in rollout.samples]
