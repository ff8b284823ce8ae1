"""What a command's calls would cost in tokens, dollars and hours."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from autoprompt.models.endpoint import Pace
from autoprompt.models.prices import find_price, nanodollars
from autoprompt.models.usage import Usage
from autoprompt.project.result import CostEstimate
from autoprompt.project.workload import Calls, Workload

READ_PER_SECOND, WRITTEN_PER_SECOND = 5000, 50
"""The tokens of one call, where no pilot has measured its pace."""
SLOWEST = 5
"""And how many times the mean its slowest reply takes."""
_CACHEABLE = 1024
"""Tokens. Hosted caches keep nothing shorter, so a pilot on short requests says nothing of the cache."""


@dataclass(frozen=True)
class Measured:
    """What a pilot saw of each role. Empty without one."""

    usage: Usage
    paces: Mapping[str, Pace]


def estimate_costs(workload: Workload, pilot: Measured) -> list[CostEstimate]:
    """A row for each model of each role. Exact matches, repeated predictions and early stops make a run cheaper."""
    by_model: dict[tuple[str, int], list[Calls]] = {}
    for calls in sorted(workload.calls, key=lambda calls: ("world", "judge", "optimizer").index(calls.role)):
        by_model.setdefault((calls.role, id(calls.spec)), []).append(calls)
    return [_estimate(parts, workload.waits, pilot) for parts in by_model.values() if any(part.count for part in parts)]


def total_hours(costs: Sequence[CostEstimate]) -> float:
    """The world model and the judges work at the same time. A round waits for the agent."""
    scoring = max(cost.hours for cost in costs if cost.role != "optimizer")
    return scoring + sum(cost.hours for cost in costs if cost.role == "optimizer")


def _estimate(parts: Sequence[Calls], waits: int, pilot: Measured) -> CostEstimate:
    role, spec, calls = parts[0].role, parts[0].spec, sum(part.count for part in parts)
    prompt = sum(part.count * part.size.tokens for part in parts) / calls
    cached = sum(part.count * part.size.tokens * part.size.cached for part in parts) / calls / prompt
    reply = sum(part.count * part.reply for part in parts) / calls
    if (seen := pilot.usage.roles.get(role)) and seen.calls:
        prompt, reply = seen.prompt_tokens / seen.calls, seen.completion_tokens / seen.calls
        if not seen.cached_tokens and prompt >= _CACHEABLE:
            cached = 0
    if spec.function:  # It reports no cached tokens, so `budget.usd` counts none.
        cached = 0
    reply = min(reply, spec.max_tokens or reply)

    seconds = prompt * (1 - cached) / READ_PER_SECOND + reply / WRITTEN_PER_SECOND
    slowest = SLOWEST * seconds
    if (pace := pilot.paces.get(role)) and pace.calls:
        seconds, slowest = pace.seconds / pace.calls, pace.slowest
    duration = calls * seconds if role == "optimizer" else calls * seconds / spec.concurrency + waits * slowest

    price = find_price(spec, round(prompt))
    read, written = round(calls * prompt), round(calls * reply)
    return CostEstimate(
        role=role,
        model=spec.model,
        calls=round(calls),
        tokens=read + written,
        cached_tokens=round(cached * read),
        usd=price and nanodollars(price, read, written, round(cached * read)) / 1e9,
        usd_without_cache=price and nanodollars(price, read, written) / 1e9,
        hours=duration / 3600,
    )
