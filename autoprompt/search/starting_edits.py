"""The edits that need no agent: the user's ideas, demonstrations, and the removal of the seed's own rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Trajectory
from autoprompt.errors import InputError
from autoprompt.prompts.demonstrations import fixed_demonstrations
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import AFTER_HISTORY, Retrieval, Template
from autoprompt.search.settings import Idea, Search


@dataclass(frozen=True)
class StartingEdits:
    edits: tuple[Edit, ...]
    shown_units: frozenset[str]
    """Train trajectories that a fixed demonstration shows. They are not run, since the prompt holds their answers."""


def starting_edits(search: Search, seed: Template, train: Sequence[Trajectory], random_seed: int) -> StartingEdits:
    guards, wanted = Guards(seed, search.locked, placement=search.placement), search.demonstrations
    ideas = [Idea(text=idea) if isinstance(idea, str) else idea for idea in search.ideas]
    edits = [Edit("add", i.text.strip(), section=guards.open_section, source="idea", when=i.when) for i in ideas]
    section = AFTER_HISTORY if search.placement == "after_history" else "demonstrations"
    fixed: dict[str, str] = {}
    if any(not trajectory.unanswered for trajectory in train) and "demonstrations" not in search.locked:
        count = min(wanted.fixed, len({trajectory.unit for trajectory in train}) // 2)
        fixed = fixed_demonstrations(train, count, limit=search.max_edit_chars, seed=random_seed, layout=seed.layout)
        edits += [Edit("add", text, section=section, source="demonstration") for text in fixed.values()]
        if (
            wanted.retrieved
            and not search.plain_text
            and seed.retrieval != (retrieval := Retrieval(wanted.retrieved, wanted.per))
        ):
            edits.append(Edit("retrieve", section=section, source="demonstration", retrieval=retrieval))
    if search.ablate:
        rules = [block for block in seed.blocks if re.search(r"(?m)^(?!#).*\w", block.text)]  # not a bare heading
        removals = [Edit("delete", block=block.id, source="ablation") for block in rules]
        edits += [edit for edit in removals if guards.refusal(edit) is None]
    return StartingEdits(tuple(edits), frozenset(fixed))


def check_placement(search: Search, seed: Template) -> None:
    """Refuses what cannot go with `after_history`."""
    if search.placement != "after_history":
        return
    if seed.is_task:
        raise InputError(
            "search.placement: a task's request is its system prompt and its input, and nothing else, so nothing can "
            "follow the history. Remove the key."
        )
    if search.plain_text:
        raise InputError(
            "search.placement: plain text is only a system prompt, and cannot hold what follows the history. "
            "Remove this key or search.plain_text."
        )
    if search.ablate and not seed.has_after_history:
        raise InputError(
            "search.placement: after_history keeps the system prompt as it is, so search.ablate has no rule to "
            "remove. Remove one of the two keys."
        )
