"""What a run found, in the few words that open its report."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Literal

from autoprompt.calibration.card import Card
from autoprompt.calibration.labelling.result import AuditResult
from autoprompt.calibration.result import CalibrationResult, RubricTuneResult, TunedRubric
from autoprompt.reporting.evidence import (
    awaits_test,
    domain_notes,
    outlook,
    unproven,
    validation_sentence,
)
from autoprompt.reporting.formats import points, span
from autoprompt.run.result import Comparison, DomainResult, OptimizeResult, Result, TunedDomain
from autoprompt.run.verdict import LEAST_POOLED

Tone = Literal["good", "bad", "unsure", "plain"]

TONES: dict[str | None, Tone] = {"improved": "good", "worse": "bad", "inconclusive": "unsure", None: "plain"}
_UNFINISHED = {
    "running": "Not finished",
    "paused": "Paused",
    "incomplete": "Incomplete",
    "no_proposals": "No proposals",
}
_STILL_RUNNING = "This run is still going, or it was stopped. If it was stopped, run its command again to go on."
_OPEN_THE_TEST = "To open the test, run it again without --no-test (in Python, without test=False)."


@dataclass(frozen=True)
class Headline:
    title: str
    tone: Tone
    sentence: str
    advice: str = ""
    comparison: Comparison | None = None
    """The test that the title rests on."""
    note: str = ""
    """What that test covered, and where it is inconclusive, the chance of a gain and the data that would settle it."""
    domain_notes: Mapping[str, str] = field(default_factory=dict)
    """The same of each domain, where there are several."""
    audit: str = ""
    """What an audit made of the verdict."""
    overturned: tuple[str, ...] = ()
    """The domains whose verdict it overturns."""


def headline(result: Result, audit: AuditResult | None = None) -> Headline:
    if result.status != "complete":
        return Headline(_UNFINISHED[result.status], "unsure", result.message or _STILL_RUNNING)
    if isinstance(result, CalibrationResult):
        return _of_cards(result)
    if isinstance(result, OptimizeResult | RubricTuneResult):
        head = _with_notes(_of_search(result), result)
        return _with_audit(head, result, audit) if audit else head
    return _of_scores(result.score, getattr(result, "domains", {}))


def card_finding(card: Card) -> tuple[str, Tone]:
    if card.fit:
        return "Fit", "good"
    return ("Not fit", "bad") if card.faults else ("Not proven", "unsure")


def side_names(result: Result) -> tuple[str, str]:
    """What the two sides of the test are called."""
    return {"sweep": ("baseline", "winner"), "rubric tune": ("seed", "tuned")}.get(result.command, ("seed", "best"))


def side_nouns(result: Result) -> tuple[str, str]:
    """The same, as they stand in a sentence."""
    thing = {"optimize": " prompt", "rubric tune": " rubric"}.get(result.command, "")
    seed, best = side_names(result)
    return f"the {seed}{thing}", f"the {best}{thing}"


def proven_only_together(result: Result) -> bool:
    return isinstance(result, OptimizeResult) and result.proven_only_together


def advice(result: OptimizeResult | RubricTuneResult) -> str:
    domains: Mapping[str, TunedDomain | TunedRubric] = result.domains
    seed, best = side_nouns(result)
    adopted = [domain for domain in domains.values() if domain.recommended == "best"]
    if not adopted and any(getattr(domain, "broken", ()) for domain in domains.values()):
        return f"Keep {seed}: {best} breaks a protected case."
    if awaits_test(result):
        return _OPEN_THE_TEST
    if not adopted:
        return _together_advice(result) if proven_only_together(result) else f"Keep {seed}."
    use = f"Use {best}."
    if len(adopted) < len(domains):
        others = f"keep the {side_names(result)[0]} in the others"
        use = f"Use {best} in {len(adopted)} of {len(domains)} domains, and {others}."
    if not (likely := [domain for domain in adopted if domain.verdict != "improved"]):
        return use
    if proven_only_together(result):
        return f"{use} The gain is proven for the domains together, and for none alone."
    where = f"In {len(likely)} of {len(domains)} domains it" if len(domains) > 1 else "It"
    return f"{use} {where} {unproven(likely)}."


def cautions(result: Result) -> list[str]:
    reopened = reopened_test(result)
    return [reopened, *result.warnings] if reopened else list(result.warnings)


def reopened_test(result: Result) -> str:
    """A caution, if the test was opened more than once."""
    if not isinstance(result, OptimizeResult) or result.test_openings <= 1:
        return ""
    return f"This test has been opened {result.test_openings} times. Each look makes a lucky gain likelier."


def _of_scores(score: float | None, domains: Mapping[str, DomainResult]) -> Headline:
    samples = sum(domain.samples for domain in domains.values())
    trajectories = sum(domain.trajectories for domain in domains.values())
    basis = f"{samples:,} samples from {trajectories:,} trajectories"
    if len(domains) != 1:
        return Headline(
            f"Score {points(score)}", "plain", f"Out of 100: the mean of {len(domains)} domains, on {basis}."
        )
    (only,) = domains.values()
    interval = f" Its 95% interval is {span(only.interval)}." if only.interval else ""
    return Headline(f"Score {points(score)}", "plain", f"Out of 100, on {basis}.{interval}")


def _of_cards(result: CalibrationResult) -> Headline:
    findings = [card_finding(card) for card in result.cards]
    title, tone = min(findings, key=lambda f: ("bad", "unsure", "good").index(f[1]), default=("No card", "unsure"))
    if len(findings) < 2:
        return Headline(title, tone, result.summary)
    fit = sum(card.fit for card in result.cards)
    sentence = "A card examines one judge in one domain. Tune only against a judge that is fit there."
    return Headline(f"{fit} of {len(findings)} cards fit", tone, sentence)


def _of_search(result: OptimizeResult | RubricTuneResult) -> Headline:
    domains: Mapping[str, TunedDomain | TunedRubric] = result.domains
    whole = next(iter(domains.values())) if len(domains) == 1 else getattr(result, "pooled", None)
    if whole and whole.verdict:
        pooled = sum(domain.trajectories >= LEAST_POOLED for domain in domains.values()) or len(domains)
        lead = f"Over {pooled} domain{'s' * (pooled > 1)} together: " if len(domains) > 1 else ""
        reason = whole.reason[:1].lower() + whole.reason[1:] if lead else whole.reason
        title = "Improved on average" if proven_only_together(result) else whole.verdict.capitalize()
        return Headline(title, TONES[whole.verdict], lead + reason, advice(result), whole)
    if not any(domain.verdict for domain in domains.values()):
        return Headline("No verdict", "plain", next((domain.reason for domain in domains.values()), ""), advice(result))
    proved = sum(domain.verdict == "improved" for domain in domains.values())
    tone: Tone = "good" if proved else "unsure"
    if any(domain.verdict == "worse" for domain in domains.values()):
        tone = "bad"
    title = f"{proved} of {len(domains)} domains improved"
    return Headline(title, tone, "Each has a verdict of its own.", advice(result))


def _with_notes(head: Headline, result: OptimizeResult | RubricTuneResult) -> Headline:
    _, best = side_nouns(result)
    notes = domain_notes(result.domains, best)
    if isinstance(result, OptimizeResult) and awaits_test(result):
        notes = {name: note for name, domain in result.domains.items() if (note := validation_sentence(domain))}
    if len(result.domains) == 1:
        return replace(head, note="".join(notes.values()))
    note = outlook(head.comparison, f"on average {best}") if head.comparison else ""
    return replace(head, note=note, domain_notes=notes)


def _with_audit(head: Headline, result: OptimizeResult | RubricTuneResult, audit: AuditResult) -> Headline:
    """A run's result never changes, so its reports must take back what an audit overturned."""
    domains: Mapping[str, TunedDomain | TunedRubric] = result.domains
    overturned = tuple(name for name in domains if audit.overturns(name))
    head = replace(head, audit=audit.caveat(), overturned=overturned)
    if not overturned and not audit.overturned:
        return head
    seed, best = side_nouns(result)
    standing = sum(domain.recommended == "best" and name not in overturned for name, domain in domains.items())
    use = f"Use {best} only in the {standing} of {len(domains)} domains where its gain stands."
    head = replace(head, tone="unsure", advice=use if standing else f"Keep {seed}.")
    if audit.overturned:
        return replace(head, title="Overturned by an audit", sentence=f"Before the audit: {head.sentence}")
    notes = {name: audit.caveat(name) for name in overturned}
    return replace(
        head,
        title=f"Overturned by an audit in {len(overturned)} of {len(domains)} domains",
        domain_notes=notes | {name: note for name, note in head.domain_notes.items() if name not in notes},
    )


def _together_advice(result: OptimizeResult | RubricTuneResult) -> str:
    """The mean is what was proven, so it vouches for all the domains as a set and for no choice among them."""
    _, best = side_nouns(result)
    domains: Mapping[str, TunedDomain | TunedRubric] = result.domains
    where = "every domain"
    if any(domain.verdict == "worse" for domain in domains.values()):
        where += " where it is not worse"
    return (
        f"The gain is proven for the domains together, and for none alone. To take it, use {best} in {where}: "
        "`autoprompt export prompt --force` writes each. If each domain needs its own proof, keep what you have and "
        "add data."
    )
