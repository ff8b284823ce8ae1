"""The group-sequential test: after which passes it looks, what each look risks, and when it stops."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from autoprompt.run.result import Stop
from autoprompt.run.verdict import (
    LEAST_TRAJECTORIES,
    Pair,
    Verdict,
    by_sample,
    decide,
    estimate_gain,
    nominal_confidence,
    pool,
    pooled_domains,
)

PASSES_PER_LOOK = 2
"""Not one, since each look waits for the slowest reply, and a single pass cannot show whether repeats differ."""
EARLY_RISK, LAST_RISK = 0.1, 0.96
"""Shares of the risk, as in O'Brien and Fleming's design. They add up to over 1 since the looks share their data."""
HOPELESS = 0.05
"""The chance of ending `improved` under which more passes are not worth their cost."""


@dataclass(frozen=True)
class Look:
    passes: int
    """Those that have run by then."""
    risk_share: float


def plan_looks(passes: int, every: int = PASSES_PER_LOOK) -> tuple[Look, ...]:
    early = range(every, passes, every)
    return (*(Look(done, EARLY_RISK / len(early)) for done in early), Look(passes, LAST_RISK if early else 1.0))


class _Question(NamedTuple):
    """One domain, or the mean of domains, at an early look."""

    verdict: Verdict
    domains: Sequence[Sequence[Pair]]
    comparisons: int


def why_stop(domains: Mapping[str, Sequence[Pair]], look: Look, last: Look) -> Stop | None:
    """Why the test stops at this early look, or None if it goes on.

    All domains stop together, once each of them and their mean is decided or hopeless. If each stopped at its own
    luckiest look, their mean would be biased.
    """
    everything = [pair for pairs in domains.values() for pair in pairs]
    if look.passes > 1 and _repeats_are_identical(everything):
        return "identical"
    questions = [
        _Question(decide(pairs, comparisons=len(domains), risk_share=look.risk_share), [pairs], len(domains))
        for pairs in domains.values()
    ]
    if len(domains) > 1:
        pooled = pool(everything, risk_share=look.risk_share)
        questions.append(_Question(pooled, list(pooled_domains(everything).values()), 1))
    undecided = [question for question in questions if question.verdict.verdict == "inconclusive"]
    if any(_chance_of_proof(question, look, last) >= HOPELESS for question in undecided):
        return None
    return "hopeless" if len(undecided) == len(questions) else "decided"


def spent_risk(look: Look, stop: Stop | None) -> float:
    """Identical passes make all looks one and the same, which may then take the whole risk."""
    return 1.0 if stop == "identical" else look.risk_share


def _chance_of_proof(question: _Question, look: Look, last: Look) -> float:
    gain = estimate_gain(question.domains)
    if gain is None or question.verdict.trajectories < LEAST_TRAJECTORIES:
        return 0.0
    return gain.chance_of_proof(nominal_confidence(question.comparisons, last.risk_share), look.passes / last.passes)


def _repeats_are_identical(pairs: Sequence[Pair]) -> bool:
    scored = [pair for pair in pairs if pair.gain is not None]
    return all(len({(pair.seed, pair.best) for pair in repeats}) == 1 for repeats in by_sample(scored))
