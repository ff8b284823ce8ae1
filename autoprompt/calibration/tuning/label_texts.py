"""Labels as text: a disagreement for the agent, and an example for the judge."""

from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean

from autoprompt.calibration.human_agreement import LabelReader
from autoprompt.calibration.judge_runner import Grades
from autoprompt.calibration.labels import Labelled, from_points, to_points
from autoprompt.config import Section, load_yaml
from autoprompt.data.layout import fenced, strip_marker
from autoprompt.files import builtin_root, digest
from autoprompt.scoring.rubric import Rubric

MOST_EXAMPLE_CHARS = 2500
"""Every call of the judge pays for an example, and none is cut."""


class LabelTexts(Section):
    score: str
    dimension: str
    preference: str
    the_other: str
    neither: str
    note: str
    reasoning: str
    other: str
    example: dict[str, str]
    agent: str
    small_agent: str


def label_texts() -> LabelTexts:
    return _texts_in(builtin_root())


@cache
def _texts_in(root: Path) -> LabelTexts:
    return load_yaml(root / "judges" / "calibration" / "labels.yaml", LabelTexts)


def disagreement(labelled: Labelled, grades: Grades, reader: LabelReader, rubric: Rubric) -> str:
    """A critique of `labelled.changed`. Scores are on the rubric's scale, as a rule must name them."""
    texts, shown, last = label_texts(), labelled.changed, []
    if labelled.ratings:
        lines = []
        for name, scores in reader.both_scores(labelled, grades[shown]).items():
            theirs, ours = (_on_scale(score, reader, rubric) for score in scores)
            lines.append((texts.dimension if name else texts.score).format(name=name, theirs=theirs, ours=ours))
    else:
        other = next((case for case in labelled.cases if case != shown), shown)
        theirs = texts.the_other if labelled.choice else texts.neither
        above, below = (_of_points(grades[case].score or 0, rubric) for case in (shown, other))
        lines = [texts.preference.format(theirs=theirs, above=above, other=below)]
        last = [texts.other, fenced(other.text)]
    lines += [texts.note.format(note=note) for note in labelled.notes]
    if reasoning := grades[shown].reasoning:
        lines.append(texts.reasoning.format(reasoning=reasoning))
    return "\n".join(lines + last)


def choose_examples(train: Sequence[Labelled], reader: LabelReader, rubric: Rubric, most: int) -> list[str]:
    """Up to `most` labelled cases, as examples for the judge.

    Those with a note come first, since a note gives the reason. Each is of another trajectory, and of another score
    while there is one.
    """
    usable = [each for each in train if each.ratings or abs(each.choice) == 1]
    left = [(each, text) for each in usable if len(text := _example(each, reader, rubric)) <= MOST_EXAMPLE_CHARS]
    left.sort(key=lambda row: digest(row[0].id))
    chosen, levels = list[str](), list[int]()
    while left and len(chosen) < most:
        best, text = min(left, key=lambda row: (not row[0].notes, levels.count(_level(row[0], reader))))
        chosen.append(text)
        levels.append(_level(best, reader))
        left = [row for row in left if row[0].sample.trajectory.unit != best.sample.trajectory.unit]
    return chosen


def _level(labelled: Labelled, reader: LabelReader) -> int:
    scores = [to_points(rating.overall(reader.weights), reader.scale) for rating in labelled.ratings]
    return round(fmean(scores) / 25) if scores else -1


def _example(labelled: Labelled, reader: LabelReader, rubric: Rubric) -> str:
    words, sample, is_task = label_texts().example, labelled.sample, rubric.kind == "task"
    parts = {"input" if is_task else "action": sample.action}
    if sample.expected is not None:
        parts["expected" if is_task else "real"] = strip_marker(sample.observation)
    if labelled.ratings:
        parts["prediction"] = labelled.changed.text
    else:
        better, worse = labelled.cases if labelled.choice > 0 else labelled.cases[::-1]
        parts |= {"better": better.text, "worse": worse.text}
    lines = [f"{words[key]}:\n{fenced(text)}" for key, text in parts.items()]
    if labelled.ratings:
        lines.append(words["score"].format(score=", ".join(_scores(labelled, reader, rubric))))
    return "\n".join(lines + [words["note"].format(note=note) for note in labelled.notes])


def _scores(labelled: Labelled, reader: LabelReader, rubric: Rubric) -> Iterator[str]:
    for name, score in labelled.mean_scores().items():
        yield f"{name} {_on_scale(score, reader, rubric)}".strip()


def _on_scale(score: float, reader: LabelReader, rubric: Rubric) -> str:
    return _of_points(to_points(score, reader.scale), rubric)


def _of_points(points: float, rubric: Rubric) -> str:
    own = from_points(points, (rubric.scale.low, rubric.scale.high))
    return f"{round(own, 1):g} of {rubric.scale.high}"
