"""What the user asks of a run that goes on from another: `--from`, `--keep`, `--drop` and `--no-search`."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Self

from autoprompt.arguments import as_path, as_texts
from autoprompt.errors import InputError
from autoprompt.run.folder import RunFolder

_FLAGS = ("--from", "--keep", "--drop", "--no-search")


@dataclass(frozen=True)
class Steering:
    flags: Mapping[str, Any] = field(default_factory=dict)
    """As the manifest holds them. `--from` is the earlier run's id."""
    folder: Path | None = None
    """The earlier run's. A run that has begun has what it needs of that."""

    @classmethod
    def of(cls, out: Path, from_run: Any, keep: Any, drop: Any, *, search: bool) -> Self:
        """From the arguments of `optimize`. A run resumes as it began, whether or not they are given again."""
        keep, drop = sorted(set(as_texts(keep, "keep"))), sorted(set(as_texts(drop, "drop")))
        inputs = RunFolder(out).manifest().inputs if RunFolder(out).started else {}
        began = {flag: inputs[flag] for flag in _FLAGS if flag in inputs}
        if from_run is None:
            if keep or drop or not search:
                raise InputError(
                    "--keep, --drop and --no-search overrule an earlier search. Name it with --from RUN, or in Python "
                    "with `from_run=`."
                )
            return cls(began)
        earlier = RunFolder.open(as_path(from_run, "from_run"))
        if earlier.path.resolve() == out.resolve():
            raise InputError(f"--from {out} is this run's own folder, and a run never changes. Choose another --out.")
        if (command := earlier.manifest().command) != "optimize":
            raise InputError(
                f"--from {earlier.path} is a run of `{command}`, which has no edits. Name a run of `optimize`, or take "
                "over its calls with --reuse."
            )
        if began.get("--from") == earlier.manifest().id and not keep and not drop and search:
            return cls(began, earlier.path)
        values = (earlier.manifest().id, keep, drop, not search)
        return cls({flag: value for flag, value in zip(_FLAGS, values, strict=True) if value}, earlier.path)

    @property
    def run(self) -> str | None:
        return self.flags.get("--from")

    @property
    def keep(self) -> Sequence[str]:
        return tuple(self.flags.get("--keep", ()))

    @property
    def drop(self) -> Sequence[str]:
        return tuple(self.flags.get("--drop", ()))

    @property
    def searches(self) -> bool:
        return "--no-search" not in self.flags
