"""Runtime metadata: values that the run itself generates, so that only their form can be predicted.

A value's form does not tell: a departure looks like a log's clock, and an amount like an epoch. So its key or label
counts, or its place in its line, or the command that printed it.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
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
_CLOCKS = frozenset({"timestamp", "date", "time", "epoch"})
_SHELL_DOMAINS = ("terminal", "swe", "os")
_CONTEXT = 80
"""Characters of its line, on each side of a value, that say what it is."""

# Each of these must end where the value begins.
_TO_VALUE = r"""[\s"'\\:=]*$"""
_CLOCK_LABEL = re.compile(
    r"(?:(?<![a-z])(?:(?:creat|updat|modifi|chang|access|start|finish|complet|generat|logg|receiv|fetch|sav)ed"
    r"|last[ _-]?(?:modified|updated?|login|seen|run)|(?:current|server|local|system|creation)[ _]?(?:date)?(?:time)?"
    r"|[mca]time|now|ts|iat)(?:[ _]?(?:at|on|time|date|ms|utc))?"
    r"|(?<![\w-])(?:time_?)?stamp|@timestamp|^\s*(?:access|modify|change|birth|at)|(?-i:^\s*<? ?Date)|\btime(?==))"
    + _TO_VALUE,
    re.IGNORECASE,
)
_LISTING = re.compile(r"(?:^|\s)[-dlcbps][-rwxsStT]{9}[.+@]? .*")
_LINE_OPENING = re.compile(r"\s*(?:\[[A-Z]?\s?|--|[A-Z]{4,8}\W+)?$")
_LOG_LINE = re.compile(
    r"\]|--|\W+(?:DEBUG|INFO|NOTICE|WARN|ERROR|FATAL|CRITICAL|TRACE)| up | \S+ [\w./-]+(?:\[\d+\])?: "
)
_FINE_CLOCK = re.compile(r"[.,]\d*[1-9]\d*(?:Z| ?[+-][\d:]+)?$")
_DURATION_LABEL = re.compile(
    r"(?:\b(?:passed|failed|skipped|errors?|warnings?|done|finished|completed?|built|ran|fetched|compiled|executed"
    r"|installed|resolved|audited|ready|loaded|processed|succeeded)\b.*\bin"
    r"|(?<![a-z])(?:took|elapsed|latency|rtt|runtime|(?:wall|cpu|response|execution|query|run)[ _]?time)(?:[ _]?time)?"
    r"|^\s*(?:real|user|sys)|^(?:ok|FAIL)\s+\S+)" + _TO_VALUE,
    re.IGNORECASE,
)
_SHELL_DURATION_LABEL = re.compile(rf"(?:\b(?:time|duration|in|after){_TO_VALUE}|[(\[]$|\bDONE $)", re.IGNORECASE)
_HASH_LABEL = re.compile(
    r"(?:(?<![a-z])(?:commit|sha(?:1|256)?|digest|etag|revision|(?:container|image|request|trace|span|session|job|run)"
    r"(?:[ _-]?id)?|HEAD(?: is now at| detached at)?|running in)(?:[ _]?(?:id|hash|sha))?"
    rf"|^\[[\w./-]+(?: \(root-commit\))?|^(?:index|updating|merge:) [\da-f. ]*|--->){_TO_VALUE}",
    re.IGNORECASE,
)
_RECORD_LABEL = re.compile(
    r"(?:order|booking|reservation|customer|user|account|invoice|payment|transaction|product|item|ticket|flight|wallet"
    rf"|tracking|confirmation)s?(?:[ _-]?(?:id|uuid|number|code|ref|address))?(?: is)?[ #]?{_TO_VALUE}",
    re.IGNORECASE,
)
# A name that a colon follows is a key, such as a flight's "date".
_WORD = r"""(?:^|(?<=[\s;&|(`"])|(?<=\\n))(?:{})(?![\w./-]|\\?["']?:)"""
_COMMANDS = {
    re.compile(_WORD.format("date|uptime|ls|stat|ps|top|who|last|journalctl|dmesg|wget|timedatectl")): _CLOCKS,
    re.compile(_WORD.format("time|ping|pytest")): frozenset({"duration"}),
    re.compile(_WORD.format("git|docker|podman|kubectl")): _CLOCKS | {"hash"},
}
_CLOCK_TOOL = re.compile(r'"name": ?"[\w.-]*(?:current_?(?:date)?time|get_?time|now)\w*"', re.IGNORECASE)


@dataclass(frozen=True)
class Mask:
    """Replaces the runtime metadata in one turn's observations by its kind."""

    known: frozenset[str] = frozenset()
    """Values that an earlier turn showed. Once shown, an id is a fact like any other."""
    printed: frozenset[str] = frozenset()
    """The kinds that the turn's command is known to generate."""
    in_shell: bool = False
    is_off: bool = False

    def __call__(self, text: str) -> str:
        return _ANY.sub(lambda match: f"‹{match.lastgroup}›" if self._covers(match) else match[0], text)

    def values(self, text: str) -> Iterator[str]:
        return (match[0] for match in _ANY.finditer(text) if self._covers(match))

    def _covers(self, match: re.Match[str]) -> bool:
        kind, text = match.lastgroup, match.string
        if self.is_off or match[0] in self.known:
            return False
        if kind in self.printed or kind in ("pid", "temporary"):  # the last two have their place in their pattern
            return True
        before = re.split(r"\n|\\n", text[max(match.start() - _CONTEXT, 0) : match.start()])[-1]
        after = text[match.end() : match.end() + _CONTEXT].partition("\n")[0]
        if kind in ("uuid", "address"):
            return not _RECORD_LABEL.search(before)
        if kind == "hash":
            opens_a_log_line = self.in_shell and not before and after.startswith(" ")
            return bool(opens_a_log_line or _HASH_LABEL.search(before))
        if kind == "duration":
            return bool(_DURATION_LABEL.search(before) or (self.in_shell and _SHELL_DURATION_LABEL.search(before)))
        if _CLOCK_LABEL.search(before) or (_LINE_OPENING.match(before) and _LOG_LINE.match(after)):
            return True
        if kind == "epoch":
            return False
        is_dates_own = self.in_shell and kind == "date" and not before and not after.strip() and match[0][3] in " ,"
        return bool(is_dates_own or _LISTING.search(before) or _FINE_CLOCK.search(match[0]))


def mask_of(sample: Sample) -> Mask:
    trajectory = sample.trajectory
    if trajectory.row_values or (trajectory.domain == "custom" and len(trajectory.turns) == 1):
        return Mask(is_off=True)  # a table's cell is an answer, and no run made it
    in_shell = trajectory.domain in _SHELL_DOMAINS
    printed = [kinds for command, kinds in _COMMANDS.items() if in_shell and command.search(sample.action)]
    if _CLOCK_TOOL.search(sample.action):
        printed.append(_CLOCKS)
    return Mask(known_values(sample), frozenset().union(*printed), in_shell)


def mask_lookalikes(text: str, known: frozenset[str] = frozenset()) -> str:
    """Every value that has the form of runtime metadata, but for those in `known`."""
    return _ANY.sub(lambda match: match[0] if match[0] in known else f"‹{match.lastgroup}›", text)


def shown_before(sample: Sample) -> tuple[str, ...]:
    """The texts that the world model had when it predicted."""
    trajectory = sample.trajectory
    turns = (text for turn in sample.history for text in (turn.action, turn.observation))
    return (trajectory.initial_state, trajectory.instruction, trajectory.task, *turns, sample.action)


def known_values(sample: Sample) -> frozenset[str]:
    """The values of the real observation that look like metadata and were shown earlier."""
    real = _values(sample.observation)
    return frozenset().union(*(real & _values(text) for text in shown_before(sample))) if real else real


@lru_cache(maxsize=128)  # a long history; more would keep a large run's texts alive
def _values(text: str) -> frozenset[str]:
    # Two equal durations are a coincidence.
    return frozenset(match[0] for match in _ANY.finditer(text) if match.lastgroup != "duration")
