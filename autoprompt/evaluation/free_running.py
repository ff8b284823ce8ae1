"""Free-running evaluation: the model's history holds its own predictions, as it does in a simulator."""

import asyncio
import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from itertools import groupby
from statistics import fmean

from autoprompt.data.layout import MARKER, strip_marker
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import CallError
from autoprompt.models.calls import Model
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.figures import mean, summarize
from autoprompt.run.inputs import Domain
from autoprompt.run.result import Fidelity, FreeRunning
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, Measurement, Task, keep_outcome, measure_samples
from autoprompt.scoring.evaluator import Evaluator, Job, predict, unscored
from autoprompt.scoring.outcome import Outcome
from autoprompt.stats.intervals import mean_interval

_SINGLE_TURNS = 8
"""Later turns are few, so they are reported in ranges that double."""


@dataclass(frozen=True)
class _OwnHistory(Prompt):
    predictions: Mapping[int, str] = field(default_factory=dict)

    def exchange(self, trajectory: Trajectory, index: int) -> tuple[str, str]:
        user, real = super().exchange(trajectory, index)
        own = self.predictions.get(index)
        # While the model is right, its requests are the usual ones to the byte, and the ledger has their replies.
        if own is None or own == strip_marker(real):
            return user, real
        return user, own if self.template.plain_turns else f"{MARKER}\n{own}"


async def with_own_history(world: Model, prompt: Prompt, sample: Sample) -> Prompt:
    """The prompt as it was when the model came to this sample."""
    predictions: dict[int, str] = {}
    own = _OwnHistory(prompt.template, prompt.context, predictions)
    for index in range(sample.index):
        predictions[index] = (await predict(world, Job(own, Sample(sample.trajectory, index)))).text
    return own


def free_turns(samples: Sequence[Sample]) -> int:
    """How many predictions it takes to reach `samples`."""
    return sum(own[-1].index + 1 for own in _by_trajectory(samples))


async def measure_free(
    session: Session, evaluator: Evaluator, domain: Domain, samples: Sequence[Sample]
) -> list[Measurement]:
    """Every turn up to a sample is predicted, and the samples are scored against the real episode, as usual."""
    ordered = [sample.id for own in _by_trajectory(samples) for sample in own]
    progress, done_before = session.progress, session.progress.done

    def batch(names: Sequence[str]) -> Batch:
        episodes: dict[str, _Episode] = {}
        tasks = []
        for sample in (domain.samples[name] for name in names):
            key = sample.trajectory.key
            episode = episodes.setdefault(key, _Episode(session, evaluator, domain.seed))
            tasks.append(Task(partial(episode.measure, sample), key))
        # An episode makes one call at a time, however many of its samples wait.
        return Batch(tasks, 2 * evaluator.world.spec.concurrency * math.ceil(len(tasks) / len(episodes)))

    measured = await measure_samples(session, f"free-running/{domain.name}", ordered, batch, cost=0)
    progress.advance(done_before + free_turns(samples) - progress.done)
    return measured


class _Episode:
    def __init__(self, session: Session, evaluator: Evaluator, prompt: Prompt) -> None:
        self._session, self._evaluator = session, evaluator
        self._predictions: dict[int, str] = {}
        self._prompt = _OwnHistory(prompt.template, prompt.context, self._predictions)
        self._lock = asyncio.Lock()
        self._broken = ""

    async def measure(self, sample: Sample, cause: str) -> Measurement:
        async with self._lock:
            while len(self._predictions) <= sample.index and not self._broken:
                await self._predict(Sample(sample.trajectory, len(self._predictions)))
        job = Job(self._prompt, sample)
        if cause or sample.index not in self._predictions:
            return keep_outcome(self._session.journal, job, unscored(job, cause or self._broken))
        return keep_outcome(self._session.journal, job, await self._evaluator.evaluate(job))

    async def _predict(self, turn: Sample) -> None:
        try:
            self._predictions[turn.index] = (await predict(self._evaluator.world, Job(self._prompt, turn))).text
        except CallError as error:
            self._broken = str(error)
        self._session.progress.advance()


def fidelity(usual: Sequence[Outcome], free: Sequence[Outcome]) -> FreeRunning:
    """Paired on the samples that both scored, so that a late turn's own difficulty is not taken for decay."""
    before = {outcome.sample: outcome.score for outcome in usual if outcome.score is not None}

    def compare(outcomes: Sequence[Outcome]) -> Fidelity:
        changes = [(outcome.score or 0) - before[outcome.sample] for outcome in outcomes]
        interval = mean_interval(changes, [outcome.unit for outcome in outcomes])
        return Fidelity(
            first_turn=outcomes[0].turn,
            last_turn=outcomes[-1].turn,
            samples=len(outcomes),
            usual=fmean(before[outcome.sample] for outcome in outcomes),
            score=mean(outcome.score for outcome in outcomes) or 0,
            change=fmean(changes),
            change_interval=(max(interval.low, -100), min(interval.high, 100)) if interval else None,
        )

    paired = sorted((one for one in free if one.score is not None and one.sample in before), key=lambda one: one.turn)
    return FreeRunning(
        **dict(summarize(free)),
        overall=compare(paired) if paired else None,
        turns=tuple(compare(list(own)) for _, own in groupby(paired, lambda one: _range_of(one.turn))),
    )


def _range_of(turn: int) -> int:
    return turn if turn <= _SINGLE_TURNS else 1 << (turn - 1).bit_length()


def _by_trajectory(samples: Sequence[Sample]) -> list[list[Sample]]:
    found: dict[str, list[Sample]] = {}
    for sample in samples:
        found.setdefault(sample.trajectory.key, []).append(sample)
    return [sorted(own, key=lambda sample: sample.index) for own in found.values()]
