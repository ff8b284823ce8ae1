"""The edits of one search: those let in, and those refused."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from autoprompt.prompts.edits import PROPOSED, Edit, apply_edits
from autoprompt.prompts.guards import Guards, brings_back
from autoprompt.prompts.template import Template
from autoprompt.run.result import EditEffect, Refusal
from autoprompt.search.problem import Candidate, EditRef, Pin, Rollout, SearchState


@dataclass(frozen=True)
class Screened:
    """Proposals after the guards and the user's review."""

    admitted: tuple[Edit, ...]
    refused: tuple[Refusal, ...]
    dropped: tuple[Edit, ...] = ()
    """Those that the user refused or reworded. They stay out for good."""


@dataclass(frozen=True)
class Carried:
    """What a search takes over from an earlier run."""

    edits: tuple[Edit, ...] = ()
    asked: dict[str, tuple[int, int]] = field(default_factory=dict)
    """Each edit's `EditRef.asked`."""
    kept: tuple[str, ...] = ()
    dropped: tuple[Edit, ...] = ()
    """Some may be among `edits`, since the evidence on the others rests on them."""
    rollouts: tuple[Rollout, ...] = ()
    """Comparisons, two by two."""
    scores: tuple[tuple[float | None, ...], ...] = ()
    mix: tuple[str, ...] | None = None
    """The best candidate, where there is to be no search."""


class EditPool:
    def __init__(self, guards: Guards) -> None:
        self.guards, self.seed = guards, guards.seed
        self.edits: dict[str, Edit] = {}
        self.refused: list[Refusal] = []
        self.kept: frozenset[str] = frozenset()
        """The edits that the user keeps in every candidate. `dropped` are those that the user keeps out."""
        self.dropped: dict[str, Edit] = {}
        self.breaking: dict[str, tuple[str, ...]] = {}
        """Edits that were taken out of the best, with the protected samples that each breaks."""
        self._carried = Carried()

    def take_over(self, carried: Carried) -> None:
        self._carried, self.kept = carried, frozenset(carried.kept)
        self.add(Screened(carried.edits, (), carried.dropped))

    def screen(self, edits: Iterable[Edit], room: int | None = None) -> Screened:
        """The first `room` edits that pass the guards, and why the others before them did not."""
        admitted: list[Edit] = []
        refused = []
        for edit in edits:
            if len(admitted) == room:
                break
            if edit.id in self.edits and edit.source not in PROPOSED:  # it was carried over
                continue
            if reason := self.why_dropped(edit) or self.guards.refusal(edit, [*self.edits.values(), *admitted]):
                refused.append(Refusal(text=self.describe(edit), reason=reason, source=edit.source))
            else:
                admitted.append(edit)
        return Screened(tuple(admitted), tuple(refused))

    def why_dropped(self, edit: Edit) -> str | None:
        for name, dropped in self.dropped.items():
            if brings_back(edit, dropped):
                return f"it brings back edit {name}, which the user dropped"
        return None

    def add(self, screened: Screened) -> list[str]:
        self.edits |= {edit.id: edit for edit in screened.admitted}
        self.dropped |= {edit.id: edit for edit in screened.dropped}
        self.refused += screened.refused
        return [edit.id for edit in screened.admitted]

    def reference(self, name: str) -> EditRef:
        edit = self.edits[name]
        return EditRef(
            name,
            self._size(edit),
            edit.claims(self.seed),
            bundle=edit.bundle,
            part_of=edit.part_of,
            is_evidence=edit.is_examples,
            pin=self._pin(edit),
            asked=self._carried.asked.get(name),
        )

    def mix(self, base: Iterable[str], added: Iterable[str], removed: Iterable[str]) -> Candidate:
        """`base` with edits added and removed. An added edit takes the place of its alternatives."""
        claimed = {block for name in added for block in self.edits[name].claims(self.seed)}
        others = (name for name in base if claimed.isdisjoint(self.edits[name].claims(self.seed)))
        return frozenset({*others, *added} - set(removed))

    def template(self, candidate: Candidate) -> Template:
        return apply_edits(self.seed, [edit for name, edit in self.edits.items() if name in candidate])

    def best(self, state: SearchState) -> Template:
        return self.template(self.fitting(state))

    def describe(self, edit: Edit) -> str:
        """The text that the edit adds, or else what it removes."""
        if edit.retrieval:
            return f"Show {edit.retrieval.count} similar turns from train, chosen once per {edit.retrieval.per}."
        if edit.kind == "delete" and not edit.part_of:
            return self.old_text(edit) or edit.block
        return edit.text

    def old_text(self, edit: Edit) -> str:
        """The seed's text that the edit replaces or removes."""
        return "\n".join(block.text for block in edit.touches(self.seed))

    def table(self, state: SearchState | None, style: str | None = None) -> tuple[EditEffect, ...]:
        """Every admitted edit with its effect, the most helpful first."""
        effects = {effect.id: effect for effect in state.effects} if state else {}
        crowded_out = state.best - self.fitting(state) if state else ()
        carried = {edit.id for edit in self._carried.edits}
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
                overruled=name in self.kept or name in self.dropped,
                carried=name in carried,
                breaks=self.breaking.get(name, ()),
            )
            if effect := effects.get(name):
                measured = {"effect": effect.estimate, "interval": effect.interval} if effect.samples else {}
                fate = "dropped" if name in crowded_out else effect.state
                row = row.model_copy(update={"state": fate, "samples": effect.samples, **measured})
            rows.append(row)
        return tuple(sorted(rows, key=lambda row: (row.effect is None, -(row.effect or 0))))

    def fitting(self, state: SearchState) -> Candidate:
        """The best candidate as it can be used: within `max_prompt_chars`, which the weakest edits leave to meet,
        and without those that break a protected case."""
        effects = {effect.id: effect.estimate for effect in state.effects}
        bundles = {"", *(self.edits[name].bundle for name in state.best)}
        best = frozenset(name for name in state.best if self.edits[name].part_of in bundles)

        def claim_to_stay(name: str) -> tuple[bool, bool, float, str]:
            return name in self.kept, self._size(self.edits[name]) <= 0, effects.get(name, 0), name

        while self.guards.too_long(self.template(best)):
            best -= {min(best, key=claim_to_stay)}
        return best - self.breaking.keys()

    def _pin(self, edit: Edit) -> Pin:
        if self._carried.mix is not None:
            return "in" if edit.id in self._carried.mix else "out"
        if edit.id in self.kept:
            return "in"
        wholes = {name for name, each in self.edits.items() if each.bundle == edit.part_of} if edit.part_of else None
        has_no_whole = wholes is not None and wholes <= self.dropped.keys()
        # The user's own wording may well hold the one that it replaced.
        is_dropped = edit.id in self.dropped or (edit.source != "reworded" and self.why_dropped(edit))
        return "out" if is_dropped or has_no_whole else None

    def _size(self, edit: Edit) -> int:
        """Characters added. Leaving a part out counts as no saving, since a dozen such ties could add up to a loss."""
        if edit.request_chars is not None:
            return edit.request_chars
        retrieved = 300 * edit.retrieval.count if edit.retrieval else 0  # a usual turn's length
        return apply_edits(self.seed, [edit]).length - self.seed.length + retrieved
