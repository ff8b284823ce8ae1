"""An evaluation's two stages, predicting and judging, each at its own model's pace.

A request is written only once its stage admits it, since a long prompt takes room. Between the stages an evaluation
holds just its prediction. The limits are over all the steps that run at once, and earlier steps are admitted first.
"""

import asyncio
import heapq
from collections.abc import AsyncIterator, Hashable, Iterable
from contextlib import AsyncExitStack, asynccontextmanager
from itertools import count

from autoprompt.models.priority import current_priority
from autoprompt.models.settings import ModelSpec
from autoprompt.scoring.evaluator import Evaluator, Job
from autoprompt.scoring.outcome import Outcome

_BACKLOG = 1000
"""Predictions that may wait for the judge. With more, the world model waits too."""
_REQUEST_CHARS = 8_000_000
_BACKLOG_CHARS = 32_000_000


class Stage:
    """Admits `least` tasks at once, and up to `most` while their texts fit into `chars`."""

    def __init__(self, least: int, most: int, chars: int) -> None:
        self._least, self._most, self._free_chars = least, most, chars
        self.inside = 0
        self._waiting: list[tuple[int, int, int, asyncio.Future[None]]] = []
        self._arrivals = count()

    @classmethod
    def before(cls, slots: int) -> "Stage":
        """Twice a model's slots keep it busy. With short prompts, more let the gateway order calls for the cache."""
        return cls(2 * slots, 4 * slots, _REQUEST_CHARS)

    @asynccontextmanager
    async def admit(self, chars: int) -> AsyncIterator[None]:
        admitted = asyncio.get_running_loop().create_future()
        heapq.heappush(self._waiting, (current_priority(), next(self._arrivals), chars, admitted))
        self._admit_waiting()
        try:
            await admitted
            yield
        finally:
            if admitted.done() and not admitted.cancelled():
                self.inside -= 1
                self._free_chars += chars
                self._admit_waiting()

    def _admit_waiting(self) -> None:
        while self._waiting and (self.inside < self._least or (self.inside < self._most and self._free_chars > 0)):
            _, _, chars, admitted = heapq.heappop(self._waiting)
            if not admitted.cancelled():
                self.inside += 1
                self._free_chars -= chars
                admitted.set_result(None)


class Pipeline:
    """A run's stages: one for each world model, the backlog of predictions, and one for the judges."""

    def __init__(self, judges: Iterable[ModelSpec]) -> None:
        self._judge_slots = max((judge.concurrency for judge in judges), default=0)
        self._predicting: dict[Hashable, Stage] = {}
        self._judging = Stage.before(self._judge_slots)
        self._predicted = Stage(2 * self._judge_slots, 4 * self._judge_slots + _BACKLOG, _BACKLOG_CHARS)

    async def evaluate(self, evaluator: Evaluator, job: Job) -> Outcome:
        chars = rough_length(job)
        async with AsyncExitStack() as backlog:
            async with self._stage_of(evaluator.world.spec).admit(chars):
                if evaluator.objective == "rules" or not self._judge_slots:
                    return await evaluator.evaluate(job)
                predicted = await evaluator.predict(job)
                if isinstance(predicted, Outcome):
                    return predicted
                await backlog.enter_async_context(self._predicted.admit(len(predicted.text)))
            async with self._judging.admit(chars):
                return await evaluator.score(job, predicted)

    def capacity(self, world_slots: int) -> int:
        """The most evaluations that it can hold."""
        return 4 * (world_slots + self._judge_slots) + _BACKLOG

    def wanted(self, world_slots: int) -> int:
        """How many evaluations keep this worker's models busy just now. More would be work for another worker."""
        return 2 * world_slots + min(self._predicted.inside, 2 * self._judge_slots)

    def _stage_of(self, world: ModelSpec) -> Stage:
        if _place(world) not in self._predicting:
            self._predicting[_place(world)] = Stage.before(world.concurrency)
        return self._predicting[_place(world)]


def world_slots(evaluators: Iterable[Evaluator]) -> int:
    """The calls that their world models take at once."""
    specs = (evaluator.world.spec for evaluator in evaluators)
    return sum({_place(spec): spec.concurrency for spec in specs}.values()) or 1


def _place(spec: ModelSpec) -> Hashable:
    """Specs that differ only in sampling share their slots."""
    return spec.label, spec.base_url, spec.concurrency


def rough_length(job: Job) -> int:
    """Of its request, without the cost of writing it."""
    sample = job.sample
    turns = sample.trajectory.turns[job.prompt.context.first_turn(sample) : sample.index + 1]
    fixed = job.prompt.template.length + len(sample.trajectory.system_prompt or sample.trajectory.initial_state)
    return fixed + sum(len(turn.action) + len(turn.observation) for turn in turns)
