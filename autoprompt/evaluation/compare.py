"""`compare`: two runs, or two `judged.jsonl` files, paired on the samples that they share."""

from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from autoprompt.arguments import as_path
from autoprompt.bench.judged import read_judged
from autoprompt.config import RunPath
from autoprompt.data.kinds import kind_of_text
from autoprompt.errors import InputError
from autoprompt.evaluation.comparison import ComparedDomain, CompareResult
from autoprompt.run.by_kind import KindScore, by_kind
from autoprompt.run.figures import mean, mean_dimensions
from autoprompt.run.folder import RunFolder
from autoprompt.run.protection import Requirement
from autoprompt.run.result import Comparison, OptimizeResult, ProtectedCase, Result
from autoprompt.run.settings import Protect
from autoprompt.run.stored import load_result
from autoprompt.run.verdict import Pair, decide, pool
from autoprompt.scoring.outcome import Outcome


@dataclass(frozen=True)
class _Row:
    domain: str
    unit: str
    score: float | None
    dimensions: Mapping[str, float]
    kind: str = ""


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
    if first.is_run:
        cases, missing = _protected_cases(RunFolder(a), RunFolder(b))
        domains = {name: own.model_copy(update={"protected": cases.get(name, ())}) for name, own in domains.items()}
        if missing:
            warnings.append(f"{missing} protected samples were not run on both sides, so they are not checked.")
    lacking = tuple(sorted({row.domain for row in first.rows.values()}.difference(names)))
    if lacking:
        warnings.append(f"B has none of A's samples of {', '.join(lacking)}.")
    overall = pool(_pairs(both, lambda row: row.score))
    return CompareResult(
        **dict(overall), domains=domains, missing_domains=lacking, warnings=tuple(dict.fromkeys(warnings))
    )


def _domain(both: Sequence[tuple[_Row, _Row]], comparisons: int) -> ComparedDomain:
    def dimension(name: str) -> Comparison:
        pairs = _pairs(both, lambda row: None if row.score is None else row.dimensions.get(name, 0))
        return Comparison(**dict(decide(pairs)))

    in_a, in_b = (dict.fromkeys(name for pair in both for name in pair[side].dimensions) for side in (0, 1))
    verdict = decide(_pairs(both, lambda row: row.score), comparisons=comparisons)
    dimensions = {name: dimension(name) for name in in_a if name in in_b}
    kinds = by_kind(
        KindScore(b.kind, str(number), b.score, a.score)
        for number, (a, b) in enumerate(both)
        if b.kind and a.score is not None and b.score is not None
    )
    return ComparedDomain(**dict(verdict), dimensions=dimensions, by_kind=kinds)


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


def _mean_of_passes(outcomes: Iterable[Outcome], *, has_kinds: bool) -> dict[Hashable, _Row]:
    passes: dict[str, dict[int, _Row]] = {}
    # The best prompt's outcomes follow the seed's, and so take their place.
    for each in outcomes:
        kind = kind_of_text(each.action, each.domain) if has_kinds else ""
        row = _Row(each.domain, each.unit, each.score, each.dimensions, kind)
        passes.setdefault(each.sample, {})[each.repeat] = row
    return {sample: _mean_row(list(own.values())) for sample, own in passes.items()}


def _mean_row(rows: Sequence[_Row]) -> _Row:
    scored = [row for row in rows if row.score is not None]
    dimensions = mean_dimensions([row.dimensions for row in scored])
    return _Row(rows[0].domain, rows[0].unit, mean(row.score for row in scored), dimensions, rows[0].kind)


def _read_run(folder: RunFolder) -> _Side:
    if (status := folder.result(Result).status) in ("paused", "running"):
        raise InputError(f"{folder.path} is {status}, so it lacks samples. Run its command again to finish it.")
    manifest = folder.manifest()
    rows = _mean_of_passes(folder.outcomes(), has_kinds=manifest.experiment.get("kind") != "task")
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


def _protected_cases(a: RunFolder, b: RunFolder) -> tuple[dict[str, tuple[ProtectedCase, ...]], int]:
    """The protected cases of B's experiment by domain, and how many named samples could not be checked.

    A search has already checked its own against its seed.
    """
    protect = Protect.model_validate(b.manifest().experiment.get("protect", {}))
    if not protect.samples and not protect.checks:
        return {}, 0
    if isinstance(result := load_result(b.path), OptimizeResult):
        return {name: domain.protected for name, domain in result.domains.items()}, 0
    before, after = _protected_outcomes(a, protect), _protected_outcomes(b, protect)
    cases: dict[str, tuple[ProtectedCase, ...]] = {}
    unchecked = {asked.sample for asked in protect.samples}
    for sample in (sample for sample in after if sample in before):
        first = after[sample][0]
        named = [asked for asked in protect.samples if asked.sample in (sample, _label(first))]
        unchecked -= {asked.sample for asked in named}
        own_checks = [None] if protect.checks and first.obeyed is not None else []
        for asked in [*named, *own_checks]:
            case = Requirement(sample, _label(first), asked, protect.tolerance).decide(before[sample], after[sample])
            cases[first.domain] = (*cases.get(first.domain, ()), case)
    return cases, len(unchecked)


def _protected_outcomes(folder: RunFolder, protect: Protect) -> dict[str, list[Outcome]]:
    """By sample. The best prompt's outcomes follow the seed's, and so take their place."""
    names = {asked.sample for asked in protect.samples}
    passes: dict[str, dict[int, Outcome]] = {}
    for each in folder.outcomes():
        if {each.sample, _label(each)} & names or (protect.checks and each.obeyed is not None):
            passes.setdefault(each.sample, {})[each.repeat] = each
    return {sample: list(own.values()) for sample, own in passes.items()}


def _label(outcome: Outcome) -> str:
    return f"{outcome.trajectory}:{outcome.turn}" if outcome.trajectory else outcome.sample
