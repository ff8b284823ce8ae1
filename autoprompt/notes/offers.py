"""Notes as edits: for all kinds of action, for the trajectory's tools, or for the turn."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import fmean

from autoprompt.data.kinds import tool_name, tool_of
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.notes.examples import choose_examples
from autoprompt.notes.forms import Kind, group_by_kind
from autoprompt.prompts.edits import DESCRIPTIONS, EXAMPLES, Edit, Part, Per
from autoprompt.prompts.examples import show_example
from autoprompt.prompts.template import AFTER_HISTORY, Layout

SECTION = "notes"
WRITTEN = "The optimizer's notes"
MOST_KINDS = 500
LONG_HISTORY = 8000
"""Characters of history, on average, that cost too much to read again at every turn."""
_OPENINGS = {
    EXAMPLES: "Real turns from other episodes. They show the form of each result, and their values do not carry over.",
    DESCRIPTIONS: "How this environment answers:",
}
_SAVING = 0.7
"""Notes for a trajectory's tools are offered if they take less than this share of the notes for all."""
_RARE = 3
"""A kind with fewer turns than this is rare."""
_MANY_RARE = 0.2
"""Where this share of the turns are of rare kinds, every turn also gets examples of the commonest kinds."""
_FOR_ANY_TURN = 4
"""How many of those it gets."""
_GAP = "\n\n"


