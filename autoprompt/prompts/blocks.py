"""Putting a block into a template's list and taking one out, with the blank lines around it kept right."""

import re
from collections.abc import Sequence
from dataclasses import replace

from autoprompt.prompts.jinja import names_in
from autoprompt.prompts.template import SLOTS, Block

FURTHER_RULES = "further-rules"
"""The section of an `add` to a prompt whose end is no place for a rule."""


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


def index_of(blocks: list[Block], name: str) -> int:
    return [block.id for block in blocks].index(name)


def _open_further_rules(blocks: list[Block]) -> None:
    """Add the heading "Further rules", if the prompt has other headings and lacks this one."""
    if any(block.heading == FURTHER_RULES for block in blocks):
        return
    marks = (re.match(r"\s*(#+) ", block.source) for block in blocks if block.heading)
    if level := min((mark[1] for mark in marks if mark), default=""):
        title = Block(FURTHER_RULES, "task", f"{level} Further rules", heading=FURTHER_RULES)
        _insert(blocks, place_of_rules(blocks) or len(blocks), title)


def append(blocks: list[Block], new: Block) -> None:
    """Add a block as a paragraph at the end of its section. A new section goes last."""
    if new.section == FURTHER_RULES:
        _open_further_rules(blocks)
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
        source = last.source
        if source.endswith("}") and not last.literal:
            source = re.sub(r"-([%}#]\})\Z", r"\1", source)
        blocks[at - 1] = Block(last.id, last.section, source, "\n\n", last.heading)
    blocks.insert(at, new)


def remove(blocks: list[Block], at: int) -> None:
    gone = blocks.pop(at)
    if at:  # the last bullet of a list hands its blank line to the one before
        gap = gone.gap if at == len(blocks) else max(gone.gap, blocks[at - 1].gap, key=len)
        blocks[at - 1] = replace(blocks[at - 1], gap=gap)
