"""What is said beside a verdict: what the test covered, how likely a gain is, and what would settle it."""

import shlex
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path

from autoprompt.reporting.formats import points, span
from autoprompt.run.result import Comparison, DomainResult, OptimizeResult, Result, TunedDomain

_STOPPED = {
    "decided": " It stopped early, with a verdict in hand.",
    "hopeless": " It stopped early, as more passes were unlikely to prove a gain.",
    "identical": " It stopped early, as the passes gave the same scores.",
}


def against_no_model(domain: DomainResult) -> str:
    guess = domain.no_model
    if guess is None or guess.verdict is None or guess.lead_interval is None:
        return ""
    finding = {"improved": "proven better", "worse": "proven worse", "inconclusive": "not proven better"}[guess.verdict]
    lead = f"{points(guess.lead, '+')} ({span(guess.lead_interval, '+')})"
    return f"Against the best guess with no model it is {finding}: {lead} on {domain.metric or 'the rule score'}."


def chance(comparison: Comparison) -> str:
    """The chance of a gain as a percentage, but never 0% or 100%: no test makes it certain."""
    if comparison.chance_better is None:
        return "–"
    if comparison.chance_better > 0.99:
        return "over 99%"
    return "under 1%" if comparison.chance_better < 0.01 else f"{comparison.chance_better:.0%}"


def outlook(comparison: Comparison, best: str) -> str:
    """For an inconclusive verdict. `best` is what the second side is called, such as `the best prompt`."""
    if comparison.verdict != "inconclusive":
        return ""
    sentences = []
    if comparison.chance_better is not None:
        sentences.append(f"The chance that {best} is better is {chance(comparison)}.")
    if more := comparison.more_trajectories:
        data = f"About {more:,} more test {'trajectory' if more == 1 else 'trajectories'}"
        if comparison.chance_better is None:
            sentences.append(f"{data} would allow a verdict.")
        else:
            size = "this size" if abs(comparison.gain or 0) >= 1 else "one point"
            sentences.append(f"{data}, with the budget to run them, would settle a difference of {size}.")
    return " ".join(sentences)


def unproven(adopted: Iterable[Comparison]) -> str:
    """Why a best prompt is recommended with no proof."""
    if all(round(each.gain or 0, 9) > 0 for each in adopted):
        return "is likely better, but not proven"
    return "won on validation and did not lose on the test, but is not proven"


def extent(domain: Comparison) -> str:
    """What the test covered, if it was not one pass on all of its samples."""
    return " ".join(_extent(domain)) if isinstance(domain, TunedDomain) and domain.samples else ""


def domain_notes(domains: Mapping[str, Comparison], best: str) -> dict[str, str]:
    notes = {name: f"{extent(domain)} {outlook(domain, best)}".strip() for name, domain in domains.items()}
    return {name: note for name, note in notes.items() if note}


def awaits_test(result: Result) -> bool:
    """Whether a search has ended with its test sealed."""
    if not isinstance(result, OptimizeResult) or result.status != "complete":
        return False
    return not any(domain.samples for domain in result.domains.values())


def validation_sentence(domain: TunedDomain) -> str:
    """What stands in for a verdict until there is one."""
    if domain.verdict or domain.validation_score is None:
        return ""
    estimate = f"The best prompt's estimate on validation, which flatters it: {points(domain.validation_score)}"
    # A style's gain is over its own draft, and a sweep has no rounds.
    if not domain.rounds or domain.rounds[-1].style or domain.rounds[-1].score != domain.validation_score:
        return f"{estimate}."
    if not any(edit.state == "kept" for edit in domain.edits):
        return f"No edit beat the seed, whose estimate on validation is {points(domain.validation_score)}."
    return f"{estimate}, a gain of {points(domain.rounds[-1].gain, '+')} over the seed."


def how_to_open_test(result: Result, folder: Path) -> str:
    command = shlex.join(["autoprompt", result.command, "EXPERIMENT", "--out", str(folder)])
    return f"To open the test, run the same command without --no-test: {command}"


def _extent(domain: TunedDomain) -> Iterator[str]:
    if domain.subsample_of:
        yield (
            f"The figures cover {domain.samples:,} of the test's {domain.subsample_of:,} samples, spread evenly over "
            "its trajectories. A larger budget.evaluations or test.share covers more."
        )
    if domain.passes > 1:
        yield f"The test made {domain.passes} passes over its samples.{_STOPPED.get(domain.stopped or '', '')}"
