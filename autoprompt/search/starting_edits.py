"""The edits that need no failure: the user's ideas, what `train` teaches, and the removal of the seed's own rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.errors import InputError
from autoprompt.notes.offers import Notes
from autoprompt.prompts.blocks import FURTHER_RULES
from autoprompt.prompts.edits import Edit, Per
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import AFTER_HISTORY, Retrieval, Template
from autoprompt.run.inputs import Domain
from autoprompt.search.settings import Idea, Search

EVALUATIONS_EACH = 30
"""A search is offered one edit from the logs for each so many evaluations, since it could not tell more apart."""
LEAST_OFFERS = 2


@dataclass(frozen=True)
class Demonstration:
    edit: Edit
    unit: str | None = None
    """The train trajectory that it shows. That one is not run, since the prompt holds its answers."""


def asked_edits(search: Search, seed: Template, *, format_1: bool = False) -> tuple[list[Edit], list[Edit]]:
    """The user's ideas, and the removals of the seed's rules."""
    guards = Guards(seed, search.locked, placement=search.placement)
    section = "task" if format_1 and guards.open_section == FURTHER_RULES else guards.open_section
    ideas = [Idea(text=idea) if isinstance(idea, str) else idea for idea in search.ideas]
    added = [Edit("add", idea.text.strip(), section=section, source="idea", when=idea.when) for idea in ideas]
    if not search.ablate:
        return added, []
    rules = [block for block in seed.blocks if re.search(r"(?m)^(?!#).*\w", block.text)]  # not a bare heading
    removals = [Edit("delete", block=block.id, source="ablation") for block in rules]
    return added, [edit for edit in removals if guards.refusal(edit) is None]


def demonstrations(search: Search, seed: Template, domain: Domain, random_seed: int) -> list[Demonstration]:
    train, wanted = domain.splits.train, search.demonstrations
    if all(trajectory.unanswered for trajectory in train) or "demonstrations" in search.locked:
        return []
    section = AFTER_HISTORY if search.placement == "after_history" else "demonstrations"
    count = min(wanted.fixed, len({trajectory.unit for trajectory in train}) // 2)
    write = domain.seed.context.retriever.write_fixed
    fixed = write(count, limit=search.max_edit_chars, seed=random_seed, layout=seed.layout)
    found = [Demonstration(Edit("add", text, section=section, source="demonstration"), u) for u, text in fixed.items()]
    retrieval = Retrieval(wanted.retrieved, wanted.per)
    if wanted.retrieved and not search.plain_text and seed.retrieval != retrieval:
        found.append(Demonstration(Edit("retrieve", section=section, source="demonstration", retrieval=retrieval)))
    return found


def count_starting_edits(search: Search, domain: Domain, random_seed: int) -> int:
    """How many edits a budget must have room for. Notes are not counted, since they make do with what there is."""
    seed = domain.seed.template
    return sum(map(len, asked_edits(search, seed))) + len(demonstrations(search, seed, domain, random_seed))


def notes_of(search: Search, domain: Domain) -> Notes | None:
    """What `train` shows of each kind of action. None in a task, whose inputs have no kinds."""
    seed = domain.seed.template
    if not search.notes or seed.is_task:
        return None
    notes = Notes(domain.splits.train, seed.layout, search.notes_chars, search.placement == "after_history")
    return notes if notes.kinds else None


def ways_to_offer(search: Search) -> list[Per]:
    """The ways in which notes may go into a request, the cheapest first."""
    return ["all"] if search.plain_text else ["turn", "all", "trajectory"]


def example_edits(search: Search, notes: Notes | None) -> list[Edit]:
    """Edits that show real turns. None if the user asked for no demonstrations at all, unless `notes` is set."""
    wants_none = not search.demonstrations.fixed and not search.demonstrations.retrieved
    if notes is None or "demonstrations" in search.locked or (wants_none and "notes" not in search.model_fields_set):
        return []
    return notes.example_edits(ways_to_offer(search))


def affordable(
    search: Search, examples: Sequence[Edit], descriptions: Sequence[Edit], shown: Sequence[Edit], evaluations: int
) -> list[Edit]:
    """The edits from the logs that a search of this size can measure. Demonstrations that were asked for all stay."""
    if not examples:
        return [*descriptions[:LEAST_OFFERS], *shown]
    asked = search.demonstrations.model_fields_set
    kept = [edit for edit in shown if ("retrieved" if edit.retrieval else "fixed") in asked]
    others = [edit for edit in shown if edit not in kept]
    queue = [*examples[:1], *descriptions[:1], *examples[1:], *others, *descriptions[1:2]]
    return [*queue[: max(evaluations // EVALUATIONS_EACH, LEAST_OFFERS)], *kept]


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
