"""Changes to a template. They hold literal text, and combine in the order in which they were made."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from autoprompt.data.kinds import tool_of
from autoprompt.files import digest
from autoprompt.prompts.blocks import append, index_of, remove
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import ACTION_KIND, AFTER_HISTORY, Block, Retrieval, Template

Kind = Literal["add", "replace", "delete", "rewrite", "retrieve"]
Source = Literal["idea", "agent", "demonstration", "ablation", "proposer", "notes", "reworded"]
Per = Literal["all", "trajectory", "turn"]
PROPOSED = ("agent", "proposer")
"""The sources that are asked for edits during a search."""
WHOLE = "all"
"""The section of a `rewrite` of the whole system prompt."""
EXAMPLES, DESCRIPTIONS = "notes.examples", "notes.descriptions"
"""The blocks that notes add. The ways to offer one block are alternatives."""

_BULLETS = re.compile(r"- .*(\n(- .*| .*|))*")
_RETRIEVED = "{% if demonstrations %}\nExamples from this environment:\n\n{{ demonstrations }}\n{% endif %}"
_RETRIEVED_IN_TASK = _RETRIEVED.replace(" from this environment", "")
# Without it, a model would read what follows a plain turn as more of the action.
_GUIDANCE = Block("heading", AFTER_HISTORY, "**Guidance for your answer to the action above (not part of it):**")


@dataclass(frozen=True)
class Part:
    """A piece of a bundle's text that can be left out."""

    text: str
    action_kind: str = ""
    """The kind of action that it is about, if it is a note."""


@dataclass(frozen=True)
class Edit:
    kind: Kind
    text: str = ""
    block: str = ""
    """What `replace` and `delete` change. For `add`: an added block that this one is an alternative to. For
    `rewrite`: the edit that this one rewords."""
    section: str = "task"
    """Where `add` goes, and what `rewrite` replaces the plain text of."""
    reason: str = ""
    source: Source = "agent"
    retrieval: Retrieval | None = None
    when: tuple[str, ...] = ()
    """It is expected to matter where the action holds one of these texts. For notes they are kinds of action."""
    parts: tuple[Part, ...] = ()
    """Of a bundle: an edit that is tested as a whole, and then without each of these."""
    part_of: str = ""
    """For a `delete` of one part: the bundle's name."""
    per: Per = "all"
    """Which notes a request gets: all, those for its trajectory's tools, or those for its action's kind."""
    request_chars: int | None = None
    """What it adds to the average request, where that is not its whole text."""

    @cached_property
    def id(self) -> str:
        return digest(self.kind, self.text, self.block, self.section, *([self.per] if self.per != "all" else []))[:8]

    @cached_property
    def added(self) -> Block:
        """The block that an `add` brings. Thousands of candidates may hold it."""
        return Block(self.block or f"new.{self.id}", self.section, self._source())

    @property
    def is_examples(self) -> bool:
        return self.source == "notes" and self.block == EXAMPLES

    def touches(self, template: Template) -> tuple[Block, ...]:
        """The blocks whose text it removes."""
        if self.kind == "rewrite":
            return _rewritten(template, self.section)
        return tuple(block for block in template.blocks if block.id == self.block and self.kind != "add")

    def is_after_history(self, template: Template) -> bool:
        """It changes only what follows the history."""
        if self.kind in ("replace", "delete"):
            return bool(self.touches(template.after_history_part))
        return self.section == AFTER_HISTORY or (self.kind == "retrieve" and template.retrieves_after_history)

    def claims(self, template: Template) -> frozenset[str]:
        """The ids of the blocks that it changes or adds. Edits that claim one block are alternatives."""
        touched = () if self.kind == "add" else self.touches(template)
        return frozenset(block.id for block in touched) or frozenset({self.added.id})

    @property
    def bundle(self) -> str:
        """The name that its removals go by. The ways to offer the same notes share one, and so their removals."""
        if not self.parts:
            return ""
        return self.block if self.source == "notes" else self.id

    def removals(self) -> list["Edit"]:
        """For each part, the edit that leaves it out."""
        if self.source == "notes":
            parts = [(part.action_kind, part) for part in self.parts if part.action_kind]
            reason = "Leaves its examples out." if self.is_examples else "Leaves the optimizer's note on it out."
            removal = Edit("delete", reason=reason, source="notes", part_of=self.bundle)
            return [replace(removal, text=p.text, block=f"{self.bundle}.{kind}", when=(kind,)) for kind, p in parts]
        reason = f"Leaves this part out of edit {self.id}."
        removal = Edit("delete", reason=reason, source="ablation", when=self.when, part_of=self.bundle)
        return [replace(removal, text=part.text, block=f"{self.id}.{n}") for n, part in enumerate(self.parts, 1)]

    def without(self, removals: Sequence["Edit"]) -> "Edit":
        if self.source == "notes":
            kept = tuple(part for part in self.parts if all((part.action_kind,) != each.when for each in removals))
        else:
            kept = tuple(part for part in self.parts if all(part.text != each.text for each in removals))
        text = self.text
        for part in (part for part in self.parts if part not in kept):
            text = re.sub(rf"(?m)^{re.escape(part.text)}(\n+|\Z)", "", text, count=1)
        return replace(self, text=text.strip(), parts=kept)

    def _source(self) -> str:
        if self.per == "all" or not self.parts:
            return escape(self.text)
        opening = escape(self.text[: self.text.index(self.parts[0].text)])
        # A turn that gets no note gets no opening either.
        in_each = opening if self.per == "turn" and self.parts[0].action_kind else ""
        pieces = [] if in_each else [opening]
        for part in self.parts:
            text = f"{in_each}{escape(part.text)}\n\n"
            if not part.action_kind:
                pieces.append(text)
            elif self.per == "turn":
                pieces.append(f"{{% if {ACTION_KIND} == {_quoted(part.action_kind)} %}}\n{text[:-1]}{{% endif %}}\n")
            else:
                pieces.append(f"{{% if {_quoted(tool_of(part.action_kind))} in tool_names %}}\n{text}{{% endif %}}\n")
        return "".join(pieces).rstrip("\n")


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)


