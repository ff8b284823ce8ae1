"""The built-in metrics. Each compares a prediction with the expected output, and says what is wrong."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Callable
from decimal import Decimal
from typing import Any

from autoprompt.scoring.verifiers.finding import Finding, excerpt, overlap

_FENCE = re.compile(r"\A```[\w-]*[ \r]*\n(.*?)\n?```\Z", re.DOTALL)
_ARTICLES = frozenset(("a", "an", "the"))
_UNSPACED = "\u3040-\u30ff\u4e00-\u9fff"
_NUMBER = re.compile(
    rf"(?<![^\W{_UNSPACED}])(?<!\d\.)"  # not the end of a word or of a version
    r"([-+−–]?)[$€£¥]?"
    r"((?:\d{1,3}(?:,\d{3})+(?!\d)|\d+)(?:\.\d+)?|(?<!\.)\.\d+)"
    r"([eE][-+]?\d{1,3}(?!\d))?"
    r"(?:/([1-9]\d*))?"
)
_THOUSANDS = re.compile(r"(?<=\d),(?=\d{3}\b)")
_KEPT_MARKS = "#%&@"
"""Unicode counts these as punctuation, but C# is not C."""


def exact_match(expected: str, prediction: str) -> Finding:
    wanted, given = (unicodedata.normalize("NFC", text.strip()) for text in (expected, prediction))
    return _all_or_nothing(wanted == given, expected, prediction)


def normalized_match(expected: str, prediction: str) -> Finding:
    return _all_or_nothing(words(expected) == words(prediction), expected, prediction)


def token_f1(expected: str, prediction: str) -> Finding:
    wanted, given = Counter(words(expected)), Counter(words(prediction))
    if wanted == given:
        return Finding(1.0)
    faults = {"Missing": wanted - given, "Extra": given - wanted}
    reason = " ".join(f"{kind} words: {excerpt(' '.join(found))}." for kind, found in faults.items() if found)
    return Finding(overlap(wanted, given), reason)


def json_equal(expected: str, prediction: str) -> Finding:
    try:
        given = canonical_json(prediction)
    except ValueError:
        return Finding(0.0, f"The output is not one JSON value. Expected {excerpt(expected)}.")
    return _all_or_nothing(canonical_json(expected) == given, expected, prediction)


def number(expected: str, prediction: str, tolerance: float = 0.0, relative: bool = False) -> Finding:
    wanted, given = last_number(expected), last_number(prediction)
    if wanted is None or given is None:
        return Finding(0.0, f"The output holds no number. Expected {wanted}.")
    allowed = Decimal(str(tolerance)) * (abs(wanted) if relative else 1)
    return _all_or_nothing(abs(given - wanted) <= allowed, str(wanted), str(given))


METRICS: dict[str, Callable[..., Finding]] = {
    metric.__name__: metric for metric in (exact_match, normalized_match, token_f1, json_equal, number)
}


def unusable(metric: str, expected: str) -> str:
    """Why no prediction could meet this expected output, if so."""
    if metric == "number" and last_number(expected) is None:
        return "holds no number"
    if metric == "json_equal":
        try:
            canonical_json(expected)
        except ValueError:
            return "is not JSON"
    return ""


def words(text: str) -> list[str]:
    """A text's words, without case, punctuation and English articles. A number keeps its sign and its point."""
    text = _THOUSANDS.sub("", unicodedata.normalize("NFKC", text).casefold().replace("−", "-"))
    kept = "".join(_normalized_char(text, at) for at in range(len(text)))
    found = re.findall(rf"[{_UNSPACED}]|[^\s{_UNSPACED}]+", kept)
    # In "A, B" and "vitamin A" it is no article. An answer of punctuation alone is not empty.
    pairs = zip(found, [*found[1:], ""], strict=False)
    return [word for word, after in pairs if word not in _ARTICLES or len(after) < 2] or text.split()


def canonical_json(text: str) -> str:
    """Equal for equal values, whatever their layout, key order or code fence. Raises `ValueError`."""
    try:
        value = json.loads(_FENCE.sub(r"\1", text.strip()), parse_float=_whole_if_possible)
        return json.dumps(value, sort_keys=True, ensure_ascii=False)
    except RecursionError:
        raise ValueError("nested too deeply") from None


def last_number(text: str) -> Decimal | None:
    """The last number in a text, since an answer follows its working."""
    if not (found := _NUMBER.findall(text)):
        return None
    sign, digits, exponent, denominator = found[-1]
    value = Decimal(("" if sign in ("", "+") else "-") + digits.replace(",", "") + exponent)
    return value / Decimal(denominator) if denominator else value


def _normalized_char(text: str, at: int) -> str:
    """Punctuation parts words, but for apostrophes and points, which are dropped."""
    if _is_content(text, at):
        return text[at]
    return "" if text[at] in "'’." else " "


def _is_content(text: str, at: int) -> bool:
    char = text[at]
    if char in _KEPT_MARKS or not (char == "`" or unicodedata.category(char).startswith("P")):
        return True
    if char == "-" and text[max(at - 1, 0) : at].isalpha() and not text[at + 1 : at + 2].strip(" ."):  # a grade
        return True
    before_digit = text[at + 1 : at + 3].lstrip("$€£¥")[:1].isdigit()
    return before_digit and (char == "." or (char == "-" and not text[max(at - 1, 0) : at].isalnum()))


def _whole_if_possible(digits: str) -> Any:
    value = float(digits)
    return int(value) if value.is_integer() else value


def _all_or_nothing(same: bool, expected: str, prediction: str) -> Finding:
    return Finding(1.0) if same else Finding(0.0, f"Expected {excerpt(expected)}, not {excerpt(prediction)}.")
