"""A real observation, parsed so that a change to it can be known to be harmful or harmless."""

import re
from dataclasses import dataclass
from functools import cached_property

from autoprompt.data.layout import strip_marker
from autoprompt.data.rows import bare_action
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.metadata import known_values, mask_lookalikes, shown_before
from autoprompt.scoring.verifiers.terminal import split_screen

_WORD = re.compile(r"[^\W_]+")
_ESCAPE = re.compile(r"\\+[nrt]")
_NO_VALUE = re.compile(
    r"""(["'])\w{1,60}\1 ?:|</?\w{1,60}|\b[a-z]\w{0,60}="""  # names of fields, tags and attributes
    r"|\[(?:ref=\w{1,20}|\d{1,6})\]|[\[(]\d{1,5}, ?\d{1,5}[\])]"  # an element's handle and pixels
    r"|‹\w+›"  # masked metadata
)
# Too common for their presence in an earlier turn to show that they came from there.
_COMMON = re.compile(
    r"true|false|null|none|this|that|with|from|have|what|which|when|were|will|your|about|there|their|https?", re.I
)


@dataclass(frozen=True)
class ParsedObservation:
    """A sample's real observation: its body, and the facts in it that a world model could have known."""

    sample: Sample

    @property
    def domain(self) -> str:
        return self.sample.trajectory.domain

    @cached_property
    def text(self) -> str:
        return strip_marker(self.sample.observation)

    @cached_property
    def body(self) -> str:
        """What the environment had to say: on a terminal, without the echo before it and the prompt after it."""
        start, end = self._span
        return self.text[start:end]

    @property
    def is_structured(self) -> bool:
        """JSON, or a Python literal that looks like it."""
        return bool(re.match(r"""[\[{]\s*["'\[{]""", self.body)) and self.body.endswith(("}", "]"))

    @cached_property
    def shown(self) -> str:
        """All that a world model would have had before it predicted."""
        return "\n".join(shown_before(self.sample))

    @cached_property
    def facts(self) -> tuple[str, ...]:
        """Words of the body that a world model could have known, so that getting one wrong is its fault.

        They are those that the agent supplied, or failing that, ids and lines that it was shown before.
        """
        words = values_in(mask_lookalikes(self.body, known_values(self.sample)))
        trajectory = self.sample.trajectory
        turns = trajectory.turns[: self.sample.index + 1]
        supplied = set(values_in("\n".join([trajectory.instruction, *map(bare_action, turns)])))
        if self.domain == "search":  # a page need not hold the query's ordinary words, only its names and numbers
            supplied = {word for word in supplied if not word.islower()}
        facts = [word for word in words if word in supplied and _is_distinctive(word)]
        if facts:
            return tuple(facts)
        seen, repeated = set(values_in(self.shown)), set(values_in("\n".join(self.repeated_lines)))
        ids = {word for word in words if word in seen and _is_distinctive(word) and not word.isalpha()}
        return tuple(word for word in words if word in ids or (word in repeated and _is_distinctive(word)))

    @cached_property
    def repeated_lines(self) -> frozenset[str]:
        """Lines of the body that were shown before, whole."""
        earlier = {line.strip() for line in _ESCAPE.sub("\n", self.shown).split("\n")}
        return frozenset(line for line in self.body.split("\n") if line.strip() in earlier and _WORD.search(line))

    def with_body(self, body: str) -> str:
        """The observation around another body."""
        start, end = self._span
        head, tail = self.text[:start], self.text[end:]
        if not self.body:
            head, body = f"{head.rstrip()}\n", f"{body}\n"
        return (head + body + (tail if body else tail.lstrip("\n"))).strip()

    def up_to(self, length: int) -> str:
        """The observation, ending this far into its body."""
        return self.text[: self._span[0] + length]

    @cached_property
    def _span(self) -> tuple[int, int]:
        if self.domain != "terminal":
            return 0, len(self.text)
        screen = split_screen(self.sample.action, self.text)
        end = self.text.rindex(screen.prompt[0]) if screen.prompt else len(self.text)
        if not screen.body:
            return end, end
        start = 0
        for line in self.text.split("\n"):
            if line.rstrip() not in screen.echo and line.strip():
                break
            start += len(line) + 1
        return start, self.text.rindex(screen.body[-1], 0, end) + len(screen.body[-1])


def values_in(text: str) -> list[str]:
    """The distinct words and numbers that are content, in order."""
    return list(dict.fromkeys(_WORD.findall(_NO_VALUE.sub(" ", _ESCAPE.sub(" ", text)))))


def _is_distinctive(word: str) -> bool:
    return len(word) >= (4 if word.isalpha() and word.isascii() else 3) and not _COMMON.fullmatch(word)
