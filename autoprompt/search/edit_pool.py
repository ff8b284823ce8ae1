"""The edits of one search: those let in, and those refused."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Template
from autoprompt.run.result import EditEffect, Refusal
from autoprompt.search.problem import Candidate, EditRef, SearchState


@dataclass(frozen=True)
class Screened:
    admitted: tuple[Edit, ...]
    refused: tuple[Refusal, ...]


class EditPool:
    def __init__(self, guards: Guards) -> None:
        self.guards, self.seed = guards, guards.seed
        self.edits: dict[str, Edit] = {}
        self.refused: list[Refusal] = []

    def screen(self, edits: Iterable[Edit], room: int | None = None) -> Screened:
        """The first `room` edits that pass the guards, and why the others before them did not."""
        admitted: list[Edit] = []
        refused = []
        for edit in edits:
            if len(admitted) == room:
                break
            if reason := self.guards.refusal(edit, [*self.edits.values(), *admitted]):
                refused.append(Refusal(text=self.describe(edit), reason=reason, source=edit.source))
            else:
                admitted.append(edit)
        return Screened(tuple(admitted), tuple(refused))

    def add(self, screened: Screened) -> tuple[EditRef, ...]:
        self.edits |= {edit.id: edit for edit in screened.admitted}
        self.refused += screened.refused
        return tuple(map(self._reference, screened.admitted))

    def template(self, candidate: Candidate) -> Template:
        return apply_edits(self.seed, [edit for name, edit in self.edits.items() if name in candidate])

    def best(self, state: SearchState) -> Template:
        return self.template(self._fitting(state))

    def describe(self, edit: Edit) -> str:
        """The text that the edit adds, or else what it removes."""
        if edit.retrieval:
            return f"Show {edit.retrieval.count} similar turns from train, chosen once per {edit.retrieval.per}."
        if edit.kind == "delete" and not edit.part_of:
            return "\n".join(block.text for block in edit.touches(self.seed)) or edit.block
        return edit.text

    def table(self, state: SearchState | None, style: str | None = None) -> tuple[EditEffect, ...]:
        """Every admitted edit with its effect, the most helpful first."""
        effects = {effect.id: effect for effect in state.effects} if state else {}
        crowded_out = state.best - self._fitting(state) if state else ()
        rows = []
        for name, edit in self.edits.items():
            row = EditEffect(
                id=name,
                kind=edit.kind,
                source=edit.source,
                text=self.describe(edit),
                reason=edit.reason,
                style=style,
                when=edit.when,
            )
            if effect := effects.get(name):
                measured = {"effect": effect.estimate, "interval": effect.interval} if effect.samples else {}
                fate = "dropped" if name in crowded_out else effect.state
                row = row.model_copy(update={"state": fate, "samples": effect.samples, **measured})
            rows.append(row)
        return tuple(sorted(rows, key=lambda row: (row.effect is None, -(row.effect or 0))))

    def _fitting(self, state: SearchState) -> Candidate:
        """Edits that each fit `max_prompt_chars` may pass it together, and then the weakest leave the best."""
        effects = {effect.id: effect.estimate for effect in state.effects}
        bundles = {"", *(self.edits[name].bundle for name in state.best)}
        kept = frozenset(name for name in state.best if self.edits[name].part_of in bundles)
        while self.guards.too_long(self.template(kept)):
            kept -= {min(kept, key=lambda name: (self._size(self.edits[name]) <= 0, effects.get(name, 0), name))}
        return kept

    def _reference(self, edit: Edit) -> EditRef:
        reference = EditRef(edit.id, self._size(edit), edit.claims(self.seed), is_evidence=edit.is_examples)
        return replace(reference, bundle=edit.bundle, part_of=edit.part_of)

    def _size(self, edit: Edit) -> int:
        """Leaving a part out counts as no saving. Each might cost a little, and a dozen ties would add up."""
        if edit.request_chars is not None:
            return edit.request_chars
        retrieved = 300 * edit.retrieval.count if edit.retrieval else 0  # a usual turn's length
        return apply_edits(self.seed, [edit]).length - self.seed.length + retrieved
