"""How a budget is spread over rounds, and when the proposer is asked."""

from dataclasses import dataclass

ROUNDS = 6
"""A budget is cut into at least this many rounds. More would learn sooner, but each waits for its slowest reply."""
FULL_BATCH = 150
"""Evaluations in a round where the budget allows more rounds than that: enough to keep a server busy."""
GROWTH = 0.2
"""A round grows to this share of what is already spent, since a smaller one would change few estimates."""
LAST_CALL = 0.65
"""Past this share of the budget, new edits are asked for only if none is in doubt, or they can still be measured."""
MEASURABLE = 2.0
"""The standard error, in points, that the rest of the budget must then be able to reach."""
FIRST_ROOM, LATER_ROOM, MOST_ROOM = 10, 4, 12
"""Edits wanted of the proposer's first call, of each later one, and of any call where scores are precise."""
PRECISE_ROOM = 8.0
"""Room grows to this, divided by the standard error that the rest of the budget can reach."""
WIDEST = 0.8
"""On a small budget, a call's room is this multiple of the square root of the evaluations left."""
USUAL_NOISE = 30.0
"""The spread of the gap between two scores of one turn, until it is measured."""
SHOWN_SHARE = 1 / 24
"""Of the budget, what is run for the proposer's first call."""
LATER_SHOWN = 0.6
"""Later calls get this much of that."""
LEAST_SHOWN, MOST_SHOWN = 5, 64
LEAST_COMPARISONS = 12
PART_EVALUATIONS, MOST_PARTS = 25, 12
"""A bundle is split into one part for each so many evaluations that are left, and no more than that."""
_ASKING = 16
"""Evaluations allowed for one call of the proposer on the smallest budget."""


def least_evaluations(edits: int = 0, *, rounds: int = 1) -> int:
    """The smallest budget that can search, with this many initial edits. It finds only large effects."""
    return 2 * max(LEAST_COMPARISONS, 2 * edits) + (_ASKING if rounds else 0)


@dataclass(frozen=True)
class Schedule:
    evaluations: int
    calls: int
    """Times that the proposer is asked, at most."""

    def room(self, spent: int, doubtful: int, asked: int, noise: float | None) -> int:
        """How many edits to ask for now. Early is cheap: every later comparison tests them along with the others."""
        left = self.evaluations - spent
        if asked >= self.calls or left < least_evaluations() + self.shown(first=not asked) - LEAST_SHOWN:
            return 0
        stderr = (noise or USUAL_NOISE) / (left / 2) ** 0.5
        # A few calls are spread out, so that the last of them sees what has been measured.
        too_soon = spent < LAST_CALL * self.evaluations * (asked - 0.5) / self.calls
        too_late = spent > LAST_CALL * self.evaluations and stderr > MEASURABLE
        if asked and doubtful and (too_soon or too_late):
            return 0
        usual = LATER_ROOM if asked else FIRST_ROOM
        return int(min(max(usual, PRECISE_ROOM / stderr), WIDEST * left**0.5, MOST_ROOM))

    def room_for_parts(self, spent: int) -> int:
        room = min((self.evaluations - spent) // PART_EVALUATIONS, MOST_PARTS)
        return room if room > 1 else 0

    def shown(self, *, first: bool) -> int:
        """Train samples to run for the proposer."""
        wanted = min(SHOWN_SHARE * self.evaluations, MOST_SHOWN)
        return max(round(wanted if first else LATER_SHOWN * wanted), LEAST_SHOWN)

    def batch(self, spent: int, *, may_end: bool) -> int:
        """Evaluations for this round's comparisons. The last round takes what would be too little for another."""
        size = min(self.evaluations // ROUNDS, max(FULL_BATCH, self.evaluations // 40, int(GROWTH * spent)))
        size = max(size, 2 * LEAST_COMPARISONS)
        left = max(self.evaluations - spent, 0)
        if left >= 1.5 * size:
            return size
        return left if may_end else 0

    def count_rounds(self) -> int:
        spent = rounds = 0
        while batch := self.batch(spent, may_end=True):
            spent, rounds = spent + batch, rounds + 1
        return rounds
