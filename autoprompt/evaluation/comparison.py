"""The result of `compare`: its gates, and its summary for the terminal."""

from pydantic import Field
from rich.console import Console

from autoprompt.errors import InputError
from autoprompt.reporting.evidence import outlook
from autoprompt.reporting.formats import kinds_table, plain, points, span, table, verdict_sentence
from autoprompt.reporting.notebook import comparison_html
from autoprompt.run.result import Comparison, KindFigures, ProtectedCase
from autoprompt.run.verdict import LEAST_TRAJECTORIES

_NOT_HELD = ("broken", "unscored")


class ComparedDomain(Comparison):
    samples: int
    unscored: int
    dimensions: dict[str, Comparison] = Field(default_factory=dict)
    """Their intervals are not corrected for their number."""
    trajectories: int = 0
    by_kind: tuple[KindFigures, ...] = ()
    """Empty for a task, and for judged.jsonl files."""
    protected: tuple[ProtectedCase, ...] = ()
    """Those of B's experiment that both ran, and those that B's own search broke."""


class CompareResult(Comparison):
    """B against A on the mean of domains: `baseline` is A's score, and `score` is B's."""

    domains: dict[str, ComparedDomain]
    missing_domains: tuple[str, ...] = ()
    """Those of A that B has no score for."""
    warnings: tuple[str, ...] = ()

    def shortfall(self, *, improved: bool = False) -> str | None:
        """Why a gate fails: B is worse anywhere, breaks a protected case, has no verdict, or is not `improved`."""
        if faults := [case for own in self.domains.values() for case in own.protected if case.state in _NOT_HELD]:
            first = faults[0]
            return f"Of the protected cases, {len(faults)} did not hold. The first is {first.state}: {first.label}."
        if worse := [name for name, domain in self.domains.items() if domain.verdict == "worse"]:
            return f"B is worse in {', '.join(worse)}."
        passing = ("improved",) if improved else ("improved", "inconclusive")
        return None if self.verdict in passing else self.reason

    def missed_limit(self, *, max_drop: float | None = None, min_score: float | None = None) -> str | None:
        """Why a gate on the measured figures fails: a domain fell too far, or the mean of domains is too low."""
        for name, limit in (("--max-drop", max_drop), ("--min-score", min_score)):
            if limit is not None and not (isinstance(limit, int | float) and 0 <= limit <= 100):
                raise InputError(f"{name} is {limit!r:.60}. Give points from 0 to 100.")
        if max_drop is None and min_score is None:
            return None
        if self.missing_domains:
            return f"It was not scored on {', '.join(self.missing_domains)}, so it may have fallen there."
        for name, domain in self.domains.items():
            if domain.verdict is None or domain.gain is None:
                return f"In {name} too little was scored to tell. {domain.reason}"
            if max_drop is not None and round(-domain.gain, 9) > max_drop:
                return f"In {name} the score fell by {-domain.gain:.2f} points, and --max-drop is {max_drop:g}."
        if min_score is not None and round(self.score or 0, 9) < min_score:
            return f"Its score is {self.score:.2f}, and --min-score is {min_score:g}."
        return None

    def undecided(self) -> str | None:
        """Where `shortfall` passes B only for want of evidence."""
        cure = "Add --max-drop POINTS to gate on the measured figure."
        for name, own in self.domains.items():
            change = f"{own.gain or 0:+z.1f} points, with {own.wins} samples won and {own.losses} lost"
            if own.trajectories < LEAST_TRAJECTORIES:
                return (
                    f"This gate cannot decide: {name} has {own.trajectories} trajectories, and under "
                    f"{LEAST_TRAJECTORIES} no fall counts as worse. Its change is {change}. {cure}"
                )
            if own.verdict == "inconclusive" and own.gain_interval and round(own.gain or 0, 9) < 0:
                return (
                    f"This gate cannot decide: {name} changed by {change}, and may have lost as much as "
                    f"{-own.gain_interval[0]:.1f}. {cure}"
                )
        return None

    def _repr_html_(self) -> str:
        return comparison_html(self, self.domains, self.warnings)


def print_comparison(result: CompareResult, console: Console) -> None:
    rows = []
    for name, domain in result.domains.items():
        counts = f"{domain.samples}" + (f" (+{domain.unscored} unscored)" if domain.unscored else "")
        rows.append((name, *_cells(domain), domain.verdict or "none", counts))
        rows += [(f"  {dimension}", *_cells(part), "", "") for dimension, part in domain.dimensions.items()]
    console.print(table("", ("", "A", "B", "gain", "interval", "verdict", "samples"), rows), "")
    for name, domain in result.domains.items():
        if len(domain.by_kind) > 1:
            console.print(kinds_table(f"{name} by kind of action (exploratory)", domain.by_kind, ("A", "B")), "")
        for case in (case for case in domain.protected if case.state != "held"):
            console.print(plain(f"Protected, and {case.state}: {case.label}", "yellow"), soft_wrap=True)
    for warning in result.warnings:
        console.print(plain(f"Warning: {warning}", "yellow"), soft_wrap=True)
    console.print(plain(f"B against A: {verdict_sentence(result)}", "bold"), soft_wrap=True)
    console.print(plain(f"B won {result.wins} samples, lost {result.losses} and tied {result.ties}."))
    if note := outlook(result, "B"):
        console.print(plain(note), soft_wrap=True)


def _cells(part: Comparison) -> tuple[str, ...]:
    return points(part.baseline), points(part.score), points(part.gain, "+"), span(part.gain_interval, "+")
