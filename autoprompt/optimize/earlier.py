"""`--from`: what a run takes over from an earlier one. It is all recorded, so the earlier folder may then go."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import product
from typing import Any

from autoprompt.data.trajectory import Trajectory, by_unit
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest
from autoprompt.models.entries import to_reply
from autoprompt.optimize.earlier_evidence import SEED, changed_conditions, comparisons, with_evidence
from autoprompt.optimize.prompt_search import prompt_guards
from autoprompt.optimize.steering import Steering
from autoprompt.optimize.styles import Draft
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.guards import Guards, brings_back
from autoprompt.prompts.jinja import escape
from autoprompt.reporting.searches import (
    best_of,
    named_in,
    read_searches,
    require_compatible,
    require_known,
)
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import Journal, dumped, loaded
from autoprompt.run.result import OptimizeResult
from autoprompt.run.session import Session, openings_of, reusable_ledger
from autoprompt.run.stored import load_latest
from autoprompt.run.stored_inputs import read_inputs
from autoprompt.search.edit_pool import Carried, EditPool
from autoprompt.search.problem import Candidate
from autoprompt.search.recorded import RecordedSearch, search_name
from autoprompt.search.settings import Search

EARLIER = "earlier"


@dataclass
class Earlier:
    """What a run records of the runs that it goes on from, apart from each search's `Carried`."""

    seen: list[str] = field(default_factory=list)
    """Hashes of the trajectories that earlier searches have read or measured on."""
    styles: dict[str, str | None] = field(default_factory=dict)
    """The style of each domain's best prompt."""
    dropped: dict[str, tuple[Edit, ...]] = field(default_factory=dict)
    """By domain, also of those that this run lacks."""
    has_edits: bool = False
    first_run: str = ""
    """The id of the run that all of these go on from."""
    warnings: list[str] = field(default_factory=list)


