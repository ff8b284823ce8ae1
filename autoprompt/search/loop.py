"""The mixed-edit search: propose edits, test many at once, keep what helps."""

import itertools
from collections.abc import Callable, Sequence

import numpy as np

from autoprompt.search.dealing import Deck
from autoprompt.search.evidence import Evidence
from autoprompt.search.mixing import draw_mixes
from autoprompt.search.pacing import Pace, least_evaluations, turns_per_duel
from autoprompt.search.problem import Option, Problem, Standing

__all__ = ["least_evaluations", "run_search"]

SHOWN_TURNS = 3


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
    train, validation = Deck(problem.train, rng), Deck(problem.validation, rng)
    pace, evidence = Pace(evaluations), Evidence(problem)
    evidence.open(initial)
    standing, calls_left, confirmed = evidence.standing(0), rounds, False

    for number in itertools.count(1):
        if validation.exhausted:
            break
        room = pace.room(evidence.spent, evidence.doubtful) if calls_left and not train.exhausted else 0
        if room:
            hands = train.deal(min(pace.shown, train.samples), turns=SHOWN_TURNS)
            shown = await evidence.show(f"show-{number}", hands, standing.best)
            proposals = await problem.propose(standing, shown, room)
            evidence.open(proposals.options, proposals.cost)
            calls_left -= 1

        # Once all is settled, one more round checks the best mix against its neighbours.
        belief, batch, doubtful = evidence.belief, pace.batch(evidence.spent), evidence.doubtful
        if belief and batch >= 2 and (doubtful or not confirmed):
            hands = validation.deal(batch // 2, turns=turns_per_duel(batch, doubtful))
            await evidence.duel(f"round-{number}", hands, draw_mixes(belief, len(hands), rng))
            confirmed = not doubtful
        elif not room:
            break

        standing = evidence.standing(number)
        if on_round:
            on_round(standing)
    return standing
