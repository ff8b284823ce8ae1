"""Shortening long texts for a reader with a small context. No prompt of a world model holds such a cut."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence

from rapidfuzz.distance import Indel, Prefix

_WORD = re.compile(r"\w+")
_LONGEST_LINE = 240
"""A longer one is read in pieces, since a tool's whole JSON is often one line."""
_GAP_CHARS = 32
_SNAP_CHARS = 80
_ALIKE_CHARS = 40
"""Lines of two screens that begin alike for this long, but for their numbers, are the same element."""
_TITLE_SHARE = 0.25
_AROUND = 2
"""Lines shown on each side of one that matters."""


def clip(text: str, limit: int) -> str:
    """Its start and its end, in whole lines where they are short. No cut is shorter than its mark."""
    if len(text) <= limit + _GAP_CHARS:
        return text
    head, tail = text[: limit * 2 // 3], text[len(text) - (limit - limit * 2 // 3) :]
    end, start = head.rfind("\n"), tail.find("\n")
    if end > max(len(head) - _SNAP_CHARS, len(head) // 2):
        head = head[:end]
    if 0 <= start < min(_SNAP_CHARS, len(tail) // 2):
        tail = tail[start + 1 :]
    return head + _cut(len(text) - len(head) - len(tail)) + tail


def share_out(wants: Sequence[int], total: int, weights: Sequence[float] | None = None) -> list[int]:
    """Divide `total` by weighted max-min fairness: each gets its want, or its share of what smaller wants leave."""
    weights = weights or [1] * len(wants)
    shares, left, weight = [0] * len(wants), max(total, 0), sum(weights)
    for n in sorted(range(len(wants)), key=lambda n: wants[n] / weights[n]):
        shares[n] = min(wants[n], int(left * weights[n] / weight))
        left, weight = left - shares[n], weight - weights[n]
    return shares


def around_difference(real: str, predicted: str, limit: int) -> tuple[str, str]:
    """Both texts from shortly before the first place where they differ, since cutting the middle could hide it."""
    if max(len(real), len(predicted)) <= limit:
        return real, predicted
    start = max(Prefix.similarity(real, predicted) - limit // 4, 0)
    skipped = f"[… {start} characters that are the same in both …]" if start else ""
    return skipped + clip(real[start:], limit), skipped + clip(predicted[start:], limit)


def changed_lines(old: str, new: str) -> str | None:
    """A diff with a line of context. None if the texts share too few lines for one to help."""
    before, after = old.split("\n"), new.split("\n")
    if min(len(before), len(after)) < 4 or Indel.normalized_similarity(before, after) < 0.5:
        return None
    lines = []
    for tag, start, end, new_start, new_end in Indel.opcodes(before, after).as_list():
        if tag != "equal":
            lines += [f"- {line}" for line in before[start:end]] + [f"+ {line}" for line in after[new_start:new_end]]
        elif end - start > 3:
            lines += [f"  {before[start]}", f"[… {end - start - 2} lines that are the same …]", f"  {before[end - 1]}"]
        else:
            lines += [f"  {line}" for line in before[start:end]]
    return "\n".join(lines)


def new_lines(old: str, new: str) -> list[str]:
    """The lines of `new` that `old` lacks, whatever their places and the numbers in them."""

    def element(line: str) -> str:
        return re.sub(r"\d+", "", line.strip())[:_ALIKE_CHARS]

    known = set(map(element, old.split("\n")))
    return [line.strip()[:_LONGEST_LINE] for line in new.split("\n") if element(line) not in known]


def words_of(text: str) -> set[str]:
    return set(_WORD.findall(text))


def relevant_parts(texts: Sequence[str], titles: Sequence[str], wanted: Mapping[str, float], limit: int) -> list[str]:
    """Each text, cut to the lines that hold the `wanted` words, and to `limit` characters in all.

    A word counts by its weight, and for more the rarer it is. One in a text's title counts a little for each of
    its lines, as when an earlier action read the file that this one names. Later texts count for more.
    """
    if sum(map(len, texts)) <= limit:
        return list(texts)
    pieces = [re.findall(rf"[^\n]{{0,{_LONGEST_LINE}}}\n|[^\n]{{1,{_LONGEST_LINE}}}", text) for text in texts]
    kept: list[set[int]] = [set() for _ in texts]
    for number, at in _ranked(pieces, titles, wanted):
        own = pieces[number]
        window = set(range(max(at - _AROUND, 0), min(at + _AROUND + 1, len(own))))
        for lines in (window - kept[number], {at} - kept[number]):
            cost = sum(len(own[line]) for line in lines) + _GAP_CHARS * kept[number].isdisjoint(window)
            if cost <= limit:
                limit -= cost
                kept[number] |= lines
                break
        if limit < _GAP_CHARS:
            break
    return [_joined(own, lines) for own, lines in zip(pieces, kept, strict=True)]


def _ranked(
    pieces: Sequence[Sequence[str]], titles: Sequence[str], wanted: Mapping[str, float]
) -> list[tuple[int, int]]:
    """Places of lines, the most relevant first. Then come the others, from the last text backwards."""
    scores: dict[tuple[int, int], float] = {}
    in_titles = Counter(word for title in titles for word in words_of(title))
    for number, own in enumerate(pieces):
        named = [wanted[word] / in_titles[word] for word in words_of(titles[number]) & wanted.keys()]
        base = _TITLE_SHARE * max(named, default=0)
        found = [sorted(words_of(piece) & wanted.keys()) for piece in own]
        counts = Counter(word for words in found for word in words)
        recency = 1 / math.sqrt(len(pieces) - number)
        for at, words in enumerate(found):
            # Its best word counts in full, or a long line of minor words would outrank the one that names an id.
            worth = [wanted[word] / counts[word] ** 2 for word in words]
            scores[number, at] = recency * (base + max(worth, default=0) + math.log1p(sum(worth)))
    return sorted(scores, key=lambda place: (-round(scores[place], 6), -place[0], place[1]))


def _joined(pieces: Sequence[str], kept: set[int]) -> str:
    text, skipped = "", ""
    for at, piece in enumerate(pieces):
        if at not in kept:
            skipped += piece
            continue
        text, skipped = _after(text, skipped) + piece, ""
    return _after(text, skipped).strip("\n") if kept else ""


def _after(text: str, skipped: str) -> str:
    return text + skipped if len(skipped) <= _GAP_CHARS else text.removesuffix("\n") + _cut(len(skipped))


def _cut(count: int) -> str:
    return f"\n[… {count} characters left out …]\n"
