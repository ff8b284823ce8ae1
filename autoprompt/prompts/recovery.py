"""Reading a row's slots back out of its own system prompt."""

from collections.abc import Mapping
from itertools import combinations
from typing import Any

from autoprompt.prompts.template import SLOTS, Template

_MARK = "\0"


def recover_slots(template: Template, values: Mapping[str, Any], prompt: str) -> dict[str, Any] | None:
    """Values for which `template` renders as `prompt`, outer white space apart; None if there are none."""
    used = [slot for slot in SLOTS if slot in template.names]
    # An empty slot can take its heading with it, so each choice of filled slots has its own frame.
    for count in range(len(used), -1, -1):
        for filled in combinations(used, count):
            for inferred in (False, True):
                known = {**values, **dict.fromkeys(SLOTS, ""), "tools_inferred": inferred}
                frame = template.render(known | {slot: f"{_MARK}{slot}{_MARK}" for slot in filled})
                found = _match(frame.strip().split(_MARK), prompt.strip())
                if found is not None and template.render(known | found).strip() == prompt.strip():
                    return known | found
    return None


def _match(pieces: list[str], prompt: str) -> dict[str, str] | None:
    """`pieces` is text, slot, text, …, text. An empty slot at either end has taken its white space with it."""
    head, tail = pieces[0].rstrip(), pieces[-1].lstrip()
    if not prompt.startswith(head) or not prompt.endswith(tail):
        return None
    found, at = {}, len(pieces[0])
    for n in range(1, len(pieces), 2):
        end = (
            len(prompt) - len(pieces[-1])
            if n == len(pieces) - 2
            else prompt.find(pieces[n + 1].rstrip() or pieces[n + 1], at)
        )
        if end < 0:
            return None
        found[pieces[n]], at = prompt[at:end], end + len(pieces[n + 1])
    return found
