"""When the best candidate breaks a protected case: find the edits that do it, and leave them out."""

from collections.abc import Sequence
from functools import partial

from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.run.protection import Protection
from autoprompt.run.result import ProtectedCase
from autoprompt.search.problem import Candidate

TRIES = 8
"""Times that a broken case is run without one edit, in each domain. The budget sets them aside."""


async def mend(search: PromptSearch, protection: Protection) -> dict[str, tuple[str, ...]]:
    """The edits to leave out, each with the samples that it breaks. Empty unless that mends all the cases."""
    pool = search.pool
    broken = _broken(await protection.check(search.best))
    if not broken or search.state is None:
        return {}
    candidate, tries, culprits = pool.fitting(search.state), TRIES, {}
    suspects = search.session.journal.decide(f"{search.steps}/suspects", partial(_suspects, search, candidate, broken))
    for edit in suspects:
        tries -= len({case.sample for case in broken})
        if tries < 0:
            break
        still = _broken(await protection.check(pool.template(candidate - {edit}), only=broken))
        if len(still) < len(broken):
            culprits[edit] = tuple(sorted({case.sample for case in broken} - {case.sample for case in still}))
            candidate, broken = candidate - {edit}, still
        if not broken:
            return culprits
    return {}


def _broken(cases: Sequence[ProtectedCase]) -> list[ProtectedCase]:
    return [case for case in cases if case.state == "broken"]


def _suspects(search: PromptSearch, candidate: Candidate, broken: Sequence[ProtectedCase]) -> list[str]:
    """Those that are about a broken case come first, and those about other actions last. Then the weakest first."""
    effects = {effect.id: effect.estimate for effect in search.state.effects} if search.state else {}

    def rank(name: str) -> tuple[int, float, str]:
        edit = search.pool.edits[name]
        if not edit.when:
            return 1, effects.get(name, 0), name
        is_about = any(
            text.casefold() in search.action(case.sample).casefold() for text in edit.when for case in broken
        )
        return 0 if is_about else 2, effects.get(name, 0), name

    return sorted(candidate - search.pool.kept, key=rank)
