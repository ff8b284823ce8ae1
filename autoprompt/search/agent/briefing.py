"""What the agent reads of the prompt: its blocks, the places that an edit can name, and the edits tried so far."""

import json
from collections.abc import Collection, Sequence

from autoprompt.notes.offers import WRITTEN
from autoprompt.prompts.blocks import FURTHER_RULES
from autoprompt.prompts.edits import WHOLE, Edit
from autoprompt.prompts.excerpts import clip, share_out
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Block, Template
from autoprompt.run.result import EditEffect, Refusal
from autoprompt.search.edit_pool import EditPool

_AFTER_HISTORY = "(The system prompt stays as it is. What you add is sent after the history and the latest action.)"
_LEAST_CHARS = 80
_REFUSALS = 12
_REFUSED_CHARS = 400


def show_prompt(template: Template, guards: Guards, limit: int, added: Sequence[Edit] = ()) -> str:
    """Long blocks are cut first, so that as many as can be stay whole. `added` are the edits that it holds."""
    blocks = [block for block in template.blocks if not block.is_separator]
    by_block = {edit.added.id: edit for edit in added if edit.kind == "add"}
    texts = [_text_of(block, by_block.get(block.id)) for block in blocks]
    labels = [_label(block, by_block.get(block.id), guards) for block in blocks]
    shares = share_out(list(map(len, texts)), limit - sum(len(label) + 3 for label in labels))
    lines = [
        f"{label}\n{clip(text, max(n, _LEAST_CHARS))}" for label, text, n in zip(labels, texts, shares, strict=True)
    ]
    if guards.placement == "after_history":
        lines.append(_AFTER_HISTORY)
    return "\n\n".join(lines) or "(Empty so far. What you add follows each case's own system prompt.)"


def _label(block: Block, edit: Edit | None, guards: Guards) -> str:
    if edit:
        return f"[added by edit {edit.id}]"
    return f"[{block.id}{', fixed' if _is_fixed(block, guards) else ''}]"


def _text_of(block: Block, edit: Edit | None) -> str:
    """A block's text. Notes would fill the room, so only their reason is shown: the agent reads the logs anyway."""
    if edit and edit.source == "notes":
        return f"({edit.reason})"
    return block.text


def _is_fixed(block: Block, guards: Guards) -> bool:
    return not block.literal or block.is_in(guards.fixed)


def show_targets(guards: Guards) -> str:
    """The places that each kind of edit can name, as far as the guards will let it through."""
    seed = guards.seed
    lines = [f"add: `{guards.open_section}`, for a general rule"]
    sections = []
    for name in seed.sections:
        own = [block for block in seed.blocks if block.is_in([name]) and not block.is_separator]
        is_split = name == "task" and any(block.heading for block in own)
        if own and not is_split and not any(block.is_in(guards.fixed) for block in own):
            span = own[0].id if len(own) == 1 else f"{own[0].id} to {own[-1].id}"
            sections.append((name, span, any(block.literal for block in own)))
    others = [f"`{name}` ({span})" for name, span, _ in sections if name not in (guards.open_section, FURTHER_RULES)]
    if others:
        lines[0] += f"; or the end of a section: {', '.join(others)}"
    rewrites = [f"`{name}`" for name, _, has_text in sections if has_text]
    whole = Edit("rewrite", section=WHOLE).touches(seed)
    if whole and not any(block.is_in(guards.fixed) for block in whole):
        rewrites.append(f"`{WHOLE}` (the whole prompt; its fixed blocks stay where they are)")
    if rewrites:
        lines.append(f"rewrite: {', '.join(rewrites)}")
    if any(block.heading for block in seed.blocks):
        lines.append("A section ends at the next heading of any level. A rewrite keeps its heading, or brings its own.")
    if any(not _is_fixed(block, guards) for block in seed.blocks):
        lines.append("replace, delete: the id of any block that is not fixed")
    if guards.max_edit_chars:
        lines.append(f"A text may have {guards.max_edit_chars} characters, and as many more as it replaces.")
    return "\n".join(lines)


def show_tried(pool: EditPool, rows: Sequence[EditEffect], limit: int, in_prompt: Collection[str] = ()) -> str:
    """The edits `in_prompt` come first, and long texts are cut before any edit is left out."""
    rows = sorted((row for row in rows if row.source != "demonstration"), key=lambda row: row.id not in in_prompt)
    entries = [(_about(row, pool.edits[row.id], row.id in in_prompt), _wording(row, rows)) for row in rows]
    first = sum(row.id in in_prompt for row in rows)
    refused = [refusal for refusal in pool.refused if refusal.source not in ("demonstration", "notes")]
    entries[first:first] = map(_refused, reversed(refused[-_REFUSALS:]))
    shares = share_out([len(text) for _, text in entries], limit - sum(len(about) + 3 for about, _ in entries))
    lines = [f"{about}: {_line(text, max(n, _LEAST_CHARS))}" for (about, text), n in zip(entries, shares, strict=True)]
    return clip("\n".join(lines), limit) or "None."


def _about(row: EditEffect, edit: Edit, is_in_prompt: bool) -> str:
    effect = "not measured yet" if row.effect is None else f"{row.effect:+.1f}"
    target = edit.part_of or (edit.section if edit.kind in ("add", "rewrite") else edit.block)
    state = f"{row.state} by the user, for good" if row.overruled else row.state
    place = "" if edit.source == "notes" else f" at {target}"
    when = f", when {_line(json.dumps(row.when, ensure_ascii=False))}" if row.when and edit.source != "notes" else ""
    in_prompt = "in the prompt, " if is_in_prompt else ""
    return f"- {row.id} ({in_prompt}{row.kind}{place}, {state}, {effect}{when})"


def _wording(row: EditEffect, rows: Sequence[EditEffect]) -> str:
    """The agent's own notes are shown once, so that it does not write them again as rules."""
    written = [each for each in rows if each.source == "notes" and each.kind == "add" and WRITTEN in each.reason]
    return f"{row.reason} {row.text}" if written and row is written[0] else row.title


def _refused(refusal: Refusal) -> tuple[str, str]:
    return f"- refused, because {refusal.reason}", clip(refusal.text, _REFUSED_CHARS)


def _line(text: str, limit: int = _REFUSED_CHARS) -> str:
    return " ".join(clip(text, limit).split())
