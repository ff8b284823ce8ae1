"""Reading a judge's reply: lenient about form, strict about meaning."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from autoprompt.scoring.fields import all_texts, has_any_key, texts_of, values_of
from autoprompt.scoring.loose_json import Object, Scalar, Value, find_objects
from autoprompt.scoring.rubric_schema import Scale, plain_key
from autoprompt.scoring.thinking import with_think_tags

_THINK_OPEN = re.compile(r"\s*+<think>", re.IGNORECASE)
_THINK_CLOSE = re.compile(r"</think(?:ing)?>", re.IGNORECASE)
_TAG_OPEN = re.compile(r"<final_evaluation>\s*+(?:```\w*+\s*+)?", re.IGNORECASE)
_TAG_CLOSE = re.compile(r"\s*+(?:```\s*+)?</final_evaluation>", re.IGNORECASE)
_NUMBER = r"-?[0-9]{1,4}(?:\.[0-9]{1,20})?"
_SCORE = re.compile(rf"({_NUMBER})(?:\s*+(?:/|out of)\s*+({_NUMBER}))?")
_LINE = re.compile(r"(?:^|(?<=</think>))[ \t*#>_-]*+(?:\d\. )?([^\n:：]{1,60}+)[:：][ \t*]*+([^\n]*+)", re.MULTILINE)
_LINE_VALUE_END = re.compile(r"\*|\. |\.$|,$| [-–—] | \(|[。，（]")
_AFTER_A_SCORE = rf"({_NUMBER})[* ]*+"
_WITH_ITS_TOP = re.compile(
    rf"{_AFTER_A_SCORE}[(（]?(?:/|out of|of|max\w*+:?|满分"
    r"|(?:on a )?(?:scale(?: of| from|:)? )?[01] ?(?:-|–|to)|scale(?: of)?)"
    rf"[* ]*+({_NUMBER})(?![\d.]*+ (?!points|scale|stars)[a-z]++s\b)",  # not "of 10 lines"
    re.IGNORECASE,
)
_RANGE = re.compile(rf"{_AFTER_A_SCORE}\(?(?:[-–—~]|to|or)[* ]*+{_NUMBER}")
_TOP_KEYS = ("max", "max_score", "maximum", "out_of", "scale")
_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\++(?:u([0-9a-fA-F]{4})|([bfnrt]))?")
_GAP = r"[\W_]*+"
_PASSES = dict.fromkeys(("pass", "passed", "passes", "true", "yes", "na"), True)
_PASSES |= dict.fromkeys(("fail", "failed", "fails", "false", "no"), False)


class UnreadableError(Exception):
    """Why a reply states no judgement, in words that the judge can act on."""


@dataclass(frozen=True)
class Reading:
    scores: Mapping[str, float]
    offsets: Mapping[str, int]
    """Where in the reply each score stands."""
    strengths: tuple[str, ...] = ()
    weaknesses: tuple[str, ...] = ()
    analysis: str = ""
    failed: tuple[str, ...] = ()
    """The names of the criteria that the prediction failed."""


def read_judgement(
    reply: str,
    dimensions: Sequence[str],
    scale: Scale,
    *,
    shown: str = "",
    cut_off: bool = False,
    criteria: Sequence[str] = (),
) -> Reading:
    """The scores that the judge settled on. `shown` is the data that it was given, and may be quoting."""
    answer = final_answer(reply, [*dimensions, *criteria], shown=shown, cut_off=cut_off)
    scores, offsets, problems = {}, {}, []
    for name in dimensions:
        try:
            scores[name], offsets[name] = _read_score(answer, name, scale, dimensions)
        except UnreadableError as error:
            problems.append(str(error))
    passes = {name: _passes(answer, name) for name in criteria}
    problems += [f'\'{name}\' is not either "pass" or "fail"' for name, found in passes.items() if found is None]
    if problems:
        raise UnreadableError("; ".join(problems))
    strengths, weaknesses, analysis = (texts_of(answer, key) for key in ("strengths", "weaknesses", "analysis"))
    failed = tuple(name for name, found in passes.items() if not found)
    return Reading(scores, offsets, strengths, weaknesses, " ".join(analysis), failed)


def _read_score(answer: Object, name: str, scale: Scale, dimensions: Sequence[str]) -> tuple[float, int]:
    """One dimension's score, and where in the reply it stands."""
    values = values_of(answer, name)
    stated = [_stated(value, name) for value in values]
    numbers = {_number(value.text, name, scale) for value in stated}
    for holder in (answer, *values):
        if isinstance(holder, Object):
            _check_top(holder, name, scale, dimensions)
    if len(numbers) != 1:
        raise UnreadableError(f"'{name}' has {'several different scores' if numbers else 'no score'}")
    return numbers.pop(), stated[-1].start


