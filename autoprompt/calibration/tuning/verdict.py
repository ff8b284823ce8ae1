"""Seed and tuned rubric meet once, on test trajectories and on kinds of case that the search never saw."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

from autoprompt.calibration.perturbations import Perturbation
from autoprompt.calibration.questions import QUESTION_COST, TURING, Panel, Question
from autoprompt.calibration.result import Accuracy, TunedRubric
from autoprompt.errors import RunError
from autoprompt.run.session import Session
from autoprompt.run.steps import Measurement, measure
from autoprompt.run.verdict import SIDE_COVERAGE, Pair, decide
from autoprompt.scoring.rubric import Rubric


async def compare_rubrics(
    session: Session,
    panel: Panel,
    step: str,
    rubrics: tuple[Rubric, Rubric],
    perturbations: Sequence[Perturbation],
    *,
    held_out: Collection[str],
    comparisons: int,
) -> TunedRubric:
    """Where there are Turing pairs the verdict is theirs. The held-out kinds can still veto the recommendation."""
    seed, best = rubrics
    sides = []
    for name, rubric in [("seed", seed), ("best", best)][: 1 if best == seed else 2]:
        questions = [Question(rubric, perturbation) for perturbation in perturbations]
        session.journal.decide(f"{step}/{name}", lambda: [perturbation.id for perturbation in perturbations])
        batch = partial(panel.batch, questions)
        sides.append(await measure(session, f"{step}/{name}", batch, check=_stop_if_short, cost=QUESTION_COST))
    rows = [
        (perturbation.kind, Pair(perturbation.sample.trajectory.unit, before.score, after.score))
        for perturbation, before, after in zip(perturbations, sides[0], sides[-1], strict=True)
    ]
    kinds = list(dict.fromkeys(kind for kind, _ in rows))

    def accuracy(wanted: Callable[[str], bool], comparisons: int = 1) -> Accuracy:
        verdict = decide([pair for kind, pair in rows if wanted(kind)], comparisons=comparisons)
        return Accuracy(**dict(verdict.of_seed_alone("rubric") if best == seed else verdict))

    whole = accuracy(lambda kind: kind == TURING or TURING not in kinds, comparisons)
    unseen_kinds = tuple(kind for kind in kinds if kind in held_out)
    unseen = accuracy(unseen_kinds.__contains__) if unseen_kinds else None
    better = whole.verdict == "improved" and not (unseen and unseen.verdict == "worse")
    return TunedRubric(
        **dict(whole),
        recommended="best" if better else "seed",
        seed_hash=seed.hash,
        unseen=unseen,
        unseen_kinds=unseen_kinds,
        kinds={kind: accuracy(kind.__eq__) for kind in kinds},
    )


def _stop_if_short(measured: Sequence[Measurement]) -> None:
    causes = [each.cause for each in measured if each.score is None]
    if len(causes) > (1 - SIDE_COVERAGE) * len(measured):
        raise RunError(
            f"The run stopped at the test, where {len(causes)} of {len(measured)} cases went unscored: {causes[0]} "
            "Finished calls are kept, and the same command tries the rest again."
        )
