"""Which samples run next: every trajectory in turn, and within it every sample in turn."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

MOST_VISITS = 200
"""By then a trajectory has nothing more to tell."""


@dataclass(frozen=True)
class Hand:
    """Some turns of one trajectory."""

    unit: int
    turns: tuple[int, ...]
    samples: tuple[str, ...]


class Deck:
    def __init__(self, trajectories: Sequence[Sequence[str]], rng: np.random.Generator) -> None:
        usable = [tuple(samples) for samples in trajectories if samples]
        self._trajectories = [usable[index] for index in rng.permutation(len(usable))]
        self._next_turn = [int(rng.integers(len(samples))) for samples in self._trajectories]
        self._visits = 0

    @property
    def exhausted(self) -> bool:
        return self._visits >= MOST_VISITS * len(self._trajectories)

    @property
    def samples(self) -> int:
        return sum(map(len, self._trajectories))

    def deal(self, samples: int, *, turns: int) -> list[Hand]:
        """Hands of at most `turns` turns, with `samples` samples in all unless the deck runs out."""
        hands = []
        while samples > 0 and not self.exhausted:
            unit = self._visits % len(self._trajectories)
            trajectory, start = self._trajectories[unit], self._next_turn[unit]
            count = min(turns, samples, len(trajectory))
            chosen = tuple(sorted((start + step) % len(trajectory) for step in range(count)))
            hands.append(Hand(unit, chosen, tuple(trajectory[turn] for turn in chosen)))
            self._next_turn[unit] += count
            self._visits += 1
            samples -= count
        return hands
