"""What a data set holds, by domain."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import median

from pydantic import BaseModel

from autoprompt.data.curation import KEEP_RATIOS, category
from autoprompt.data.trajectory import Trajectory


class Lengths(BaseModel, frozen=True):
    median: float
    p90: int
    max: int


class DomainSummary(BaseModel, frozen=True):
    trajectories: int
    groups: int
    """What splits and intervals count."""
    duplicates: int
    turns: int
    samples: int
    """The turns that are predicted. The others are only history."""
    turns_per_trajectory: Lengths
    action_chars: Lengths
    observation_chars: Lengths
    categories: dict[str, int]
    """Of the samples."""


class Summary(BaseModel, frozen=True):
    trajectories: int
    turns: int
    duplicates: int
    domains: dict[str, DomainSummary]


def summarize(trajectories: Sequence[Trajectory]) -> Summary:
    names = sorted({trajectory.domain for trajectory in trajectories})
    domains = {name: _domain([t for t in trajectories if t.domain == name]) for name in names}
    return Summary(
        trajectories=sum(domain.trajectories for domain in domains.values()),
        turns=sum(domain.turns for domain in domains.values()),
        duplicates=sum(domain.duplicates for domain in domains.values()),
        domains=domains,
    )


def _domain(trajectories: Sequence[Trajectory]) -> DomainSummary:
    wholes = _wholes(trajectories)
    targets = [trajectory.turns[sample.index] for trajectory in trajectories for sample in trajectory.samples()]
    categories = Counter(map(category, targets))
    return DomainSummary(
        trajectories=len(wholes),
        groups=len({trajectory.unit for trajectory in trajectories}),
        duplicates=len(trajectories) - len({trajectory.key for trajectory in trajectories}),
        turns=sum(len(whole.turns) for whole in wholes),
        samples=len(targets),
        turns_per_trajectory=_lengths(len(whole.turns) for whole in wholes),
        action_chars=_lengths(len(turn.action) for whole in wholes for turn in whole.turns),
        observation_chars=_lengths(len(turn.observation) for whole in wholes for turn in whole.turns),
        categories={name: categories[name] for name in KEEP_RATIOS},
    )


def _wholes(trajectories: Sequence[Trajectory]) -> list[Trajectory]:
    """Several benchmark rows are one trajectory, and the longest stands for it."""
    rows = sorted((t for t in trajectories if t.system_prompt is not None), key=lambda t: len(t.turns))
    longest = {(row.unit, row.id): row for row in rows}
    return [t for t in trajectories if t.system_prompt is None] + list(longest.values())


def _lengths(lengths: Iterable[int]) -> Lengths:
    ordered = sorted(lengths)
    return Lengths(median=median(ordered), p90=ordered[(9 * len(ordered) - 1) // 10], max=ordered[-1])
