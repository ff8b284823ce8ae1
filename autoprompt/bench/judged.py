"""The rows of a `judged.jsonl`, whether we wrote it or the reference script did."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Literal

from autoprompt.bench.rows import sample_of
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.rows import row_domain
from autoprompt.errors import InputError
from autoprompt.scoring.reference import DIMENSIONS
from autoprompt.scoring.rubric_schema import Scale

SCALE = Scale()
TOTAL = "total_score"
JUDGED_FIELDS = frozenset(
    {*DIMENSIONS, TOTAL, "failed", "strengths", "weaknesses", "extracted_output", "judge_raw_output", "error_message"}
    | {"judge_model", "judge_rubric", "judge_rubric_hash"}
)

Status = Literal["scored", "model_failed", "unscored"]


@dataclass(frozen=True)
class JudgedRow:
    domain: str
    unit: str
    """The trajectory, as splits and intervals count it."""
    turn: int
    """Counted from 1."""
    copy: int
    """How many earlier rows have this domain, unit and turn."""
    status: Status
    cause: str
    """Why it is not scored: its `gen_status`, `unknown` for an empty `gen` without one, `judge_failed`, `not_judged`,
    or `incomplete` for a judgement that lacks a dimension. An `unknown` row counts as `model_failed`."""
    valid: bool
    """Whether the reference script counts it: `failed` is 0."""
    stored: Mapping[str, float]
    """A valid row's dimensions and `total_score`, from 1 to 5. Those that it lacks are left out."""
    judge: str | None = None
    rubric: str | None = None
    """`reference`, or one of our rubrics. The script does not record these three."""
    rubric_hash: str | None = None

    @property
    def key(self) -> tuple[str, str, int, int]:
        """What pairs the rows of two files."""
        return self.domain, self.unit, self.turn, self.copy

    @property
    def score(self) -> float | None:
        """From 0 to 100. A model failure is 0, and an unscored row has none."""
        if self.status == "scored":
            return SCALE.percent(self.stored[TOTAL])
        return 0.0 if self.status == "model_failed" else None

    @property
    def dimensions(self) -> dict[str, float]:
        """From 0 to 100."""
        return {name: SCALE.percent(value) for name, value in self.stored.items() if name != TOTAL}


def read_judged(path: Path) -> Iterator[JudgedRow]:
    """One row in memory at a time. Raises `InputError` at the end if no row was judged."""
    return judged_rows(read_lines(path), path)


def judged_rows(lines: Iterable[Line], path: Path) -> Iterator[JudgedRow]:
    seen: Counter[tuple[str, str, int]] = Counter()
    judged = False
    for line in lines:
        row = line.value
        if not isinstance(row, dict):
            raise InputError(f"{line.place}: expected a judged row: an object with `failed` and `{TOTAL}`.")
        judged = judged or "failed" in row
        where = (row_domain(row), *_unit_and_turn(line))
        valid = _number(line, "failed") == 0
        stored = _scores(line) if valid else {}
        origin = (
            str(row[key]) if row.get(key) else None for key in ("judge_model", "judge_rubric", "judge_rubric_hash")
        )
        yield JudgedRow(*where, seen[where], *_status(row, valid, stored), valid, stored, *origin)
        seen[where] += 1
    if not judged:
        raise InputError(f"{path}: no row has been judged. Name the judged.jsonl that `autoprompt judge` writes.")


def _status(row: Mapping[str, Any], valid: bool, stored: Mapping[str, float]) -> tuple[Status, str]:
    if valid:
        # The script stores 0 for a dimension that its judge left out, and averages the rest.
        whole = TOTAL in stored and all(name in stored for name in DIMENSIONS if name in row)
        return ("scored", "") if whole else ("unscored", "incomplete")
    if row.get("failed") is None:
        return "unscored", "not_judged"
    if row.get("gen") or TOTAL in row or "extracted_output" in row:
        return "unscored", "judge_failed"
    cause = row.get("gen_status")
    if cause == "call_failed":
        return "unscored", cause
    return "model_failed", cause if cause in ("empty", "cut_off", "too_long") else "unknown"


def _unit_and_turn(line: Line) -> tuple[str, int]:
    try:
        sample = sample_of(line, need_truth=False)
    except InputError:  # Scores are often shared without the long prompts.
        unit = next((line.value[key] for key in ("group", "id") if line.value.get(key) not in (None, "")), None)
        turn = str(line.value.get("turn_idx"))
        name = f"line {line.number}" if unit is None else str(unit)
        return name, int(turn[:9]) if turn.isdecimal() else 1
    return sample.trajectory.unit, sample.index + 1


def _scores(line: Line) -> dict[str, float]:
    scores = {name: value for name in (*DIMENSIONS, TOTAL) if (value := _number(line, name))}
    for name, value in scores.items():
        if not SCALE.low <= value <= SCALE.high:
            raise InputError(f"{line.place}: `{name}` is {value:g}. Store the judge's own scores, from 1 to 5.")
    return scores


def _number(line: Line, key: str) -> float | None:
    value = line.value.get(key)
    if value is None:
        return None
    try:
        if key == "failed" or not isinstance(value, bool):
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{line.place}: `{key}` is {repr(value)[:40]}. Make it a number.")
