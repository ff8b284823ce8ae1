"""Masking what looks like a credential. It goes by patterns, so it can miss one."""

import re
from collections.abc import Callable, Iterator
from typing import Any

from autoprompt.data.records import from_record, to_record
from autoprompt.data.trajectory import Trajectory

# Text is often JSON inside JSON, where a quote has backslashes before it and a line break is "\n".
_START = r"(?:(?<![\w-])|(?<=\\[nrt]))"
_QUOTE = r"""\\{0,7}["']"""
_VALUE = r"""[^\s"'\\`]"""
_BARE = r"[\w+/!@#*=-]"
_NO_CODE = r"(?![(\[]|\.\w)"
_IS_QUOTED = rf"(?:{_QUOTE})? ?[:=] ?{_QUOTE}"
_PASSWORD = r"pass(?:word|wd|phrase)"
_NAME = rf"(?:{_PASSWORD}|secret|(?:api|access|secret|private|account)[_-]?key|(?<!page)(?<!page_)token)"
_TOKENS = (
    r"sk-(?=[\w-]{0,99}\d)[\w-]{20,}",
    r"[sr]k_(?:live|test)_\w{16,}",
    r"gh[pousr]_\w{20,}|github_pat_\w{20,}|glpat-[\w-]{20,}",
    r"(?:AKIA|ASIA)[A-Z0-9]{16}",
    r"AIza[\w-]{30,}|ya29\.[\w-]{20,}",
    r"xox[a-z]-[\w-]{10,}",
    r"(?:hf|npm|gsk)_[A-Za-z0-9]{30,}|(?:pypi|xai|nvapi|tvly)-[\w-]{30,}",
    r"eyJ[\w-]{8,}\.eyJ[\w-]{8,}\.[\w-]{8,}",
)
_PATTERNS = (
    re.compile(
        r"-----BEGIN [A-Z ]*PRIVATE KEY[A-Z ]*-----(?:\s|\\+[nr])*([\w+/=](?:[\w+/=:,\s]|\\+[nr]|-(?!-))*[\w+/=])"
    ),
    re.compile(rf"(?=[sgrAyxhnpte]){_START}({'|'.join(_TOKENS)})"),
    re.compile(r"(?:[Bb]earer|[Aa]uthorization\W{1,9}(?:[Bb]asic|[Tt]oken)) +((?=[a-z_-]*[A-Z\d])[\w.~+/=-]{12,})"),
    re.compile(r"""://[^\s/:@"']{0,99}:([^\s/@"'\\]{3,200})@"""),
    re.compile(rf"{_PASSWORD}{_IS_QUOTED}({_VALUE}{{6,}}){_QUOTE}", re.I),
    # Elsewhere only a digit, a great length or the form NAME=value tells a secret from a name in source code.
    re.compile(rf"{_NAME}{_IS_QUOTED}((?={_VALUE}{{0,23}}\d|{_VALUE}{{24}}){_VALUE}{{8,}}){_QUOTE}", re.I),
    re.compile(rf"(?:{_NAME} ?[:=] ?|--{_NAME} )(?=[^\s&;,]{{0,99}}\d)(?=[\d-]*[a-z])({_BARE}{{8,}}+){_NO_CODE}", re.I),
    re.compile(rf"(?:PASSWORD|PASSWD|SECRET|(?:API|ACCESS|SECRET)_KEY|TOKEN|--password)=({_BARE}{{6,}}+){_NO_CODE}"),
)
_NAMES = ("pass", "secret", "key", "token")
_HINTS = (
    ("private key",),
    (
        "sk-",
        "k_live_",
        "k_test_",
        "ghp_",
        "gho_",
        "ghu_",
        "ghs_",
        "ghr_",
        "github_pat_",
        "glpat-",
        "akia",
        "asia",
        "aiza",
        "ya29.",
        "xox",
        "hf_",
        "npm_",
        "gsk_",
        "pypi-",
        "xai-",
        "nvapi-",
        "tvly-",
        "eyj",
    ),
    ("bearer", "authorization"),
    ("://",),
    ("pass",),
    *[_NAMES] * 3,
)
"""For each pattern, lower-case texts of which a match holds one. Most texts hold none, and are not searched."""
_PLACEHOLDER = re.compile(r"[$<{%\[]|[*x.]+$|(?:new_|old_)?password\d?$|your[_-]|(?:string|none|null|false)$", re.I)


def mask_credentials(trajectory: Trajectory) -> tuple[Trajectory, int]:
    """The masked trajectory, and how many distinct secrets it held. Each gets one mask, so that echoes still match."""
    record = to_record(trajectory)
    content = {key: value for key, value in record.items() if key not in ("id", "domain", "group", "checks")}
    masks: dict[str, str] = {}

    def mask_match(match: re.Match[str]) -> str:
        if _PLACEHOLDER.match(match[1]):
            return match[0]
        mask = masks.setdefault(match[1], f"<masked-{len(masks) + 1}>")
        return match.string[match.start() : match.start(1)] + mask + match.string[match.end(1) : match.end()]

    def mask_found(text: str) -> str:
        lower = text.lower()
        for pattern, hints in zip(_PATTERNS, _HINTS, strict=True):
            if any(hint in lower for hint in hints):
                text = pattern.sub(mask_match, text)
        return text

    def mask_echoes(text: str) -> str:
        for secret in _distinctive(masks):
            text = text.replace(secret, masks[secret])
        return text

    content = _map_texts(content, mask_found)
    if not masks:
        return trajectory, 0
    return from_record(record | _map_texts(content, mask_echoes), trajectory.id), len(masks)


def _distinctive(secrets: dict[str, str]) -> Iterator[str]:
    """Those that can be replaced wherever they occur. A password such as 'postgres' is an ordinary word too."""
    return (secret for secret in sorted(secrets, key=len, reverse=True) if len(secret) >= 7 and not secret.isalpha())


def _map_texts(value: Any, change: Callable[[str], str]) -> Any:
    if isinstance(value, dict):
        return {key: _map_texts(item, change) for key, item in value.items()}
    if isinstance(value, list):
        return [_map_texts(item, change) for item in value]
    return change(value) if isinstance(value, str) else value
