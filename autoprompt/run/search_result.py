"""How `optimize` and `sweep` end: what the search found, joined to what the test decided."""

from collections.abc import Iterable, Mapping

from autoprompt.job import finish
from autoprompt.run.figures import mean
from autoprompt.run.final_test import Tested, count_openings
from autoprompt.run.inputs import Inputs
from autoprompt.run.result import OptimizeResult, Result, RunStatus, Trial, TunedDomain
from autoprompt.run.session import Session

_SEALED = TunedDomain(reason="The test is still sealed, so there is no verdict.")


def search_result(
    session: Session,
    inputs: Inputs,
    tested: Tested | None,
    *,
    status: RunStatus,
    message: str,
    found: Mapping[str, Mapping[str, object]],
    warnings: Iterable[str],
) -> OptimizeResult:
    """`found` holds, by domain, the fields of `TunedDomain` that come from the search."""
    domains = {
        name: (tested.domains[name] if tested else _SEALED).model_copy(update=own) for name, own in found.items()
    }
    return OptimizeResult(
        command=session.manifest.command,
        name=session.experiment.name,
        status=status,
        message=message,
        score=mean(domain.score for domain in domains.values()) if status != "incomplete" else None,
        usage=session.usage(),
        domains=domains,
        pooled=tested.pooled if tested else None,
        test_openings=count_openings(session, inputs.domains),
        warnings=(*inputs.warnings, *warnings, *(tested.warnings if tested else ())),
    )


async def finish_search(session: Session, result: Result, tested: Tested | None, trials: list[Trial]) -> None:
    """In turns, so that the first worker fills the shared mirrors and the others find them current."""
    if not session.guest:
        async with session.crew.turn("mirror"):
            finish(session, result, tested.outcomes if tested else (), trials + (tested.trials if tested else []))