@dataclass(frozen=True)
class Notes:
    """What `train` teaches, and the edits that put it into a prompt."""

    train: Sequence[Trajectory]
    layout: Layout
    limit: int
    """Characters that one edit may add to a request."""
    after_history: bool = False

    @cached_property
    def kinds(self) -> list[Kind]:
        return group_by_kind(self.train)[:MOST_KINDS]

    @cached_property
    def examples(self) -> dict[str, list[Sample]]:
        """By kind, the most telling first."""
        return {kind.name: choose_examples(kind, self._whole_chars) for kind in self.kinds}

    def example_edits(self, ways: Sequence[Per]) -> list[Edit]:
        texts = {kind: list(map(self._shown, samples)) for kind, samples in self.examples.items()}
        return list(self._edits(EXAMPLES, texts, ways, self._for_any_turn()))

    def description_edits(self, descriptions: Mapping[str, str], ways: Sequence[Per]) -> list[Edit]:
        texts = {kind: [f"`{kind}`: {descriptions[kind]}"] for kind in self.examples if kind in descriptions}
        return list(self._edits(DESCRIPTIONS, texts, ways))

    def shown_in(self, edits: Sequence[Edit]) -> frozenset[str]:
        """The ids of the samples whose answers these edits hold."""
        texts = [edit.text for edit in edits if edit.is_examples]
        samples = (sample for own in self.examples.values() for sample in own)
        return frozenset(sample.id for sample in samples if any(self._shown(sample) in text for text in texts))

    @property
    def _whole_chars(self) -> int:
        return self.limit // 5

    @cached_property
    def _tool_sets(self) -> Counter[frozenset[str]]:
        return Counter(frozenset(map(tool_name, trajectory.tools)) for trajectory in self.train)

    def _shown(self, sample: Sample) -> str:
        return show_example(sample, self.layout, self._whole_chars)

    def _for_any_turn(self) -> list[str]:
        """Examples that every turn gets where many turns are of rare kinds, which have little of their own to show."""
        rare = sum(kind.count for kind in self.kinds if kind.count < _RARE)
        if rare < _MANY_RARE * sum(kind.count for kind in self.kinds):
            return []
        texts = [self._shown(self.examples[kind.name][0]) for kind in self.kinds[:_FOR_ANY_TURN]]
        return [text for text in texts if len(text) <= self.limit // (2 * _FOR_ANY_TURN)]

    def _edits(
        self, block: str, texts: Mapping[str, Sequence[str]], ways: Sequence[Per], general: Sequence[str] = ()
    ) -> Iterator[Edit]:
        opening = _OPENINGS[block]
        room = self.limit - len(opening) - len(_GAP)
        for_all = self._fitted(texts, "all", room)
        for per in ways:
            parts = for_all if per == "all" else self._fitted(texts, per, room)
            if per == "turn" and general:
                own = {kind: [text for text in texts[kind] if text not in general] for kind in texts}
                first = Part(_GAP.join(general))
                parts = (first, *self._fitted(own, per, room - len(first.text) - len(_GAP)))
            kinds = tuple(part.action_kind for part in parts if part.action_kind)
            if not parts or not self._differs(per, parts, for_all):
                continue
            yield Edit(
                "add",
                _GAP.join([opening, *(part.text for part in parts)]),
                block,
                AFTER_HISTORY if self.after_history or (per == "turn" and self._has_long_histories) else SECTION,
                reason=_reason(block, per, len(kinds)),
                source="notes",
                when=kinds if parts[0].action_kind else (),
                parts=parts,
                per=per,
                request_chars=len(opening) + round(self._request_chars(per, parts)),
            )

    def _fitted(self, texts: Mapping[str, Sequence[str]], per: Per, room: int) -> tuple[Part, ...]:
        """The texts that fit, as a part for each kind, so that no request gets more than `room` characters.

        A common kind gets more texts, but a rare kind's first text is chosen early.
        """
        counts = {kind.name: kind.count for kind in self.kinds}
        queue = [(kind, number) for kind, own in texts.items() for number in range(len(own))]
        queue.sort(key=lambda entry: (entry[1] + 0.5) ** 2 / counts[entry[0]])
        used: Counter[object] = Counter()
        chosen: dict[str, list[str]] = {kind: [] for kind in texts}
        for kind, number in queue:
            text, requests = texts[kind][number], self._requests_with(kind, per)
            size = len(text) + len(_GAP)
            if requests and len(chosen[kind]) == number and all(used[each] + size <= room for each in requests):
                used.update(dict.fromkeys(requests, size))
                chosen[kind].append(text)
        # The most typical stands last, nearest to the question.
        return tuple(Part(_GAP.join(reversed(own)), kind) for kind, own in chosen.items() if own)

    def _requests_with(self, kind: str, per: Per) -> list[object]:
        """A key for each sort of request that gets this kind's notes."""
        if per == "trajectory":
            return [tools for tools in self._tool_sets if tool_of(kind) in tools]
        return [kind if per == "turn" else per]

    def _differs(self, per: Per, parts: Sequence[Part], for_all: Sequence[Part]) -> bool:
        """Whether it is worth testing beside the notes for all."""
        if per == "turn":
            return len(self.kinds) > 1
        if per == "trajectory":
            whole = min(sum(len(part.text) for part in parts), 2 * sum(len(part.text) for part in for_all))
            return len(self._tool_sets) > 1 and self._request_chars(per, parts) < _SAVING * whole
        return True

    def _request_chars(self, per: Per, parts: Sequence[Part]) -> float:
        sizes = {part.action_kind: len(part.text) + len(_GAP) for part in parts}
        if per == "turn":
            own = fmean([sizes.get(kind.name, 0) for kind in self.kinds], [kind.count for kind in self.kinds])
            return own + sizes.get("", 0)
        if per == "trajectory":
            totals = [sum(size for kind, size in sizes.items() if tool_of(kind) in own) for own in self._tool_sets]
            return fmean(totals, list(self._tool_sets.values()))
        return sum(sizes.values())

    @cached_property
    def _has_long_histories(self) -> bool:
        """Whether histories are so long that notes for the turn must follow them, to keep the prefix cache."""
        lengths = (sum(len(turn.action) + len(turn.observation) for turn in each.turns[:-1]) for each in self.train)
        return fmean(lengths) / 2 > LONG_HISTORY


def _reason(block: str, per: Per, kinds: int) -> str:
    what = "Real examples" if block == EXAMPLES else WRITTEN
    which = {"all": "all of them", "trajectory": "those for its tools", "turn": "those for its action"}[per]
    return f"{what} for {kinds} kind{'s' * (kinds > 1)} of action, from train. A request gets {which}."
