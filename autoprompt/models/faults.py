"""Why an attempt failed, read from what servers and providers say."""

import math
import re
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from typing import Any

from autoprompt.models.calls import Reply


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
    WITHHELD = auto()
    # No request will do.
    BAD_KEY = auto()
    BAD_MODEL = auto()
    BAD_ADDRESS = auto()
    NO_CREDIT = auto()
    PROMPT_CUT = auto()


PASSING = frozenset({Kind.BROKEN, Kind.GARBLED, Kind.THROTTLED, Kind.TIMED_OUT, Kind.UNREACHABLE})
REFUSALS = frozenset({Kind.REJECTED, Kind.WITHHELD})


class FaultError(Exception):
    """A transport's failed attempt. It never leaves the gateway."""

    def __init__(
        self,
        kind: Kind,
        text: str,
        *,
        retry_after: float | None = None,
        is_cut: bool = False,
        billed: Reply | None = None,
    ) -> None:
        super().__init__(text)
        self.kind = kind
        self.text = text
        self.retry_after = retry_after
        self.is_cut = is_cut or kind is Kind.TIMED_OUT
        """The model may have been at work when the call ended, and may have gone on to the end."""
        self.billed = billed
        """The usage that the server reported for it."""


_TOO_LONG = re.compile(
    r"maximum context length|maximum model length|max_model_len|context[_ ]length[_ ]exceeded|prompt is too long"
    r"|input is too long|model's context length|exceeds? (the )?(available |model's )?context (size|window|limit)"
    r"|input token count.{0,40}exceeds|input tokens exceed|ContextWindowExceeded",
    re.IGNORECASE,
)
_NO_MODEL = re.compile(
    r"model_not_found|(unknown|invalid|no such|not a valid) model\b|DeploymentNotFound"
    r"|\bmodel\b:? (\S+ )?(is |was )?(not found|does not exist)",
    re.IGNORECASE,
)
_NO_KEY = re.compile(
    r"(invalid|incorrect|missing|expired)[ _](x-)?api[ _-]key|api[ _]key[ _](is |has )?(not valid|invalid|expired)",
    re.IGNORECASE,
)
# Not "exceeded your current quota", which Gemini also says of its limits a minute.
_NO_CREDIT = re.compile(
    r"insufficient_quota|credit balance is too low|insufficient (credits|balance)|billing_(hard_limit|not_active)"
    r"|reached your [\w ]{0,30}(usage|spend(ing)?) limit|budget has been exceeded|budget_exceeded|PerDay"
    r"|organization has been disabled|account (is not active|has been (disabled|suspended))",
    re.IGNORECASE,
)
_FILTERED = re.compile(r"moderation|flagged|content[ _]?(policy|filter|management)", re.IGNORECASE)
_OVER_THE_RATE = re.compile(r"request too large", re.IGNORECASE)
_OVERLOADED = re.compile(r"overloaded", re.IGNORECASE)
_FEATURE = re.compile(r"logprobs|response_format|json_schema|to stream\b", re.IGNORECASE)
_RETRY_DELAY = re.compile(r"""retryDelay['"]: ['"](\d{1,9}(?:\.\d+)?)s""")
_PROXY_TIMEOUTS = (408, 499, 504, 524)


def read_fault(status: int, body: Any, headers: Mapping[str, str]) -> FaultError:
    """The fault behind an HTTP error. `body` is its JSON, or else its text."""
    # A validation error quotes the prompt, whose words must not pass for the server's.
    text = re.split(r"""['"]input['"]: """, _error_text(body))[0][:1000]
    wait = retry_after(headers)
    if wait is None and (delay := _RETRY_DELAY.search(str(body))):
        wait = float(delay[1])
    return FaultError(_kind(status, text), f"HTTP {status}: {text}", retry_after=wait, is_cut=status in _PROXY_TIMEOUTS)


def reported_fault(body: Mapping[str, Any]) -> FaultError | None:
    """The error inside a reply, a chunk or a choice: a server that has sent its 200 has no other place for it."""
    error = body if body.get("object") == "error" else body.get("error")
    if not error:
        return None
    code = str(error.get("code")) if isinstance(error, Mapping) else ""
    return read_fault(int(code) if re.fullmatch(r"[45]\d\d", code) else 502, error, {})


def _error_text(body: Any) -> str:
    """The message, with the codes that tell its cause."""
    if isinstance(body, list) and body:  # as Gemini sends it
        body = body[0]
    error = body.get("error", body) if isinstance(body, Mapping) else body
    if not isinstance(error, Mapping) or "message" not in error:
        return str(error)[:4000]
    codes = [error.get("code"), "insufficient_quota" if error.get("type") == "insufficient_quota" else None]
    codes += re.findall(r"'quotaId': '([\w-]+)'", str(error.get("details")))
    named = ", ".join(dict.fromkeys(code for code in codes if isinstance(code, str)))
    message = str(error["message"])[:800]
    return f"{message} ({named})" if named else message


def _kind(status: int, text: str) -> Kind:
    if status == 402 or _NO_CREDIT.search(text):
        return Kind.NO_CREDIT
    if status == 429 and _OVER_THE_RATE.search(text):
        return Kind.REJECTED  # It is above the limit of a whole minute, so no wait helps.
    if status in (429, 529) or (status >= 500 and _OVERLOADED.search(text)):
        return Kind.THROTTLED
    if status == 501 and "stream" in text.lower():
        return Kind.REJECTED
    if status >= 499 or status in (408, 409, 425):
        return Kind.BROKEN
    if _TOO_LONG.search(text):
        return Kind.TOO_LONG
    if _FILTERED.search(text):
        return Kind.WITHHELD
    if status == 403 and _FEATURE.search(text):
        return Kind.REJECTED
    if _NO_MODEL.search(text) and status != 401:
        return Kind.BAD_MODEL
    if status in (401, 403) or _NO_KEY.search(text):
        return Kind.BAD_KEY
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
