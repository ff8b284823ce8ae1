"""Free-running evaluation: the model's history holds its own predictions, as it does in a simulator."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import chain, groupby
from statistics import fmean

from autoprompt.data.layout import MARKER, strip_marker
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import CallError
from autoprompt.models.batch import run_all
from autoprompt.prompts.prompt import Prompt
from autoprompt.run.figures import mean, summarize
from autoprompt.run.result import Fidelity, FreeRunning
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.worker import Job, evaluate_job, predict, unscored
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


def free_turns(samples: Sequence[Sample]) -> int:
    """How many predictions it takes to reach `samples`."""
    return sum(own[-1].index + 1 for own in _by_trajectory(samples))


async def run_free(evaluator: Evaluator, prompt: Prompt, samples: Sequence[Sample]) -> list[Outcome]:
    """Every turn up to a sample is predicted, and the samples are scored against the real episode, as usual."""

    async def episode(own: Sequence[Sample]) -> list[Outcome]:
        predictions: dict[int, str] = {}
        steered = _OwnHistory(prompt.template, prompt.context, predictions)
        scored, outcomes, broken = {sample.index for sample in own}, [], ""
        for index in range(own[-1].index + 1):
            job = Job(steered, Sample(own[0].trajectory, index))
            try:
                if not broken:
                    predictions[index] = (await predict(evaluator.world, job)).text
            except CallError as error:
                broken = str(error)
            outcome = unscored(job, broken)
            if index in scored and not broken:
                outcome = await evaluate_job(
                    evaluator.world, evaluator.scorer, job, objective=evaluator.objective, shortcut=evaluator.shortcut
                )
            evaluator.on_outcome(outcome)
            if index in scored:
                outcomes.append(evaluator.keep(outcome))
        return outcomes

    limit = 2 * evaluator.world.spec.concurrency
    return list(chain.from_iterable(await run_all(_by_trajectory(samples), episode, limit=limit)))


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
