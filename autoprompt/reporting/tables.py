"""A run's results as flat tables."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from typing import TYPE_CHECKING, Any, Literal

from pydantic import BaseModel

from autoprompt.calibration.result import CalibrationResult
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import EditEffect, KindFigures, Result, Trial
from autoprompt.scoring.outcome import Outcome
from autoprompt.sweep.result import SweepResult

if TYPE_CHECKING:
    from pandas import DataFrame

Table = Literal["samples", "domains", "kinds", "edits", "trials"]
Row = dict[str, Any]

# What has a table of its own, or has no place in a cell.
_NESTED: dict[str, Any] = dict.fromkeys(("edits", "refused", "diagnoses", "rounds", "styles", "kinds", "causes"), True)
_BY_LABEL = {"classes", "confusion"}
_NESTED |= {"prompt": True, "by_kind": True, "protected": True, "classification": _BY_LABEL}
_NESTED |= {"seed": {"causes": True, "classification": _BY_LABEL}, "free_running": {"causes", "turns"}}


def make_table(result: Result, folder: RunFolder, table: Table) -> "DataFrame":
    import pandas

    rows, columns = TABLES[table]
    frame = pandas.DataFrame(list(rows(result, folder)))
    if frame.empty:
        return pandas.DataFrame(columns=list(_flat(dict.fromkeys(columns))))
    return frame.astype({"number": "Int64"}) if "number" in frame else frame  # the baseline has none


def _samples(result: Result, folder: RunFolder) -> Iterator[Row]:
    for outcome in folder.outcomes():
        passing = {f"criteria.{each.name}": 100 * (1 - each.failed) for each in outcome.criteria}
        yield _row(outcome, leave={"findings", "criteria"}) | passing


def _domains(result: Result, folder: RunFolder) -> Iterator[Row]:
    if isinstance(result, CalibrationResult):
        for card in result.cards:
            first = {"domain": card.domain, "judge": card.judge, "fit": card.fit}
            yield _row(
                card, {"faults", "misses", "disagreements"}, **first, faults=[fault.name for fault in card.faults]
            )
    for name, domain in getattr(result, "domains", {}).items():
        yield _row(domain, leave=_NESTED, domain=name)


def _kinds(result: Result, folder: RunFolder) -> Iterator[Row]:
    for name, domain in getattr(result, "domains", {}).items():
        yield from (_row(kind, domain=name) for kind in getattr(domain, "by_kind", ()))


def _edits(result: Result, folder: RunFolder) -> Iterator[Row]:
    for name, domain in getattr(result, "domains", {}).items():
        yield from (_row(edit, domain=name) for edit in getattr(domain, "edits", ()))
        for refusal in getattr(domain, "refused", ()):
            yield _row(EditEffect(id="", kind="", **dict(refusal)), domain=name) | {"state": "refused"}


def _trials(result: Result, folder: RunFolder) -> Iterator[Row]:
    if not isinstance(result, SweepResult):
        yield from map(_row, folder.trials())
        return
    for name, study in result.studies.items():
        baseline = study.baseline.model_copy(update={"params": study.baseline_params})
        for trial in (baseline, *study.trials):
            won = study.winner is not None and study.winner.trial == trial.number
            yield _row(trial, leave={"curve"}, study=name, winner=won)


TABLES: dict[Table, tuple[Callable[[Result, RunFolder], Iterator[Row]], Iterable[str]]] = {
    "samples": (
        _samples,
        [name for name in Outcome.model_fields if name not in ("dimensions", "findings", "criteria")],
    ),
    "domains": (_domains, ["domain", "score", "interval", "samples"]),
    "kinds": (_kinds, ["domain", *KindFigures.model_fields]),
    "edits": (_edits, ["domain", *EditEffect.model_fields]),
    "trials": (_trials, Trial.model_fields),
}
"""How to get each table's rows, and its columns when it has none."""


def _row(model: BaseModel, leave: Any = None, **first: Any) -> Row:
    return _flat(first | model.model_dump(exclude=leave))


def _flat(record: Mapping[str, Any], prefix: str = "") -> Row:
    row: Row = {}
    for key, value in record.items():
        name = _encodable(prefix + key)
        if isinstance(value, dict):
            row |= _flat(value, f"{name}.")
        elif key.endswith("interval") and isinstance(value, tuple | None) and not prefix.startswith("params."):
            row[f"{name}_low"], row[f"{name}_high"] = value or (None, None)
        elif isinstance(value, list | tuple):
            row[name] = _encodable("; ".join(map(str, value)))
        else:
            row[name] = _encodable(value) if isinstance(value, str) else value
    return row


def _encodable(text: str) -> str:
    """Logs can hold lone surrogates, which Arrow refuses."""
    return text if text.isascii() else text.encode(errors="backslashreplace").decode()
