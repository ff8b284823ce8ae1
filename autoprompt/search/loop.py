"""The mixed-edit search: propose edits, test many at once, keep what helps."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from autoprompt.search.asking import Asker
from autoprompt.search.dealing import Deck
from autoprompt.search.evidence import Evidence
from autoprompt.search.mixing import draw_mixes
from autoprompt.search.pacing import Pace, turns_per_duel
from autoprompt.search.problem import Option, Problem, Standing

CALM_ROUNDS = 3
"""With no edit in doubt, the best mix still meets its neighbours this many times before the search stops early."""


async def run_search(
    problem: Problem,
    initial: Sequence[Option],
    *,
    evaluations: int,
    rounds: int,
    seed: int,
    on_round: Callable[[Standing], None] | None = None,
) -> Standing:
    """Find the best mix of edits within `evaluations`, asking the proposer at most `rounds` times.

    Rounds that only measure come on top of those. The result depends on `seed` and the scores alone.
    """
    rng = np.random.default_rng(seed % 2**64)
    pace, evidence, validation = Pace(evaluations), Evidence(problem), Deck(problem.validation, rng)
    asker = Asker(problem, Deck(problem.train, rng), pace, rounds)
    evidence.open(initial)
    standing, calm = evidence.standing(0), 0

    for number in itertools.count(1):
        if validation.exhausted:
            break
        if room := asker.room(evidence):
            await asker.ask(f"show-{number}", evidence, standing, room)

        belief, batch, doubtful = evidence.belief, pace.batch(evidence.spent), evidence.doubtful
        if belief and batch >= 2 and (doubtful or calm < CALM_ROUNDS):
            hands = validation.deal(batch // 2, turns=turns_per_duel(batch, doubtful))
            await evidence.duel(f"round-{number}", hands, draw_mixes(belief, len(hands), rng))
            calm = 0 if doubtful else calm + 1
        elif not room:
            break

        standing = evidence.standing(number)
        if on_round:
            on_round(standing)
    return standing
