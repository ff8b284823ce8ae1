"""A domain's styles meet on the same validation samples, and one goes on to the test."""

from collections.abc import Sequence

from autoprompt.evaluation.command import choose_samples
from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.optimize.styles import likeness
from autoprompt.run.figures import mean
from autoprompt.run.result import StyleResult
from autoprompt.run.session import Session
from autoprompt.scoring.worker import Job


async def play_off(session: Session, searches: Sequence[PromptSearch], size: int) -> dict[PromptSearch, StyleResult]:
    """The best first. At equal score the shorter wins."""
    domain, experiment = searches[0].domain, session.experiment
    session.progress.phase(f"comparing the styles of {domain.name}")
    samples = choose_samples(domain, "validation", size, experiment.seed)
    templates = [search.best for search in searches]
    jobs = [Job(domain.prompt(template), sample) for template in templates for sample in samples]
    evaluator = session.evaluator(domain.name, experiment.search.objective)
    outcomes = await evaluator.run_or_stop(f"{domain.name}/playoff", jobs)
    unscored = {outcome.sample for outcome in outcomes if outcome.score is None}
    results = {}
    for n, (search, template) in enumerate(zip(searches, templates, strict=True)):
        own = outcomes[n * len(samples) : (n + 1) * len(samples)]
        results[search] = StyleResult(
            style=search.style or "",
            score=mean(outcome.score for outcome in own if outcome.sample not in unscored),
            length=template.length,
            likeness=likeness(template, templates[:n] + templates[n + 1 :]),
            prompt_file=session.folder.save_prompt(template.source, domain.name, "style", search.style or ""),
        )
    return dict(sorted(results.items(), key=lambda item: (-(item[1].score or 0), item[1].length)))
