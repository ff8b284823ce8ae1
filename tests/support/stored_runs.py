"""The stored runs under `tests/compatibility`, made ready to go on."""

import json
import re
import shutil
from pathlib import Path

import autoprompt

STORED = Path(__file__).parents[1] / "compatibility"
FORMATS = ("format-1-more", "format-2", "format-2-more")
FUNCTIONS = {
    "evaluate": "evaluate",
    "optimize": "optimize",
    "styles": "optimize",
    "sweep": "sweep",
    "calibrate": "calibrate",
    "tune": "tune_rubric",
}


def copy_project(stored, kind, folder, url=None):
    project = shutil.copytree(STORED / stored / kind, folder / stored / kind)
    if url:
        experiment = project / "experiment.yaml"
        experiment.write_text(re.sub(r"http://127\.0\.0\.1:\d+/v1", url, experiment.read_text()))
    return project


def run(kind, project, name, **options):
    return getattr(autoprompt, FUNCTIONS[kind])(project / "experiment.yaml", project / name, **options)


def saved(folder):
    return json.loads((folder / "result.json").read_text())


def holds(new, old):
    """Every stored field has its value still. Fields may have been added."""
    if isinstance(old, dict):
        return isinstance(new, dict) and all(key in new and holds(new[key], value) for key, value in old.items())
    if isinstance(old, list):
        return len(new) == len(old) and all(map(holds, new, old))
    return abs(new - old) < 1e-6 if isinstance(old, float) else new == old


def contents(folder):
    """Of the files that a user reads."""
    files = [path for path in folder.rglob("*") if path.is_file() and ".sqlite" not in path.name]
    return {str(path.relative_to(folder)): path.read_bytes() for path in files if path.name != ".lock"}
