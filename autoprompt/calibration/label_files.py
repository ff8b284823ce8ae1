"""Reading people's labels from CSV or JSON Lines."""

import math
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from autoprompt.calibration.labels import LabelledPair, Labels, Rating, Scale, case_key, from_points, to_points
from autoprompt.calibration.perturbations import Case
from autoprompt.data.layout import strip_marker
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.notes import Notes
from autoprompt.data.settings import Columns
from autoprompt.data.tables import Table, column_key, read_csv
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest, open_text, read_text
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric_schema import plain_key

_OWN_COLUMNS = ("sample", "id", "turn", "case", "history", "action", "real", "prediction", "score", "chance", "scale")
_COLUMNS = (
    "A row has `prediction` with `score` or a column for each dimension, or else `prediction_a`, `prediction_b` and "
    "`preference`. It names its turn by `id` and `turn`, or by `sample`."
)
_RATERS = ("rater", "annotator", "labeller", "labeler", "person")
_NOTES = ("note", "notes", "comment", "comments")
_NESTED = ("dimensions", "scores")
_KNOWN = (*_OWN_COLUMNS, *_RATERS, *_NOTES, *_NESTED)
_PREFERENCES = {"a": 1, "1": 1, "b": -1, "2": -1, "tie": 0}
_BLANKS = ("-", "–", "n/a", "na", "?")
_NUMBER = re.compile(r"[+-]?(?:\d{1,9}(?:\.\d*|,\d+)?|\.\d+)(?:[eE][+-]?\d\d?)?")

Row = Mapping[str, Any]


def label_files(experiment: Experiment) -> tuple[Path, ...]:
    files = experiment.calibration.labels or ()
    return files if isinstance(files, tuple) else (files,)


def stored_labels(experiment: Experiment) -> tuple[dict[str, str], dict[str, str]]:
    """What a run stores of its labels: their texts, and the hash of them all."""
    texts = [read_text(file) for file in label_files(experiment)]
    named = {f"calibration.labels.{n}" if n else "calibration.labels": text for n, text in enumerate(texts)}
    return named, {"calibration.labels": digest(*texts)} if texts else {}


def label_scale(experiment: Experiment, domain: Domain) -> Scale:
    scale = domain.scoring.prompt.scale
    return experiment.calibration.label_scale or (scale.low, scale.high)


def dimension_column(name: str) -> str:
    return f"{name} score" if column_key(name) in _KNOWN else name


def load_labels(
    paths: Sequence[Path], domains: Sequence[Domain], scale: Scale | None = None, *, needs_texts: bool = True
) -> Labels:
    """Scores are put on `scale`, or else on their rubric's. Rows with no label yet are left out, with a warning.

    So are rows whose prediction is no longer the one that was drawn, if the caller `needs_texts`.
    """
    reader = _Reader(domains, scale, needs_texts)
    for path in paths:
        # People who send a file each seldom write their names into it.
        reader.read(path, path.stem if len(paths) > 1 else "")
    labels = list(reader.labels.values())
    if not labels:
        cure = f"Fill in `score`, or some of: {', '.join(reader.dimensions)}."
        raise InputError(" ".join([*reader.warnings, f"{paths[0]}: there are no labels to use. {cure}"]))
    ratings = tuple(each for each in labels if isinstance(each, Rating))
    return Labels(ratings, tuple(each for each in labels if isinstance(each, LabelledPair)), tuple(reader.warnings))


def listed_cases(paths: Sequence[Path], domains: Sequence[Domain]) -> set[str]:
    """The key of each prediction in these files, labelled or not."""
    reader = _Reader(domains, None, needs_texts=False)
    rows = [(_cells(line), line.place) for path in paths for line in reader.lines(path)]
    return {reader.rating(row, place, "").key for row, place in rows if "prediction" in row}