class Handover:
    """Reads the earlier run. Making one raises whatever is wrong with the user's flags."""

    def __init__(self, steering: Steering, experiment: Experiment, inputs: Inputs) -> None:
        if steering.folder is None:
            raise InputError("This run was stopped before it had read the earlier one. Give its --from RUN again.")
        self._steering, self._experiment, self._inputs = steering, experiment, inputs
        self._folder = folder = RunFolder.open(steering.folder)
        result = load_latest(folder.path)
        self._results = result.domains if isinstance(result, OptimizeResult) else {}
        self._steps: dict[str, tuple[Any, Any]] = {}
        with folder.reading_journal() as journal:
            stored = journal.plan(EARLIER) if journal else None
            before = Earlier() if stored is None else loaded(Earlier, stored)
            self.earlier = Earlier(self._seen(before.seen), dropped=before.dropped)
            self.earlier.first_run = before.first_run or folder.manifest().id
            self._searches = read_searches(folder, journal, self._results)
            self._check_names()
            for domain in inputs.domains:
                self._carry_domain(domain, journal)
        if not steering.searches and not self._results:
            raise InputError(f"--no-search: {folder.path} has no best prompt yet. Finish that run first.")

    def record(self, session: Session) -> None:
        """The calls come first, so a run that is killed here takes over the rest when it resumes."""
        openings = openings_of(self._folder, None)
        if self._folder.ledger.is_file():
            with reusable_ledger(self._folder.path) as ledger:
                openings = openings_of(self._folder, ledger)
                # A refusal cost nothing, and the server's context may have been enlarged since.
                for call in (call for call in ledger.calls() if to_reply(call).finish != "too_long"):
                    session.ledger.add_call(replace(call, reused=True))
        steps = {name: (units, None) for name, units in openings.items()} | self._steps
        session.journal.record(steps | {EARLIER: (dumped(Earlier, self.earlier), None)})

    def _seen(self, before: Iterable[str]) -> list[str]:
        """Hashes of all that earlier searches have seen. Raises if the test holds any, as it would not be sealed."""
        folder, domains = self._folder, self._inputs.domains
        if folder.inputs.is_file():
            domains = read_inputs(folder.inputs, folder.experiment()).domains
        elif _data_hashes(self._inputs.hashes) != _data_hashes(folder.manifest().inputs):
            raise InputError(
                f"--from {folder.path}: that run does not hold its data, so nothing shows that the test is still "
                "sealed under other data. Go on from it once with its own data, and add more in the run after that."
            )
        searched = (each for domain in domains for each in (*domain.splits.train, *domain.splits.validation))
        seen = set(before).union(*map(_identities, searched))
        tested = (each for domain in self._inputs.domains for each in domain.splits.test)
        leaked = [trajectory for trajectory in tested if not seen.isdisjoint(_identities(trajectory))]
        if leaked:
            raise InputError(
                f"--from {folder.path}: {len(leaked)} of the test's trajectories, such as "
                f"{leaked[0].id or leaked[0].key!r:.60}, were in train or validation there, so the test would not be "
                "sealed. Keep that run's `split`, or start anew with --reuse."
            )
        return sorted(seen)

    def _check_names(self) -> None:
        pools = [(name, search.pool) for name, own in self._searches.items() for search in own.values()]
        require_known("--keep", self._steering.keep, pools, self._folder)
        require_known("--drop", self._steering.drop, pools, self._folder)
        present = {domain.name for domain in self._inputs.domains}
        for edit in (*self._steering.keep, *self._steering.drop):
            owners = [name for name, pool in pools if named_in(name, [edit], pool)]
            if present.isdisjoint(owners):
                raise InputError(
                    f"Edit {edit} is of the domain {owners[0]}, which this experiment's data lacks. Omit it, or give "
                    "the domain its earlier name."
                )
        for name in sorted(self._searches.keys() - present):
            self.earlier.warnings.append(f"The edits and evidence of {name} are left behind, as the data lacks it.")
            self.earlier.dropped[name] = self._dropped(name, [each.pool for each in self._searches[name].values()])

    def _carry_domain(self, domain: Domain, journal: Journal | None) -> None:
        name, searches = domain.name, self._searches.get(domain.name, {})
        dropped = self.earlier.dropped[name] = self._dropped(name, [search.pool for search in searches.values()])
        for edit in dropped:
            if edit.kind != "delete" and edit.text and escape(edit.text) in domain.seed.template.source:
                self.earlier.warnings.append(f"The seed of {name} holds the dropped edit {edit.id}. Take it out there.")
        changes = changed_conditions(self._folder, searches.values(), self._experiment, self._inputs.hashes, name)
        if changes:
            self.earlier.warnings.append(
                f"The earlier evidence on {name} is not used, since {' and '.join(changes)} changed. "
                "Its edits are measured anew."
            )
        styles = self._experiment.search.searched_styles
        best_style, best = self._best(name)
        for lost in sorted(best.difference(*(search.pool.edits for search in searches.values()))):
            self.earlier.warnings.append(f"Edit {lost} of {name} is left behind, because that run has no journal.")
        self.earlier.styles[name] = best_style if best_style in styles else styles[0]
        # A style's edits are to its draft, and a new seed gets new drafts.
        usable = {key: old for key, old in searches.items() if key in styles and not (key and SEED in changes)}
        for style in searches.keys() - usable.keys():
            if keep := named_in(name, self._steering.keep, searches[style].pool):
                raise InputError(f"--keep {keep[0]}: it is an edit to another style or draft than this run's. Omit it.")
        for style in styles:
            steps = f"search/{search_name(name, style)}"
            carried = Carried(mix=None if self._steering.searches else ())
            if old := usable.get(style):
                carried = self._carry_edits(domain, style, old)
                if journal and not changes:
                    carried = with_evidence(carried, comparisons(journal, steps, old), self._validation(domain))
                if journal and (journal.outcome(f"{steps}/draft") or {}).get("template"):
                    self._steps[f"{steps}/draft"] = None, dumped(Draft, Draft(old.pool.seed, ()))
            self._steps[f"{steps}/carried"] = dumped(Carried, replace(carried, dropped=dropped)), None
            self.earlier.has_edits |= bool(carried.edits)

    def _dropped(self, name: str, pools: Sequence[EditPool]) -> tuple[Edit, ...]:
        dropped, kept = {edit.id: edit for edit in self.earlier.dropped.get(name, ())}, set()
        for pool in pools:
            keep, drop = (named_in(name, names, pool) for names in (self._steering.keep, self._steering.drop))
            require_compatible(("--keep", "--drop"), keep, drop, pool)
            dropped |= pool.dropped | {key: edit for key, edit in pool.edits.items() if key in drop}
            kept.update(keep)
        return tuple(edit for key, edit in dropped.items() if key not in kept)

    def _best(self, name: str) -> tuple[str | None, Candidate]:
        return best_of(self._results[name]) if name in self._results else (None, frozenset())

    def _carry_edits(self, domain: Domain, style: str | None, old: RecordedSearch) -> Carried:
        name, steering = domain.name, self._steering
        guards = replace(prompt_guards(self._experiment, domain), seed=old.pool.seed if style else domain.seed.template)
        keep, drop = (named_in(name, names, old.pool) for names in (steering.keep, steering.drop))
        pool = EditPool(guards)
        restored = {key: old.pool.dropped[key] for key in keep if key in old.pool.dropped}
        for edit in (old.pool.edits | restored).values():
            reason = _turned_off(edit, self._experiment.search) or _why_unusable(edit, old.pool, guards)
            if reason is None:
                pool.edits[edit.id] = edit
            elif edit.id in keep:
                raise InputError(f"--keep {edit.id}: it cannot be used now, because {reason}. Omit it.")
            elif edit.id not in (*drop, *old.pool.dropped):
                self.earlier.warnings.append(f"Edit {edit.id} of {name} is left behind, because {reason}.")
        kept = pool.mix(old.pool.kept & pool.edits.keys(), keep, drop)
        if reason := guards.too_long(apply_edits(guards.seed, [pool.edits[edit] for edit in sorted(kept)])):
            raise InputError(f"--keep: with the kept edits {reason}. Drop one, or raise search.max_prompt_chars.")
        carried = Carried(tuple(pool.edits.values()), dict(old.asked), tuple(sorted(kept)))
        if steering.searches:
            self.earlier.warnings += _repeat_warnings(
                pool, kept, [old.pool.edits[e] for e in drop if e in old.pool.edits]
            )
            return carried
        best_style, best = self._best(name)
        mix = pool.mix(best & pool.edits.keys() if style == best_style else (), kept, drop)
        return replace(carried, mix=tuple(sorted(mix)))

    def _validation(self, domain: Domain) -> set[str]:
        groups = by_unit(domain.splits.validation, self._experiment.search.max_turns)
        return {sample.id for group in groups for sample in group}