def _passes(answer: Object, name: str) -> bool | None:
    """Whether a criterion passed, or None if that is unclear. A number is unclear: 1 is the worst score, and true."""
    stated = {_PASSES.get(plain_key(v.text)) if isinstance(v, Scalar) else None for v in values_of(answer, name)}
    return stated.pop() if len(stated) == 1 else None


def final_answer(reply: str, keys: Sequence[str], *, shown: str = "", cut_off: bool = False) -> Object:
    """The judge's own last object that holds one of `keys`. A faulty one is never passed over for an earlier draft."""
    reply = with_think_tags(reply)
    objects = find_objects(reply)
    start = _end_of_thinking(reply, objects, cut_off)
    stated = [found for found in objects if found.start >= start and has_any_key(found, keys)]
    if not stated and not cut_off and (lines := _as_lines(reply, start, keys, objects)):
        stated = [lines]
    quotes = Quotes(shown, keys)
    own = [found for found in map(quotes.removed_from, stated) if has_any_key(found, keys) and not quotes.holds(found)]
    after_tag = {match.end() for match in _TAG_OPEN.finditer(reply, start)}
    tagged = [found for found in own if found.start in after_tag]
    if cut_off:
        # What came before the cut may be a draft, unless it is marked as final or is the whole reply.
        whole = len(own) == 1 and reply[start:].strip() == reply[own[0].start : own[0].end]
        if not whole and not (tagged and tagged[-1] is own[-1] and _TAG_CLOSE.match(reply, own[-1].end)):
            raise UnreadableError("it was cut off at the token limit before its final answer")
    if not own:
        raise UnreadableError(
            "its only answer is a copy of text in the data under review"
            if stated
            else f"it holds no complete JSON object with {', '.join(keys)}"
        )
    answer = (tagged or own)[-1]
    if not tagged and quotes.agrees(answer) and not all(map(quotes.agrees, own)):
        raise UnreadableError("it holds several answers, and the last may be a copy of text in the data under review")
    last_tag = max(after_tag, default=-1)
    if last_tag >= answer.end and reply.startswith("{", last_tag) and _outside(objects, last_tag):
        raise UnreadableError("its final JSON object is broken")
    return answer


def _stated(value: Value, name: str) -> Scalar:
    inner = values_of(value, "score") if isinstance(value, Object) else [value]
    if len(inner) != 1 or not isinstance(inner[0], Scalar):
        raise UnreadableError(f"'{name}' is not one number")
    return inner[0]


def _number(text: str, name: str, scale: Scale) -> float:
    match = _SCORE.fullmatch(unicodedata.normalize("NFKC", text).strip())
    if not match or not scale.low <= float(match[1]) <= scale.high or float(match[2] or scale.high) != scale.high:
        raise UnreadableError(f"'{name}' is {text[:40]!r}, which is not a score from {scale.low} to {scale.high}")
    return float(match[1])


def _check_top(holder: Object, name: str, scale: Scale, dimensions: Sequence[str]) -> None:
    """An object may say which scale its scores are on, as in `{"score": 4, "max": 10}`."""
    keys = set(map(plain_key, _TOP_KEYS)) - set(map(plain_key, dimensions))
    for key, value in holder.pairs:
        if plain_key(key) not in keys or not isinstance(value, Scalar):
            continue
        numbers = re.findall(r"\d+(?:\.\d+)?", value.text)
        if numbers and max(map(float, numbers)) != scale.high:
            raise UnreadableError(f"'{name}' is on another scale than {scale.low} to {scale.high}")


