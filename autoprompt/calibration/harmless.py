"""Changes that another run of the same actions could have made. Each returns None where there is nothing to change."""

import re
from collections.abc import Callable
from random import Random

from autoprompt.calibration.specimen import Specimen
from autoprompt.scoring.verifiers.metadata import PATTERNS

_CLOCK = re.compile(r"\d:\d\d(?::\d\d)?")
# After such an action, what looks like metadata may be a computed result.
_COMPUTES_A_TIME = re.compile(r"\d:\d\d|\d{4}-\d\d-\d\d|\b1\d{9}\b")
_COMPUTES_AN_ID = re.compile(r"sum\b|hash|sha\d|md5|hex|xxd|\bod\b|uuid[35]", re.IGNORECASE)


def changed_time(real: Specimen, rng: Random) -> str | None:
    if _COMPUTES_A_TIME.search(real.sample.action):
        return None
    return _replace_unseen(real, ("timestamp", "date", "time", "epoch", "duration"), _a_moment_apart)


def changed_pid(real: Specimen, rng: Random) -> str | None:
    shift = rng.randint(3, 60)
    return _replace_unseen(real, ("pid",), lambda pid: str(int(pid) + shift) if int(pid) > 1 else pid)


def changed_id(real: Specimen, rng: Random) -> str | None:
    if _COMPUTES_AN_ID.search(real.sample.action):
        return None
    # One substitution for all keeps a short id the start of its long form.
    digits, letters = rng.sample("123567", 6), rng.sample("cdef", 4)
    table = str.maketrans("123567cdefCDEF", "".join(digits + letters) + "".join(letters).upper())
    return _replace_unseen(real, ("uuid", "address", "hash"), lambda value: value.translate(table))


HARMLESS: dict[str, Callable[[Specimen, Random], str | None]] = {
    "changed_time": changed_time,
    "changed_pid": changed_pid,
    "changed_id": changed_id,
}


def _replace_unseen(real: Specimen, kinds: tuple[str, ...], change: Callable[[str], str]) -> str | None:
    """Wherever a value stands. One that was shown before, even by its start, is a fact and stays."""
    found = {match[0]: kind for kind in kinds for match in PATTERNS[kind].finditer(real.body)}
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
