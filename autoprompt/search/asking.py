"""Asking the proposer for edits, and what it is shown."""

from autoprompt.search.dealing import Deck
from autoprompt.search.evidence import Evidence
from autoprompt.search.pacing import Pace
from autoprompt.search.problem import Problem, Rollout, Standing

SHOWN_TURNS = 3
"""Of one trajectory. Its turns fail alike, so several trajectories show more."""


class Asker:
    def __init__(self, problem: Problem, train: Deck, pace: Pace, calls: int) -> None:
        self._problem, self._train, self._pace = problem, train, pace
        self._calls, self._made = calls, 0
        self._unfinished: list[Rollout] = []

    def room(self, evidence: Evidence) -> int:
        """How many edits are wanted now. Zero if this is no time to ask."""
        if self._made >= self._calls or self._train.exhausted:
            return 0
        return self._pace.room(evidence.spent, evidence.doubtful, first=not self._made)

    async def ask(self, step: str, evidence: Evidence, standing: Standing, room: int) -> None:
        """Show how the best mix does on train, and open the edits that come back."""
        wanted = self._pace.shown(sum(len(rollout.samples) for rollout in self._unfinished))
        hands = self._train.deal(min(wanted, self._train.samples), turns=SHOWN_TURNS)
        fresh = await evidence.show(step, hands, standing.best)
        proposals = await self._problem.propose(standing, [*self._unfinished, *fresh], room)
        evidence.open(proposals.options, proposals.cost)
        self._made += 1
        # A proposer that all but filled its room had more to say about these failures, so it sees them once more.
        self._unfinished = fresh if len(proposals.options) > 0.75 * room else []
