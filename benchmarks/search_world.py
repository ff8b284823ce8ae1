"""A simulated world in which a search's true gain can be read off. No model is involved.

A prompt is a set of rules with planted effects. A fix lifts the samples that need it, a harmful rule lowers a
fifth of all samples, an idle rule does nothing, and every rule costs a tenth of a point.
"""

import zlib
from dataclasses import dataclass

import numpy as np

TURNS = 5
SEARCHABLE = 53 * TURNS
"""Samples that a search may use. The rest are seen by `true_gain` alone."""
SAMPLES = SEARCHABLE + 4000
NEEDED_BY = (0.40, 0.30, 0.22, 0.16, 0.12, 0.10, 0.08, 0.06, 0.05, 0.04, 0.03, 0.03)
"""The share of samples that needs each fix."""
PROPOSAL_COST = 3
SEED_PROMPT = frozenset()


@dataclass(frozen=True)
class Regime:
    """Scores here run from 0 to 1."""

    noise: float = 0.12
    """Spread between two evaluations of the same prompt on the same sample."""
    quirk: float = 0.06
    """Spread of what is peculiar to a prompt and a sample."""
    wobble: float = 0.0
    """Spread of what is peculiar to a prompt, on all samples."""
    effect: float = 0.10
    """What a sample loses to each fix that it lacks, and to each harmful rule that hits it."""
    p_fix: float = 0.5
    """Chance that a proposal fixes one of the faults shown."""
    p_harm: float = 0.3
    """Chance that a proposal brings a harmful rule along."""
    chained: bool = False
    """Each third fix needs the one before it."""


REGIMES = {
    "usual": Regime(),
    "noisy": Regime(noise=0.20),
    "quiet": Regime(noise=0.04, quirk=0.03),
    "poor proposer": Regime(p_fix=0.25, p_harm=0.6),
    "interacting": Regime(wobble=0.015, chained=True),
}
PURE_NOISE = Regime(effect=0.0)


class World:
    """Scores prompts, proposes new ones, and charges both to `spent`."""

    def __init__(self, seed, regime):
        self.seed, self.regime = seed, regime
        self.spent = self.proposals = 0
        self._rng = np.random.default_rng(seed)
        trajectory_ease = self._rng.normal(0, 0.10, SAMPLES // TURNS)
        self._ease = 0.62 + trajectory_ease.repeat(TURNS) + self._rng.normal(0, 0.12, SAMPLES)
        self._needs = {f"fix{k}": self._rng.random(SAMPLES) < share for k, share in enumerate(NEEDED_BY)}
        self._hits = {}

    def evaluate(self, prompt, samples):
        """Each sample's score, in steps of 0.05, and its critique, which names most of the fixes that it lacks."""
        samples = np.asarray(samples)
        self.spent += len(samples)
        scores = self._expected(prompt, samples) + self._rng.normal(0, self.regime.noise, len(samples))
        absent = [fix for fix in self._needs if fix not in prompt]
        critiques = [[fix for fix in absent if self._needs[fix][i] and self._rng.random() < 0.7] for i in samples]
        return np.round(scores.clip(0, 1) * 20) / 20, critiques

    def propose(self, prompt, critiques):
        """The prompt with a fix or an idle rule added, at times with a harmful rule too or an old rule lost."""
        self.spent += PROPOSAL_COST
        self.proposals += 1
        faults = [fix for critique in critiques for fix in critique if fix not in prompt]
        rules = set(prompt)
        if prompt and self._rng.random() < 0.1:
            rules.remove(str(self._rng.choice(sorted(prompt))))
        if faults and self._rng.random() < self.regime.p_fix:
            rules.add(str(self._rng.choice(faults)))
        else:
            rules.add(f"idle{self.proposals}")
        if self._rng.random() < self.regime.p_harm:
            rules.add(f"harm{self.proposals}")
        return frozenset(rules)

    def true_gain(self, prompt):
        """Points over the seed prompt, free of noise, on samples that no search has seen."""
        unseen = np.arange(SEARCHABLE, SAMPLES)
        level, seed_level = (self._expected(rules, unseen).clip(0, 1).mean() for rules in (prompt, SEED_PROMPT))
        return 100 * (level - seed_level)

    def _expected(self, prompt, samples):
        regime, rules = self.regime, sorted(prompt)
        level = self._ease[samples] - 0.001 * len(rules)
        for k, (fix, needs) in enumerate(self._needs.items()):
            lacks_partner = regime.chained and k % 3 == 2 and f"fix{k - 1}" not in prompt
            if lacks_partner or fix not in prompt:
                level -= regime.effect * needs[samples]
        for rule in rules:
            if rule.startswith("harm"):
                level -= regime.effect * self._hit_by(rule)[samples]
        peculiar = self._stream(rules)
        # Drawing is the slow part. Only the wobble, which is drawn last, needs all that comes before it.
        level += peculiar.normal(0, regime.quirk, SAMPLES if regime.wobble else samples.max() + 1)[samples]
        return level + peculiar.normal(0, regime.wobble) if rules else level

    def _hit_by(self, rule):
        if rule not in self._hits:
            self._hits[rule] = self._stream(rule).random(SAMPLES) < 0.2
        return self._hits[rule]

    def _stream(self, key):
        """Random numbers that depend on the world's seed and the key alone."""
        return np.random.default_rng([self.seed, zlib.crc32(repr(key).encode())])
