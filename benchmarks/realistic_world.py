"""Simulated worlds shaped like real work: small gains, sparse faults and noisy scores. No model is involved.

A prompt is a set of rules, each named SORT.TOPIC.NUMBER. A topic is some of the turns, such as those that use one
command. The first few topics are faults of the seed, and a `fix` for one lifts its turns.
"""

import re
import zlib
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import norm

IDLE_TOPICS = 30
"""What a rule that fixes nothing can be about."""
UNSEEN = 900
"""Trajectories that only `true_gain` sees."""


@dataclass(frozen=True)
class Kind:
    shares: tuple = (0.10, 0.08, 0.07, 0.05, 0.05)
    """Of the turns on which each fault strikes."""
    lift: float = 24.0
    """What its fix is worth there."""
    saturating: bool = False
    """All fixes draw on one pool of 8.5 points, and each takes 40% of what is left."""
    refine: bool = False
    """A first draft gives a quarter. The rest needs a rewording, written after seeing the draft fail."""
    rewrites: float = 0.0
    """The share of proposals that rewrite the prompt. One in four is worth 6, and the others lose about 1.5."""
    ceiling: float = 0.0
    """The share of turns that the seed gets exactly right. Scores then have five levels."""
    forgets: float = 0.0
    """The chance that the proposer paraphrases a fix that is already under test."""
    noise: float = 21.0
    p_fix: float = 0.5
    """The chance that a rule about a shown fault fixes it."""
    recall: float = 0.8
    """Of the word with which the proposer says where a rule applies. With 0, no action holds it."""
    precision: float = 0.6
    trajectories: int = 100
    level: float = 56.0
    spread: float = 1.0
    """Scales the differences in difficulty between turns."""
    rare_loss: float = 0.0
    """With any fix, one trajectory in twenty loses this much, and the others share an equal gain."""


SEVEN = {
    "dense": Kind(shares=(0.5, 0.4, 0.35, 0.25, 0.25), lift=4.8),
    "sparse": Kind(),
    "saturating": Kind(shares=(0.25,) * 8, lift=0, saturating=True),
    "refine": Kind(refine=True),
    "rewrite": Kind(lift=7, rewrites=0.2),
    "ceiling": Kind(lift=45, ceiling=0.45, noise=27),
    "paraphrase": Kind(forgets=0.8),
}
VARIED = {
    "quiet": Kind(noise=8),
    "very noisy": Kind(noise=32),
    "very sparse": Kind(shares=(0.03,) * 6, lift=40),
    "many small faults": Kind(shares=(0.06,) * 12, lift=10),
    "one large fault": Kind(shares=(0.2,), lift=30),
    "poor proposer": Kind(p_fix=0.2),
    "poor triggers": Kind(recall=0.3, precision=0.15),
    "no triggers": Kind(recall=0),
    "40 trajectories": Kind(trajectories=40),
    "300 trajectories": Kind(trajectories=300),
}
_STEADY = Kind(lift=0, noise=3, spread=0.2, level=85, trajectories=60)
NO_GAIN = {
    "pure noise": Kind(lift=0),
    "rare loss of 40": Kind(lift=0, rare_loss=40),
    "rare loss of 40, steady scores": replace(_STEADY, rare_loss=40),
    "rare loss of 80, steady scores": replace(_STEADY, rare_loss=80),
}


