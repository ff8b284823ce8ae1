"""Runtime metadata: values that differ on every run, so that only their form can be predicted."""

import re
from collections.abc import Set
from functools import lru_cache

from autoprompt.data.trajectory import Sample

_MONTH = "(?:Jan|Feb|Mar|Apr|May|Jun|Jul|Aug|Sep|Oct|Nov|Dec)"
_DAY = "(?:Mon|Tue|Wed|Thu|Fri|Sat|Sun)"
_CLOCK = r"(?:[01]?\d|2[0-3]):[0-5]\d"
_SECONDS = r":[0-6]\d(?:[.,]\d{1,9})?"
_PID_LABELS = ("pid ", "pid=", "pid: ", 'pid": ', 'pid":', "process ")
_AFTER_PID_LABEL = "|".join(f"(?<={label})" for label in _PID_LABELS)

# A date alone is left out: it is more often a birthday or a booking than today's.
_SOURCES = {
    "timestamp": rf"\d{{4}}-\d\d-\d\d[T ]{_CLOCK}(?:{_SECONDS})?(?:Z| ?[+-]\d\d:?\d\d)?",
    "date": rf"{_DAY},? (?:{_MONTH} {{1,2}}\d\d?|\d\d? {_MONTH} \d{{4}}) {_CLOCK}{_SECONDS}"
    rf"(?: [AP]M)?(?: [A-Z]{{3,4}})?(?: \d{{4}})?|{_MONTH} {{1,2}}\d\d? (?:{_CLOCK}(?:{_SECONDS})?| \d{{4}})",
    "time": _CLOCK + _SECONDS,
    "epoch": r"1[5-9]\d{8}(?:\d{3}|\.\d{1,9})?",
    "duration": r"(?:\d{1,4}m)?\d{1,6}\.\d{1,9} ?(?:s|secs?|seconds)|\d{1,6}(?:\.\d{1,9})? ?(?:ms|µs)",
    "uuid": r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}",
    "address": r"0x[0-9a-f]{8,16}",
    "hash": r"(?=[a-f]{0,63}\d)(?=\d{0,63}[a-f])[0-9a-f]{7,64}",
    "pid": rf"(?=\d)(?:(?i:{_AFTER_PID_LABEL}|(?<=\[\d\] ))\d{{1,7}}|\d{{1,7}}(?= {{1,9}}(?:pts/\d|tty\d|\? )))",
    "temporary": r"(?<=/tmp/)tmp\.?\w{6,10}",
}
_START, _END = r"(?<![^\W_])", r"(?![^\W_])"

PATTERNS = {kind: re.compile(f"{_START}(?:{source}){_END}") for kind, source in _SOURCES.items()}
"""By kind. The whole match is the value."""

_KINDS = "|".join(f"(?P<{kind}>{source})" for kind, source in _SOURCES.items())
_ANY = re.compile(rf"{_START}(?=[0-9a-fA-FJMNOSTWt])(?:{_KINDS}){_END}")


def mask(text: str, known: Set[str] = frozenset()) -> str:
    """Each value replaced by its kind, but for those in `known`."""
    return _ANY.sub(lambda match: match[0] if match[0] in known else f"‹{match.lastgroup}›", text)


def shown_before(sample: Sample) -> tuple[str, ...]:
    """The texts that the world model had when it predicted."""
    trajectory = sample.trajectory
    turns = (text for turn in sample.history for text in (turn.action, turn.observation))
    return (trajectory.initial_state, trajectory.instruction, trajectory.task, *turns, sample.action)


def known_values(sample: Sample) -> frozenset[str]:
    """The metadata in the real observation that was shown earlier. Once shown, an id is a fact like any other."""
    real = _values(sample.observation)
    return frozenset().union(*(real & _values(text) for text in shown_before(sample))) if real else real


@lru_cache(maxsize=128)  # a long history; more would keep a large run's texts alive
def _values(text: str) -> frozenset[str]:
    # Two equal durations are a coincidence.
    return frozenset(match[0] for match in _ANY.finditer(text) if match.lastgroup != "duration")
