"""Success against error: the one difference that sends an agent down another path."""

import re
from typing import Any

from autoprompt.data.layout import strip_marker
from autoprompt.data.rows import GUI_DOMAINS
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import Finding
from autoprompt.scoring.verifiers.json_values import json_or_none
from autoprompt.scoring.verifiers.terminal import split_screen

# Not 0, since telling an error by its wording can go wrong.
_WRONG_OUTCOME_SHARE = 0.2
_EDGE_CHARS = 2000
_EXIT_STATUS = re.compile(r"(?:<returncode>|^\W{0,3}(?:command \w+ with )?exit (?:code|status):? )(-?\d+)", re.I | re.M)
_OPENING = re.compile(
    r"\W{0,4}(?:(?:mcp |tool |http |tool_use_)?error|exception|fatal|failed to|unable to|could not|cannot|invalid)\b"
    r"|(?:\w++ ){1,6}error(?::|\(s\))|[^\n]{0,80}\bError executing tool\b"
    r"|(?:HTTP\S{0,4} )?[45]\d\d (?:bad|unauthorized|forbidden|not found|too many|internal|service)"
    r"|[^\n]{0,80}\b(?:not found|does not exist)\.?\s*\Z",
    re.IGNORECASE,
)
# Anchored at a line's start, so that source code that raises or mentions an error is not taken for one.
_LINE = re.compile(
    r"^(?:Traceback \(most recent call last\)|[\w.]{0,60}(?:Error|Exception): |(?:fatal|error|ERROR|E): |npm ERR!"
    r"|FAILED\b|(?!\d)[\w./-]{1,40}: [^\n]{0,200}?(?i:no such file|not found|permission denied|not permitted|cannot "
    r"|can't |failed to|is a directory|not a directory|file exists|not empty|syntax error|invalid |unrecognized "
    r"|missing \w* ?operand))",
    re.MULTILINE,
)


def is_error(text: str) -> bool:
    """Whether an observation reports that its action failed, going by the usual fields and wordings."""
    if (value := json_or_none(text)) is not None:
        return isinstance(value, dict) and _reports_error(value)
    return _reads_as_error(text)


def _reads_as_error(text: str) -> bool:
    text = text.strip()
    if len(text) > 2 * _EDGE_CHARS:
        text = text[:_EDGE_CHARS] + "\n" + text[-_EDGE_CHARS:].partition("\n")[2]
    if status := _EXIT_STATUS.search(text):
        return status[1] != "0"
    return bool(_OPENING.match(text) or _LINE.search(text))


def _reports_error(value: dict[str, Any]) -> bool:
    fields = {key.lower().replace("_", ""): item for key, item in value.items()}
    status = fields.get("statuscode", fields.get("status"))
    return (
        any(fields.get(key) for key in ("error", "errors", "iserror"))
        or any(fields.get(key) is False for key in ("success", "ok"))
        or any(fields.get(key) not in (None, 0, "0") for key in ("returncode", "exitcode"))
        or (status in range(400, 600) if isinstance(status, int) else status in ("error", "failed", "failure"))
        or any(isinstance(text := fields.get(key), str) and _OPENING.match(text) for key in ("result", "output"))
    )


def same_outcome(sample: Sample, prediction: str) -> Finding | None:
    if sample.trajectory.domain in GUI_DOMAINS:
        return None  # A screen shows an error as one element among others.
    real, predicted = strip_marker(sample.observation), prediction
    if sample.trajectory.domain == "terminal":
        real, predicted = ("\n".join(split_screen(sample.action, text).body) for text in (real, predicted))
    failed = is_error(real)
    if failed == is_error(predicted):
        return None
    fault = "failed, but no error was predicted" if failed else "succeeded, but an error was predicted"
    return Finding(_WRONG_OUTCOME_SHARE, f"The action {fault}.")
