"""From format 1, which had no journal. Nothing else uses its policies in `compat`.

Format 1 stored its calls and a few records, and reran its policy to resume. Its records become journal entries. Then
its frozen policy plans each step that the run had reached, so that all their calls are found in the ledger. The
current policy plans the rest.
"""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

from autoprompt import compat
from autoprompt.compat import demonstrations
from autoprompt.compat.pruner import Pruner as FrozenPruner
from autoprompt.compat.search.mixed_edits import MixedEdits as FrozenMixedEdits
from autoprompt.errors import AutoPromptError, InputError
from autoprompt.files import builtin_texts
from autoprompt.run.folder import RunFolder, to_json
from autoprompt.run.inputs import Inputs
from autoprompt.run.journal import MIGRATED, Journal, is_migrated
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import Result
from autoprompt.run.session import TEST_OPENED, Session, reusable_ledger
from autoprompt.search.mixed_edits import MixedEdits
from autoprompt.search.strategy import History, Plan, Strategy

_SEARCH_STEP = re.compile(r"step/(?P<search>.+)/(?P<kind>show|round)-(?P<round>\d+)")
_SWEEP_RECORD = re.compile(r"sweep/\w+/(?P<study>.+)/(?P<kind>batch|heat|importance)(?:-(?P<number>\d+))?")
_RECORDS = ("advice/", "predicted/", "search_usage", "step/", "sweep/", TEST_OPENED)
"""How format 1's records begin. Today's ledger has others, such as failed calls and notices."""

P = TypeVar("P")
Entries = Iterator[tuple[str, tuple[Any, Any]]]
"""Steps, each with its plan and its outcome."""


def builtins(manifest: Manifest) -> Mapping[str, str]:
    """The built-in texts of a run that has not stored its own."""
    return builtin_texts(Path(compat.__file__).parent) if manifest.format == 1 else {}


def migrate(folder: RunFolder, session: Session) -> None:
    """Turn format 1's records into journal entries, once and in one transaction. The ledger is left as it is."""
    records = {name: value for name, value in session.ledger.records().items() if name.startswith(_RECORDS)}
    if is_migrated(session.journal) or not (records or (folder.started and folder.manifest().format == 1)):
        return
    searches = _search_steps(records)
    closed = {f"search/{name}": len(steps) for name, steps in searches.items()}
    entries = dict(_plain_entries(records)) | dict(_sweep_entries(records, closed))
    for name, steps in searches.items():
        entries |= _search_entries(records, name, steps)
    session.journal.record(entries | {MIGRATED: (closed, None)}, made_by="0.1.0 (format 1)")


def keep_examples(inputs: Inputs, journal: Journal) -> None:
    """A migrated run writes its examples as it did, since its paid calls hold them so."""
    if not is_migrated(journal):
        return
    for domain in inputs.domains:
        retriever = domain.seed.context.retriever
        retriever.write_fixed = partial(demonstrations.fixed_demonstrations, domain.splits.train)
        retriever.write_retrieved = demonstrations.retrieved_demonstrations


def lacks_files(folder: RunFolder, result: Result) -> bool:
    """A finished run with no journal can get its files back only by being run again from its ledger."""
    named = re.findall(r'"((?:prompts|rubrics)/[\w.-]+\.(?:j2|yaml))"', to_json(result))
    named += [] if result.command.startswith("rubric") else ["outcomes.jsonl", "trials.jsonl"]
    return not folder.result_record() and not all(folder.file(name).is_file() for name in named)


def require_calls(folder: RunFolder, finished: Result) -> None:
    """A finished run with no journal is extended by running it again from its ledger, which must then be whole."""
    if folder.result_record() or folder.manifest().experiment.get("storage"):
        return
    stored = 0
    with suppress(AutoPromptError), reusable_ledger(folder.path) as ledger:
        stored = sum(tally.calls for tally in ledger.tallies())
    if stored < (made := finished.usage.calls + finished.usage.reused_calls):
        raise InputError(
            f"{folder.ledger} holds {stored} of this run's {made} calls, so going on could change what it found. "
            "Restore the ledger, or choose another --out. Its result stands, and `--replay` gives it."
        )


