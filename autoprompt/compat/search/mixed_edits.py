"""The mixed-edit strategy: propose edits, test many at once, keep what helps."""

from collections import Counter
from dataclasses import dataclass, replace

import numpy as np

from autoprompt.compat.search.evidence import Evidence
from autoprompt.compat.search.mixing import draw_pairs
from autoprompt.compat.search.sampler import Minibatch, Sampler
from autoprompt.compat.search.schedule import Schedule, turns_per_comparison
from autoprompt.search.problem import Candidate, Rollout, SearchState
from autoprompt.search.strategy import History, Plan

CALM_ROUNDS = 3
"""With no edit in doubt, the best candidate still meets its neighbours this many times before the search stops."""
SHOWN_TURNS = 3
"""Of one trajectory. Its turns fail alike, so several trajectories show more."""


@dataclass(frozen=True)
class MixedEdits:
    """Finds the best candidate within `evaluations`. Its plans depend on `seed` and the scores alone."""

    evaluations: int
    rounds: int
    """Times that the proposer is asked, at most. Rounds that only compare come on top."""
    seed: int

    def plan(self, history: History) -> Plan:
        planner = _Planner(self, history)
        plan = planner.next_step()
        return replace(plan, checkpoint={"random": planner.rng.bit_generator.state, "calm": planner.calm})


class _Planner:
    """A round asks for edits if there is room for some, and then compares candidates."""

    def __init__(self, strategy: MixedEdits, history: History) -> None:
        self.strategy, self.history = strategy, history
        self.schedule = Schedule(strategy.evaluations)
        self.rng = np.random.default_rng(strategy.seed % 2**64)
        self.validation = Sampler(history.validation, self.rng)
        self.train = Sampler(history.train, self.rng)
        self.evidence = Evidence(history, self.validation)
        self.repeats: Counter[tuple[str, Candidate]] = Counter()
        self.calm = 0
        for step in history.steps:
            self._move_past(step.plan)

    def next_step(self) -> Plan:
        last = self.history.steps[-1].plan if self.history.steps else None
        if last and last.kind == "propose" and (comparing := self._compare(last.state)):
            return comparing
        state = self.evidence.state(last.state.round + 1 if last else 0)
        if self.validation.exhausted:
            return Plan("stop", state)
        return self._propose(state) or self._compare(state) or Plan("stop", state)

    def _propose(self, state: SearchState) -> Plan | None:
        """Show how the best candidate does on train."""
        earlier = self.history.of_kind("propose")
        if len(earlier) >= self.strategy.rounds or self.train.exhausted:
            return None
        room = self.schedule.room(self.evidence.spent, self.evidence.doubtful, first=not earlier)
        if not room:
            return None
        again: tuple[Rollout, ...] = ()
        # A proposer that all but filled its room had more to say about those failures, so it sees them once more.
        if earlier and len(earlier[-1].proposals.edits) > 0.75 * earlier[-1].plan.room:
            again = earlier[-1].plan.rollouts
        wanted = self.schedule.shown(sum(len(rollout.samples) for rollout in again))
        minibatches = self.train.sample(min(wanted, self.train.samples), turns=SHOWN_TURNS)
        rollouts = tuple(self._rollout(minibatch, state.best) for minibatch in minibatches)
        return Plan("propose", state, rollouts, again, room)

    def _compare(self, state: SearchState) -> Plan | None:
        posterior, doubtful = self.evidence.posterior, self.evidence.doubtful
        batch = self.schedule.batch(self.evidence.spent)
        if not posterior or batch < 2 or (not doubtful and self.calm >= CALM_ROUNDS):
            return None
        self.calm = 0 if doubtful else self.calm + 1
        minibatches = self.validation.sample(batch // 2, turns=turns_per_comparison(batch, doubtful))
        pairs = draw_pairs(posterior, len(minibatches), self.rng)
        rollouts = tuple(
            self._rollout(minibatch, self.evidence.candidate(side))
            for minibatch, pair in zip(minibatches, pairs, strict=True)
            for side in pair
        )
        return Plan("compare", state, rollouts)

    def _rollout(self, minibatch: Minibatch, candidate: Candidate) -> Rollout:
        # Minibatches overlap, so count by sample: no sample may meet the same candidate and repeat twice.
        rollout = Rollout(minibatch, candidate, max(self.repeats[sample, candidate] for sample in minibatch))
        self._count(rollout)
        return rollout

    def _count(self, rollout: Rollout) -> None:
        for sample in rollout.samples:
            self.repeats[sample, rollout.candidate] = rollout.repeat + 1

    def _move_past(self, plan: Plan) -> None:
        for rollout in plan.rollouts:
            self._count(rollout)
        if plan.kind == "propose":
            for rollout in plan.rollouts:
                self.train.advance(rollout.samples)
        else:
            for rollout in plan.rollouts[::2]:
                self.validation.advance(rollout.samples)
        self.calm = plan.checkpoint.get("calm", 0)
        if "random" in plan.checkpoint:
            self.rng.bit_generator.state = plan.checkpoint["random"]
        else:
            self.rng = np.random.default_rng([self.strategy.seed, len(self.history.steps)])
