"""The sample browser's data. The outcomes are read twice, so that only the texts that are shown stay in memory."""

from collections import ChainMap, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from autoprompt.data.trajectory import Sample
from autoprompt.reporting.predictions import Predicted
from autoprompt.reporting.run_view import RunView
from autoprompt.run.inputs import Domain
from autoprompt.scoring.outcome import Outcome
from autoprompt.stats.sampling import round_robin

MOST_SAMPLES = 50_000
MOST_TEXT = 6_000
"""Characters of one action, observation, prediction or critique."""
MOST_ALL_TEXTS = 10_000_000
MOST_SEARCH_ROWS = 3_000
MOST_SEARCH_TEXTS = 4_000_000
MOST_HISTORY_TEXT = 2_000
MOST_HISTORIES = 4_000_000

Row = dict[str, Any]
"""As the page's script reads it."""
_Key = tuple[str, str, int]
"""Each pass over a sample is a row."""
_Compared = tuple[Predicted, ...]
"""A prediction alone, or the two that a search compared. The one with fewer edits comes first."""


@dataclass(frozen=True)
class Samples:
    rows: list[Row]
    """Of the test, or of an evaluation."""
    total: int
    with_texts: int
    clipped: int
    """Samples with a text that was cut short."""
    repeated: bool
    searched: list[Row]
    """Of train and validation."""
    total_searched: int

    @property
    def all(self) -> list[Row]:
        return [*self.rows, *self.searched]

    @property
    def domains(self) -> list[str]:
        return list(dict.fromkeys(row["domain"] for row in self.all))

    @property
    def parts(self) -> list[str]:
        found = {row["part"] for row in self.all}
        return [part for part in ("evaluation", "test", "validation", "train", "protected") if part in found]

    @property
    def paired(self) -> bool:
        return any("best" in row or len(row.get("sides", ())) > 1 for row in self.all)

    @property
    def edits(self) -> set[tuple[str, str]]:
        """Those, each with its domain, that a row shows with and without."""
        pairs = ((row["domain"], row["sides"]) for row in self.searched if len(row["sides"]) > 1)
        return {(domain, edit) for domain, (a, b) in pairs for edit in set(a["edits"]) ^ set(b["edits"])}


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
        if seed is None or best is None:
            return 0
        return best - seed if "best" in self.scores else seed


def collect_samples(view: RunView, domains: Sequence[Domain], predictions: Iterable[Predicted]) -> Samples:
    briefs = _briefs(view.folder.outcomes())
    keeps_texts, room = {}, MOST_ALL_TEXTS
    for brief in _most_telling(briefs)[:MOST_SAMPLES]:
        room -= brief.size
        keeps_texts[brief.key] = room >= 0
    repeated = any(brief.key[2] for brief in briefs)
    rows, clipped = _outcome_rows(view, keeps_texts, repeated)
    compared = _before_the_test(predictions)
    searched = list(_search_rows(view, domains, compared[:MOST_SEARCH_ROWS]))
    with_texts = [rows[key] for key, keeps in keeps_texts.items() if keeps]
    _add_histories(round_robin([with_texts, searched]), ChainMap(*(domain.samples for domain in domains)))
    return Samples(list(rows.values()), len(briefs), len(with_texts), clipped, repeated, searched, len(compared))


def _outcome_rows(view: RunView, keeps_texts: Mapping[_Key, bool], repeated: bool) -> tuple[dict[_Key, Row], int]:
    """With the number of those that had a text cut."""
    rows: dict[_Key, Row] = {}
    clipped = set()
    part = "evaluation" if view.result.command == "evaluate" else "test"
    for outcome in view.folder.outcomes():
        if (key := _key(outcome)) not in keeps_texts:
            continue
        row = rows.setdefault(key, _heading(outcome, part))
        if repeated:
            row["pass"] = outcome.repeat + 1
        row[outcome.prompt] = side = {"status": outcome.status, "score": _rounded(outcome.score)}
        if keeps_texts[key]:
            row |= {"action": _clip(outcome.action), "observation": _clip(outcome.observation)}
            side |= _details(outcome, view)
            if max(map(len, (outcome.action, outcome.observation, outcome.prediction, outcome.critique))) > MOST_TEXT:
                clipped.add(key)
    return rows, len(clipped)


