"""The page on which a person labels predictions: one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from autoprompt.files import digest
from autoprompt.reporting.html.page import script_json, write_offline


def write_label_page(
    path: Path, name: str, cases: Sequence[Mapping[str, Any]], rubrics: Mapping[str, Any], *, is_task: bool
) -> None:
    """`rubrics` is by domain."""
    data = {
        # The browser keeps progress under this name.
        "id": digest([case["row"]["case"] for case in cases], repr(rubrics)),
        "file": f"{path.stem}.jsonl",
        "titles": ["Input", "Expected output", "Output"] if is_task else ["Action", "Real observation", "Prediction"],
        "rubrics": rubrics,
        "cases": cases,
    }
    text = script_json(data)
    write_offline(path, "label.html.j2", ("report.css", "label.css"), ("marks.js", "label.js"), name=name, data=text)
