"""What `check` finds, and its table."""

from html import escape
from io import StringIO

from rich.console import Console

from autoprompt.reporting.formats import plain, points, table, usage_sentence
from autoprompt.run.result import Figures, Result, Stored


class CostEstimate(Stored):
    role: str
    model: str
    calls: int
    tokens: int
    usd: float | None
    """None where the price is not known."""
    cached_tokens: int = 0
    """Of `tokens`, the input that a prefix cache would have."""
    usd_without_cache: float | None = None
    hours: float = 0.0


class Pilot(Stored):
    seed: Figures
    noise: float
    """The standard deviation, over trajectories, of the difference between two equally good prompts."""
    smallest_provable_gain: float | None
    """The true gain that four runs in five would call `improved`. None if the test is too small for a verdict."""
    advice: str


class CheckedDomain(Stored):
    train: int
    """Trajectories, with a group counted once."""
    validation: int
    test: int
    template_chars: int
    pilot: Pilot | None = None


class CheckResult(Result):
    """`usage` is what the pilot spent. The other amounts are estimates for the command in `priced`."""

    command: str = "check"
    domains: dict[str, CheckedDomain]
    evaluations: int
    test_evaluations: int
    costs: tuple[CostEstimate, ...]
    calls: int
    tokens: int
    usd: float | None
    priced: str = "optimize"
    cached_tokens: int = 0
    usd_without_cache: float | None = None
    hours: float = 0.0

    def _repr_html_(self) -> str:
        text = StringIO()
        print_check(self, Console(file=text, width=110, color_system=None))
        return f'<pre class="tex2jax_ignore mathjax_ignore">{escape(text.getvalue())}</pre>'


def print_check(result: CheckResult, console: Console) -> None:
    rows = [
        (name, *(f"{count:,}" for count in (d.train, d.validation, d.test, d.template_chars)))
        for name, d in result.domains.items()
    ]
    console.print(table("Trajectories", ("domain", "train", "validation", "test", "template, characters"), rows), "")
    costs = [*((cost.role, cost.model, *_amounts(cost)) for cost in result.costs), ("all", "", *_amounts(result))]
    title = f"Estimate for {result.priced}: {result.evaluations:,} evaluations"
    title += f", {result.test_evaluations:,} in the test" if result.test_evaluations else ""
    console.print(table(title, ("role", "model", "calls", "tokens", "cached", "dollars", "hours"), costs), "")
    if result.usd != result.usd_without_cache:
        console.print(plain(f"If no input were cached, it would cost ${_dollars(result.usd_without_cache)}."))
    pilots = {name: domain.pilot for name, domain in result.domains.items() if domain.pilot}
    for name, pilot in pilots.items():
        measured = f"the seed scored {points(pilot.seed.score)}, with {pilot.noise:.1f} points of noise a trajectory"
        console.print(plain(f"{name}: {measured}. {pilot.advice}"))
    if result.usage.calls:
        console.print(plain(f"The pilot spent {usage_sentence(result.usage)}"))
    else:
        also = ", and the smallest gain that can be proved" if result.priced in ("optimize", "sweep") else ""
        console.print(
            plain(f"Thinking is not counted, and the hours are a guess. --pilot (pilot=8) measures both{also}.")
        )
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print(plain("The files and the endpoints are in order.", "bold"))


def _amounts(cost: CostEstimate | CheckResult) -> tuple[str, ...]:
    cached = cost.cached_tokens / max(cost.tokens, 1)
    return f"{cost.calls:,}", f"{cost.tokens:,}", f"{cached:.0%}", _dollars(cost.usd), f"{cost.hours:,.2f}"


def _dollars(usd: float | None) -> str:
    return "unknown" if usd is None else f"{usd:,.2f}"
