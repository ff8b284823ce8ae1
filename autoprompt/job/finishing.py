"""The end of a run: its result goes into the journal, and its files are written from there."""

import io
import json
from collections.abc import Iterable, Sequence
from contextlib import suppress
from statistics import fmean

from rich.console import Console

from autoprompt.errors import AutoPromptError, InputError
from autoprompt.job.command import Command, R
from autoprompt.reporting.report import write_html
from autoprompt.run.folder import RunFolder, locked, to_json
from autoprompt.run.inputs import Inputs
from autoprompt.run.journal import Journal
from autoprompt.run.result import FINISHED, Trial
from autoprompt.run.result_record import ResultRecord
from autoprompt.run.steps import read_outcome
from autoprompt.run.stored_inputs import read_inputs
from autoprompt.scoring.outcome import Outcome

_OUTCOME_FILES = ("outcomes.jsonl", "free_running.jsonl")


def finish(command: Command[R], result: R, earlier: ResultRecord | None) -> R:
    """Returns the result that stands. An `earlier` one, which finished, gives way only to one with new scores."""
    session, outcomes = command.session, command.outcomes()
    basis = []
    for name, lines in outcomes.items():
        basis += [f"{name}/{each.details}" for each, _ in lines if each.score is not None]
    trials = "".join(json.dumps(vars(trial)) + "\n" for trial in by_prompt(command.trials()))
    record = ResultRecord(
        files=session.files | {"trials.jsonl": trials, "result.json": to_json(result)},
        outcomes={name: [(each.details, prompt) for each, prompt in lines] for name, lines in outcomes.items()},
        basis=basis,
    )
    if result.status not in FINISHED:
        if earlier or finished_result(session.folder, command.result_type):
            return result
    elif earlier and set(record.basis) <= set(earlier.basis):
        record = earlier
    else:
        record = record.append_to(session.journal)
    result = record.result(command.result_type)
    _write_outcomes(session.folder, record, session.journal, command.inputs)
    session.folder.save_texts(record.files)
    _write_summary(type(command), session.folder, result)
    session.journal.flush()  # a paused run's report lists the scores of its open steps
    write_html(session.folder, session.folder.report, command.inputs, session.journal)
    return result


def finished_result(folder: RunFolder, kind: type[R]) -> R | None:
    """A finished run's result, from its journal. Without one, as in format 1, from `result.json`."""
    if record := folder.result_record():
        return record.result(kind)
    with suppress(InputError):
        if (saved := folder.result(kind)).status in FINISHED:
            return saved
    return None


def restore(
    kind: type[Command[R]],
    folder: RunFolder,
    result: R,
    *,
    journal_of: RunFolder | None = None,
    inputs: Inputs | None = None,
) -> R:
    """Write again whatever is missing or damaged in a finished run. A whole or a read-only folder is left alone."""
    source = journal_of or folder
    record = source.result_record()
    stale = record is not None and not (folder.holds(record.files) and _holds_outcomes(folder, record))
    if not stale and _holds_views(folder):
        return result
    with suppress(AutoPromptError), locked(folder.path):
        if record and not _holds_outcomes(folder, record):
            with Journal(source.journal, read_only=True) as journal:
                _write_outcomes(folder, record, journal, inputs or read_inputs(folder.inputs, folder.experiment()))
        if record:
            lost = {name: text for name, text in record.files.items() if not folder.file(name).is_file()}
            # Without a record of its own, what the folder still has is the last word.
            folder.save_texts(lost if journal_of and finished_result(folder, type(result)) else record.files)
        _write_summary(kind, folder, result)
        write_html(folder, folder.report, inputs)
    return result


def by_prompt(trials: Iterable[Trial]) -> list[Trial]:
    """One row for each prompt of a search, however many steps evaluated it."""
    groups: dict[object, list[Trial]] = {}
    for number, trial in enumerate(trials):
        key = (trial.domain, trial.style, trial.edits) if trial.rounds else number
        groups.setdefault(key, []).append(trial)
    return [rows[0] if len(rows) == 1 else _joined(rows) for rows in groups.values()]


def _joined(rows: Sequence[Trial]) -> Trial:
    scored = [row for row in rows if row.score is not None]
    weights = [row.samples - row.unscored for row in scored]
    score = fmean([row.score or 0 for row in scored], weights) if scored else None
    totals = {name: sum(getattr(row, name) for row in rows) for name in ("samples", "unscored")}
    return rows[0].model_copy(update=totals | {"score": score, "rounds": tuple(row.rounds[0] for row in rows)})


def _holds_views(folder: RunFolder) -> bool:
    summary, page = folder.file("summary.txt"), folder.file(folder.report.name)
    if not summary.is_file() or not page.is_file():
        return False
    return summary.read_bytes().endswith(b"\n") and page.read_bytes().rstrip().endswith(b"</html>")


def _holds_outcomes(folder: RunFolder, record: ResultRecord) -> bool:
    try:
        return all(
            folder.file(name).is_file() and sum(1 for _ in folder.outcomes(name)) == len(lines)
            for name, lines in record.outcomes.items()
        )
    except InputError:
        return False


def _write_outcomes(folder: RunFolder, record: ResultRecord, journal: Journal, inputs: Inputs) -> None:
    def whole(details: str, prompt: str) -> Outcome:
        outcome = read_outcome(journal, details, prompt=prompt)
        sample = inputs.domain(outcome.domain).samples[outcome.sample]
        return outcome.model_copy(update={"action": sample.action, "observation": sample.observation})

    for name in _OUTCOME_FILES:
        if name in record.outcomes:
            folder.save_outcomes(name, (whole(*line) for line in record.outcomes[name]))
        else:
            folder.file(name).unlink(missing_ok=True)


def _write_summary(kind: type[Command[R]], folder: RunFolder, result: R) -> None:
    text = io.StringIO()
    console = Console(file=text, width=110, color_system=None)
    kind.print_summary(result, folder, console)
    folder.save_texts({"summary.txt": "".join(f"{line.rstrip()}\n" for line in text.getvalue().splitlines())})