def _rewritten(template: Template, section: str) -> tuple[Block, ...]:
    if section != WHOLE:
        return tuple(b for b in template.blocks if b.is_in([section]) and b.literal and not b.is_separator)
    # A slot keeps the text that introduces it.
    blocks = template.system_part.blocks
    with_slots = {block.heading for block in blocks if block.heading and not block.literal}
    return tuple(block for block in blocks if block.literal and block.heading not in with_slots)


def one_rule_each(edit: Edit) -> list[Edit]:
    """An added list of bare bullets as an edit for each, since a weak rule would otherwise ride on a strong one."""
    is_new_rule = edit.kind == "add" and not edit.block and edit.source == "agent"
    if not is_new_rule or not _BULLETS.fullmatch(edit.text):
        return [edit]
    return [replace(edit, text=text.strip(), parts=()) for text in re.split(r"\n(?=- )", edit.text)]


def apply_edits(template: Template, edits: Iterable[Edit]) -> Template:
    """The template with these edits. They name its own blocks, so no edit changes what another one added."""
    in_system: list[Edit] = []
    after_history: list[Edit] = []
    retrieval = template.retrieval
    for edit in _without_dropped_parts(list(edits)):
        (after_history if edit.is_after_history(template) else in_system).append(edit)
        if edit.kind == "retrieve":
            retrieval = edit.retrieval
    # Rules come before examples, as in a system prompt.
    after_history.sort(key=lambda edit: edit.source in ("demonstration", "notes"))
    ending = _edited(template.after_history_part, after_history)
    if ending and not template.has_after_history:
        ending.insert(0, _GUIDANCE)
    return replace(template, blocks=(*_edited(template.system_part, in_system), *ending), retrieval=retrieval)


def _without_dropped_parts(edits: Sequence[Edit]) -> Sequence[Edit]:
    removals: dict[str, list[Edit]] = {}
    for edit in edits:
        if edit.part_of:
            removals.setdefault(edit.part_of, []).append(edit)
    if not removals:
        return edits
    whole = (edit for edit in edits if not edit.part_of)
    left = [edit.without(removals[edit.bundle]) if edit.bundle in removals else edit for edit in whole]
    return [edit for edit in left if edit.parts or edit.source != "notes"]


def _edited(template: Template, edits: Iterable[Edit]) -> list[Block]:
    blocks = list(template.blocks)
    for edit in edits:
        if edit.kind == "add":
            append(blocks, edit.added)
        elif edit.kind == "retrieve":
            if "demonstrations" not in template.names:
                section = AFTER_HISTORY if edit.section == AFTER_HISTORY else "demonstrations"
                append(blocks, Block("retrieved", section, _RETRIEVED_IN_TASK if template.is_task else _RETRIEVED))
        else:
            old = [block.id for block in edit.touches(template)]
            if edit.kind != "delete":
                at = index_of(blocks, old.pop(0))
                blocks[at] = replace(blocks[at], source=escape(edit.text))
            for name in old:
                remove(blocks, index_of(blocks, name))
    return blocks
