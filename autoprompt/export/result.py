"""What an export reports, and where it may write."""

from pathlib import Path

from pydantic import Field

from autoprompt.data.hub import is_on_hub
from autoprompt.data.paths import belongs_to_run, find_files
from autoprompt.errors import InputError
from autoprompt.run.result import RunUsage, Stored
from autoprompt.run.source import Source


class Kept(Stored):
    """How many turns an export kept; in `rl`, how many trajectories."""

    offered: int
    kept: int
    retention: float | None
    """From 0 to 1, of those that were not `unscored`."""
    dropped: dict[str, int] = Field(default_factory=dict)
    """Counts by reason."""

    @classmethod
    def of(cls, kept: int, dropped: dict[str, int]) -> "Kept":
        offered = kept + sum(dropped.values())
        judged = offered - dropped.get("unscored", 0)
        reasons = {reason: count for reason, count in sorted(dropped.items()) if count}
        return cls(offered=offered, kept=kept, retention=kept / judged if judged else None, dropped=reasons)


class ExportResult(Stored):
    output: str
    rows: int
    domains: dict[str, Kept]
    usage: RunUsage | None = None
    warnings: tuple[str, ...] = ()


def check_output(source: Source, output: Path) -> None:
    """Refuse an output that would take the place of what the export is made from."""
    place, run = output.resolve(), source.file("").resolve()
    if output.is_dir():
        raise InputError(f"{output} is a folder. Give -o a file's name.")
    if place.parent == run / "prompts" or belongs_to_run(place):
        raise InputError(f"{output} belongs to the run. Give -o another place.")
    stored = source.folder.experiment() if source.folder else source.experiment
    for key in ("template", "row_template", "rubric"):
        choice = getattr(stored, key)
        names = choice.values() if isinstance(choice, dict) else [choice]
        if any(isinstance(name, str) and Path(name).resolve() == place for name in names):
            raise InputError(f"{output} is the experiment's {key}, which a replay needs. Give -o another place.")
    for path in (path for path in source.experiment.paths if not is_on_hub(path)):
        # A new file in a folder of data would be read as data too.
        if place.is_relative_to(path.resolve()) or (place.exists() and place in _files(path)):
            raise InputError(f"{output} is among the experiment's data. Give -o another place.")


def _files(path: Path) -> set[Path]:
    try:
        return {file.path.resolve() for file in find_files([path])}
    except InputError:
        return set()  # it has moved, and `export prompt` can do without it
