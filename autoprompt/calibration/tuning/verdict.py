"""The test of a tuned rubric against its seed."""

from collections.abc import Collection, Sequence
from functools import partial

from autoprompt.calibration.result import Accuracy, TunedRubric
from autoprompt.calibration.tuning.questions import TURING, Panel, Question, Subject
from autoprompt.errors import RunError
from autoprompt.models.batch import run_all
from autoprompt.run.journal import Journal
from autoprompt.run.session import Session
from autoprompt.run.steps import Measurement, measure
from autoprompt.run.verdict import SIDE_COVERAGE, Pair, adopts, decide
from autoprompt.scoring.rubric import Rubric
from autoprompt.stats.agreement import weighted_kappa


async def compare_rubrics(
    session: Session,
    panel: Panel,
    step: str,
    rubrics: tuple[Rubric, Rubric],
    subjects: Sequence[Subject],
    *,
    held_out: Collection[str],
    comparisons: int,
    cost: int,
) -> TunedRubric:
    """Seed and tuned rubric meet once, on test trajectories and on kinds of case that the search never saw.

    Where there are Turing pairs the verdict is theirs. The held-out kinds can still veto the recommendation.
    """
    seed, best = rubrics

    async def side(named: tuple[str, Rubric]) -> list[Measurement]:
        name, rubric = named
        questions = [Question(rubric, subject) for subject in subjects]
        session.journal.decide(f"{step}/{name}", lambda: [subject.id for subject in subjects])
        batch = partial(panel.batch, questions)
        return await measure(session, f"{step}/{name}", batch, check=_stop_if_short, cost=cost)

    compared = [("seed", seed)] if best == seed else [("seed", seed), ("best", best)]
    sides = await run_all(compared, side, limit=2)
    rows = [
        (subject.kind, Pair(subject.sample.trajectory.unit, before.score, after.score))
        for subject, before, after in zip(subjects, sides[0], sides[-1], strict=True)
    ]
    kinds = list(dict.fromkeys(kind for kind, _ in rows))

    def accuracy(wanted: Collection[str], comparisons: int = 1) -> Accuracy:
        verdict = decide([pair for kind, pair in rows if kind in wanted], comparisons=comparisons)
        return Accuracy(**dict(verdict.of_seed_alone("rubric") if best == seed else verdict))

    whole = accuracy([TURING] if TURING in kinds else kinds, comparisons)
    unseen_kinds = tuple(kind for kind in kinds if kind in held_out)
    unseen = accuracy(unseen_kinds) if unseen_kinds else None
    vetoed = unseen is not None and unseen.verdict == "worse"
    better = best != seed and adopts(whole, session.experiment.recommend) and not vetoed
    tuned = TunedRubric(
        **dict(whole),
        kappa=_kappas(session.journal, sides[0], sides[-1]),
        seed_hash=seed.hash,
        unseen=unseen,
        unseen_kinds=unseen_kinds,
        kinds={kind: accuracy([kind]) for kind in kinds},
    )
    return tuned.model_copy(update={"recommended": "best" if better and not tuned.is_less_alike else "seed"})


def _kappas(journal: Journal, seed: Sequence[Measurement], best: Sequence[Measurement]) -> tuple[float, float] | None:
    def kappa(side: Sequence[Measurement]) -> float | None:
        rows = [row for each in side for row in journal.details(each.details).get("scores", ())]
        return weighted_kappa(*zip(*rows, strict=True)) if rows else None

    before, after = kappa(seed), kappa(best)
    return None if before is None or after is None else (before, after)


def _stop_if_short(measured: Sequence[Measurement]) -> None:
    causes = [each.cause for each in measured if each.score is None]
    if len(causes) > (1 - SIDE_COVERAGE) * len(measured):
        raise RunError(
            f"The run stopped at the test, where {len(causes)} of {len(measured)} cases went unscored: {causes[0]} "
            "Finished calls are kept, and the same command tries the rest again."
        )
