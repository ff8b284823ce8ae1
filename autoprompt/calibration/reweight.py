"""`rubric reweight`: a finished run under other weights, from its stored judgements."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from autoprompt.calibration.result import ReweightedDomain, ReweightResult, Weighing
from autoprompt.errors import InputError
from autoprompt.run.figures import mean
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import FINISHED, OptimizeResult, Result
from autoprompt.run.verdict import Pair, decide
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.rubric import check_weights
from autoprompt.scoring.scorer import Score, reweight
from autoprompt.scoring.settings import Objective


def reweight_run(run: Path | str, weights: Mapping[str, float]) -> ReweightResult:
    """A dimension that is left out weighs 1. No model is called, and the run folder is not changed."""
    folder = RunFolder.open(run)
    result = folder.result(Result)
    if result.status not in FINISHED:
        raise InputError(f"{run} is not finished ({result.status}). Run its command again first.")
    by_domain = defaultdict(list)
    for outcome in folder.outcomes():
        by_domain[outcome.domain].append(outcome)
    dimensions = [dict.fromkeys(name for outcome in own for name in outcome.dimensions) for own in by_domain.values()]
    if not any(dimensions):
        raise InputError(
            f"{run} holds no judgements. Name a run of `evaluate`, or a tested one of `optimize`, "
            "whose objective is rubric or hybrid."
        )
    check_weights(weights, dict.fromkeys(name for own in dimensions for name in own), "weights")
    for names in filter(None, dimensions):
        check_weights({name: weight for name, weight in weights.items() if name in names}, names, "weights")
    objective, domains = folder.experiment().objective, {}
    tuned = folder.result(OptimizeResult).domains if result.command in ("optimize", "sweep") else {}
    for name, own in by_domain.items():
        risk_share = tuned[name].risk_share if name in tuned else 1.0
        before = _weigh(own, [outcome.score for outcome in own], len(by_domain), risk_share)
        after = _weigh(own, [_score(outcome, weights, objective) for outcome in own], len(by_domain), risk_share)
        domains[name] = ReweightedDomain(before=before, after=after, winner_changed=before.winner != after.winner)
    return ReweightResult(
        weights=dict(weights),
        score=mean(domain.after.score for domain in domains.values()),
        winner_changed=any(domain.winner_changed for domain in domains.values()),
        domains=domains,
    )


def _score(outcome: Outcome, weights: Mapping[str, float], objective: Objective) -> float | None:
    stored = Score(
        outcome.score, outcome.rules, dimensions=outcome.dimensions, obeyed=outcome.obeyed, criteria=outcome.criteria
    )
    return reweight(stored, weights, objective).value


def _weigh(
    outcomes: Sequence[Outcome], scores: Sequence[float | None], comparisons: int, risk_share: float
) -> Weighing:
    rows = list(zip(outcomes, scores, strict=True))
    best = {(o.sample, o.repeat): score for o, score in rows if o.prompt == "best"}
    if not best:
        return Weighing(score=mean(scores))
    pairs = [
        Pair(o.unit, score, best.get((o.sample, o.repeat)), sample=o.sample) for o, score in rows if o.prompt == "seed"
    ]
    verdict = decide(pairs, comparisons=comparisons, risk_share=risk_share)
    return Weighing.model_validate(verdict.model_dump() | {"winner": _winner(verdict.gain or 0)})


def _winner(gain: float) -> str:
    if abs(gain) < 1e-9:
        return "tie"
    return "best" if gain > 0 else "seed"
