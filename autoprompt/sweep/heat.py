"""The evaluations between two looks of a race, made by all workers together."""

from collections import Counter
from collections.abc import Sequence

from autoprompt.models.batch import run_all
from autoprompt.run.pieces import Piece, at_once
from autoprompt.run.session import Session
from autoprompt.sweep.pruner import Mark


async def measure_heat(session: Session, name: str, pieces: Sequence[Piece]) -> list[list[Mark]]:
    own: dict[int, list[Mark]] = {}

    async def measure(n: int) -> list[Mark]:
        own[n] = await pieces[n].measure()
        session.progress.advance(len(own[n]))
        return own[n]

    limit = at_once(pieces, session.crew)
    shared = await session.crew.share(name, range(len(pieces)), measure, limit=limit)
    found = [[Mark(*mark) for mark in marks] for marks in shared]
    # A failure that another worker met, perhaps in an outage that is long over, gets another try.
    holes = [n for n, marks in enumerate(found) if n not in own and any(mark.score is None for mark in marks)]
    await run_all(holes, measure, limit=limit)
    return [own.get(n, marks) for n, marks in enumerate(found)]


def why_unusable(trajectories: Sequence[Sequence[Mark]], *, is_first: bool) -> str | None:
    """Of one trial in a heat. A model that is down must stop the sweep, not lose it. A bad trajectory must not."""
    causes = Counter(mark.cause for marks in trajectories for mark in marks if mark.score is None)
    total = sum(map(len, trajectories))
    if 2 * causes.total() <= total or (len(trajectories) <= 2 and not is_first):
        return None
    return (
        f"{causes.total()} of {total} samples went unscored, most often because: "
        f"{causes.most_common(1)[0][0].rstrip('.')}. The same command tries them again."
    )
