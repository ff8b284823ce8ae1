"""Which samples run next: every trajectory in turn, and within it every sample in turn."""

from collections.abc import Sequence

import numpy as np

MOST_VISITS = 200
"""By then a trajectory has nothing more to tell."""

Minibatch = tuple[str, ...]
"""Some samples of one trajectory."""


class Sampler:
    def __init__(self, trajectories: Sequence[Sequence[str]], rng: np.random.Generator) -> None:
        usable = [tuple(samples) for samples in trajectories if samples]
        self._trajectories = [usable[index] for index in rng.permutation(len(usable))]
        self._next_turn = [int(rng.integers(len(samples))) for samples in self._trajectories]
        self._visits = 0
        self.places = {
            sample: (trajectory, turn)
            for trajectory, samples in enumerate(self._trajectories)
            for turn, sample in enumerate(samples)
        }

    @property
    def exhausted(self) -> bool:
        return self._visits >= MOST_VISITS * len(self._trajectories)

    @property
    def samples(self) -> int:
        return sum(map(len, self._trajectories))

    def sample(self, samples: int, *, turns: int) -> list[Minibatch]:
        """Minibatches of at most `turns` turns, with `samples` samples in all unless it is exhausted first."""
        minibatches = []
        while samples > 0 and not self.exhausted:
            index = self._visits % len(self._trajectories)
            trajectory, start = self._trajectories[index], self._next_turn[index]
            count = min(turns, samples, len(trajectory))
            chosen = sorted((start + step) % len(trajectory) for step in range(count))
            minibatches.append(tuple(trajectory[turn] for turn in chosen))
            self.advance(minibatches[-1])
            samples -= count
        return minibatches

    def advance(self, minibatch: Minibatch) -> None:
        """Move past a minibatch that has been drawn."""
        index, _ = self.places[minibatch[0]]
        self._next_turn[index] += len(minibatch)
        self._visits += 1
