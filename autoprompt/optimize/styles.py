"""Style directives: each drafts its own template, so that a run ends with a varied set."""

import re
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

import yaml

from autoprompt.files import builtin_root, read_text
from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import Block, Template
from autoprompt.run.result import Refusal
from autoprompt.search.agent.agent import Advice
from autoprompt.search.edit_pool import EditPool

_ATTEMPTS = 3


@dataclass(frozen=True)
class Draft:
    template: Template | None
    """None if every attempt was refused."""
    refused: tuple[Refusal, ...]


def directive(style: str) -> str:
    """A built-in style's directive. Any other text is its own."""
    builtin: dict[str, str] = yaml.safe_load(read_text(builtin_root() / "templates" / "styles.yaml"))
    return builtin.get(style.lower(), style)


async def draft_template(pool: EditPool, ask: Callable[[int], Awaitable[Advice]]) -> Draft:
    """The first draft that passes the guards whole. The agent is told why the last one did not."""
    for attempt in range(_ATTEMPTS):
        advice = await ask(attempt)
        # A section that the style leaves empty, or as it was, stays the seed's.
        edits = [edit for edit in advice.edits if edit.text and edit.text != pool.old_text(edit)]
        refused = len(pool.refused)
        pool.refused += advice.unusable
        pool.edits.clear()
        pool.add(pool.screen(edits or advice.edits[:1]))
        draft = pool.template(frozenset(pool.edits))
        if reason := pool.guards.too_long(draft):
            pool.refused.append(Refusal(text="", reason=reason))
        if len(pool.refused) == refused:
            return Draft(replace(draft, blocks=tuple(_in_blocks(draft, pool.seed))), tuple(pool.refused))
    return Draft(None, tuple(pool.refused))


def _in_blocks(draft: Template, seed: Template) -> Iterator[Block]:
    """A drafted section is split, so that its rules can be edited one by one. The seed's blocks keep their ids."""
    kept = {block.source for block in seed.blocks}
    for block in draft.blocks:
        if block.source in kept:
            yield block
        else:
            for n, part in enumerate(parse_template(block.source + block.gap).blocks, 1):
                yield replace(part, id=f"{block.id}.{n}", section=block.section)


def likeness(template: Template, others: Sequence[Template]) -> float | None:
    """The Jaccard index of word pairs with the nearest other template."""
    own = _word_pairs(template)
    return max((len(own & pairs) / (len(own | pairs) or 1) for pairs in map(_word_pairs, others)), default=None)


def _word_pairs(template: Template) -> set[tuple[str, str]]:
    text = " ".join(block.text for block in template.blocks if block.literal)
    return set(pairwise(re.findall(r"\w+", text.lower())))
