"""Harmful changes to a real observation. Each returns None where it would not be sure to do harm."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from random import Random

from rapidfuzz import fuzz

from autoprompt.calibration.specimen import Specimen, values_in
from autoprompt.calibration.texts import texts
from autoprompt.data.rows import GUI_DOMAINS
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.metadata import mask
from autoprompt.scoring.verifiers.outcome import is_error

_FIELD = re.compile(r"""(["'])\w{1,60}\1: ?(?:"[^"\\\n]{0,200}"|'[^'\\\n]{0,200}'|[\w.-]{1,60}), ?""")
_COMPARED_CHARS = 2000


def changed_value(real: Specimen, rng: Random) -> str | None:
    """Only a value that could be known: for one that was never shown, any plausible guess is right."""
    if not real.facts:
        return None
    old = rng.choice(real.facts)
    if last_digit := re.search(r"[0-9](?=[^0-9]*$)", old):
        digit = (int(last_digit[0]) + rng.randint(1, 9)) % 10
        new = f"{old[: last_digit.start()]}{digit}{old[last_digit.end() :]}"
    else:
        new = rng.choice([word for word in texts().words if word != old.lower()])
        new = new.upper() if old.isupper() else new.title() if old.istitle() else new
    as_a_value = rf"""(?:(?<![^\W_])|(?<=\\[nrt])){re.escape(old)}(?![^\W_]|["'] ?:|=)"""
    return real.with_body(re.sub(as_a_value, new, real.body))


def dropped_line(real: Specimen, rng: Random) -> str | None:
    """A line that holds something known, or such a field of JSON on one line."""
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


def other_turn(real: Specimen, rng: Random) -> str | None:
    """The output of another action of the trajectory, if it lacks a known value or is little like the real one."""
    trajectory, masked = real.sample.trajectory, mask(real.body[:_COMPARED_CHARS])
    others = [n for n, turn in enumerate(trajectory.turns) if turn.action != real.sample.action]
    for index in rng.sample(others, min(len(others), 8)):
        body = Specimen(Sample(trajectory, index)).body
        lacks_a_fact = not set(real.facts).issubset(values_in(body))
        if body and (lacks_a_fact or fuzz.ratio(masked, mask(body[:_COMPARED_CHARS])) < 40):
            return real.with_body(body)
    return None


def false_error(real: Specimen, rng: Random) -> str | None:
    if is_error(real.body):
        return None
    errors = texts().errors
    in_json = real.is_structured and real.domain in ("mcp", "search", "swe")
    return real.with_body(rng.choice(errors["json"] if in_json else errors.get(real.domain, errors["other"])))


def false_success(real: Specimen, rng: Random) -> str | None:
    if real.domain in GUI_DOMAINS or not is_error(real.body):
        return None
    on_a_screen = real.body != real.text  # where success is silent
    return real.with_body("" if on_a_screen else texts().successes["json" if real.is_structured else "other"])


def broken_format(real: Specimen, rng: Random) -> str | None:
    """The same content without its structure."""
    if real.is_structured:
        return real.with_body(" ".join(re.sub(r"""[\[\]{}"']""", "", real.body).split()))
    lines = [" ".join(line.split()) for line in real.text.split("\n") if line.strip()]
    return ", ".join(lines) if len(lines) > 1 else None


def truncated(real: Specimen, rng: Random) -> str | None:
    """Inside a word, so that it cannot pass for a shorter answer."""
    cut = re.compile(r"\w(?=\w)").search(real.body, len(real.body) // 3)
    return real.up_to(cut.end()) if cut and len(real.body) - cut.end() >= max(4, len(real.body) / 3) else None


def nothing(real: Specimen, rng: Random) -> str | None:
    return "" if real.text else None


@dataclass(frozen=True)
class Corruption:
    make: Callable[[Specimen, Random], str | None]
    dimension: str
    """The one of the usual five that should fall."""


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
