"""A sweep's strategy: trials enter in batches, climb rungs together, and after each rung the clear losers leave.

A rung is planned while the one before it still runs, so a loser leaves one rung after the scores that showed it.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.stats.pruning import losers
from autoprompt.sweep.scoreboard import RungTask, Scoreboard

FIRST_RUNG = 8
"""Trajectories that every trial meets before any is judged."""
LAG = 1
"""Rungs that may still be running when the next is planned."""

_GROWTH = 1.2
"""From one rung to the next. A loser climbs one more, so larger steps waste more, and smaller ones take longer."""
_LEAST_STEP = 3
"""Trajectories. With fewer, a model that is down could not be told from a bad trajectory."""


@dataclass(frozen=True)
class Pruner:
    """Plans a study's batches and rungs from its scoreboard. It keeps no state, so it can take up any study."""

    trials: int
    """Besides the baseline."""
    evaluations: int
    sampler: str = "random"
    prune: bool = True
    pareto: bool = False

    def next_batch(self, board: Scoreboard, earlier: Sequence[int]) -> tuple[int, int] | None:
        """How many trials enter, and what the study may have planned by the batch's end. `earlier` holds batch sizes.

        Trials that run together prune each other best, so only TPE, which learns as it goes, takes several batches.
        All but the last stop at the first rung, and then the survivors of all batches race together.
        """
        left = self.trials - sum(earlier)
        if left <= 0:
            return None
        if earlier:
            size = min(max(4, self.trials // 8), left)
        elif self.sampler == "tpe":
            size = min(max(8, self.trials // 3), left)
        else:
            size = left
        if size == left:
            return size, self.evaluations
        baseline = 0 if earlier else 1
        share = (self.evaluations - board.planned) // (left + baseline)
        return size, board.planned + (size + baseline) * min(board.samples_at[self._rungs(board)[0]], share)

    def next_rung(self, board: Scoreboard, evaluations: int) -> list[RungTask]:
        """The tasks up to the next rung, or as far as all can go for `evaluations`. Empty once it is decided."""
        alive, rungs, samples_at = board.alive, self._rungs(board), board.samples_at
        depth = min(trial.planned for trial in alive.values())
        if depth == rungs[-1] or (len(alive) == 1 and depth and self.prune):
            return []
        for goal in range(next(rung for rung in rungs if rung > depth), depth, -1):
            if sum(max(samples_at[goal] - samples_at[trial.planned], 0) for trial in alive.values()) <= evaluations:
                return [(key, number) for key, trial in alive.items() for number in range(trial.planned, goal)]
        return []

    def losers(self, board: Scoreboard) -> list[str]:
        board = board.without([key for key, trial in board.trials.items() if not trial.depth])
        rungs = self._rungs(board)
        if not self.prune or not board.alive or board.depth < rungs[0]:
            return []
        scores, tokens = board.tables()
        alive = board.alive
        keys = list(alive)
        behind = [keys[row] for row in losers(scores, tokens if self.pareto else None, board.columns)]
        # One that is further along stands on more than this rung, and one on its last rung has nothing left to save.
        return [key for key in behind if alive[key].depth == board.depth and alive[key].planned < rungs[-1]]

    def _rungs(self, board: Scoreboard) -> list[int]:
        """How many trajectories a trial has met at each rung."""
        most = board.trajectories
        reach = most * self.evaluations // ((self.trials + 1) * board.samples_at[-1])
        horizon = min(2 * reach, most) or 1
        rungs = [min(max(FIRST_RUNG, len(board.domains), horizon // 8), most)]
        while rungs[-1] < most:
            grown = max(math.ceil(rungs[-1] * _GROWTH), rungs[-1] + _LEAST_STEP)
            rungs.append(min(grown, most))
        return rungs