class World:
    """Scores prompts, writes rules, and knows the true gain."""

    def __init__(self, seed, kind):
        self.seed, self.kind = seed, kind
        self.spent = self.proposals = 0
        self.faults = len(kind.shares)
        self._rng, self._side_effects = np.random.default_rng([seed, 1]), {}
        rng = self.stream("world")
        self._count = kind.trajectories + UNSEEN
        lengths = rng.integers(2, 6, self._count)
        self._trajectory = np.repeat(np.arange(self._count), lengths)
        self._turns, starts = len(self._trajectory), np.r_[0, lengths.cumsum()]
        split = np.digitize(rng.random(kind.trajectories), [0.25, 0.65])
        self.train, self.validation, self.test = (
            [list(range(starts[n], starts[n + 1])) for n in np.flatnonzero(split == part)] for part in range(3)
        )
        self._unseen = np.arange(starts[kind.trajectories], self._turns)

        self._hard = rng.random(self._turns) >= kind.ceiling
        ease = rng.normal(0, 10, self._count)[self._trajectory] + rng.normal(0, 13, self._turns)
        self._base = np.where(self._hard, kind.level + kind.spread * ease, 100)
        self._noise = np.where(self._hard, kind.noise, 1e-6)
        shares = (*kind.shares, *[np.mean(kind.shares)] * IDLE_TOPICS)
        self.topics = [self._topic(number, share) for number, share in enumerate(shares)]
        for turns in self.topics[: self.faults]:
            self._base -= 0.7 * kind.lift * (turns & self._hard)
        rare = (self.stream("rare").random(self._count) < 0.05)[self._trajectory]
        share = rare[self._unseen].mean()
        self._gamble = kind.rare_loss * np.where(rare, -1, share / (1 - share))

    def stream(self, key):
        """Random numbers that depend on the world's seed and the key alone."""
        return np.random.default_rng([self.seed, zlib.crc32(key.encode())])

    def worded(self, topic):
        """The turns whose action holds the topic's word: most of its own, and some others."""
        kind, turns = self.kind, self.topics[topic]
        stray = turns.mean() * kind.recall * (1 / kind.precision - 1) / (1 - turns.mean())
        return self.stream(f"word{topic}").random(self._turns) < np.where(turns, kind.recall, stray)

    def evaluate(self, prompt, turns, rng=None):
        """Scores from 0 to 1, and for each a critique that names some of its faults."""
        turns, fixed, rng = np.asarray(turns), self._fixed(prompt), rng or self._rng
        self.spent += len(turns)
        step = 25 if self.kind.ceiling else 5
        exact = (self._level(prompt, turns) + self._noise[turns] * rng.standard_normal(len(turns))).clip(0, 100)
        scores = np.floor(exact / step + rng.random(len(turns))).clip(0, 100 / step) * step
        critiques = [self._critique(turn, score, fixed, rng) for turn, score in zip(turns, scores, strict=True)]
        return scores / 100, critiques

    def write_rule(self, known, critiques):
        """At best, it fixes a fault that was shown and that no known rule fixes."""
        self.proposals += 1
        rng, fixed = self._rng, self._fixed(known)
        if rng.random() < self.kind.rewrites:
            return f"rewrite.0.{self.proposals}"
        forgot = rng.random() < self.kind.forgets
        shown = [(how, int(topic)) for how, topic in re.findall(r"(again|lacks):(\d+)", " ".join(critiques))]
        faults = [(how, topic) for how, topic in shown if forgot or fixed[topic] < (1 if how == "again" else 0.25)]
        if faults:
            how, topic = faults[rng.integers(len(faults))]
        else:
            how, topic = "", self.faults + rng.integers(IDLE_TOPICS)
        if faults and rng.random() < self.kind.p_fix:
            sort = "draft" if self.kind.refine and how == "lacks" else "fix"
        else:
            sort = rng.choice(["idle", "harm", "wide"], p=[0.6, 0.25, 0.15])
        return f"{sort}.{topic}.{self.proposals}"

    def slot(self, rule):
        """Rules in one slot are alternatives: rewrites, and a draft with its rewording."""
        sort, topic, _ = rule.split(".")
        if sort == "rewrite":
            return sort
        return topic if self.kind.refine and sort in ("fix", "draft") else rule

    def true_gain(self, prompt):
        """Points over the seed, free of noise, on turns that no search has seen."""
        return self._expected(prompt) - self._expected(frozenset())

    def _expected(self, prompt):
        level, noise = self._level(prompt, self._unseen), self._noise[self._unseen]

        def excess(limit):
            z = (level - limit) / noise
            return noise * (z * norm.cdf(z) + norm.pdf(z))

        return (excess(0) - excess(100)).mean()  # since scores are cut to the scale

    def _topic(self, number, share):
        """Its turns cluster: half of the trajectories have none."""
        rng = self.stream(f"topic{number}")
        return (rng.random(self._count) < 0.5)[self._trajectory] & (rng.random(self._turns) < 2 * share)

    def _critique(self, turn, score, fixed, rng):
        faults = [topic for topic in range(self.faults) if self.topics[topic][turn] and fixed[topic] < 1]
        seen = [topic for topic in faults if score < 100 and rng.random() < 0.7]
        return " ".join(f"{'again' if fixed[topic] else 'lacks'}:{topic}" for topic in seen)

    def _fixed(self, prompt):
        """How much of each fault is mended."""
        fixed = np.zeros(self.faults)
        for sort, topic, _ in (rule.split(".") for rule in prompt):
            if sort in ("fix", "draft"):
                fixed[int(topic)] = max(fixed[int(topic)], 1 if sort == "fix" else 0.25)
        return fixed

    def _level(self, prompt, turns):
        fixed, level = self._fixed(prompt), self._base[turns].copy()
        for topic in np.flatnonzero(fixed):
            level += fixed[topic] * self.kind.lift * (self.topics[topic][turns] & self._hard[turns])
        if self.kind.saturating:
            level += 8.5 * (1 - 0.6 ** fixed.sum())
        if fixed.any():
            level += self._gamble[turns]
        return level + sum(self._side_effect(rule)[turns] for rule in sorted(prompt))

    def _side_effect(self, rule):
        """What a rule does apart from fixing: its harm, a cost of 0.05, and a quirk for each turn."""
        if rule not in self._side_effects:
            (sort, topic, _), rng = rule.split("."), self.stream("own" + rule)
            turns, effect = self.topics[int(topic)], rng.normal(-0.05, 2, self._turns) * self._hard
            if sort == "harm":
                effect -= turns * 1.2 / turns.mean()
            if sort == "wide":  # "this usually fails": it helps where it was seen, and harms a fifth of the rest
                effect += turns * 0.5 / turns.mean() * self._hard - 10 * (~turns & (rng.random(self._turns) < 0.2))
            if sort == "rewrite":
                effect += 6 if rng.random() < 0.25 else rng.normal(-1.5, 1.5)
            self._side_effects[rule] = effect
        return self._side_effects[rule]
