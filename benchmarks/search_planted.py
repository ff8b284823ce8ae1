"""A simulated problem with planted effects, for conditions that the search study's world does not have."""

import asyncio
import zlib
from dataclasses import dataclass, field

import numpy as np

from autoprompt.search.mixed_edits import MixedEdits
from autoprompt.search.problem import EditRef, Proposals
from autoprompt.search.strategy import run_search


@dataclass
class Planted:
    """Each edit adds its effect, in points, to a score that depends on the trajectory and the turn."""

    effects: dict
    together: dict = field(default_factory=dict)
    """What a pair of edits adds beyond their own effects."""
    trajectories: int = 30
    turns: int = 5
    noise: float = 10.0
    uneven: float = 0.0
    """Spread of each edit's effect from trajectory to trajectory."""
    drift: float = 0.0
    """Spread of a shift that is common to a whole round."""
    binary: bool = False
    """Scores are 0 or 100."""
    deterministic: bool = False
    """The same sample under the same mix always scores the same."""
    unscored: float = 0.0
    breaks: str | None = None
    """With this edit the model fails, which scores 0."""
    proposals: list = field(default_factory=list)
    """Options that the proposer hands out, in order."""
    seed: int = 0

    def __post_init__(self):
        self.train, self.validation = (
            [[f"{split}/{unit}/{turn}" for turn in range(self.turns)] for unit in range(self.trajectories)]
            for split in ("train", "validation")
        )
        self.steps, self.calls, self.lengths, self.kinds = [], [], {}, {}
        self._rng, self._traits = np.random.default_rng(self.seed), {}

    @property
    def spent(self):
        return sum(len(rollout.samples) for _, rollouts in self.steps for rollout in rollouts)

    def search(self, evaluations, initial=None, rounds=0, **more):
        options = [EditRef(name, 100) for name in self.effects] if initial is None else initial
        return asyncio.run(run_search(self, options, MixedEdits(evaluations, rounds, self.seed), **more))

    def gain(self, mix):
        alone = sum(self.effects[edit] for edit in sorted(mix))
        return alone + sum(points for pair, points in self.together.items() if mix.issuperset(pair))

    async def measure(self, step, rollouts):
        self.steps.append((step, rollouts))
        shift = self._rng.normal(0, self.drift)
        return [[self._score(sample, rollout.candidate, shift) for sample in rollout.samples] for rollout in rollouts]

    async def propose(self, step, state, shown, room):
        self.calls.append((state, shown, room))
        given, self.proposals = self.proposals[:room], self.proposals[room:]
        return Proposals(tuple(given))

    def _score(self, sample, mix, shift):
        if self._rng.random() < self.unscored:
            return None
        if self.breaks in mix:
            return 0.0
        unit = sample.rpartition("/")[0]
        level = 50 + shift + 6 * self._trait(unit) + 6 * self._trait(sample) + self.gain(mix)
        level += self.uneven * sum(self._trait(unit, edit) for edit in sorted(mix))
        luck = self._trait(sample, *sorted(mix)) if self.deterministic else self._rng.normal()
        if self.binary:
            return 100.0 * (self._rng.uniform(0, 100) < level)
        return min(max(level + self.noise * luck, 0.0), 100.0)

    def _trait(self, *key):
        """A standard normal number that depends on the seed and the key alone."""
        if key not in self._traits:
            self._traits[key] = np.random.default_rng([self.seed, zlib.crc32(repr(key).encode())]).normal()
        return self._traits[key]