def _search_rows(view: RunView, domains: Sequence[Domain], compared: Iterable[_Compared]) -> Iterator[Row]:
    """A sample's own texts stand only in its first row."""
    by_name = {domain.name: domain for domain in domains}
    seen, room = set(), MOST_SEARCH_TEXTS
    for own in compared:
        domain, outcomes = by_name[own[0].domain], [each.outcome() for each in own]
        sample = domain.samples[own[0].sample]
        row = _heading(outcomes[0], "protected" if own[0].part == "protect" else domain.split_of(sample))
        if sample.id not in seen:
            seen.add(sample.id)
            row |= {"action": _clip(sample.action), "observation": _clip(sample.observation)}
            room -= _size(sample.action, sample.observation)
        room -= sum(_size(outcome.prediction, outcome.critique, outcome.cause) for outcome in outcomes)
        if room < 0:
            return
        sides = [
            {"name": each.setting.prompt, "edits": sorted(each.setting.edits or ())}
            | {"status": outcome.status, "score": _rounded(outcome.score), **_details(outcome, view)}
            for each, outcome in zip(own, outcomes, strict=True)
        ]
        yield row | {"sides": sides}


def _heading(outcome: Outcome, part: str) -> Row:
    return {"part": part} | {name: getattr(outcome, name) for name in ("sample", "domain", "trajectory", "turn")}


def _add_histories(rows: Iterable[Row], samples: Mapping[str, Sample]) -> None:
    """A trajectory's turns stand only in the row of its last sample."""
    last: dict[str, Row] = {}
    for row in (row for row in rows if row["sample"] in samples):
        key = samples[row["sample"]].trajectory.key
        if key not in last or row["turn"] > last[key]["turn"]:
            last[key] = row
    room = MOST_HISTORIES
    for row in last.values():
        sample = samples[row["sample"]]
        start = [_clip(text, MOST_HISTORY_TEXT) for text in (sample.trajectory.task, sample.trajectory.initial_state)]
        turns = [[_clip(text, MOST_HISTORY_TEXT) for text in (t.action, t.observation)] for t in sample.history]
        size = sum(len(text) for texts in (start, *turns) for text in texts)
        if 0 < size <= room:
            room -= size
            row["history"] = {"task": start[0], "state": start[1], "turns": turns}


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


def _most_telling(briefs: Sequence[_Brief]) -> list[_Brief]:
    """Each domain in turn gives its next worst, its next best and its next failure."""
    by_domain = defaultdict(list)
    for brief in sorted(briefs, key=lambda brief: brief.merit):
        by_domain[brief.key[0]].append(brief)
    queues = [queue for own in by_domain.values() for queue in (own, own[::-1], [b for b in own if b.failed])]
    return list({brief.key: brief for brief in round_robin(queues)}.values())


def _before_the_test(predictions: Iterable[Predicted]) -> list[_Compared]:
    """The predictions that came before the test, the most telling first. There can be a hundred thousand."""
    rows: dict[object, list[Predicted]] = {}
    for number, each in enumerate(predictions):
        if each.part in ("search", "sweep", "playoff", "protect"):
            key = number if each.pair is None else (each.step, each.pair, each.sample)
            rows.setdefault(key, []).append(each)
    compared = [tuple(sorted(own, key=lambda each: len(each.setting.edits or ()))) for own in rows.values()]
    return [compared[number] for number in dict.fromkeys(_telling_order(compared))]


def _telling_order(rows: Sequence[_Compared]) -> list[int]:
    """Each edit in turn gives its next largest difference, and each part its next failure and its next lowest."""
    queues: dict[tuple[str, ...], list[int]] = defaultdict(list)
    for number in sorted(range(len(rows)), key=lambda number: _rank(rows[number])):
        first, last = rows[number][0], rows[number][-1]
        differing = (first.setting.edits or frozenset()) ^ (last.setting.edits or frozenset())
        for name in sorted(differing) or [first.part]:
            queues[first.domain, name].append(number)
        if first.cause or last.cause:
            queues[first.domain, first.part, "failed"].append(number)
    return round_robin(queues.values())


def _rank(row: _Compared) -> tuple[float, float]:
    scores = [each.score for each in row if each.score is not None] or [0]
    return min(scores) - max(scores), min(scores)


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


def _clip(text: str, most: int | None = None) -> str:
    most = most or MOST_TEXT
    return text if len(text) <= most else f"{text[:most]}\n[{len(text) - most:,} more characters]"


def _rounded(score: float | None) -> float | None:
    return None if score is None else round(score, 6)
