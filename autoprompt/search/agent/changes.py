"""From the changes that the agent writes to edits of the seed."""

import re
from dataclasses import replace
from typing import Any

from autoprompt.data.layout import ANSWER_TAG
from autoprompt.prompts.edits import WHOLE, Edit, Part
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.parsing import parse_template
from autoprompt.search.agent.cases import Case
from autoprompt.search.edit_pool import EditPool

LEAST_PARTS = 3
"""Paragraphs or bullets that make an edit a bundle."""
_BARE_HEADING = re.compile(r"#{1,6} [^\n]*")


def as_rule(pool: EditPool, rule: Any, failure: Case) -> Edit:
    from autoprompt.search.agent.signatures import as_triggers

    # A small model also copies the examples' triggers, or a word of the observation.
    when = tuple(text for text in as_triggers(rule.get("when")) if text in failure.sample.action)
    return Edit("add", rule.instruction.strip(), section=pool.guards.open_section, reason=rule.mistake, when=when)


def as_edit(pool: EditPool, change: Any) -> Edit:
    edit = _placed(pool, change)
    return replace(edit, parts=_parts(edit.text))


def _placed(pool: EditPool, change: Any) -> Edit:
    target = _name_in(pool, change.target)
    edit = Edit(change.kind, change.text.strip(), reason=change.reason, when=tuple(getattr(change, "when", ())))
    if change.kind == "delete":
        return replace(edit, text="", block=target)
    earlier = _tried(pool, _name_in(pool, change.replaces))
    if earlier is None and change.kind == "replace":
        earlier = _tried(pool, target)
    if earlier:
        return _rewording(pool, edit, earlier)
    block = next((block for block in pool.seed.blocks if block.id == target), None)
    section = (block.heading or block.section) if block else target.partition(".")[0]
    if change.kind == "add":
        may_choose = section in pool.seed.sections and pool.guards.placement == "system"
        return replace(edit, section=section if may_choose and section != "task" else pool.guards.open_section)
    if change.kind == "rewrite":
        return _with_heading(pool, replace(edit, section=section))
    return replace(edit, block=target)


def _with_heading(pool: EditPool, edit: Edit) -> Edit:
    """A rewritten section keeps its heading, unless it brings one."""
    old = edit.touches(pool.seed)
    if edit.section == WHOLE or not old or old[0].heading != edit.section or edit.text.startswith("#") or not edit.text:
        return edit
    heading = old[0].text.strip().partition("\n")[0]
    return replace(edit, text=f"{heading}\n\n{edit.text}")


def _parts(text: str) -> tuple[Part, ...]:
    """Its paragraphs and bullets, but for those that a prompt cannot do without."""
    blocks = [block for block in parse_template(escape(text)).blocks if not block.is_separator]
    texts = [block.text for block in blocks if not _BARE_HEADING.fullmatch(block.text) and ANSWER_TAG not in block.text]
    return tuple(map(Part, dict.fromkeys(texts))) if len(texts) >= LEAST_PARTS else ()


def _name_in(pool: EditPool, written: str) -> str:
    """A section, a block or an edit, as the template spells it."""
    wanted = written.strip(" []`").removeprefix("added by edit ").removesuffix(", fixed").lower()
    names = (*pool.seed.sections, *(block.id for block in pool.seed.blocks))
    return next((name for name in names if name.lower() == wanted), wanted)


def _tried(pool: EditPool, name: str) -> Edit | None:
    """An earlier edit, by its id or that of the block which it adds. Retrieval and notes cannot be reworded."""
    edit = pool.edits.get(name.removeprefix("new."))
    return edit if edit and edit.kind != "retrieve" and edit.source != "notes" and not edit.part_of else None


def _rewording(pool: EditPool, edit: Edit, earlier: Edit) -> Edit:
    """`edit` in the place of `earlier`, so that the two are alternatives."""
    if earlier.kind == "add":
        return replace(edit, kind="add", block=min(earlier.claims(pool.seed)), section=earlier.section)
    if earlier.kind == "rewrite":
        return _with_heading(pool, replace(edit, kind="rewrite", block=earlier.id, section=earlier.section))
    return replace(edit, kind="replace", block=earlier.block)
