"""What `compare` finds, and its table."""

from pydantic import Field
from rich.console import Console

from autoprompt.reporting.formats import plain, points, span, table, verdict_sentence
from autoprompt.store.result import Comparison


class ComparedDomain(Comparison):
    samples: int
    unscored: int
    dimensions: dict[str, Comparison] = Field(default_factory=dict)
    """Their intervals are not corrected for their number."""


class CompareResult(Comparison):
    """B against A on the mean of domains: `baseline` is A's score, and `score` is B's."""

    domains: dict[str, ComparedDomain]
    warnings: tuple[str, ...] = ()

    def shortfall(self, *, improved: bool) -> str | None:
        """Why a gate fails: B is worse anywhere, there is no verdict, or B is not `improved` where it must be."""
        if worse := [name for name, domain in self.domains.items() if domain.verdict == "worse"]:
            return f"B is worse in {', '.join(worse)}."
        passing = ("improved",) if improved else ("improved", "inconclusive")
        return None if self.verdict in passing else self.reason


def print_comparison(result: CompareResult, console: Console) -> None:
    rows = []
    for name, domain in result.domains.items():
        counts = f"{domain.samples}" + (f" (+{domain.unscored} unscored)" if domain.unscored else "")
        rows.append((name, *_cells(domain), domain.verdict or "none", counts))
        rows += [(f"  {dimension}", *_cells(part), "", "") for dimension, part in domain.dimensions.items()]
    console.print(table("", ("", "A", "B", "gain", "interval", "verdict", "samples"), rows), "")
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print(plain(f"B against A: {verdict_sentence(result)}", "bold"), soft_wrap=True)
    console.print(plain(f"B won {result.wins} samples, lost {result.losses} and tied {result.ties}."))


def _cells(part: Comparison) -> tuple[str, ...]:
    return points(part.baseline), points(part.score), points(part.gain, "+"), span(part.gain_interval, "+")
