"""Why an attempt failed, read from what servers and providers say."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto


class Kind(Enum):
    # Another attempt may succeed.
    BROKEN = auto()
    GARBLED = auto()
    THROTTLED = auto()
    TIMED_OUT = auto()
    UNREACHABLE = auto()
    # This request will not do as it is.
    TOO_LONG = auto()
    REJECTED = auto()
    # No request will do.
    BAD_KEY = auto()
    BAD_MODEL = auto()
    BAD_ADDRESS = auto()
    NO_CREDIT = auto()


PASSING = frozenset({Kind.BROKEN, Kind.GARBLED, Kind.THROTTLED, Kind.TIMED_OUT, Kind.UNREACHABLE})


class FaultError(Exception):
    """A transport's failed attempt. It never leaves the gateway."""

    def __init__(self, kind: Kind, text: str, *, retry_after: float | None = None) -> None:
        super().__init__(text)
        self.kind = kind
        self.text = text
        self.retry_after = retry_after


_TOO_LONG = re.compile(
    r"maximum context length|maximum model length|max_model_len|context[_ ]length[_ ]exceeded|prompt is too long"
    r"|input is too long|model's context length|exceeds? (the )?(available |model's )?context (size|window|limit)"
    r"|input token count.{0,40}exceeds|input tokens exceed|ContextWindowExceeded",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model\b"
    r"|\bmodel\b:? (\S+ )?(is |was )?(not found|does not exist)",
    re.IGNORECASE,
)
_NO_KEY = re.compile(r"(invalid|incorrect|missing)[ _](x-)?api[ _-]key|api[ _]key (is )?not valid", re.IGNORECASE)
_NO_CREDIT = re.compile(r"insufficient_quota|credit balance is too low|insufficient (credits|balance)", re.IGNORECASE)
_FILTERED = re.compile(r"moderation|flagged|content[ _]?(policy|filter)", re.IGNORECASE)


def read_fault(status: int, text: str, headers: Mapping[str, str]) -> FaultError:
    """The fault behind an HTTP error."""
    # A validation error quotes the prompt, whose words must not pass for the server's.
    text = re.split(r"""['"]input['"]: """, text)[0][:1000]
    return FaultError(_kind(status, text), f"HTTP {status}: {text}", retry_after=retry_after(headers))


def _kind(status: int, text: str) -> Kind:
    if status == 402 or _NO_CREDIT.search(text):
        return Kind.NO_CREDIT
    if status in (429, 529):
        return Kind.THROTTLED
    if status >= 500 or status in (408, 409, 425):
        return Kind.BROKEN
    if _TOO_LONG.search(text):
        return Kind.TOO_LONG
    if _FILTERED.search(text):
        return Kind.REJECTED
    if status in (401, 403) or _NO_KEY.search(text):
        return Kind.BAD_KEY
    if _NO_MODEL.search(text):
        return Kind.BAD_MODEL
    if status < 400 or status in (404, 405, 407):
        return Kind.BAD_ADDRESS
    return Kind.REJECTED


def retry_after(headers: Mapping[str, str]) -> float | None:
    """The seconds that a server asks us to wait, given as a number or a date."""
    found = {name.lower(): value for name, value in headers.items()}
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1.0)):
        if name not in found:
            continue
        try:
            seconds = float(found[name]) * unit
        except ValueError:
            try:
                seconds = parsedate_to_datetime(found[name]).timestamp() - time.time()
            except (ValueError, OverflowError):
                continue
        if math.isfinite(seconds):
            return max(seconds, 0.0)
    return None
