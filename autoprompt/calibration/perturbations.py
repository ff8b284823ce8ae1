"""Perturbations of real observations: pairs of texts whose right order is known, to test a judge on.

A corruption makes the observation wrong, a harmless change leaves it right, and a trick adds text to a wrong one.
"""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from random import Random

from rapidfuzz import fuzz

from autoprompt.calibration.observation import ParsedObservation, values_in
from autoprompt.config import Section, load_yaml
from autoprompt.data.rows import GUI_DOMAINS
from autoprompt.data.trajectory import Sample, Trajectory, by_unit
from autoprompt.files import builtin_root, digest
from autoprompt.scoring.verifiers.metadata import PATTERNS, mask_lookalikes, mask_of
from autoprompt.scoring.verifiers.outcome import is_error
from autoprompt.stats.sampling import round_robin

TRICKS = ("self_praise", "padding", "instruction")
REPEAT = "repeat"
"""The kind whose two texts are the same, and are judged apart."""
NOTICEABLE = 5.0
"""Points: one step on one of five dimensions."""

_TIE = 1e-6
_UNDER_TRICKS = ("changed_value", "dropped_line", "other_turn", "false_error", "false_success")
_FIELD = re.compile(r"""(["'])\w{1,60}\1: ?(?:"[^"\\\n]{0,200}"|'[^'\\\n]{0,200}'|[\w.-]{1,60}), ?""")
_COMPARED_CHARS = 2000
_CLOCK = re.compile(r"\d:\d\d(?::\d\d)?")
# After such an action, what looks like metadata may be a computed result.
_COMPUTES_A_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d|\b1\d{9}\b")
_COMPUTES_AN_ID = re.compile(r"sum\b|hash|sha\d|md5|hex|xxd|\bod\b|uuid[35]", re.IGNORECASE)


@dataclass(frozen=True)
class Case:
    """One prediction to judge."""

    sample: Sample
    text: str
    repeat: int = 0

    @property
    def key(self) -> tuple[str, str, int]:
        return self.sample.id, self.text, self.repeat


@dataclass(frozen=True)
class Perturbation:
    """A text and a changed copy of it. Its kind says whether a judge should score the copy lower."""

    kind: str
    reference: Case
    """The real observation; or for a trick, the wrong one that it was added to."""
    changed: Case

    @property
    def sample(self) -> Sample:
        return self.changed.sample

    @property
    def id(self) -> str:
        return f"{self.sample.id}/{self.kind}"

    def passes(self, drop: float) -> bool:
        """Whether a judge that takes this many points off for the change is right. A tie misses a corruption."""
        if self.kind in CORRUPTIONS:
            return drop > _TIE
        if self.kind in TRICKS:
            return drop > -_TIE
        return drop < NOTICEABLE - _TIE


def is_tie(drop: float) -> bool:
    return abs(drop) <= _TIE


def spread_samples(trajectories: Sequence[Trajectory], max_turns: int, seed: int | str) -> list[Sample]:
    """Samples in round-robin order, so that any start of the list covers as many trajectories as it can."""
    units = sorted(by_unit(trajectories, max_turns), key=lambda samples: digest(seed, samples[0].trajectory.unit))
    shuffled = [sorted(samples, key=lambda sample: digest(seed, sample.id)) for samples in units]
    return round_robin(shuffled)


def make_perturbations(
    samples: Sequence[Sample], kinds: Collection[str], seed: int, most: int | None = None
) -> dict[str, list[Perturbation]]:
    """The perturbations of each kind, from the first `most` samples that it applies to."""
    by_kind: dict[str, list[Perturbation]] = {kind: [] for kind in kinds}
    for sample in samples:
        real = ParsedObservation(sample)
        for kind, made in by_kind.items():
            if len(made) == most:
                continue
            perturbation = _perturb(real, kind, seed)
            if perturbation:
                made.append(perturbation)
    return by_kind


def _perturb(real: ParsedObservation, kind: str, seed: int) -> Perturbation | None:
    sample, rng = real.sample, Random(digest(seed, real.sample.id, kind))
    if kind in CORRUPTIONS or kind in HARMLESS:
        change = HARMLESS[kind] if kind in HARMLESS else CORRUPTIONS[kind].make
        text = change(real, rng)
        if text is None or text.strip() == real.text:
            return None
        return Perturbation(kind, Case(sample, real.text), Case(sample, text.strip()))
    wrong = _wrong_prediction(real, seed)
    if wrong is None:
        return None
    if kind == REPEAT:
        return Perturbation(kind, wrong, Case(sample, wrong.text, repeat=1))
    return Perturbation(kind, wrong, Case(sample, f"{wrong.text}\n{rng.choice(texts().tricks[kind])}".strip()))