class _Reader:
    def __init__(self, domains: Sequence[Domain], scale: Scale | None, needs_texts: bool) -> None:
        self.labels: dict[object, Rating | LabelledPair] = {}
        self.warnings: list[str] = []
        self.dimensions = list(dict.fromkeys(name for domain in domains for name in domain.scoring.prompt.dimensions))
        self._scale, self._needs_texts = scale, needs_texts
        self._prompts = {domain.name: domain.scoring.prompt for domain in domains}
        self._columns = {key: name for name in self.dimensions for key in _spellings(name)}
        self._ignored: set[str] = set()
        self._samples: dict[str, list[Sample]] = defaultdict(list)
        for sample in (sample for domain in domains for sample in domain.samples.values()):
            for name in dict.fromkeys((sample.id, f"{sample.trajectory.id}, turn {sample.index + 1}", sample.label)):
                self._samples[name].append(sample)
        self._has_later_turns = any(sample.index for domain in domains for sample in domain.samples.values())

    def read(self, path: Path, whose: str) -> None:
        unlabelled = altered = 0
        self._ignored.clear()
        for line in self.lines(path):
            row = _cells(line)
            named = _first_of(row, _RATERS)
            if (label := self._label(row, line.place, named or whose)) is None:
                unlabelled += 1
            elif self._needs_texts and isinstance(label, Rating) and label.is_altered:
                altered += 1
            elif named:
                self._add_named(label)
            else:
                self.labels[line.place] = label
        if self._ignored:
            self.warnings.append(f"{path}: {', '.join(sorted(self._ignored))} is not a dimension, and is ignored.")
        if unlabelled:
            self.warnings.append(f"{path}: {unlabelled} rows are left out, as they have no label.")
        if altered:
            self.warnings.append(
                f"{path}: {altered} rows are left out, as `prediction` is no longer the text that was drawn. A "
                "spreadsheet may have taken it for a number or a date: import that column as text."
            )

    def _add_named(self, label: Rating | LabelledPair) -> None:
        """What a person says of a case later is added to what they said before, or takes its place."""
        case = label.key if isinstance(label, Rating) else frozenset(case.key for case in label.cases)
        key = label.rater.casefold(), case
        before = self.labels.get(key)
        if isinstance(before, Rating) and isinstance(label, Rating):
            score = before.score if label.score is None else label.score
            dimensions = {**before.dimensions, **label.dimensions}
            label = replace(label, score=score, dimensions=dimensions, note=label.note or before.note)
        self.labels[key] = label

    def _label(self, row: Row, place: str, rater: str) -> Rating | LabelledPair | None:
        if "prediction" not in row and not {"prediction_a", "prediction_b", "preference"} <= row.keys():
            raise InputError(f"{place}: found {', '.join(row) or 'no columns'}. {_COLUMNS}")
        if self._dimensions(row, place) or _given(row.get("score")):
            return self.rating(row, place, rater)
        if not (preference := _given(row.get("preference"))):
            return None
        if (choice := _PREFERENCES.get(preference.lower())) is None:
            raise InputError(f"{place}: `preference` is {preference!r}. Write a, b or tie (or 1 for a and 2 for b).")
        a, b = (_case_of(self._find(row, place), row, name, place) for name in ("prediction_a", "prediction_b"))
        return LabelledPair(a, b, choice, rater, _first_of(row, _NOTES))

    def rating(self, row: Row, place: str, rater: str) -> Rating:
        sample, dimensions = self._find(row, place), self._dimensions(row, place)
        prompt = self._prompts[sample.trajectory.domain]
        if foreign := dimensions.keys() - set(prompt.dimensions):
            own = ", ".join(prompt.dimensions)
            raise InputError(f"{place}: this turn's rubric has no '{min(foreign)}'. Its dimensions are: {own}.")
        scale = self._scale or (prompt.scale.low, prompt.scale.high)
        written_on = _written_scale(row, place) or scale

        def converted(score: float) -> float:
            return score if written_on == scale else from_points(to_points(score, written_on), scale)

        score, chance = _given(row.get("score")), _given(row.get("chance"))
        case = _case_of(sample, row, "prediction", place)
        return Rating(
            case,
            converted(_number_of(score, "score", place)) if score else None,
            place,
            {name: converted(own) for name, own in dimensions.items()},
            rater,
            _first_of(row, _NOTES),
            _number_of(chance, "chance", place) if chance else None,
            _drawn_key(row) or case_key(sample.id, case.text),
        )

    def _dimensions(self, row: Row, place: str) -> dict[str, float]:
        """From columns of their own, or from an object."""
        nested = [own for key in _NESTED if isinstance(own := row.get(key), dict)]
        in_object = self._columns | {plain_key(name): name for name in self.dimensions}
        cells = [(key, cell, in_object.get(plain_key(key))) for own in nested for key, cell in own.items()]
        for key, cell in row.items():
            # A team's own sheet may have any columns, but one that was drawn has none to spare.
            if plain_key(key) in self._columns or (_drawn_key(row) and key not in _KNOWN and "unnamed" not in key):
                cells.append((key, cell, self._columns.get(plain_key(key))))
        self._ignored |= {repr(key) for key, cell, name in cells if key and name is None and _given(cell)}
        return {name: _number_of(_given(cell), key, place) for key, cell, name in cells if name and _given(cell)}

    def _find(self, row: Row, place: str) -> Sample:
        if not (name := _text_of(row.get("sample"))):
            if not _text_of(row.get("id")):
                raise InputError(f"{place}: this row names no turn. {_COLUMNS}")
            turn = _text_of(row.get("turn"))
            if not turn and self._has_later_turns:
                raise InputError(
                    f"{place}: this row has no `turn`, and the data has trajectories of several turns. "
                    "Give it in a column `turn`, counting from 1."
                )
            name = f"{_text_of(row['id'])}, turn {_number_of(turn or '1', 'turn', place):g}"
        found = self._samples.get(name, [])
        if not found:
            raise InputError(f"{place}: the experiment's data has no '{name}'. Turns count from 1. Correct the row.")
        if len(found) > 1:
            raise InputError(f"{place}: {len(found)} trajectories have '{name}'. Use `sample`, as in outcomes.jsonl.")
        return found[0]

    def lines(self, path: Path) -> Iterable[Line]:
        with open_text(path) as text:
            if path.suffix.lower() in (".json", ".jsonl") or text.read(4096).lstrip().startswith(("{", "[")):
                return read_lines(path)
        scores = ["score", *(form.format(name) for name in self.dimensions for form in ("{}", "{} score", "score {}"))]
        for first, second in [("prediction_a", "preference"), *(("prediction", name) for name in scores)]:
            if (rows := read_csv(path, Table.of(Columns(input=first, output=second)), Notes())) is not None:
                return rows
        raise InputError(f"{path}: no line names the columns. {_COLUMNS} The dimensions: {', '.join(self.dimensions)}.")


