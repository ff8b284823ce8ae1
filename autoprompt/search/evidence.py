"""What follows from the comparisons that a search has measured."""

import math
from functools import cached_property

import numpy as np

from autoprompt.search.posterior import EditPosterior, settle
from autoprompt.search.problem import Candidate, Effect, SearchState
from autoprompt.search.sampler import Sampler
from autoprompt.search.strategy import History, Step
from autoprompt.stats.effects import fit_effects
from autoprompt.stats.paired import PairedComparison
from autoprompt.stats.shrinkage import Array


class Evidence:
    """Train rollouts stay out of it, since edits are written to suit them."""

    def __init__(self, history: History, validation: Sampler) -> None:
        self.spent = history.spent
        self._edits = history.edits
        self._numbers = {edit.id: number for number, edit in enumerate(self._edits)}
        self._comparisons: list[PairedComparison] = []
        self._first_scores: list[float] = []
        for step in history.of_kind("compare"):
            self._add(step, validation)

    @cached_property
    def posterior(self) -> EditPosterior | None:
        """None while there is no edit."""
        if not self._edits:
            return None
        return settle(self._edits, fit_effects(self._comparisons, len(self._edits)))

    @property
    def doubtful(self) -> int:
        return sum(self.posterior.doubtful) if self.posterior else 0

    def candidate(self, used: Array) -> Candidate:
        return frozenset(name for name, on in zip(self._numbers, used.tolist(), strict=True) if on)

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
            score = _cut(np.mean(self._first_scores - posterior.fit.gain(firsts)) + gain, 0)
        effects = []
        for edit, (name, effect) in enumerate(zip(self._numbers, posterior.effects, strict=True)):
            interval = _cut(effect.mean - effect.margin(), -100), _cut(effect.mean + effect.margin(), -100)
            effects.append(Effect(name, _cut(effect.mean, -100), interval, int(samples[edit]), posterior.state(edit)))
        return SearchState(number, self.spent, self.candidate(posterior.best), score, _cut(gain, -100), tuple(effects))

    def _add(self, step: Step, validation: Sampler) -> None:
        """A sample that is unscored on one side leaves both."""
        rollouts = step.plan.rollouts
        for index in range(0, len(rollouts), 2):
            first, second = rollouts[index : index + 2]
            scored = [
                (validation.places[sample][1], one, other)
                for sample, one, other in zip(first.samples, *step.scores[index : index + 2], strict=True)
                if one is not None and other is not None and math.isfinite(one - other)
            ]
            if not scored:
                continue
            turns, ones, others = zip(*scored, strict=True)
            trajectory, _ = validation.places[first.samples[0]]
            sides = self._numbered(first.candidate), self._numbered(second.candidate)
            gap = (sum(ones) - sum(others)) / len(turns)
            self._comparisons.append(PairedComparison(trajectory, turns, *sides, gap))
            self._first_scores.append(sum(ones) / len(turns))

    def _numbered(self, candidate: Candidate) -> tuple[int, ...]:
        return tuple(sorted(map(self._numbers.__getitem__, candidate)))


def _cut(points: float, lowest: float) -> float:
    """Keep to the scale, and drop the last digits, which differ between machines."""
    return round(float(min(max(points, lowest), 100)), 6)
