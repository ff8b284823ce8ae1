"""How a budget is spread over rounds, and when the proposer is asked."""

from dataclasses import dataclass

BATCH = 64
"""Evaluations in a round, at least, where the budget allows: enough to keep a server busy."""
GROWTH = 0.2
"""A round grows to this share of what is already spent, since a smaller one would change few estimates."""
LAST_CALL = 0.5
"""Past this share of the budget, new edits are asked for only if none is in doubt."""
WIDTH = 0.8
"""Edits that may be in doubt at once, as a multiple of the square root of the evaluations left."""
MOST_ROOM = 12
SHOWN_SHARE = 1 / 36
LEAST_SHOWN = 5
LEAST_COMPARISONS = 12
COMPARISONS_PER_EDIT = 2
_ASKING = 16
"""Evaluations allowed for one call of the proposer on the smallest budget."""


def least_evaluations(edits: int = 0, *, rounds: int = 1) -> int:
    """The smallest budget that can search, with this many initial edits. It finds only large effects."""
    return 2 * max(LEAST_COMPARISONS, 2 * edits) + (_ASKING if rounds else 0)


@dataclass(frozen=True)
class Schedule:
    evaluations: int

    def room(self, spent: int, doubtful: int, *, first: bool) -> int:
        """How many edits to ask for now. Early is cheap: every later comparison tests them along with the others."""
        left = self.evaluations - spent
        if left < least_evaluations() + self.shown(0) - LEAST_SHOWN or (
            doubtful and spent > LAST_CALL * self.evaluations
        ):
            return 0
        width = int(WIDTH * left**0.5)
        room, worthwhile = min(width - doubtful, MOST_ROOM), min(width, MOST_ROOM) // 2
        # Calls are few, so one waits until there is room for several edits. Initial edits never crowd out the first.
        if room >= worthwhile:
            return room
        return worthwhile if first else 0

    def shown(self, carried: int) -> int:
        """Train samples to measure for a proposer that will also see `carried` earlier ones."""
        wanted = min(max(round(SHOWN_SHARE * self.evaluations), LEAST_SHOWN), BATCH)
        return max(wanted - carried, wanted // 2)

    def batch(self, spent: int) -> int:
        """Evaluations for this round's comparisons. The last round takes what would be too little for another."""
        least = max(min(BATCH, self.evaluations // 4), self.evaluations // 40, 2 * LEAST_COMPARISONS)
        size, left = max(least, int(GROWTH * spent)), self.evaluations - spent
        return size if left >= size + least else max(left, 0)


def turns_per_comparison(batch: int, doubtful: int) -> int:
    """Turns that share a candidate share a cached prefix, but teach less. They do when pairs are plenty."""
    return max(batch // (2 * max(COMPARISONS_PER_EDIT * doubtful, LEAST_COMPARISONS)), 1)