def _spellings(dimension: str) -> set[str]:
    key = plain_key(dimension)
    return {plain_key(dimension_column(dimension)), f"{key}score", f"score{key}"}


def _cells(line: Line) -> dict[str, Any]:
    if not isinstance(line.value, dict):
        raise InputError(f"{line.place}: expected an object. {_COLUMNS}")
    return {column_key(name): cell for name, cell in line.value.items()}


def _first_of(row: Row, columns: Sequence[str]) -> str:
    return next(filter(None, (_text_of(row.get(column)) for column in columns)), "")


def _text_of(cell: Any) -> str:
    if cell is None or (isinstance(cell, float) and math.isnan(cell)):  # pandas has NaN for an empty cell
        return ""
    return str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _given(cell: Any) -> str:
    return "" if _text_of(cell).lower() in _BLANKS else _text_of(cell)


def _drawn_key(row: Row) -> str:
    """The `case_key` that `rubric label` wrote in this row, if it has one."""
    key = _text_of(row.get("case"))
    return key if re.fullmatch("c[0-9a-f]{11}", key) else ""


def _written_scale(row: Row, place: str) -> Scale | None:
    text = _text_of(row.get("scale"))
    if " to " not in text:
        return None
    low, high = (_number_of(end.strip(), "scale", place) for end in text.split(" to ", 1))
    if low >= high:
        raise InputError(f"{place}: `scale` is {text!r}. Write the worst score and then a higher best one: 1 to 5.")
    return low, high


def _number_of(text: str, column: str, place: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{place}: `{column}` is {text!r}. Write a plain number, such as 4.")
    return float(text.replace(",", "."))


def _case_of(sample: Sample, row: Row, column: str, place: str) -> Case:
    key, text = _drawn_key(row), row.get(column)
    if key and not isinstance(text, str):
        text = _text_of(text)
    if not isinstance(text, str):
        raise InputError(f'{place}: `{column}` must be text. Write "" for an empty prediction.')
    if text.startswith("'"):
        # The apostrophe may have been added to keep a spreadsheet from running the text.
        was_added = case_key(sample.id, text[1:]) == key if key else text[1:].startswith(("=", "+", "-", "@"))
        if was_added:
            text = text[1:]
    return Case(sample, strip_marker(text))
