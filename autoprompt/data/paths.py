"""From files, folders and globs to the files that may hold data."""

import glob
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

from autoprompt.data.hub import download, is_on_hub
from autoprompt.errors import InputError

INSPECT = ".eval"
TABLE_SUFFIXES = (".csv", ".tsv")
SUFFIXES = (".jsonl", ".json", ".ndjson", ".traj", INSPECT, *TABLE_SUFFIXES)
PARQUET = ".parquet"
_NO_TEXT = {
    b"PK\x03\x04": "a zip file. Unpack it, save a workbook as CSV, or end an Inspect log's name in .eval",
    b"PAR1": "a Parquet file. End its name in .parquet",
    b"ARROW1": "an Arrow file. Save it as Parquet or JSON Lines",
    b"\xff\xff\xff\xff": "an Arrow file. Save it as Parquet or JSON Lines",
    b"SQLite format 3": "a SQLite database. Export its sessions or traces as JSON",
    b"\x28\xb5\x2f\xfd": "packed with Zstandard. Unpack it, or use gzip",
    b"\xfd7zXZ": "packed with xz. Unpack it, or use gzip",
    b"BZh9": "packed with bzip2. Unpack it, or use gzip",
    b"\xd0\xcf\x11\xe0": "an old Excel workbook. Save it as CSV",
}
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


def refuse_other_kinds(path: Path) -> None:
    """Raise an `InputError` that names the format, if the file begins as a known binary one does."""
    if not path.is_file():  # a pipe can be read only once
        return
    with suppress(OSError), path.open("rb") as file:
        start = file.read(16)
        for magic, advice in _NO_TEXT.items():
            if start.startswith(magic):
                raise InputError(f"{path}: this is {advice}.")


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
    """Whether a run wrote this file. Its outcomes hold the test's answers, and must never come back as data."""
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
    existing = (root / match for match in matches if (root / match).exists())
    return [Found(file.path, False) for match in existing for file in _expand(match)]