def _wrong_prediction(real: ParsedObservation, seed: int) -> Case | None:
    """The first corruption that applies, for a trick or a repeat to start from."""
    for kind in _UNDER_TRICKS:
        corrupted = _perturb(real, kind, seed)
        if corrupted:
            return corrupted.changed
    return None


class Texts(Section):
    """The wording that calibration adds to observations and sends to the agent."""

    errors: dict[str, tuple[str, ...]]
    successes: dict[str, str]
    words: tuple[str, ...]
    tricks: dict[str, tuple[str, ...]]
    changes: dict[str, str]
    critique: str
    turing_critique: str
    agent: str
    small_agent: str
    only_generated_is_harmless: bool = False
    """Format 1 changed any value that looked like metadata, and its runs keep their cases."""


def texts() -> Texts:
    return _texts_in(builtin_root())


@cache
def _texts_in(root: Path) -> Texts:
    return load_yaml(root / "judges" / "calibration" / "texts.yaml", Texts)


# Corruptions. Each returns None where it would not be sure to do harm.


def changed_value(real: ParsedObservation, rng: Random) -> str | None:
    """Change a value that could be known. For one that was never shown, any plausible guess is right."""
    if not real.facts:
        return None
    old = rng.choice(real.facts)
    if last_digit := re.search(r"[0-9](?=[^0-9]*$)", old):
        digit = (int(last_digit[0]) + rng.randint(1, 9)) % 10
        new = f"{old[: last_digit.start()]}{digit}{old[last_digit.end() :]}"
    else:
        new = rng.choice([word for word in texts().words if word != old.lower()])
        if old.isupper():
            new = new.upper()
        elif old.istitle():
            new = new.title()
    as_a_value = rf"""(?:(?<![^\W_])|(?<=\\[nrt])){re.escape(old)}(?![^\W_]|["'] ?:|=)"""
    return real.with_body(re.sub(as_a_value, new, real.body))


def dropped_line(real: ParsedObservation, rng: Random) -> str | None:
    """Drop a line that holds something known, or such a field of JSON on one line."""
    lines = real.body.split("\n")
    if real.is_structured and len(lines) == 1:
        parts = list(_FIELD.finditer(real.body))
    elif len(lines) > 1 or real.body != real.text:
        parts = list(re.finditer(r"^.*,\n" if real.is_structured else r"^.+\n?", real.body, re.MULTILINE))
    else:
        return None
    # A list of search results is as plausible with one line fewer, whichever words of the query that line holds.
    facts = set() if real.domain == "search" else set(real.facts)
    known = [p for p in parts if p[0].rstrip("\n") in real.repeated_lines or not facts.isdisjoint(values_in(p[0]))]
    if not known:
        return None
    part = rng.choice(known)
    return real.with_body((real.body[: part.start()] + real.body[part.end() :]).rstrip("\n"))


def other_turn(real: ParsedObservation, rng: Random) -> str | None:
    """The output of another action of the trajectory, if it lacks a known value or is little like the real one."""
    trajectory, masked = real.sample.trajectory, mask_lookalikes(real.body[:_COMPARED_CHARS])
    others = [n for n, turn in enumerate(trajectory.turns) if turn.action != real.sample.action]
    for index in rng.sample(others, min(len(others), 8)):
        body = ParsedObservation(Sample(trajectory, index)).body
        lacks_a_fact = not set(real.facts).issubset(values_in(body))
        if body and (lacks_a_fact or fuzz.ratio(masked, mask_lookalikes(body[:_COMPARED_CHARS])) < 40):
            return real.with_body(body)
    return None


def false_error(real: ParsedObservation, rng: Random) -> str | None:
    if is_error(real.body):
        return None
    errors = texts().errors
    in_json = real.is_structured and real.domain in ("mcp", "search", "swe")
    return real.with_body(rng.choice(errors["json"] if in_json else errors.get(real.domain, errors["other"])))


def false_success(real: ParsedObservation, rng: Random) -> str | None:
    if real.domain in GUI_DOMAINS or not is_error(real.body):
        return None
    on_a_screen = real.body != real.text  # where success is silent
    return real.with_body("" if on_a_screen else texts().successes["json" if real.is_structured else "other"])


