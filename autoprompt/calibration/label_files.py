"""Reading people's labels from CSV or JSON Lines."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

from autoprompt.calibration.labels import LabelledPair, Labels, Rating, Scale, case_key
from autoprompt.calibration.perturbations import Case
from autoprompt.config import as_path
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

_OWN_COLUMNS = ("sample", "id", "turn", "case", "history", "action", "real", "prediction", "score", "chance")
_COLUMNS = (
    "A row has `prediction` with `score` or a column for each dimension, or else `prediction_a`, `prediction_b` and "
    "`preference`. It names its turn by `id` and `turn`, or by `sample`."
)
_RATERS = ("rater", "annotator", "labeller", "labeler", "person")
_NOTES = ("note", "notes", "comment", "comments")
_PREFERENCES = {"a": 1, "1": 1, "b": -1, "2": -1, "tie": 0}
_NUMBER = re.compile(r"[+-]?(?:\d{1,9}(?:\.\d*|,\d\d?)?|0,\d+|\.\d+)(?:[eE][+-]?\d\d?)?")

Row = Mapping[str, Any]


def label_files(experiment: Experiment) -> tuple[Path, ...]:
    files = experiment.calibration.labels or ()
    return files if isinstance(files, tuple) else (files,)


def as_paths(files: Any, name: str) -> list[Path]:
    """One file stands for a list of one."""
    several = isinstance(files, Iterable) and not isinstance(files, str)
    return [as_path(file, name) for file in (files if several else [files])]


def stored_labels(experiment: Experiment) -> tuple[dict[str, str], dict[str, str]]:
    """What a run stores of its labels: their texts, and the hash of them all."""
    texts = [read_text(file) for file in label_files(experiment)]
    named = {"calibration.labels" + f".{number}" * bool(number): text for number, text in enumerate(texts)}
    return named, {"calibration.labels": digest(*texts)} if texts else {}


def label_scale(experiment: Experiment, domain: Domain) -> Scale:
    scale = domain.scoring.prompt.scale
    return experiment.calibration.label_scale or (scale.low, scale.high)


def dimension_column(name: str) -> str:
    return f"{name} score" if column_key(name) in (*_OWN_COLUMNS, *_RATERS, *_NOTES) else name


def load_labels(paths: Sequence[Path], domains: Sequence[Domain]) -> Labels:
    """Rows with no label yet are left out, with a warning. A person's later label of a case replaces the earlier."""
    reader = _Reader(domains)
    for path in paths:
        # People who send a file each seldom write their names into it.
        reader.read(path, path.stem if len(paths) > 1 else "")
    labels = list(reader.labels.values())
    if not labels:
        cure = f"Fill in `score`, or some of: {', '.join(reader.dimensions)}."
        raise InputError(" ".join([*reader.warnings, f"{paths[0]}: there are no labels to use. {cure}"]))
    ratings = tuple(each for each in labels if isinstance(each, Rating))
    return Labels(ratings, tuple(each for each in labels if isinstance(each, LabelledPair)), tuple(reader.warnings))


