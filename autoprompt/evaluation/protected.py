"""The protected cases of B's experiment, in a comparison of two runs."""

from autoprompt.run.folder import RunFolder
from autoprompt.run.protection import Requirement
from autoprompt.run.result import OptimizeResult, ProtectedCase
from autoprompt.run.settings import Protect
from autoprompt.run.stored import load_result
from autoprompt.scoring.outcome import Outcome


def protected_cases(a: RunFolder, b: RunFolder) -> tuple[dict[str, tuple[ProtectedCase, ...]], int]:
    """By domain, and how many named samples could not be checked. A search has checked its own against its seed."""
    protect = Protect.model_validate(b.manifest().experiment.get("protect", {}))
    if not protect.samples and not protect.checks:
        return {}, 0
    if isinstance(result := load_result(b.path), OptimizeResult):
        return {name: domain.protected for name, domain in result.domains.items()}, 0
    before, after = _marked(a, protect), _marked(b, protect)
    cases: dict[str, tuple[ProtectedCase, ...]] = {}
    unchecked = {asked.sample for asked in protect.samples}
    for sample in (sample for sample in after if sample in before):
        first = after[sample][0]
        named = [asked for asked in protect.samples if asked.sample in (sample, _label(first))]
        unchecked -= {asked.sample for asked in named}
        for asked in [*named, None] if protect.checks and first.obeyed is not None else [*named]:
            case = Requirement(sample, _label(first), asked, protect.tolerance).decide(before[sample], after[sample])
            cases[first.domain] = (*cases.get(first.domain, ()), case)
    return cases, len(unchecked)


def _marked(folder: RunFolder, protect: Protect) -> dict[str, list[Outcome]]:
    """By sample. The best prompt's outcomes follow the seed's, and so take their place."""
    names, passes = {asked.sample for asked in protect.samples}, dict[str, dict[int, Outcome]]()
    for each in folder.outcomes():
        if {each.sample, _label(each)} & names or (protect.checks and each.obeyed is not None):
            passes.setdefault(each.sample, {})[each.repeat] = each
    return {sample: list(own.values()) for sample, own in passes.items()}


def _label(outcome: Outcome) -> str:
    return f"{outcome.trajectory}:{outcome.turn}" if outcome.trajectory else outcome.sample
