"""`optimize`: search each domain on validation, then let the sealed test decide."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command, Outcomes, Wish, is_sealed, wants_test
from autoprompt.job.runner import run_command
from autoprompt.optimize.budget import plan_budget
from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.optimize.styles import likeness
from autoprompt.prompts.guards import case_values
from autoprompt.prompts.template import Template
from autoprompt.run.budget import BudgetPlan
from autoprompt.run.figures import mean
from autoprompt.run.final_test import Tested, final_test, left_open, record_finalist, tuned_result
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import NotRecordedError, is_migrated
from autoprompt.run.passes import Finalist
from autoprompt.run.result import OptimizeResult, RunStatus, RunUsage, StyleResult, Trial
from autoprompt.run.session import RunOptions, Session, search_models
from autoprompt.run.steps import Batch, evaluations, measure, stop_if_unscored
from autoprompt.scoring.evaluator import Job
from autoprompt.search.edit_search import no_proposals
from autoprompt.search.proposer import proposer_hashes


def optimize(
    experiment: ExperimentSource,
    out: Path | str,
    *,
    test: bool = True,
    workers: int = 1,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> OptimizeResult:
    """Tune each domain's prompt. The same call again resumes; `test=False` leaves the test sealed.

    `experiment` is a dict, a YAML file or an `Experiment`, and `out` is the run's folder. `reuse` names earlier runs
    whose calls need not be paid for again. `replay` gives a stored result, and calls no model. A run that paused or
    fell short returns too, so check its `status`.

    >>> tuned = autoprompt.optimize(experiment, "runs/tickets").domains["custom"]
    >>> tuned.verdict, tuned.score, tuned.prompt_format
    ('improved', 100.0, 'text')
    """
    return run_command(Optimize, experiment, RunOptions.of(out, replay, reuse, progress, workers), test=test)


class Optimize(Command[OptimizeResult]):
    name = "optimize"
    result_type = OptimizeResult

    def __init__(self, experiment: Experiment, inputs: Inputs, *, test: bool) -> None:
        super().__init__(experiment, inputs, search_models(experiment))
        self.hashes |= proposer_hashes(experiment.search.proposer)
        self.test = test
        self.searches: list[PromptSearch] = []
        self._by_domain: dict[str, list[PromptSearch]] = {}
        self.styles: dict[str, list[tuple[StyleResult, Template]]] = {}
        """By domain, the best first."""
        self.finalists: dict[str, Finalist] = {}
        self.tested: Tested | None = None
        self.search_usage: RunUsage | None = None

    def check(self) -> None:
        plan_budget(self.experiment, self.inputs.domains)

    def wants(self, folder: RunFolder, finished: OptimizeResult) -> Wish:
        return "more" if self.test and wants_test(finished) else "nothing"

    def flags_of(self, finished: OptimizeResult) -> dict[str, Any]:
        return {"test": not is_sealed(finished)}

    @cached_property
    def plan(self) -> BudgetPlan:
        policy = partial(plan_budget, self.experiment, self.inputs.domains, format_1=is_migrated(self.session.journal))
        return self.session.journal.decide_as(BudgetPlan, "budget", policy)

    async def run(self) -> tuple[RunStatus, str]:
        session, plan = self.session, self.plan
        self._by_domain = {name: self._make_searches(self.inputs.domain(name)) for name in plan.searched}
        self.searches = [search for own in self._by_domain.values() for search in own]
        reserved = plan.test if self.test else 0
        session.progress.total = len(self.searches) * (plan.search + plan.playoff) + reserved
        session.progress.phase("searching")
        await session.pool.spread("searches", self.searches, lambda search: search.run(plan.search, self._on_round))
        await session.pool.spread("playoffs", plan.searched if plan.playoff else (), self._play_off)
        session.progress.total = session.progress.done

        self.search_usage = RunUsage(**session.journal.decide("search_usage", lambda: session.usage().model_dump()))
        for domain in self.inputs.domains:
            self.finalists[domain.name] = record_finalist(session, domain, partial(self._best, domain))
        finalists = list(self.finalists.values())
        all_refused = all(search.all_refused for search in self.searches)
        # A search that tried nothing must not use up a look at the test.
        if self.test and not (all_refused and all(finalist.is_seed for finalist in finalists)):
            self.tested = await final_test(session, finalists, plan)

        if shortfall := self.tested.shortfall if self.tested else left_open(session):
            return "incomplete", shortfall
        return no_proposals(self.searches[0].pool.refused[-1]) if all_refused else ("complete", "")

    async def catch_up(self) -> None:
        with self.session.journal.only_reading():
            for search in self.searches:
                if not search.begun:
                    with suppress(NotRecordedError):
                        await search.run(self.plan.search, lambda: None)

    def result(self, status: RunStatus, message: str = "") -> OptimizeResult:
        refused = [f"Every proposal for {search.name} was refused." for search in self.searches if search.all_refused]
        result = tuned_result(
            self.session,
            self.inputs,
            self.tested,
            status=status,
            message=message,
            found={domain.name: self._found(domain) for domain in self.inputs.domains},
            warnings=(*self.plan.warnings, *(refused if status != "no_proposals" else ())),
        )
        return result.model_copy(update={"search_usage": self.search_usage})

    def trials(self) -> list[Trial]:
        searched = [trial for search in self.searches for trial in search.trials()]
        return searched + (self.tested.trials if self.tested else [])

    def outcomes(self) -> Outcomes:
        return {"outcomes.jsonl": self.tested.outcomes if self.tested else []}

    def _make_searches(self, domain: Domain) -> list[PromptSearch]:
        values = case_values(domain.splits.train) if self.experiment.models.optimizer else ()
        styles: Sequence[str | None] = list(dict.fromkeys(self.experiment.search.styles)) or [None]
        return [PromptSearch(self.session, domain, style, values) for style in styles]

    async def _play_off(self, name: str) -> None:
        if drafted := [search for search in self._searches_of(name) if search.drafted]:
            self.styles[name] = await play_off(self.session, drafted, self.plan.playoff)

    def _on_round(self) -> None:
        leaders = [self._leader(name) for name in self.plan.searched]
        gain = mean(leader.state.gain for leader in leaders if leader and leader.state)
        self.session.progress.best = f"best so far {gain or 0:+.1f} on validation"
        self.session.progress.phase(f"searching, round {1 + min(len(search.states) for search in self.searches)}")

    def _searches_of(self, name: str) -> list[PromptSearch]:
        return self._by_domain.get(name, [])

    def _leader(self, name: str) -> PromptSearch | None:
        """The search with the best estimate."""
        return max(self._searches_of(name), key=lambda search: (search.state and search.state.score) or 0, default=None)

    def _best(self, domain: Domain) -> Template:
        """The finalist; before there is one, the playoff's winner; before that, the leader's."""
        if domain.name in self.finalists:
            return self.finalists[domain.name].best.template
        if domain.name in self.styles:
            return self.styles[domain.name][0][1]
        leader = self._leader(domain.name)
        return leader.best if leader else domain.seed.template

    def _found(self, domain: Domain) -> dict[str, object]:
        searches, leader = self._searches_of(domain.name), self._leader(domain.name)
        styles = tuple(style for style, _ in self.styles.get(domain.name, ()))
        estimate = leader.state.score if leader and leader.state else None
        return {
            **domain.describe(self._best(domain)),
            "prompt_file": self.session.add_prompt(self._best(domain).source, domain.name),
            "seed_file": self.session.add_prompt(domain.seed.template.source, domain.name, "seed"),
            "validation_score": styles[0].score if styles else estimate,
            "edits": tuple(row for search in searches for row in search.pool.table(search.state, search.style)),
            "refused": tuple(refusal for search in searches for refusal in search.pool.refused),
            "diagnoses": tuple(text for search in searches for text in search.diagnoses),
            "rounds": tuple(row for search in searches for row in search.rounds()),
            "styles": styles,
            "kinds": leader.action_kinds if leader else (),
        }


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
