"""What a search has tried and measured, and what follows from it."""

import math
from collections import Counter
from collections.abc import Iterable, Sequence

import numpy as np

from autoprompt.search.dealing import Hand
from autoprompt.search.problem import Effect, Mix, Option, Problem, Rollout, Standing
from autoprompt.search.settling import Belief, settle
from autoprompt.stats.duels import Duel
from autoprompt.stats.effects import fit_effects
from autoprompt.stats.shrinkage import Array


class Evidence:
    def __init__(self, problem: Problem) -> None:
        self.spent = 0
        self._problem = problem
        self._options: dict[str, Option] = {}
        self._duels: list[Duel] = []
        self._first_scores: list[float] = []
        self._runs: Counter[tuple[str, Mix]] = Counter()
        self._belief: Belief | None = None

    @property
    def belief(self) -> Belief | None:
        """None while there is no edit."""
        if self._belief is None and self._options:
            self._belief = settle(list(self._options.values()), fit_effects(self._duels, len(self._options)))
        return self._belief

    @property
    def doubtful(self) -> int:
        return sum(self.belief.doubtful) if self.belief else 0

    def open(self, options: Iterable[Option], cost: int = 0) -> None:
        """An id that is already known names the same edit, and keeps its record."""
        self.spent += cost
        for option in options:
            if option.id not in self._options:
                self._options[option.id], self._belief = option, None

    async def show(self, step: str, hands: Sequence[Hand], mix: Mix) -> list[Rollout]:
        """Measure train samples for the proposer. They stay out of the regression: edits are written to suit them."""
        rollouts = [self._rollout(hand, mix) for hand in hands]
        await self._problem.measure(step, rollouts)
        return rollouts

    async def duel(self, step: str, hands: Sequence[Hand], mixes: Sequence[tuple[Array, Array]]) -> None:
        """Run each hand under both of its mixes. A sample that is unscored on one side leaves both."""
        rollouts = [self._rollout(hand, self._ids(mix)) for hand, two in zip(hands, mixes, strict=True) for mix in two]
        scores = await self._problem.measure(step, rollouts)
        for hand, two, ones, others in zip(hands, mixes, scores[::2], scores[1::2], strict=True):
            scored = [
                (turn, one, other)
                for turn, one, other in zip(hand.turns, ones, others, strict=True)
                if one is not None and other is not None and math.isfinite(one - other)
            ]
            if scored:
                turns, firsts, seconds = zip(*scored, strict=True)
                first, second = (tuple(np.flatnonzero(mix).tolist()) for mix in two)
                self._duels.append(Duel(hand.unit, turns, first, second, (sum(firsts) - sum(seconds)) / len(turns)))
                self._first_scores.append(sum(firsts) / len(turns))
        self._belief = None

    def standing(self, number: int) -> Standing:
        belief = self.belief
        if belief is None:
            return Standing(number, self.spent, frozenset(), None, 0.0, ())
        samples = np.zeros(len(self._options), dtype=int)
        firsts = np.zeros((len(self._duels), len(self._options)))
        for row, duel in zip(firsts, self._duels, strict=True):
            row.put(duel.first, 1)
            samples[list(set(duel.first) ^ set(duel.second))] += len(duel.turns)
        gain = float(belief.fit.gain(belief.best))
        score = _cut(np.mean(self._first_scores - belief.fit.gain(firsts)) + gain, 0) if self._duels else None
        effects = []
        for edit, (name, effect) in enumerate(zip(self._options, belief.effects, strict=True)):
            interval = _cut(effect.mean - effect.margin(), -100), _cut(effect.mean + effect.margin(), -100)
            effects.append(Effect(name, _cut(effect.mean, -100), interval, int(samples[edit]), belief.state(edit)))
        return Standing(number, self.spent, self._ids(belief.best), score, _cut(gain, -100), tuple(effects))

    def _rollout(self, hand: Hand, mix: Mix) -> Rollout:
        # Hands overlap, so count by sample: no sample may meet the same mix and repeat twice.
        repeat = max(self._runs[sample, mix] for sample in hand.samples)
        for sample in hand.samples:
            self._runs[sample, mix] = repeat + 1
        self.spent += len(hand.samples)
        return Rollout(hand.samples, mix, repeat)

    def _ids(self, mix: Array) -> Mix:
        return frozenset(name for name, used in zip(self._options, mix.tolist(), strict=True) if used)


def _cut(points: float, lowest: float) -> float:
    """Keep to the scale, and drop the last digits, which differ between machines."""
    return round(float(min(max(points, lowest), 100)), 6)
