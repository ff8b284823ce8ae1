"""How a budget is spread over rounds, and when the proposer is asked."""

from dataclasses import dataclass

BATCH = 64
"""Evaluations in a round, at least, where the budget allows: enough to keep a server busy."""
GROWTH = 0.2
"""A round grows to this share of what is already spent, since a smaller one would change few beliefs."""
LAST_CALL = 0.5
"""The share of the budget after which a new edit could no longer be tested well."""
WIDTH = 0.85
"""Edits that may be in doubt at once, as a multiple of the square root of the evaluations left."""
MOST_ROOM = 8
SHOWN_SHARE = 1 / 80
DUELS_PER_EDIT = 2
LEAST_DUELS = 12
LEAST_SHOWN = 5


def least_evaluations(options: int = 0, *, rounds: int = 1) -> int:
    """The smallest budget that can search, with this many initial options. It finds only large effects."""
    return 2 * max(LEAST_DUELS, 2 * options) + (16 if rounds else 0)


@dataclass(frozen=True)
class Pace:
    evaluations: int

    @property
    def shown(self) -> int:
        """Train samples that the proposer sees each time."""
        return min(max(round(SHOWN_SHARE * self.evaluations), LEAST_SHOWN), BATCH)

    def room(self, spent: int, doubtful: int) -> int:
        """How many edits to ask for now. Early is cheap: every later duel tests them at no extra cost."""
        left = self.evaluations - spent
        if left < least_evaluations() + self.shown - LEAST_SHOWN or (doubtful and spent > LAST_CALL * self.evaluations):
            return 0
        width = WIDTH * left**0.5
        room = min(int(width) - doubtful, MOST_ROOM)
        # A call is one of few, so wait until it is worth making.
        return room if room >= min(width, MOST_ROOM) / 2 else 0

    def batch(self, spent: int) -> int:
        """Evaluations for this round's duels. The last round takes what would be too little for another."""
        least = max(min(BATCH, self.evaluations // 4), self.evaluations // 40, 2 * LEAST_DUELS)
        size, left = max(least, int(GROWTH * spent)), self.evaluations - spent
        return size if left >= size + least else max(left, 0)


def turns_per_duel(batch: int, doubtful: int) -> int:
    """Turns that share a mix share a cached prefix, but teach less. They do when there are duels enough anyway."""
    return max(batch // (2 * max(DUELS_PER_EDIT * doubtful, LEAST_DUELS)), 1)
