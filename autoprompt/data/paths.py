"""From files, folders and globs to the files that may hold data."""

import glob
from collections.abc import Iterable
from dataclasses import dataclass, replace
from pathlib import Path

from autoprompt.data.hub import download, is_on_hub
from autoprompt.errors import InputError

TABLE_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", *TABLE_SUFFIXES)
PARQUET = ".parquet"
_RUN_FILES = (
    "manifest.json",
    "ledger.sqlite",
    "result.json",
    "outcomes.jsonl",
    "trials.jsonl",
    "free_running.jsonl",
    "journal.sqlite",
    "inputs.jsonl.gz",
)


@dataclass(frozen=True)
class Found:
    path: Path
    named: bool
    """The user named this very file, so it must hold data. A folder may hold other things too."""
    in_folder: bool = False
    """Nothing but its local folder, or a pattern for any ending, asked for it."""


def suffix_of(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def find_files(paths: Iterable[Path]) -> list[Found]:
    """Each file once, however many of `paths` reach it. Hidden files, and what a run wrote, must be named."""
    found: dict[Path, Found] = {}
    for path in map(Path, paths):
        for file in _expand(download(path, (*SUFFIXES, PARQUET)) if is_on_hub(path) else path):
            file = replace(file, in_folder=not is_on_hub(path) and suffix_of(path) != PARQUET)
            if file.named or not (file.path.resolve() in found or belongs_to_run(file.path)):
                found[file.path.resolve()] = file
    return list(found.values())


def belongs_to_run(path: Path) -> bool:
    """A run's outcomes hold the test's answers, and must never come back as data."""
    return path.name in _RUN_FILES and all((path.parent / name).is_file() for name in _RUN_FILES[:2])


def _expand(path: Path) -> list[Found]:
    if path.is_dir():
        inside = sorted(file for file in path.rglob("*") if file.is_file())
        return [Found(file, False) for file in inside if not any(p[0] == "." for p in file.relative_to(path).parts)]
    if path.exists():
        return [Found(path, True)]
    # The folders that exist are taken literally: "runs [old]/*.json" has one pattern, not two.
    root = next(parent for parent in path.parents if parent.is_dir())
    matches = sorted(glob.glob(str(path.relative_to(root)), root_dir=root, recursive=True))  # noqa: PTH207
    if not matches:
        fault = "no file matches" if any(mark in str(path) for mark in "*?") else "no such file or folder"
        raise InputError(f"{path}: {fault}. Check the path.")
    return [Found(file.path, False) for match in matches if (root / match).exists() for file in _expand(root / match)]