def _repeat_warnings(pool: EditPool, kept: Candidate, dropped: Sequence[Edit]) -> Iterator[str]:
    for edit, other in product(pool.edits.values(), dropped):
        if edit.id not in (*kept, other.id) and edit.source != "reworded" and brings_back(edit, other):
            yield f"Edit {edit.id} stays out too, since it repeats {other.id}. `--keep {edit.id}` overrules that."


def _turned_off(edit: Edit, search: Search) -> str | None:
    if search.plain_text and (edit.retrieval or edit.per != "all"):
        return "search.plain_text rules it out"
    if edit.source == "notes" and not search.notes and not edit.part_of:
        return "search.notes is off"
    wanted = search.demonstrations.retrieved if edit.retrieval else search.demonstrations.fixed
    return "search.demonstrations asks for none" if edit.source == "demonstration" and not wanted else None


def _why_unusable(edit: Edit, old: EditPool, guards: Guards) -> str | None:
    if edit.part_of:
        return None
    if [block.text for block in edit.touches(old.seed)] != [block.text for block in edit.touches(guards.seed)]:
        return "the text that it changes is no longer the same in the seed"
    return guards.refusal(edit)


def _identities(trajectory: Trajectory) -> tuple[str, ...]:
    """Hashes of its content and of its group."""
    if trajectory.unit.isdigit():  # unrelated benchmarks number their tasks alike, so a bare number says nothing
        return (trajectory.key,)
    return trajectory.key, digest(trajectory.domain, trajectory.unit)


def _data_hashes(hashes: Mapping[str, Any]) -> dict[str, Any]:
    return {key: value for key, value in hashes.items() if key.startswith("the data of ")}
