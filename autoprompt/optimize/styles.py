"""Style directives: each drafts its own template, so that a run ends with a varied set."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import pairwise

import yaml

from autoprompt.data.trajectory import Trajectory
from autoprompt.files import BUILTIN, read_text
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.prompts.parsing import parse_template
from autoprompt.prompts.template import Block, Template
from autoprompt.run.result import Refusal
from autoprompt.search.agent.agent import Agent, recorded
from autoprompt.search.edit_book import EditBook

_ATTEMPTS = 3


def directive(style: str) -> str:
    """A built-in style's directive. Any other text is its own."""
    builtin: dict[str, str] = yaml.safe_load(read_text(BUILTIN / "templates" / "styles.yaml"))
    return builtin.get(style.lower(), style)


async def draft_template(
    agent: Agent, book: EditBook, train: Sequence[Trajectory], ledger: Ledger, step: str
) -> Template | None:
    """The first draft that passes the guards whole. The agent is told why the last one did not."""
    for attempt in range(_ATTEMPTS):
        advice = await recorded(ledger, f"{step}/draft-{attempt}", partial(agent.draft, book, train, attempt))
        # A section that the style leaves empty, or as it was, stays the seed's.
        edits = [e for e in advice.edits if e.text and e.text != "\n".join(b.text for b in e.touches(book.seed))]
        refused = len(book.refused)
        book.refused += advice.unusable
        book.edits.clear()
        book.admit(edits or advice.edits[:1])
        draft = book.template(frozenset(book.edits))
        if reason := book.guards.too_long(draft):
            book.refused.append(Refusal(text="", reason=reason))
        if len(book.refused) == refused:
            return replace(draft, blocks=tuple(_in_blocks(draft, book.seed)))
    return None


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