def _line_value(text: str) -> str:
    """A line's score without the words after it. What makes it a range, or gives its scale, stays."""
    if found := _WITH_ITS_TOP.match(text):
        return f"{found[1]}/{found[2]}"
    if found := _RANGE.match(text):
        return found[0]
    return _LINE_VALUE_END.split(text, 1)[0]


def _outside(objects: Sequence[Object], at: int) -> bool:
    before = bisect(objects, at, key=lambda found: found.start)
    return not before or objects[before - 1].end <= at


def _end_of_thinking(reply: str, objects: Sequence[Object], cut_off: bool) -> int:
    # A tag inside an object's strings is a quotation. The opening tag may have been part of the chat template.
    if ends := [match.end() for match in _THINK_CLOSE.finditer(reply) if _outside(objects, match.start())]:
        return ends[-1]
    if not _THINK_OPEN.match(reply):
        return 0
    if cut_off:
        return len(reply)
    return max((match.start() for match in _TAG_OPEN.finditer(reply)), default=len(reply))


def _as_lines(reply: str, start: int, keys: Sequence[str], objects: Sequence[Object]) -> Object | None:
    """Lines such as `**Format:** 4/5`, as an object."""
    wanted = {plain_key(key) + suffix for key in keys for suffix in ("", "score")}
    pairs = tuple(
        (line[1], Scalar(_line_value(line[2].strip()), line.start(2)))
        for line in _LINE.finditer(reply, start)
        # A quoted key belongs to JSON that is broken or was never finished.
        if plain_key(line[1]) in wanted and not line[1].startswith(('"', "'", "{")) and _outside(objects, line.start())
    )
    return Object(pairs, start, len(reply)) if pairs else None


class Quotes:
    """Telling a judge's own answer from one that it quotes out of the data under review.

    An answer is a quotation if it has no word of its own and the data makes each of its claims.

    Words are compared, since spacing, escapes and order change as a judge copies.
    """

    def __init__(self, shown: str, keys: Sequence[str]) -> None:
        self._keys = keys
        text = f"{shown}\n{_ESCAPE.sub(_unescaped, shown)}".casefold()
        self._vocabulary = {*_WORD.findall(text), "score", "scores"}
        self._claims = {
            (key, word)
            for key in keys
            for word in re.findall(rf"(?={_GAP.join(plain_key(key))}{_GAP}(?:score{_GAP})?([^\W_]{{1,20}}))", text)
        }

    def holds(self, found: Object) -> bool:
        words = _WORD.findall(" ".join(all_texts(found, keys=True)).casefold())
        return self._vocabulary.issuperset(words) and all(self._claimed(found))

    def agrees(self, found: Object) -> bool:
        """Whether the data makes each of the answer's claims, in whatever words they are repeated."""
        claimed = self._claimed(found)
        return bool(claimed) and all(claimed)

    def _claimed(self, found: Object) -> list[bool]:
        stated = ((key, value) for key in self._keys for value in values_of(found, key) if isinstance(value, Scalar))
        return [(key, _first_word(value.text)) in self._claims for key, value in stated]

    def removed_from(self, found: Object) -> Object:
        """Without the quotations nested in it. Its `scores` are its own, even if the data asked for the same."""
        own = {"scores", *map(plain_key, self._keys)}
        pairs = tuple((key, value if plain_key(key) in own else self._cleared(value)) for key, value in found.pairs)
        return replace(found, pairs=pairs)

    def _cleared(self, value: Value) -> Value:
        if isinstance(value, tuple):
            return tuple(map(self._cleared, value))
        if isinstance(value, Scalar) or not has_any_key(value, self._keys):
            return value
        return () if self.holds(value) else self.removed_from(value)


def _first_word(text: str) -> str:
    word = _WORD.search(text.casefold())
    return word[0][:20] if word else ""


def _unescaped(escape: re.Match[str]) -> str:
    if escape[1]:
        return chr(int(escape[1], 16))
    return " " if escape[2] else ""
