"""The mixed-edit strategy: propose edits, test many at once, keep what helps."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import takewhile

import numpy as np

from autoprompt.search.design import Design, Pairing
from autoprompt.search.evidence import Evidence
from autoprompt.search.problem import Candidate, Rollout, SearchState
from autoprompt.search.schedule import Schedule
from autoprompt.search.showing import choose_shown
from autoprompt.search.strategy import History, Plan, Step

CALM_ROUNDS = 2
"""With no edit in doubt, the best candidate still meets its neighbours this many times before the search stops."""


@dataclass(frozen=True)
class MixedEdits:
    """Finds the best candidate within `evaluations`. Its plans depend on `seed` and the scores alone."""

    evaluations: int
    rounds: int
    """Times that the proposer is asked, at most. Rounds that only compare come on top."""
    seed: int

    def plan(self, history: History) -> Plan:
        return _Planner(self, history).next_step()


class _Planner:
    """Plans one step from the history.

    A round asks for edits and compares candidates, both at once. It begins when the proposer has answered and the
    comparisons of the round before last are in, so those of the last round keep the servers busy meanwhile.
    """

    def __init__(self, strategy: MixedEdits, history: History) -> None:
        self.strategy, self.history = strategy, history
        self.schedule = Schedule(strategy.evaluations, strategy.rounds)
        self.rng = np.random.default_rng([strategy.seed, history.next_number])
        self.evidence = Evidence(history)
        self.spent = history.spent + sum(_size(plan.rollouts) for plan in history.running.values())
        self.asking = any(plan.kind == "propose" for plan in history.running.values())
        self.repeats: Counter[tuple[str, Candidate]] = Counter()
        self.paid_earlier = [step.plan for step in history.earlier]
        for plan in (*self.paid_earlier, *history.plans):
            for rollout in plan.rollouts:
                self._count(rollout)

    def next_step(self) -> Plan:
        rounds = max((plan.state.round for plan in self.history.plans), default=-1)
        goes_on = self.asking or (self.history.steps and self.history.steps[-1].plan.kind == "split")
        state = self.evidence.state(rounds if goes_on else rounds + 1)
        plan = self._split(state) or self._propose(state) or self._compare(state)
        return plan or Plan("wait" if self.history.running else "stop", state)

    def _split(self, state: SearchState) -> Plan | None:
        """Once a bundle has won, find out whether any of its parts holds it back."""
        room = self.schedule.room_for_parts(self.spent)
        bundles = {edit.id: edit.bundle for edit in self.history.edits if edit.bundle}
        split = {bundles[plan.edit] for plan in self.history.plans if plan.kind == "split"}
        unsplit = {edit for edit, bundle in bundles.items() if bundle not in split}
        for effect in state.effects:
            if room and effect.id in unsplit and effect.state == "kept" and effect.interval[0] > 0:
                return Plan("split", state, room=room, left_running=tuple(self.history.running), edit=effect.id)
        return None

    def _propose(self, state: SearchState) -> Plan | None:
        """Show what still fails on train once the promising edits are made."""
        earlier, posterior = self.history.of_kind("propose"), self.evidence.posterior
        if self.asking or not self.evidence.turns.samples:
            return None
        room = self.schedule.room(self.spent, self.evidence.doubtful, self._times_asked(), self.evidence.noise)
        if not room or not any(self.history.train):
            return None
        shown = self.evidence.candidate(posterior.promising) if posterior and earlier else state.best
        groups = choose_shown(self.history, shown, self.schedule.shown(first=not earlier), self.strategy.seed)
        rollouts = tuple(self._rollout(samples, shown) for samples in groups)
        left_running = (*self.history.running, self.history.next_number)
        return Plan("propose", state, rollouts, room=room, left_running=left_running)

    def _times_asked(self) -> int:
        """Rounds before the first failure gave the agent nothing to read. They count only once all of train has run."""
        earlier = self.history.of_kind("propose")
        faultless = list(takewhile(_is_faultless, earlier))
        run = sum(_size(step.plan.rollouts) for step in faultless)
        if run >= sum(map(len, self.history.train)):
            return len(earlier)
        return len(earlier) - len(faultless)

    def _compare(self, state: SearchState) -> Plan | None:
        posterior, turns = self.evidence.posterior, self.evidence.turns
        earlier = [plan for plan in self.history.plans if plan.kind == "compare"]
        calm = 0
        if earlier and not self.evidence.doubtful:
            calm = earlier[-1].checkpoint.get("calm", 0) + 1
        batch = self.schedule.batch(self.spent, may_end=not self.asking)
        if not posterior or posterior.fixed.all() or not turns.samples or calm > CALM_ROUNDS:
            return None
        visits = np.zeros(len(turns.samples))
        for plan in (*self.paid_earlier, *earlier):
            np.add.at(visits, [turns.rows[sample] for each in plan.rollouts[::2] for sample in each.samples], 1)
        design = Design(posterior, turns, visits, self.rng)
        for pairing in self._running_pairings():
            design.expect(pairing)
        rollouts = tuple(
            self._rollout(tuple(turns.samples[row] for row in pairing.rows), self.evidence.candidate(side))
            for pairing in design.draw(batch // 2)
            for side in (pairing.first, pairing.second)
        )
        if not rollouts:
            return None
        return Plan("compare", state, rollouts, checkpoint={"calm": calm}, left_running=(self.history.next_number,))

    def _running_pairings(self) -> Iterator[Pairing]:
        for plan in self.history.running.values():
            if plan.kind == "compare":
                for first, second in zip(plan.rollouts[::2], plan.rollouts[1::2], strict=True):
                    rows = [self.evidence.turns.rows[sample] for sample in first.samples]
                    yield Pairing(rows, self.evidence.vector(first.candidate), self.evidence.vector(second.candidate))

    def _rollout(self, minibatch: tuple[str, ...], candidate: Candidate) -> Rollout:
        # Minibatches overlap, so count by sample: no sample may meet the same candidate and repeat twice.
        rollout = Rollout(minibatch, candidate, max(self.repeats[sample, candidate] for sample in minibatch))
        self._count(rollout)
        return rollout

    def _count(self, rollout: Rollout) -> None:
        for sample in rollout.samples:
            self.repeats[sample, rollout.candidate] = rollout.repeat + 1


def _is_faultless(step: Step) -> bool:
    return not step.proposals.edits and all(score == 100 for own in step.scores for score in own)


def _size(rollouts: Sequence[Rollout]) -> int:
    return sum(len(rollout.samples) for rollout in rollouts)
