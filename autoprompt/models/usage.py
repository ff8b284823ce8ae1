"""What a run's calls cost."""

from collections.abc import Sequence
from typing import Any

from pydantic import BaseModel, ConfigDict, Field

from autoprompt.models.ledger.ledger import Tally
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


class ModelSpend(Spend):
    role: str
    model: str


class Usage(Spend):
    roles: dict[str, Spend] = Field(default_factory=dict)
    models: tuple[ModelSpend, ...] = ()
    """Each model, in each role that it had."""


def total_usage(tallies: Sequence[Tally]) -> Usage:
    names = sorted({tally.role for tally in tallies})
    roles = {name: Spend(**_sums([tally for tally in tallies if tally.role == name])) for name in names}
    models = (
        ModelSpend(role=role, model=model, **_sums([t for t in tallies if (t.role, t.model) == (role, model)]))
        for role, model in sorted({(tally.role, tally.model) for tally in tallies})
    )
    return Usage(**_sums(tallies), roles=roles, models=tuple(models))


def _sums(tallies: Sequence[Tally]) -> dict[str, Any]:
    paid = [tally for tally in tallies if not tally.reused]
    names = ("calls", "prompt_tokens", "cached_tokens", "completion_tokens")
    sums = {name: sum(getattr(tally, name) for tally in paid) for name in names}
    priced = all(tally.priced_calls == tally.calls for tally in paid)
    return sums | {
        "tokens": sums["prompt_tokens"] + sums["completion_tokens"],
        "usd": sum(tally.nanodollars for tally in paid) / NANO if priced else None,
        "reused_calls": sum(tally.calls for tally in tallies if tally.reused),
    }
