"""Another mix of a run's edits than its best."""

import shlex
from collections.abc import Sequence
from dataclasses import dataclass

from autoprompt.errors import InputError
from autoprompt.prompts.template import Template
from autoprompt.reporting.searches import (
    best_of,
    named_in,
    read_searches,
    require_compatible,
    require_known,
)
from autoprompt.run.folder import RunFolder
from autoprompt.run.result import DomainResult, OptimizeResult, TunedDomain
from autoprompt.search.problem import Candidate


@dataclass(frozen=True)
class Mix:
    template: Template
    edits: Candidate
    how_to_test: str


def other_mix(
    folder: RunFolder, name: str, result: DomainResult, with_edits: Sequence[str], without_edits: Sequence[str]
) -> Mix | None:
    """The best prompt with some edits added and others removed. None if that changes nothing."""
    if not with_edits and not without_edits:
        return None
    if not isinstance(result, TunedDomain) or not result.edits:
        raise InputError(f"--with and --without choose among edits, and {folder.path} has none for {name}. Omit them.")
    style, best = best_of(result)
    with folder.reading_journal() as journal:
        search = read_searches(folder, journal, {name: result}).get(name, {}).get(style)
    pools = [(name, search.pool)] if search else []
    require_known("--with", with_edits, pools, folder)
    require_known("--without", without_edits, pools, folder)
    pool = pools[0][1]
    added, removed = named_in(name, with_edits, pool), named_in(name, without_edits, pool)
    require_compatible(("--with", "--without"), added, removed, pool)
    pool.edits |= {edit: pool.dropped[edit] for edit in added if edit not in pool.edits}
    if lost := best - pool.edits.keys():
        raise InputError(
            f"{folder.path} has no journal, so edit {min(lost)} cannot be rebuilt. Edit the export by hand."
        )
    if (edits := pool.mix(best, added, removed)) == best:
        return None
    prefix = f"{name}/" if len(folder.result(OptimizeResult).domains) > 1 else ""
    flags = [word for edit in added for word in ("--keep", prefix + edit)]
    flags += [word for edit in removed for word in ("--drop", prefix + edit)]
    words = ["autoprompt", "optimize", "EXPERIMENT", "--from", str(folder.path), *flags, "--no-search", "--out", "NEW"]
    return Mix(pool.template(edits), edits, shlex.join(words))
