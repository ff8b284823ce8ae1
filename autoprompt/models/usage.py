"""What a run's calls cost."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from autoprompt.models.ledger.ledger import Failure, Tally
from autoprompt.models.ledger.tables import NANO


class Spend(BaseModel):
    """The calls that this run paid for. Those taken from another run count only in `reused_calls`."""

    model_config = ConfigDict(frozen=True)

    calls: int = 0
    tokens: int = 0
    usd: float | None = 0.0
    """None where the price of a call is not known."""
    prompt_tokens: int = 0
    cached_tokens: int = 0
    """The prompt tokens that servers read from their prefix caches."""
    completion_tokens: int = 0
    reused_calls: int = 0
    failed_calls: int = 0
    """Attempts that gave no reply but may have been billed. Of the figures above, only `tokens` and `usd` hold them."""
    failed_tokens: int = 0
    """One that was cut counts as its prompt and the longest reply that it allowed."""
    failed_usd: float = 0.0


class ModelSpend(Spend):
    role: str
    model: str


class Usage(Spend):
    roles: dict[str, Spend] = Field(default_factory=dict)
    models: tuple[ModelSpend, ...] = ()
    """Each model, in each role that it had."""


def total_usage(tallies: Sequence[Tally], failures: Sequence[Failure] = ()) -> Usage:
    entries: list[Tally | Failure] = [*tallies, *failures]
    roles = {
        role: Spend(**_sums([entry for entry in entries if entry.role == role]))
        for role in sorted({entry.role for entry in entries})
    }
    models = (
        ModelSpend(role=role, model=model, **_sums([e for e in entries if (e.role, e.model) == (role, model)]))
        for role, model in sorted({(entry.role, entry.model) for entry in entries})
    )
    return Usage(**_sums(entries), roles=roles, models=tuple(models))


def _sums(entries: Sequence[Tally | Failure]) -> dict[str, Any]:
    tallies = [entry for entry in entries if isinstance(entry, Tally)]
    failures = [entry for entry in entries if isinstance(entry, Failure)]
    paid = [tally for tally in tallies if not tally.reused]
    names = ("calls", "prompt_tokens", "cached_tokens", "completion_tokens")
    sums = {name: sum(getattr(tally, name) for tally in paid) for name in names}
    priced = all(tally.priced_calls == tally.calls for tally in paid)
    failed_tokens = sum(failure.tokens for failure in failures)
    failed_money = sum(failure.nanodollars or 0 for failure in failures)
    return sums | {
        "tokens": sums["prompt_tokens"] + sums["completion_tokens"] + failed_tokens,
        "usd": (sum(tally.nanodollars for tally in paid) + failed_money) / NANO if priced else None,
        "reused_calls": sum(tally.calls for tally in tallies if tally.reused),
        "failed_calls": len(failures),
        "failed_tokens": failed_tokens,
        "failed_usd": failed_money / NANO,
    }
