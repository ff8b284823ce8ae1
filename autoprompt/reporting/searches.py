"""The searches of a run of `optimize`, read from its folder, and the edits that a user names in them."""

from collections.abc import Sequence
from itertools import combinations

from autoprompt.errors import InputError
from autoprompt.prompts.parsing import load_template
from autoprompt.run.folder import RunFolder
from autoprompt.run.journal import Journal
from autoprompt.run.result import EditEffect, TunedDomain
from autoprompt.run.stored_inputs import read_header
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.problem import Candidate
from autoprompt.search.recorded import RecordedSearch, read_search, search_from_result

Searches = dict[str | None, RecordedSearch]
"""A domain's, by style."""


def read_searches(folder: RunFolder, journal: Journal | None, domains: dict[str, TunedDomain]) -> dict[str, Searches]:
    """By domain. `domains` are those of the run's result, which an unfinished run may lack."""
    if journal and folder.inputs.is_file():
        styles = folder.experiment().search.searched_styles
        return {
            name: {style: read_search(journal, name, style, stored.template) for style in styles}
            for name, stored in read_header(folder.inputs).domains.items()
        }
    # A style's own seed is in the journal alone.
    return {
        name: {None: search_from_result(domain.edits, load_template(folder.file(domain.seed_file)))}
        for name, domain in domains.items()
        if domain.seed_file and not domain.styles
    }


def best_of(domain: TunedDomain) -> tuple[str | None, Candidate]:
    """The style of a domain's best prompt, and its edits."""
    if domain.styles:
        style: str | None = domain.styles[0].style
    else:  # before a playoff, the best estimate leads
        latest = {row.style: row.score or 0 for row in domain.rounds}
        style = max((edit.style for edit in domain.edits), key=lambda name: latest.get(name, 0), default=None)
    return style, frozenset(edit.id for edit in domain.edits if edit.style == style and edit.state == "kept")


def edits_of_best(domain: TunedDomain) -> list[EditEffect]:
    """The edits of the best prompt's style, whether kept or not. Empty while several styles await their playoff."""
    if not domain.styles and len({edit.style for edit in domain.edits}) > 1:
        return []
    style, _ = best_of(domain)
    return [edit for edit in domain.edits if edit.style == style]


def named_in(domain: str, names: Sequence[str], pool: EditPool) -> list[str]:
    """Those that are this pool's. An id stands for that edit in every domain, and `DOMAIN/ID` for it in one."""
    ids = (name.strip().removeprefix(f"{domain}/") for name in names)
    return [edit for edit in ids if edit in pool.edits or edit in pool.dropped]


def require_known(flag: str, names: Sequence[str], pools: Sequence[tuple[str, EditPool]], folder: RunFolder) -> None:
    for name in names:
        if not any(named_in(domain, [name], pool) for domain, pool in pools):
            raise InputError(
                f"{flag} {name!r:.60}: {folder.path} has no such edit to use. Give an id from its summary, its report "
                f"or `autoprompt report {folder.path} -o edits.csv --table edits`."
            )


def require_compatible(flags: tuple[str, str], added: Sequence[str], removed: Sequence[str], pool: EditPool) -> None:
    if both := sorted(set(added) & set(removed)):
        raise InputError(f"Edit {both[0]} is given to both {' and '.join(flags)}. Choose one.")
    edits = pool.dropped | pool.edits
    for one, other in combinations(sorted(set(added)), 2):
        if edits[one].claims(pool.seed) & edits[other].claims(pool.seed):
            raise InputError(f"{flags[0]}: edits {one} and {other} are alternatives for one place. Choose one.")
