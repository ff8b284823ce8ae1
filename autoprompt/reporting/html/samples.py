"""The sample browser's data. The outcomes are read twice, so that only the texts that are shown stay in memory."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import Any

from autoprompt.reporting.run_view import RunView
from autoprompt.scoring.outcome import Outcome

MOST_SAMPLES = 50_000
MOST_TEXT = 6_000
"""Characters of one action, observation, prediction or critique."""
MOST_ALL_TEXTS = 10_000_000

_Key = tuple[str, str, int]
"""Each pass over a sample is a row."""


@dataclass(frozen=True)
class Samples:
    rows: list[dict[str, Any]]
    """As the page's script reads them."""
    total: int
    with_texts: int
    clipped: int
    """Samples with a text that was cut short."""
    domains: list[str]
    paired: bool
    repeated: bool


@dataclass(slots=True)
class _Brief:
    """What decides whether a sample's texts are kept."""

    key: _Key
    size: int
    scores: dict[str, float | None] = field(default_factory=dict)
    failed: bool = False

    @property
    def merit(self) -> float:
        """The gain where there are two sides, and else the score."""
        seed, best = self.scores.get("seed"), self.scores.get("best", 0)
        return 0 if seed is None or best is None else best - seed if "best" in self.scores else seed


def collect_samples(view: RunView) -> Samples:
    briefs = _briefs(view.folder.outcomes())
    listed = list(_most_telling(briefs))[:MOST_SAMPLES]
    keeps_texts, room = {}, MOST_ALL_TEXTS
    for brief in listed:
        room -= brief.size
        keeps_texts[brief.key] = room >= 0
    rows: dict[_Key, dict[str, Any]] = {}
    clipped, repeated = set(), any(brief.key[2] for brief in briefs)
    for outcome in view.folder.outcomes():
        if (key := _key(outcome)) not in keeps_texts:
            continue
        row = rows.setdefault(key, {"domain": outcome.domain, "trajectory": outcome.trajectory, "turn": outcome.turn})
        if repeated:
            row["pass"] = outcome.repeat + 1
        row[outcome.prompt] = side = {"status": outcome.status, "score": _rounded(outcome.score)}
        if keeps_texts[key]:
            row |= {"action": _clip(outcome.action), "observation": _clip(outcome.observation)}
            side |= _details(outcome, view)
            if max(map(len, (outcome.action, outcome.observation, outcome.prediction, outcome.critique))) > MOST_TEXT:
                clipped.add(key)
    domains = list(dict.fromkeys(domain for domain, *_ in rows))
    paired = any("best" in brief.scores for brief in briefs)
    return Samples(list(rows.values()), len(briefs), sum(keeps_texts.values()), len(clipped), domains, paired, repeated)


def _key(outcome: Outcome) -> _Key:
    return outcome.domain, outcome.sample, outcome.repeat


def _briefs(outcomes: Iterable[Outcome]) -> list[_Brief]:
    briefs: dict[_Key, _Brief] = {}
    for outcome in outcomes:
        if (key := _key(outcome)) not in briefs:
            briefs[key] = _Brief(key, _size(outcome.action, outcome.observation))
        brief = briefs[key]
        brief.size += _size(outcome.prediction, outcome.critique, outcome.cause)
        brief.scores[outcome.prompt] = outcome.score
        brief.failed |= outcome.status != "scored"
    return list(briefs.values())


def _most_telling(briefs: Sequence[_Brief]) -> Iterator[_Brief]:
    """Each domain in turn gives its next worst, its next best and its next failure."""
    by_domain = defaultdict(list)
    for brief in sorted(briefs, key=lambda brief: brief.merit):
        by_domain[brief.key[0]].append(brief)
    queues = [queue for own in by_domain.values() for queue in (own, own[::-1], [b for b in own if b.failed])]
    yield from {brief.key: brief for turn in zip_longest(*queues) for brief in turn if brief}.values()


def _details(outcome: Outcome, view: RunView) -> dict[str, Any]:
    rules = "metric" if "metric" in view.manifest.experiment else "rules"
    scores = {"rubric": outcome.rubric, rules: outcome.rules, "obeyed": outcome.obeyed}
    parts = [(name, score) for name, score in scores.items() if score is not None] + list(outcome.dimensions.items())
    details = {
        "prediction": _clip(outcome.prediction),
        "critique": _clip(outcome.critique),
        "cause": view.hide_paths(_clip(outcome.cause)) if outcome.cause else "",
        "parts": " · ".join(f"{name} {score:.0f}" for name, score in parts),
        "shortened": outcome.shortened,
    }
    return {name: value for name, value in details.items() if value}


def _size(*texts: str) -> int:
    return sum(min(len(text), MOST_TEXT) for text in texts)


def _clip(text: str) -> str:
    return text if len(text) <= MOST_TEXT else f"{text[:MOST_TEXT]}\n[{len(text) - MOST_TEXT:,} more characters]"


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 6)
