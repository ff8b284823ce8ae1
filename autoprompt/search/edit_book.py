"""The edits of one search: those let in, and those refused."""

from collections.abc import Iterable

from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.template import Template
from autoprompt.run.result import EditEffect, Refusal
from autoprompt.search.problem import Mix, Option, Standing


class EditBook:
    def __init__(self, guards: Guards) -> None:
        self.guards, self.seed = guards, guards.seed
        self.edits: dict[str, Edit] = {}
        self.refused: list[Refusal] = []

    def admit(self, edits: Iterable[Edit], room: int | None = None) -> tuple[Option, ...]:
        """The first `room` edits that pass the guards, as options for the search."""
        options: list[Option] = []
        for edit in edits:
            if len(options) == room:
                break
            if reason := self.guards.refusal(edit, list(self.edits.values())):
                self.refused.append(Refusal(text=self.describe(edit), reason=reason, source=edit.source))
            else:
                self.edits[edit.id] = edit
                options.append(Option(edit.id, self._size(edit), edit.claims(self.seed)))
        return tuple(options)

    def template(self, mix: Mix) -> Template:
        return apply_edits(self.seed, [edit for name, edit in self.edits.items() if name in mix])

    def best(self, standing: Standing) -> Template:
        return self.template(self._fitting(standing))

    def describe(self, edit: Edit) -> str:
        """The text that the edit adds, or else what it removes."""
        if edit.retrieval:
            return f"Show {edit.retrieval.count} similar turns from train, chosen once per {edit.retrieval.per}."
        if edit.kind == "delete":
            return "\n".join(block.text for block in edit.touches(self.seed)) or edit.block
        return edit.text

    def table(self, standing: Standing | None, style: str | None = None) -> tuple[EditEffect, ...]:
        """Every admitted edit with its effect, the most helpful first."""
        effects = {effect.id: effect for effect in standing.effects} if standing else {}
        crowded_out = standing.best - self._fitting(standing) if standing else ()
        rows = []
        for name, edit in self.edits.items():
            row = EditEffect(
                id=name, kind=edit.kind, source=edit.source, text=self.describe(edit), reason=edit.reason, style=style
            )
            if effect := effects.get(name):
                measured = {"effect": effect.estimate, "interval": effect.interval} if effect.samples else {}
                state = "dropped" if name in crowded_out else effect.state
                row = row.model_copy(update={"state": state, "samples": effect.samples, **measured})
            rows.append(row)
        return tuple(sorted(rows, key=lambda row: (row.effect is None, -(row.effect or 0))))

    def _fitting(self, standing: Standing) -> Mix:
        """The best mix. Edits that each fit `max_prompt_chars` may pass it together, and then the weakest leave."""
        effects = {effect.id: effect.estimate for effect in standing.effects}
        kept = standing.best
        while self.guards.too_long(self.template(kept)):
            kept -= {min(kept, key=lambda name: (self._size(self.edits[name]) <= 0, effects.get(name, 0), name))}
        return kept

    def _size(self, edit: Edit) -> int:
        retrieved = 300 * edit.retrieval.count if edit.retrieval else 0  # a usual turn's length
        return apply_edits(self.seed, [edit]).length - self.seed.length + retrieved