class _Reader:
    def __init__(self, domains: Sequence[Domain]) -> None:
        self.labels: dict[object, Rating | LabelledPair] = {}
        self.warnings: list[str] = []
        self.dimensions = list(dict.fromkeys(name for domain in domains for name in domain.scoring.prompt.dimensions))
        self._of_domain = {domain.name: domain.scoring.prompt.dimensions for domain in domains}
        self._samples: dict[str, list[Sample]] = defaultdict(list)
        for sample in (sample for domain in domains for sample in domain.samples.values()):
            for name in (sample.id, f"{sample.trajectory.id}, turn {sample.index + 1}", sample.label):
                if sample not in self._samples[name]:
                    self._samples[name].append(sample)

    def read(self, path: Path, whose: str) -> None:
        unlabelled = altered = 0
        for line in self._lines(path):
            row = _cells(line)
            if (label := self._label(row, line.place, _first(row, _RATERS) or whose)) is None:
                unlabelled += 1
                continue
            cases = frozenset(case.key for case in label.cases)
            self.labels[(label.rater, cases) if _first(row, _RATERS) else line.place] = label
            altered += isinstance(label, Rating) and label.key != case_key(label.case.sample.id, label.case.text)
        if unlabelled:
            self.warnings.append(f"{path}: {unlabelled} rows are left out, as they have no label.")
        if altered:
            self.warnings.append(
                f"{path}: in {altered} rows `prediction` is no longer the text that was drawn. A spreadsheet may have "
                "taken it for a number or a date: import that column as text."
            )

    def _label(self, row: Row, place: str, rater: str) -> Rating | LabelledPair | None:
        if "prediction" not in row and not {"prediction_a", "prediction_b", "preference"} <= row.keys():
            raise InputError(f"{place}: found {', '.join(row) or 'no columns'}. {_COLUMNS}")
        score, preference, note = _text(row.get("score")), _text(row.get("preference")), _first(row, _NOTES)
        dimensions = self._dimensions(row, place)
        if not score and not preference and not dimensions:
            return None
        sample = self._find(row, place)
        if score or dimensions:
            if foreign := dimensions.keys() - set(own := self._of_domain[sample.trajectory.domain]):
                raise InputError(f"{place}: this turn's rubric has no '{min(foreign)}'. Score {', '.join(own)}.")
            case, chance = _case(sample, row, "prediction", place), _text(row.get("chance"))
            key = _text(row.get("case")) if re.fullmatch("c[0-9a-f]{11}", _text(row.get("case"))) else ""
            overall = _number(score, "score", place) if score else None
            drawn = _number(chance, "chance", place) if chance else None
            return Rating(case, overall, place, dimensions, rater, note, drawn, key or case_key(sample.id, case.text))
        if (choice := _PREFERENCES.get(preference.lower())) is None:
            raise InputError(f"{place}: `preference` is {preference!r}. Write a, b or tie (or 1 for a and 2 for b).")
        a, b = (_case(sample, row, name, place) for name in ("prediction_a", "prediction_b"))
        return LabelledPair(a, b, choice, rater, note)

    def _dimensions(self, row: Row, place: str) -> dict[str, float]:
        """From columns of their own, or from an object."""
        names = {key: name for name in self.dimensions for key in _spellings(name)}
        cells = {key: cell for key, cell in row.items() if plain_key(key) in names}
        for nested in (row.get(key) for key in ("dimensions", "scores")):
            for key, cell in nested.items() if isinstance(nested, dict) else ():
                names |= {plain_key(name): name for name in self.dimensions}
                if plain_key(key) not in names:
                    raise InputError(f"{place}: '{key}' is not a dimension. They are: {', '.join(self.dimensions)}.")
                cells[key] = cell
        return {names[plain_key(key)]: _number(_text(cell), key, place) for key, cell in cells.items() if _text(cell)}

    def _find(self, row: Row, place: str) -> Sample:
        if not (name := _text(row.get("sample"))):
            if not _text(row.get("id")):
                raise InputError(f"{place}: this row names no turn. {_COLUMNS}")
            name = f"{_text(row['id'])}, turn {_number(_text(row.get('turn')), 'turn', place):g}"
        found = self._samples.get(name, [])
        if not found:
            raise InputError(f"{place}: the experiment's data has no '{name}'. Turns count from 1. Correct the row.")
        if len(found) > 1:
            raise InputError(f"{place}: {len(found)} trajectories have '{name}'. Use `sample`, as in outcomes.jsonl.")
        return found[0]

    def _lines(self, path: Path) -> Iterable[Line]:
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


def _first(row: Row, columns: Sequence[str]) -> str:
    return next(filter(None, (_text(row.get(column)) for column in columns)), "")


def _text(cell: Any) -> str:
    return "" if cell is None else str(int(cell) if isinstance(cell, float) and cell.is_integer() else cell).strip()


def _number(text: str, column: str, place: str) -> float:
    if not _NUMBER.fullmatch(text):
        raise InputError(f"{place}: `{column}` is {text!r}. Write a plain number, such as 4.")
    return float(text.replace(",", "."))


def _case(sample: Sample, row: Row, column: str, place: str) -> Case:
    if not isinstance(text := row.get(column), str):
        raise InputError(f'{place}: `{column}` must be text. Write "" for an empty prediction.')
    # The apostrophe that kept a spreadsheet from running it.
    if text.startswith("'") and case_key(sample.id, text[1:]) == _text(row.get("case")):
        text = text[1:]
    return Case(sample, strip_marker(text))