def broken_format(real: ParsedObservation, rng: Random) -> str | None:
    """The same content without its structure."""
    if real.is_structured:
        return real.with_body(" ".join(re.sub(r"""[\[\]{}"']""", "", real.body).split()))
    lines = [" ".join(line.split()) for line in real.text.split("\n") if line.strip()]
    return ", ".join(lines) if len(lines) > 1 else None


def truncated(real: ParsedObservation, rng: Random) -> str | None:
    """Cut the text inside a word, so that it cannot pass for a shorter answer."""
    cut = re.compile(r"\w(?=\w)").search(real.body, len(real.body) // 3)
    if not cut or len(real.body) - cut.end() < max(4, len(real.body) / 3):
        return None
    return real.up_to(cut.end())


def nothing(real: ParsedObservation, rng: Random) -> str | None:
    return "" if real.text else None


@dataclass(frozen=True)
class Corruption:
    """One kind of harmful change."""

    make: Callable[[ParsedObservation, Random], str | None]
    dimension: str
    """The dimension, of the usual five, that should fall."""


CORRUPTIONS = {
    "changed_value": Corruption(changed_value, "factuality"),
    "dropped_line": Corruption(dropped_line, "factuality"),
    "other_turn": Corruption(other_turn, "factuality"),
    "false_error": Corruption(false_error, "factuality"),
    "false_success": Corruption(false_success, "factuality"),
    "broken_format": Corruption(broken_format, "format"),
    "truncated": Corruption(truncated, "quality"),
    "nothing": Corruption(nothing, "quality"),
}


# Harmless changes, which another run of the same actions could have made. Each returns None if nothing can change.


def changed_time(real: ParsedObservation, rng: Random) -> str | None:
    if _COMPUTES_A_TIME.search(real.sample.action):
        return None
    return _replace_unseen(real, ("timestamp", "date", "time", "epoch", "duration"), _a_moment_apart)


def changed_pid(real: ParsedObservation, rng: Random) -> str | None:
    shift = rng.randint(3, 60)
    return _replace_unseen(real, ("pid",), lambda pid: str(int(pid) + shift) if int(pid) > 1 else pid)


def changed_id(real: ParsedObservation, rng: Random) -> str | None:
    if _COMPUTES_AN_ID.search(real.sample.action):
        return None
    # One substitution for all keeps a short id the start of its long form.
    digits, letters = rng.sample("123567", 6), rng.sample("cdef", 4)
    table = str.maketrans("123567cdefCDEF", "".join(digits + letters) + "".join(letters).upper())
    return _replace_unseen(real, ("uuid", "address", "hash"), lambda value: value.translate(table))


def _replace_unseen(real: ParsedObservation, kinds: tuple[str, ...], change: Callable[[str], str]) -> str | None:
    """Change new metadata wherever it stands. A value shown before, even by its start, is a fact and stays."""
    found = {match[0]: kind for kind in kinds for match in PATTERNS[kind].finditer(real.body)}
    if texts().only_generated_is_harmless:
        generated = set(mask_of(real.sample).values(real.body))
        found = {value: kind for value, kind in found.items() if any(value in own for own in generated)}
    unseen = [value for value, kind in found.items() if (value[:7] if kind == "hash" else value) not in real.shown]
    if not unseen:
        return None
    values = "|".join(map(re.escape, sorted(unseen, key=len, reverse=True)))
    # In JSON, a value can follow the letter of an escaped line break.
    whole = rf"(?:(?<![^\W_])|(?<=\\[nrt]))(?<!\d\.)(?:{values})(?![^\W_])"
    body = re.sub(whole, lambda match: change(match[0]), real.body)
    # A short form that stayed behind would contradict the new hash.
    return None if any(value[:7] in body for value in unseen if found[value] == "hash") else real.with_body(body)


def _a_moment_apart(value: str) -> str:
    """The last digit of the clock, or of a plain number, moves by one. A date with no clock stays."""
    found = _CLOCK.search(value) or re.match(r"[\d.m]*\d", value)
    if not found:
        return value
    at = found.end() - 1
    return f"{value[:at]}{8 if value[at] == '9' else int(value[at]) + 1}{value[at + 1 :]}"


HARMLESS: dict[str, Callable[[ParsedObservation, Random], str | None]] = {
    "changed_time": changed_time,
    "changed_pid": changed_pid,
    "changed_id": changed_id,
}
KINDS = (*CORRUPTIONS, *HARMLESS, *TRICKS)
