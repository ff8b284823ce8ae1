"""The edits that need no agent: the user's ideas, demonstrations, and the removal of the seed's own rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.data.trajectory import Trajectory
from autoprompt.prompts.demonstrations import fixed_demonstrations
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Retrieval, Template
from autoprompt.search.settings import Search


@dataclass(frozen=True)
class StartingEdits:
    edits: tuple[Edit, ...]
    shown_units: frozenset[str]
    """Train trajectories that a fixed demonstration shows. They are not run, since the prompt holds their answers."""


def starting_edits(search: Search, seed: Template, train: Sequence[Trajectory], random_seed: int) -> StartingEdits:
    guards, wanted = Guards(seed, search.locked), search.demonstrations
    edits = [Edit("add", idea.strip(), section=guards.open_section, source="idea") for idea in search.ideas]
    fixed: dict[str, str] = {}
    if any(not trajectory.unanswered for trajectory in train) and "demonstrations" not in search.locked:
        count = min(wanted.fixed, len({trajectory.unit for trajectory in train}) // 2)
        fixed = fixed_demonstrations(train, count, limit=search.max_edit_chars, seed=random_seed, layout=seed.layout)
        edits += [Edit("add", text, section="demonstrations", source="demonstration") for text in fixed.values()]
        if (
            wanted.retrieved
            and not search.plain_text
            and seed.retrieval != (retrieval := Retrieval(wanted.retrieved, wanted.per))
        ):
            edits.append(Edit("retrieve", section="demonstrations", source="demonstration", retrieval=retrieval))
    if search.ablate:
        rules = [block for block in seed.blocks if re.search(r"(?m)^(?!#).*\w", block.text)]  # not a bare heading
        removals = [Edit("delete", block=block.id, source="ablation") for block in rules]
        edits += [edit for edit in removals if guards.refusal(edit) is None]
    return StartingEdits(tuple(edits), frozenset(fixed))
