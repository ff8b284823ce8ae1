"""`compare`: two runs, or two `judged.jsonl` files, paired on the samples that they share."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean

from pydantic import Field
from rich.console import Console

from autoprompt.bench.judged import read_judged
from autoprompt.config import RunPath, as_path
from autoprompt.errors import InputError
from autoprompt.reporting.evidence import outlook
from autoprompt.reporting.formats import plain, points, span, table, verdict_sentence
from autoprompt.reporting.notebook import comparison_html
from autoprompt.run.figures import mean
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import Comparison, Result
from autoprompt.run.verdict import Pair, decide, pool
from autoprompt.scoring.outcome import Outcome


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

    def _repr_html_(self) -> str:
        return comparison_html(self, self.domains, self.warnings)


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
    if note := outlook(result, "B"):
        console.print(plain(note), soft_wrap=True)


def _cells(part: Comparison) -> tuple[str, ...]:
    return points(part.baseline), points(part.score), points(part.gain, "+"), span(part.gain_interval, "+")


@dataclass(frozen=True)
class _Row:
    domain: str
    unit: str
    score: float | None
    dimensions: Mapping[str, float]


@dataclass(frozen=True)
class _Side:
    rows: dict[Hashable, _Row]
    judges: dict[str, str]
    """What scored each domain, where that is recorded."""
    is_run: bool
    sealed: bool = False
    """It holds test samples only."""
    warnings: tuple[str, ...] = ()


def compare(a: RunPath, b: RunPath, *, any_judge: bool = False) -> CompareResult:
    """Is B better than A? A tuning run stands for its best prompt, on its test samples.

    Both must have been scored by the same metric and judge, unless `any_judge`.

    >>> seed = autoprompt.evaluate(experiment, "runs/seed", split="test")
    >>> autoprompt.compare(seed, "runs/tickets").verdict
    'improved'
    """
    a, b = as_path(a, "a"), as_path(b, "b")
    first, second = _read(a), _read(b)
    if first.is_run != second.is_run:
        raise InputError(f"{a} and {b} are not of one kind. Name two run folders, or two judged.jsonl files.")
    both = [(row, second.rows[key]) for key, row in first.rows.items() if key in second.rows]
    if not both:
        raise InputError(f"{a} and {b} share no sample. Score both on the same data, and let both finish.")
    names = sorted({row.domain for row, _ in both})
    warnings = [*first.warnings, *second.warnings]
    if first.is_run and not first.sealed and not second.sealed:
        warnings.append(
            "These samples are not the test split. If either prompt was tuned on them, its score flatters it: "
            "evaluate both with --split test."
        )
    for name in names:
        judges = first.judges.get(name), second.judges.get(name)
        if None in judges:
            warnings.append("A file does not record its judge. Make sure that one judge and rubric scored both.")
        elif judges[0] != judges[1]:
            fault = f"{name} was scored by different judges: {judges[0]} in {a}, and {judges[1]} in {b}."
            if not any_judge:
                raise InputError(f"{fault} Score both with one (--reuse keeps the predictions), or pass --any-judge.")
            warnings.append(fault)
    if alone := len(first.rows) + len(second.rows) - 2 * len(both):
        warnings.append(f"{alone} samples are on one side only, and were left out.")
    domains = {name: _domain([pair for pair in both if pair[0].domain == name], len(names)) for name in names}
    overall = pool(_pairs(both, lambda row: row.score))
    return CompareResult(**dict(overall), domains=domains, warnings=tuple(dict.fromkeys(warnings)))


def _domain(both: Sequence[tuple[_Row, _Row]], comparisons: int) -> ComparedDomain:
    def dimension(name: str) -> Comparison:
        pairs = _pairs(both, lambda row: None if row.score is None else row.dimensions.get(name, 0))
        return Comparison(**dict(decide(pairs)))

    in_a, in_b = (dict.fromkeys(name for pair in both for name in pair[side].dimensions) for side in (0, 1))
    verdict = decide(_pairs(both, lambda row: row.score), comparisons=comparisons)
    return ComparedDomain(**dict(verdict), dimensions={name: dimension(name) for name in in_a if name in in_b})


def _pairs(both: Sequence[tuple[_Row, _Row]], value: Callable[[_Row], float | None]) -> list[Pair]:
    return [Pair(a.unit, value(a), value(b), a.domain) for a, b in both]


def _read(path: Path) -> _Side:
    if RunFolder(path).started:
        return _read_run(RunFolder.open(path))
    rows: dict[Hashable, _Row] = {}
    seen: dict[str, set[str]] = {}
    unknown = 0
    for row in read_judged(path / "judged.jsonl" if path.is_dir() else path):
        rows[row.key] = _Row(row.domain, row.unit, row.score, row.dimensions)
        unknown += row.cause == "unknown"
        if row.judge:
            seen.setdefault(row.domain, set()).add(f"{row.judge} with rubric {row.rubric_hash}")
    judges = {domain: " and ".join(sorted(names)) for domain, names in seen.items()}
    warning = f"In {path}, {unknown} rows have an empty gen and no cause. They count as 0, even if the network failed."
    return _Side(rows, judges, is_run=False, warnings=(warning,) if unknown else ())


def _mean_of_passes(outcomes: Iterable[Outcome]) -> dict[Hashable, _Row]:
    passes: dict[str, dict[int, _Row]] = {}
    # The best prompt's outcomes follow the seed's, and so take their place.
    for each in outcomes:
        passes.setdefault(each.sample, {})[each.repeat] = _Row(each.domain, each.unit, each.score, each.dimensions)
    return {sample: _mean_row(list(own.values())) for sample, own in passes.items()}


def _mean_row(rows: Sequence[_Row]) -> _Row:
    scored = [row for row in rows if row.score is not None]
    names = dict.fromkeys(name for row in scored for name in row.dimensions)
    dimensions = {name: fmean(row.dimensions.get(name, 0) for row in scored) for name in names}
    return _Row(rows[0].domain, rows[0].unit, mean(row.score for row in scored), dimensions)


def _read_run(folder: RunFolder) -> _Side:
    if (status := folder.result(Result).status) in ("paused", "running"):
        raise InputError(f"{folder.path} is {status}, so it lacks samples. Run its command again to finish it.")
    manifest = folder.manifest()
    rows = _mean_of_passes(folder.outcomes())
    if not rows:
        raise InputError(
            f"{folder.path} has no scores to compare. Name an `evaluate` run, or a search without --no-test."
        )
    objective = manifest.experiment["objective"]
    judge = "the rule verifiers" if objective == "rules" else f"{' and '.join(manifest.models['judge'])} ({objective})"
    if metric := manifest.inputs.get("the metric"):
        judge = f"the metric {metric}" if objective == "rules" else f"{judge} and the metric {metric}"
    judges = {
        row.domain: f"{judge} with rubric {manifest.inputs.get(f'the rubric of {row.domain}')}" for row in rows.values()
    }
    return _Side(rows, judges, is_run=True, sealed=any(trial.split == "test" for trial in folder.trials()))
