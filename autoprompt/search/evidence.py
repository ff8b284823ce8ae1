"""What follows from the comparisons that a search has measured."""

import math
from functools import cached_property

import numpy as np

from autoprompt.search.posterior import EditPosterior, settle
from autoprompt.search.problem import Candidate, Effect, SearchState
from autoprompt.search.strategy import History, Step
from autoprompt.search.turns import Turns
from autoprompt.stats.effects import fit_effects
from autoprompt.stats.paired import PairedComparison
from autoprompt.stats.prior import Traits
from autoprompt.stats.shrinkage import Array

LATER = 10
"""How far down the queue each list of proposals starts, from the start of the one before."""
UNRANKED = 10
"""The place of the initial edits, which come in no order."""
REWORDED = 0
"""The place of an alternative to an earlier edit. It was written after seeing that one fail."""
PART = 40
"""The place of leaving a part out of a bundle that won. That is likelier to harm than to help."""


class Evidence:
    """The paired comparisons on validation, and the effects that they imply.

    Train rollouts stay out of it, since edits are written to suit them.
    """

    def __init__(self, history: History) -> None:
        self.spent = history.spent
        self._edits = history.edits
        self.turns = Turns(history, self._edits)
        self._numbers = {edit.id: number for number, edit in enumerate(self._edits)}
        sizes = np.array([abs(edit.size) for edit in self._edits], dtype=float)
        examples = tuple(number for number, edit in enumerate(self._edits) if edit.is_evidence)
        self._traits = Traits(_places(history), sizes, self.turns.shares, (examples,) if examples else ())
        self._comparisons: list[PairedComparison] = []
        self._first_scores: list[float] = []
        for step in (*history.earlier, *history.of_kind("compare")):
            self._add(step)

    @cached_property
    def posterior(self) -> EditPosterior | None:
        """None while there is no edit."""
        if not self._edits:
            return None
        return settle(self._edits, fit_effects(self._comparisons, self._traits))

    @property
    def doubtful(self) -> int:
        return sum(self.posterior.doubtful) if self.posterior else 0

    @property
    def noise(self) -> float | None:
        """The spread of the gap between two scores of one turn. Rounded, so that it is the same on every machine."""
        return round(self.posterior.fit.noise**0.5, 3) if self.posterior and self._comparisons else None

    def candidate(self, used: Array) -> Candidate:
        return frozenset(name for name, on in zip(self._numbers, used.tolist(), strict=True) if on)

    def vector(self, candidate: Candidate) -> Array:
        """Zeros and ones by edit: the inverse of `candidate`."""
        used = np.zeros(len(self._edits))
        used.put(self._numbered(candidate), 1)
        return used

    def state(self, number: int) -> SearchState:
        posterior = self.posterior
        if posterior is None:
            return SearchState(number, self.spent, frozenset(), None, 0.0, ())
        samples = np.zeros(len(self._edits), dtype=int)
        firsts = np.zeros((len(self._comparisons), len(self._edits)))
        for row, comparison in zip(firsts, self._comparisons, strict=True):
            row.put(comparison.first, 1)
            samples[list(set(comparison.first) ^ set(comparison.second))] += len(comparison.turns)
        gain = float(posterior.fit.gain(posterior.best))
        score = None
        if self._comparisons:
            score = _clipped(np.mean(self._first_scores - posterior.fit.gain(firsts)) + gain, 0)
        effects = []
        for edit, (name, effect) in enumerate(zip(self._numbers, posterior.effects, strict=True)):
            interval = _clipped(effect.mean - effect.margin(), -100), _clipped(effect.mean + effect.margin(), -100)
            effects.append(
                Effect(name, _clipped(effect.mean, -100), interval, int(samples[edit]), posterior.state(edit))
            )
        return SearchState(
            number, self.spent, self.candidate(posterior.best), score, _clipped(gain, -100), tuple(effects)
        )

    def _add(self, step: Step) -> None:
        """Take in a step's comparisons, split by the edits in scope. A sample unscored on one side leaves both."""
        rollouts = step.plan.rollouts
        for index in range(0, len(rollouts), 2):
            first, second = rollouts[index : index + 2]
            by_scope: dict[tuple[int, ...], list[tuple[int, float, float]]] = {}
            for sample, one, other in zip(first.samples, *step.scores[index : index + 2], strict=True):
                if one is not None and other is not None and math.isfinite(one - other):
                    row = self.turns.rows[sample]
                    in_scope = tuple(np.flatnonzero(self.turns.in_scope[row]).tolist())
                    by_scope.setdefault(in_scope, []).append((self.turns.turn[row], one, other))
            trajectory = int(self.turns.trajectory[self.turns.rows[first.samples[0]]])
            sides = self._numbered(first.candidate), self._numbered(second.candidate)
            for part, (in_scope, scored) in enumerate(by_scope.items()):
                turns, ones, others = zip(*scored, strict=True)
                gap = (sum(ones) - sum(others)) / len(turns)
                self._comparisons.append(PairedComparison(trajectory, turns, *sides, gap, in_scope, part > 0))
                self._first_scores.append(sum(ones) / len(turns))

    def _numbered(self, candidate: Candidate) -> tuple[int, ...]:
        return tuple(sorted(map(self._numbers.__getitem__, candidate)))


def _places(history: History) -> Array:
    """How far down the queue each edit came. Each list has the most promising first, and later lists start lower."""
    places = {edit.id: UNRANKED for edit in history.initial}
    claimed: set[str] = set()
    for edit in history.initial:
        if edit.asked:
            call, rank = edit.asked
            places[edit.id] = REWORDED if edit.blocks & claimed else rank + LATER * call
        claimed |= edit.blocks
    for call, step in enumerate(history.of_kind("propose")):
        for rank, edit in enumerate(step.proposals.edits):
            places.setdefault(edit.id, REWORDED if edit.blocks & claimed else rank + LATER * call)
        claimed.update(*(edit.blocks for edit in step.proposals.edits))
    return np.array([PART if edit.part_of else places[edit.id] for edit in history.edits], dtype=float)


def _clipped(points: float, lowest: float) -> float:
    """Keep to the scale, and drop the last digits, which differ between machines."""
    return round(float(min(max(points, lowest), 100)), 6)
