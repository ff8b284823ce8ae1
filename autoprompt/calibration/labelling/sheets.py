"""The file that a person fills in: a CSV or a page. Neither holds a judge's score, or which prompt wrote what."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoprompt.calibration.label_files import dimension_column, label_scale
from autoprompt.calibration.labels import case_key
from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.experiment import Experiment
from autoprompt.prompts.excerpts import clip
from autoprompt.reporting.html.label_page import write_label_page
from autoprompt.reporting.report import write_csv
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric import Rubric
from autoprompt.search.agent.cases import show_context

_CELL_CHARS = 30_000
"""Excel holds 32,767."""
_HISTORY_CELL_CHARS = 4_000
_TURN_CHARS = 6_000


@dataclass(frozen=True)
class Drawn:
    sample: Sample
    prediction: str
    chance: float | None

    @property
    def names(self) -> dict[str, Any]:
        return {"sample": self.sample.id, "id": self.sample.trajectory.id, "turn": self.sample.index + 1}

    @property
    def record(self) -> dict[str, Any]:
        chance = self.chance and float(f"{self.chance:.6g}")
        return {"chance": chance, "case": case_key(self.sample.id, self.prediction)}


def write_sheet(drawn: Sequence[Drawn], domains: Mapping[str, Domain], experiment: Experiment, path: Path) -> None:
    from pandas import DataFrame

    prompts = (domains[each.sample.trajectory.domain].scoring.prompt for each in drawn)
    dimensions = (dimension_column(name) for prompt in prompts for name in prompt.dimensions)
    blanks = dict.fromkeys(["score", *dimensions, "note", "rater"])
    rows = []
    for each in drawn:
        texts = {
            "history": _history(each.sample, each.prediction),
            "action": clip(each.sample.action, _CELL_CHARS),
            "real": clip(strip_marker(each.sample.observation), _CELL_CHARS),
            "prediction": each.prediction,
        }
        rows.append(each.names | texts | _scale(each, domains, experiment) | blanks | each.record)
    write_csv(DataFrame(rows, dtype=object), path)


def write_page(drawn: Sequence[Drawn], domains: Mapping[str, Domain], experiment: Experiment, path: Path) -> None:
    cases = []
    for each in drawn:
        sample, trajectory = each.sample, each.sample.trajectory
        setting = {
            "Task": trajectory.task,
            "Instruction": trajectory.instruction,
            "Initial state": trajectory.initial_state,
        }
        shown = {
            "domain": trajectory.domain,
            "setting": [(title, clip(text, _TURN_CHARS)) for title, text in setting.items() if text],
            "history": [[clip(text, _TURN_CHARS) for text in (t.action, t.observation)] for t in sample.history],
            "action": sample.action,
            "real": None if sample.expected is None else strip_marker(sample.observation),
        }
        row = each.names | {"prediction": each.prediction} | _scale(each, domains, experiment) | each.record
        cases.append({"row": row, **shown})
    rubrics = {name: _rubric(experiment, domain) for name, domain in domains.items()}
    write_label_page(path, experiment.name, cases, rubrics, is_task=experiment.kind == "task")


def _scale(each: Drawn, domains: Mapping[str, Domain], experiment: Experiment) -> dict[str, str]:
    """It tells the person, and keeps the labels right if the rubric's scale changes."""
    low, high = label_scale(experiment, domains[each.sample.trajectory.domain])
    return {"scale": f"{low:g} to {high:g}"}


def _history(sample: Sample, prediction: str) -> str:
    task = f"Task: {clip(sample.trajectory.task, 1000)}\n" if sample.trajectory.task else ""
    return (task + show_context(sample, _HISTORY_CELL_CHARS, prediction)).strip()


def _rubric(experiment: Experiment, domain: Domain) -> dict[str, Any]:
    prompt, (low, high) = domain.scoring.prompt, label_scale(experiment, domain)
    descriptions = prompt.descriptions if isinstance(prompt, Rubric) else dict.fromkeys(prompt.dimensions, "")
    anchors = prompt.scale.anchors if (low, high) == (prompt.scale.low, prompt.scale.high) else {}
    guide = [f"{score}: {meaning}" for score, meaning in sorted(anchors.items(), reverse=True)]
    guide += [f"Required: {criterion.check.strip()}" for criterion in prompt.criteria.values()]
    return {"low": low, "high": high, "guide": guide, "dimensions": list(descriptions.items())}
