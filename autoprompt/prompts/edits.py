"""Changes to a template. They hold literal text, and combine in the order in which they were made."""

import json
import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from autoprompt.data.kinds import tool_of
from autoprompt.files import digest
from autoprompt.prompts.jinja import escape, names_in
from autoprompt.prompts.template import ACTION_KIND, AFTER_HISTORY, SLOTS, Block, Retrieval, Template

Kind = Literal["add", "replace", "delete", "rewrite", "retrieve"]
Source = Literal["idea", "agent", "demonstration", "ablation", "proposer", "notes"]
Per = Literal["all", "trajectory", "turn"]
PROPOSED = ("agent", "proposer")
"""The sources that are asked for edits during a search."""
WHOLE = "all"
"""The section of a `rewrite` of the whole system prompt."""
EXAMPLES, DESCRIPTIONS = "notes.examples", "notes.descriptions"
"""The blocks that notes add. The ways to offer one block are alternatives."""
FURTHER_RULES = "further-rules"
"""The section of an `add` to a prompt whose end is no place for a rule."""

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
        """Edits that claim one block are alternatives."""
        touched = () if self.kind == "add" else self.touches(template)
        return frozenset(block.id for block in touched) or frozenset({self.added.id})

    @property
    def bundle(self) -> str:
        """The name that its removals go by. The ways to offer the same notes share one, and so their removals."""
        return "" if not self.parts else self.block if self.source == "notes" else self.id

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


def place_of_rules(blocks: Sequence[Block]) -> int | None:
    """Where a rule goes in a prompt that marks no sections: before its first slot's section, or in one of its own at
    the end. None where the end of `task` will do."""
    task = [at for at, block in enumerate(blocks) if block.section == "task"]
    slots = [at for at in task if not blocks[at].literal and not names_in(blocks[at].source).isdisjoint(SLOTS)]
    if not slots:
        return task[-1] + 1 if len({blocks[at].heading for at in task} - {""}) > 1 else None
    at = slots[0]
    if heading := blocks[at].heading:
        at = next(at for at in task if blocks[at].heading == heading)
    elif at and blocks[at - 1].source.endswith(":"):
        at -= 1
    return at if at > task[0] else None


def one_rule_each(edit: Edit) -> list[Edit]:
    """An added list of bare bullets as an edit for each, since a weak rule would otherwise ride on a strong one."""
    if (
        edit.kind != "add"
        or edit.block
        or edit.source != "agent"
        or not re.fullmatch(r"- .*(\n(- .*| .*|))*", edit.text)
    ):
        return [edit]
    return [replace(edit, text=text.strip(), parts=()) for text in re.split(r"\n(?=- )", edit.text)]


def apply_edits(template: Template, edits: Iterable[Edit]) -> Template:
    """Edits name the blocks of `template`, so no edit changes what another one added."""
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
            if edit.section == FURTHER_RULES:
                _open_further_rules(blocks)
            _append(blocks, edit.added)
        elif edit.kind == "retrieve":
            if "demonstrations" not in template.names:
                section = AFTER_HISTORY if edit.section == AFTER_HISTORY else "demonstrations"
                _append(blocks, Block("retrieved", section, _RETRIEVED_IN_TASK if template.is_task else _RETRIEVED))
        else:
            old = [block.id for block in edit.touches(template)]
            if edit.kind != "delete":
                at = _index(blocks, old.pop(0))
                blocks[at] = replace(blocks[at], source=escape(edit.text))
            for name in old:
                _remove(blocks, _index(blocks, name))
    return blocks


def _index(blocks: list[Block], name: str) -> int:
    return [block.id for block in blocks].index(name)


def _open_further_rules(blocks: list[Block]) -> None:
    """Under a heading, if the prompt has others."""
    if any(block.heading == FURTHER_RULES for block in blocks):
        return
    marks = (re.match(r"\s*(#+) ", block.source) for block in blocks if block.heading)
    if level := min((mark[1] for mark in marks if mark), default=""):
        title = Block(FURTHER_RULES, "task", f"{level} Further rules", heading=FURTHER_RULES)
        _insert(blocks, place_of_rules(blocks) or len(blocks), title)


def _append(blocks: list[Block], new: Block) -> None:
    """As a paragraph at the end of its section. A new section goes last."""
    own = [at for at, block in enumerate(blocks) if new.section in (block.section, block.heading)]
    if own and blocks[own[-1]].heading == new.section:
        own = [at for at in own if not blocks[at].is_separator] or own
        _insert(blocks, own[-1] + 1, replace(new, section="task", heading=new.section))
    elif new.section == FURTHER_RULES:
        _insert(blocks, place_of_rules(blocks) or len(blocks), replace(new, section="task", heading=FURTHER_RULES))
    else:
        _insert(blocks, own[-1] + 1 if own else len(blocks), new)


def _insert(blocks: list[Block], at: int, new: Block) -> None:
    if at == len(blocks):
        new = Block(new.id, new.section, new.source, blocks[-1].gap if blocks else "", new.heading)
    if at:  # a closing `-%}` would swallow the gap
        last = blocks[at - 1]
        source = (
            last.source
            if not last.source.endswith("}") or last.literal
            else re.sub(r"-([%}#]\})\Z", r"\1", last.source)
        )
        blocks[at - 1] = Block(last.id, last.section, source, "\n\n", last.heading)
    blocks.insert(at, new)


def _remove(blocks: list[Block], at: int) -> None:
    gone = blocks.pop(at)
    if at:  # the last bullet of a list hands its blank line to the one before
        gap = gone.gap if at == len(blocks) else max(gone.gap, blocks[at - 1].gap, key=len)
        blocks[at - 1] = replace(blocks[at - 1], gap=gap)
