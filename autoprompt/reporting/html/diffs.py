"""A prompt's changes, line by line."""

from collections.abc import Iterator
from dataclasses import dataclass
from difflib import SequenceMatcher
from typing import Literal


@dataclass(frozen=True)
class DiffLine:
    kind: Literal["same", "added", "removed", "gap"]
    text: str


def diff_lines(seed: str, best: str) -> Iterator[DiffLine]:
    """Changed lines with two lines of context, and a note for each stretch that is left out."""
    old, new = seed.removesuffix("\n").split("\n"), best.removesuffix("\n").split("\n")
    shown = 0
    for group in SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(2):
        yield from _gap(group[0][1] - shown)
        for tag, start, shown, new_start, new_end in group:
            yield from (DiffLine("same" if tag == "equal" else "removed", line) for line in old[start:shown])
            if tag != "equal":
                yield from (DiffLine("added", line) for line in new[new_start:new_end])
    if old != new:
        yield from _gap(len(old) - shown)


def _gap(lines: int) -> Iterator[DiffLine]:
    if lines:
        yield DiffLine("gap", f"{lines} unchanged line{'s' * (lines > 1)}")