def search_strategy(journal: Journal, name: str, current: MixedEdits) -> Strategy:
    if not (reached := _reached(journal, name)):
        return current
    return _HandOver(FrozenMixedEdits(current.evaluations, current.rounds, current.seed), current, reached)


def sweep_pruner(journal: Journal, name: str, rung: int, current: type[P]) -> type[P]:
    """The frozen one, for a rung that the run had reached."""
    return cast(type[P], FrozenPruner) if rung <= _reached(journal, name) else current


@dataclass(frozen=True)
class _HandOver:
    frozen: Strategy
    current: Strategy
    reached: int

    def plan(self, history: History) -> Plan:
        return (self.frozen if history.next_number <= self.reached else self.current).plan(history)


def _reached(journal: Journal, name: str) -> int:
    """The steps that were closed, and the one that may have been in flight."""
    closed = journal.plan(MIGRATED)
    return 0 if closed is None else int(closed.get(name, 0)) + 1


def _search_steps(records: Mapping[str, Any]) -> dict[str, list[re.Match[str]]]:
    """Each search's closed steps, in order."""
    matches = [match for name in records if (match := _SEARCH_STEP.fullmatch(name))]
    searches: dict[str, list[re.Match[str]]] = {}
    for match in sorted(matches, key=lambda match: (int(match["round"]), match["kind"] == "round")):
        searches.setdefault(match["search"], []).append(match)
    return searches


def _search_entries(records: Mapping[str, Any], search: str, steps: list[re.Match[str]]) -> Entries:
    asked = 0
    for number, match in enumerate(steps, 1):
        step = f"search/{search}/{number}"
        yield from _skipped(step, records[match[0]])
        if match["kind"] == "show":
            asked += 1
            yield from _skipped(f"{step}/critiques", records.get(f"step/{search}/{asked}/critiques"))
            if advice := records.get(f"advice/{search}/{asked}"):
                yield f"{step}/advice", (None, advice)


def _sweep_entries(records: Mapping[str, Any], closed: dict[str, int]) -> Entries:
    """Also counts each study's rungs into `closed`."""
    matches = [match for name in records if (match := _SWEEP_RECORD.fullmatch(name))]
    for match in matches:
        study, value = f"sweep/{match['study']}", records[match[0]]
        if match["kind"] == "importance":
            yield f"{study}/importance", (value, None)
        elif match["kind"] == "batch":
            yield f"{study}/batch-{match['number']}/points", (value, None)
        else:
            closed[study] = closed.get(study, 0) + 1
            marks = [mark for trajectory in value for mark in trajectory]
            causes = {str(index): cause for index, (score, _, cause) in enumerate(marks) if score is None}
            # The record does not say which batch it belongs to.
            for batch in (other for other in matches if other["kind"] == "batch" and other["study"] == match["study"]):
                yield from _skipped(f"{study}/batch-{batch['number']}/rung-{match['number']}", causes)


def _plain_entries(records: Mapping[str, Any]) -> Entries:
    for name, value in records.items():
        if name.startswith((TEST_OPENED, "predicted/")) or name == "search_usage":
            yield name, (value, None)
        elif match := re.fullmatch(r"advice/(.+)/(draft-\d+)", name):
            yield f"search/{match[1]}/{match[2]}", (None, value)
        elif match := re.fullmatch(r"step/(.+)/test-(seed|best)", name):
            yield from _skipped(f"test/{match[1]}/{match[2]}", value)
        elif match := re.fullmatch(r"step/(.+)/playoff", name):
            yield from _skipped(f"playoff/{match[1]}", value)


def _skipped(step: str, causes: Mapping[str, str] | None) -> Entries:
    """Samples that a closed step left unscored must stay so, or the policy would take another path."""
    if causes:
        yield f"{step}/skipped", (causes, None)
