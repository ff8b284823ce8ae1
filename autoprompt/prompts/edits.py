"""Small changes to a template. They hold literal text, and combine in the order in which they were made."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal

from autoprompt.files import digest
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import AFTER_HISTORY, Block, Retrieval, Template

Kind = Literal["add", "replace", "delete", "rewrite", "retrieve"]
Source = Literal["idea", "agent", "demonstration", "ablation", "proposer"]
PROPOSED = ("agent", "proposer")
"""The sources that are asked for edits during a search."""

_RETRIEVED = "{% if demonstrations %}\nExamples from this environment:\n\n{{ demonstrations }}\n{% endif %}"
_RETRIEVED_IN_TASK = _RETRIEVED.replace(" from this environment", "")
# Without it, a model would read what follows a plain turn as more of the action.
_GUIDANCE = Block("heading", AFTER_HISTORY, "**Guidance for your answer to the action above (not part of it):**")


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
    """It is expected to matter where the action holds one of these texts."""

    @cached_property
    def id(self) -> str:
        return digest(self.kind, self.text, self.block, self.section)[:8]

    @cached_property
    def added(self) -> Block:
        """The block that an `add` brings. Thousands of candidates may hold it."""
        return Block(self.block or f"new.{self.id}", self.section, escape(self.text))

    def touches(self, template: Template) -> tuple[Block, ...]:
        """The blocks whose text it removes."""
        if self.kind == "rewrite":
            return tuple(block for block in template.blocks if block.section == self.section and block.literal)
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


def one_rule_each(edit: Edit) -> list[Edit]:
    """An added list of bare bullets as an edit for each, since a weak rule would otherwise ride on a strong one."""
    if (
        edit.kind != "add"
        or edit.block
        or edit.source != "agent"
        or not re.fullmatch(r"- .*(\n(- .*| .*|))*", edit.text)
    ):
        return [edit]
    return [replace(edit, text=text.strip()) for text in re.split(r"\n(?=- )", edit.text)]


def apply_edits(template: Template, edits: Iterable[Edit]) -> Template:
    """Edits name the blocks of `template`, so no edit changes what another one added."""
    in_system: list[Edit] = []
    after_history: list[Edit] = []
    retrieval = template.retrieval
    for edit in edits:
        (after_history if edit.is_after_history(template) else in_system).append(edit)
        if edit.kind == "retrieve":
            retrieval = edit.retrieval
    # Rules come before examples, as in a system prompt.
    after_history.sort(key=lambda edit: edit.source == "demonstration")
    ending = _edited(template.after_history_part, after_history)
    if ending and not template.has_after_history:
        ending.insert(0, _GUIDANCE)
    return replace(template, blocks=(*_edited(template.system_part, in_system), *ending), retrieval=retrieval)


def _edited(template: Template, edits: Iterable[Edit]) -> list[Block]:
    blocks = list(template.blocks)
    for edit in edits:
        if edit.kind == "add":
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


def _append(blocks: list[Block], new: Block) -> None:
    """As a paragraph at the end of its section. A new section goes last."""
    at = next((n for n in range(len(blocks), 0, -1) if blocks[n - 1].section == new.section), len(blocks))
    if at == len(blocks):
        new = Block(new.id, new.section, new.source, blocks[-1].gap if blocks else "")
    if at:  # a closing `-%}` would swallow the gap
        last = blocks[at - 1]
        source = (
            last.source
            if not last.source.endswith("}") or last.literal
            else re.sub(r"-([%}#]\})\Z", r"\1", last.source)
        )
        blocks[at - 1] = Block(last.id, last.section, source, "\n\n")
    blocks.insert(at, new)


def _remove(blocks: list[Block], at: int) -> None:
    gone = blocks.pop(at)
    if at:  # the last bullet of a list hands its blank line to the one before
        gap = gone.gap if at == len(blocks) else max(gone.gap, blocks[at - 1].gap, key=len)
        blocks[at - 1] = replace(blocks[at - 1], gap=gap)
