"""A sweep's strategy: trials enter in batches, climb rungs together, and after each rung the clear losers leave."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from autoprompt.compat.stats.pruning import losers

Scoreboard = Any
RungTask = tuple[str, int]

FIRST_RUNG = 8
"""Trajectories that every trial meets before any is judged."""

_GROWTH = 1.3


@dataclass(frozen=True)
class Pruner:
    """It reads a scoreboard and keeps nothing, so it can take up any study at any rung."""

    trials: int
    """Besides the baseline."""
    evaluations: int
    sampler: str = "random"
    prune: bool = True
    pareto: bool = False

    def next_batch(self, board: Scoreboard, earlier: Sequence[int]) -> tuple[int, int] | None:
        """How many trials enter, and what the study may have spent by the batch's end. `earlier` holds batch sizes.

        Trials that run together prune each other best, so only TPE, which learns as it goes, takes several batches.
        """
        left = self.trials - sum(earlier)
        if left <= 0:
            return None
        if earlier:
            size = min(max(4, self.trials // 8), left)
        else:
            size = min(max(8, self.trials // 3), left) if self.sampler == "tpe" else left
        # Each batch gets its share of what is left, so what pruning saves goes to the later ones.
        baseline = 0 if earlier else 1
        return size, board.spent + (self.evaluations - board.spent) * (size + baseline) // (left + baseline)

    def next_rung(self, board: Scoreboard, evaluations: int) -> list[RungTask]:
        """The tasks up to the next rung, or as far as all can go for `evaluations`. Empty once it is decided."""
        alive, depth, rungs = board.alive, board.depth, self._rungs(board)
        if depth == rungs[-1] or (len(alive) == 1 and depth and self.prune):
            return []
        for goal in range(next(rung for rung in rungs if rung > depth), depth, -1):
            if sum(max(board.samples_at[goal] - len(trial.measured), 0) for trial in alive.values()) <= evaluations:
                return [(key, number) for key, trial in alive.items() for number in range(trial.depth, goal)]
        return []

    def losers(self, board: Scoreboard) -> list[str]:
        depth, rungs = board.depth, self._rungs(board)
        if not self.prune or not rungs[0] <= depth < rungs[-1]:
            return []
        (scores, tokens), keys = board.tables(), list(board.alive)
        behind = [keys[row] for row in losers(scores, tokens if self.pareto else None, board.columns)]
        # One that is further along stands on more than this rung.
        return [key for key in behind if board.trials[key].depth == depth]

    def _rungs(self, board: Scoreboard) -> list[int]:
        most = board.trajectories
        reach = most * self.evaluations // ((self.trials + 1) * board.samples_at[-1])
        horizon = min(2 * reach, most) or 1
        rungs = [min(max(FIRST_RUNG, len(board.domains), horizon // 8), most)]
        while rungs[-1] < most:
            rungs.append(min(math.ceil(rungs[-1] * _GROWTH), most))
        return rungs
