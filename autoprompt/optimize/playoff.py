"""The playoff, in which a domain's styles meet."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.optimize.styles import likeness
from autoprompt.prompts.template import Template
from autoprompt.run.figures import mean
from autoprompt.run.result import StyleResult
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch, evaluations, measure, stop_if_unscored
from autoprompt.scoring.evaluator import Job


@dataclass(frozen=True)
class _Plan:
    templates: tuple[Template, ...]
    samples: tuple[str, ...]


async def play_off(session: Session, searches: Sequence[PromptSearch], size: int) -> list[tuple[StyleResult, Template]]:
    """A domain's styles meet on the same validation samples, and one goes on to the test.

    The best first. At equal score the shorter wins.
    """
    domain, experiment = searches[0].domain, session.experiment
    session.progress.phase(f"comparing the styles of {domain.name}")

    def choose() -> _Plan:
        samples = domain.choose_samples("validation", size, experiment.seed)
        return _Plan(tuple(search.best for search in searches), tuple(sample.id for sample in samples))

    def batch() -> Batch:
        evaluator = session.evaluator(domain, experiment.search.objective)
        prompts = [domain.prompt(template) for template in plan.templates]
        jobs = [(evaluator, Job(prompt, domain.samples[name])) for prompt in prompts for name in plan.samples]
        return evaluations(session, jobs)

    step = f"playoff/{domain.name}"
    plan = session.journal.decide_as(_Plan, step, choose)
    measured = await measure(session, step, batch, check=partial(stop_if_unscored, f"the playoff of {domain.name}"))
    count = len(plan.samples)
    unscored = {index % count for index, each in enumerate(measured) if each.score is None}
    results = []
    for n, (search, template) in enumerate(zip(searches, plan.templates, strict=True)):
        own = measured[n * count : (n + 1) * count]
        result = StyleResult(
            style=search.style or "",
            score=mean(each.score for index, each in enumerate(own) if index not in unscored),
            length=template.length,
            likeness=likeness(template, plan.templates[:n] + plan.templates[n + 1 :]),
            prompt_file=session.add_prompt(template.source, domain.name, "style", search.style or ""),
        )
        results.append((result, template))
    return sorted(results, key=lambda pair: (-(pair[0].score or 0), pair[0].length))
