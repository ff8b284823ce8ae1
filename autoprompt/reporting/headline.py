"""What a run found, in the few words that open its report."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

from autoprompt.calibration.card import Card
from autoprompt.calibration.result import CalibrationResult, RubricTuneResult, TunedRubric
from autoprompt.reporting.formats import points, span
from autoprompt.run.result import Comparison, DomainResult, OptimizeResult, Result, TunedDomain

Tone = Literal["good", "bad", "unsure", "plain"]

TONES: dict[str | None, Tone] = {"improved": "good", "worse": "bad", "inconclusive": "unsure", None: "plain"}
_UNFINISHED = {
    "running": "Not finished",
    "paused": "Paused",
    "incomplete": "Incomplete",
    "no_proposals": "No proposals",
}
_STILL_RUNNING = "This run is still going, or it was stopped. If it was stopped, run its command again to go on."


@dataclass(frozen=True)
class Headline:
    title: str
    tone: Tone
    sentence: str
    advice: str = ""
    comparison: Comparison | None = None
    """The test that the title rests on."""


def headline(result: Result) -> Headline:
    if result.status != "complete":
        return Headline(_UNFINISHED[result.status], "unsure", result.message or _STILL_RUNNING)
    if isinstance(result, CalibrationResult):
        return _of_cards(result)
    if isinstance(result, OptimizeResult | RubricTuneResult):
        return _of_search(result)
    return _of_scores(result.score, getattr(result, "domains", {}))


def card_finding(card: Card) -> tuple[str, Tone]:
    return ("Fit", "good") if card.fit else ("Not fit", "bad") if card.faults else ("Not proven", "unsure")


def side_names(result: Result) -> tuple[str, str]:
    """What the two sides of the test are called."""
    return {"sweep": ("baseline", "winner"), "rubric tune": ("seed", "tuned")}.get(result.command, ("seed", "best"))


def cautions(result: Result) -> list[str]:
    openings = result.test_openings if isinstance(result, OptimizeResult) else 0
    again = [f"This test has been opened {openings} times. Each look makes a lucky gain likelier."] * (openings > 1)
    return [*again, *result.warnings]


def _of_scores(score: float | None, domains: Mapping[str, DomainResult]) -> Headline:
    samples, trajectories = (sum(getattr(d, name) for d in domains.values()) for name in ("samples", "trajectories"))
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
    seed, best = side_names(result)
    thing = {"optimize": " prompt", "rubric tune": " rubric"}.get(result.command, "")
    proved = sum(domain.recommended == "best" for domain in domains.values())
    advice = f"Use the {best}{thing}." if proved else f"Keep the {seed}{thing}."
    if 0 < proved < len(domains):
        advice = f"Use the {best}{thing} in {proved} of {len(domains)} domains, and keep the {seed} in the others."
    whole = next(iter(domains.values())) if len(domains) == 1 else getattr(result, "pooled", None)
    if whole and whole.verdict:
        lead = f"Over {len(domains)} domains together: " if len(domains) > 1 else ""
        reason = whole.reason[:1].lower() + whole.reason[1:] if lead else whole.reason
        if lead and whole.verdict == "improved" and not proved:
            advice = f"No domain proves a gain on its own, so keep the {seed}{thing} in each."
        return Headline(whole.verdict.capitalize(), TONES[whole.verdict], lead + reason, advice, whole)
    if not any(domain.verdict for domain in domains.values()):
        return Headline("No verdict", "plain", next((domain.reason for domain in domains.values()), ""), advice)
    tone: Tone = "bad" if any(d.verdict == "worse" for d in domains.values()) else "good" if proved else "unsure"
    return Headline(f"{proved} of {len(domains)} domains improved", tone, "Each has a verdict of its own.", advice)
