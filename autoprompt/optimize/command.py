"""`optimize`: search each domain on validation, then let the sealed test decide."""

from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any

from autoprompt.config import RunPath
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command, Outcomes, Wish, is_sealed, wants_test
from autoprompt.job.runner import out_folder, run_command
from autoprompt.optimize.budget import plan_budget
from autoprompt.optimize.earlier import EARLIER, Earlier, Handover
from autoprompt.optimize.mending import mend
from autoprompt.optimize.other_looks import note_look, other_looks_warnings
from autoprompt.optimize.playoff import play_off
from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.optimize.steering import Steering
from autoprompt.prompts.case_values import case_values
from autoprompt.prompts.template import Template
from autoprompt.run.budget import BudgetPlan
from autoprompt.run.figures import mean
from autoprompt.run.final_test import Tested, final_test, left_open, record_finalist, tuned_result
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import NotRecordedError, is_migrated, loaded
from autoprompt.run.passes import Finalist
from autoprompt.run.protection import Protection, requirements
from autoprompt.run.result import OptimizeResult, ProtectedCase, RunStatus, RunUsage, StyleResult, Trial
from autoprompt.run.session import RunOptions, search_models
from autoprompt.search.edit_search import no_proposals
from autoprompt.search.proposer import proposer_hashes
from autoprompt.search.review import Proposal, Reviewer


def optimize(
    experiment: ExperimentSource,
    out: Path | str | None = None,
    *,
    test: bool = True,
    workers: int = 1,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
    from_run: RunPath | None = None,
    keep: Sequence[str] = (),
    drop: Sequence[str] = (),
    search: bool = True,
    review: Callable[[Proposal], Any] | None = None,
) -> OptimizeResult:
    """Tune each domain's prompt. The same call again resumes; `test=False` leaves the test sealed.

    `experiment` is a dict, a YAML file or an `Experiment`, and `out` is the run's folder. `reuse` names earlier runs
    whose calls need not be paid for again. `replay` gives a stored result, and calls no model. A run that paused or
    fell short returns too, so check its `status`.

    `from_run` goes on with an earlier run's edits, evidence and calls. `keep` and `drop` overrule it, by the ids of
    its edits, and with `search=False` that mix is tested as it is. `review` is asked about each `Proposal`.

    >>> tuned = autoprompt.optimize(experiment, "runs/tickets").domains["custom"]
    >>> tuned.verdict, tuned.score, tuned.prompt_format
    ('improved', 100.0, 'text')
    """
    out = out_folder(experiment, out)
    options = RunOptions.of(out, replay, reuse, progress, workers)
    if review is not None and not callable(review):
        raise InputError(f"review: expected a function, not {review!r:.60}. Give `review(proposal)`.")
    if review and options.workers > 1:
        raise InputError("--review asks in one process, so it cannot go with --workers. Raise `concurrency` instead.")
    steering = Steering.of(options.out, from_run, keep, drop, search=search)
    return run_command(Optimize, experiment, options, test=test, steering=steering, review=review)


class Optimize(Command[OptimizeResult]):
    name = "optimize"
    result_type = OptimizeResult

    def __init__(
        self,
        experiment: Experiment,
        inputs: Inputs,
        *,
        test: bool,
        steering: Steering | None = None,
        review: Callable[[Proposal], Any] | None = None,
    ) -> None:
        super().__init__(experiment, inputs, search_models(experiment))
        self.test, self.steering, self.review = test, steering or Steering(), review
        self.hashes |= proposer_hashes(experiment.search.proposer)
        self.hashes |= self.steering.flags
        self.searches: list[PromptSearch] = []
        self._by_domain: dict[str, list[PromptSearch]] = {}
        self.styles: dict[str, list[tuple[StyleResult, Template]]] = {}
        """By domain, the best first."""
        self.finalists: dict[str, Finalist] = {}
        self.protected: dict[str, tuple[ProtectedCase, ...]] = {}
        self.tested: Tested | None = None
        self.search_usage: RunUsage | None = None

    def check(self) -> None:
        self._plan_budget(self._handover.earlier if self.steering.run else Earlier())

    def wants(self, folder: RunFolder, finished: OptimizeResult) -> Wish:
        return "more" if self.test and wants_test(finished) else "nothing"

    def flags_of(self, finished: OptimizeResult) -> dict[str, Any]:
        return {"test": not is_sealed(finished)}

    @cached_property
    def earlier(self) -> Earlier:
        if not self.steering.run:
            return Earlier()
        if self.session.journal.plan(EARLIER) is None:
            self.session.journal.refuse_replay(EARLIER)
            self._handover.record(self.session)
        return loaded(Earlier, self.session.journal.plan(EARLIER))

    @cached_property
    def plan(self) -> BudgetPlan:
        policy = partial(self._plan_budget, self.earlier, format_1=is_migrated(self.session.journal))
        return self.session.journal.decide_as(BudgetPlan, "budget", policy)

    async def run(self) -> tuple[RunStatus, str]:
        session, plan = self.session, self.plan
        session.progress.warn((*plan.warnings, *self.earlier.warnings))
        self._by_domain = {name: self._make_searches(self.inputs.domain(name)) for name in plan.searched}
        self.searches = [search for own in self._by_domain.values() for search in own]
        reviewer = Reviewer(session, self.review)
        for search in self.searches:
            search.reviewer = reviewer
        reserved = plan.protected + (plan.test if self.test else 0)
        session.progress.total = len(self.searches) * (plan.search + plan.playoff) + reserved
        session.progress.phase("searching")
        await session.pool.spread("searches", self.searches, lambda search: search.run(plan.search, self._on_round))
        await session.pool.spread("playoffs", plan.searched if plan.playoff else (), self._play_off)
        session.progress.total = session.progress.done + plan.protected
        required = requirements(self.experiment, self.inputs.domains)
        for domain in self.inputs.domains:
            await self._choose_finalist(domain, Protection(session, domain, required[domain.name]))
        session.progress.total = session.progress.done

        self.search_usage = RunUsage(**session.journal.decide("search_usage", lambda: session.usage().model_dump()))
        finalists = list(self.finalists.values())
        all_refused = all(search.all_refused for search in self.searches)
        # A search that tried nothing must not use up a look at the test.
        if self.test and not (all_refused and all(finalist.is_seed for finalist in finalists)):
            note_look(session, self.earlier.first_run)
            self.tested = await final_test(session, finalists, plan)

        shortfall = self.tested.shortfall if self.tested else left_open(session)
        if shortfall:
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
        mended = [
            f"Edit {edit} was taken out of the best prompt for {search.name}, since it breaks "
            f"{', '.join(search.domain.samples[sample].label for sample in samples)}."
            for search in self.searches
            for edit, samples in search.pool.breaking.items()
        ]
        result = tuned_result(
            self.session,
            self.inputs,
            self.tested,
            status=status,
            message=message,
            found={domain.name: self._found(domain) for domain in self.inputs.domains},
            warnings=(
                *self.plan.warnings,
                *self.earlier.warnings,
                *mended,
                *other_looks_warnings(self.session),
                *(refused if status != "no_proposals" else ()),
            ),
        )
        return result.model_copy(update={"search_usage": self.search_usage, "from_run": self.steering.run})

    def trials(self) -> list[Trial]:
        searched = [trial for search in self.searches for trial in search.trials()]
        return searched + (self.tested.trials if self.tested else [])

    def outcomes(self) -> Outcomes:
        return {"outcomes.jsonl": self.tested.outcomes if self.tested else []}

    @cached_property
    def _handover(self) -> Handover:
        return Handover(self.steering, self.experiment, self.inputs)

    def _plan_budget(self, earlier: Earlier, *, format_1: bool = False) -> BudgetPlan:
        domains, searches = self.inputs.domains, self.steering.searches
        return plan_budget(self.experiment, domains, format_1=format_1, has_edits=earlier.has_edits, searches=searches)

    async def _choose_finalist(self, domain: Domain, protection: Protection) -> None:
        # A mix that the user chose is tested as it is.
        if self.steering.searches and (leader := self._leader(domain.name)):
            leader.pool.breaking = await mend(leader, protection)
        finalist = self.finalists[domain.name] = record_finalist(self.session, domain, partial(self._best, domain))
        self.protected[domain.name] = await protection.check(finalist.best.template)

    def _make_searches(self, domain: Domain) -> list[PromptSearch]:
        values = case_values(domain.splits.train) if self.experiment.models.optimizer else ()
        styles = self.experiment.search.searched_styles
        if not self.steering.searches:
            styles = [self.earlier.styles[domain.name]]
        return [PromptSearch(self.session, domain, style, values) for style in styles]

    async def _play_off(self, name: str) -> None:
        if drafted := [search for search in self._searches_of(name) if search.drafted]:
            self.styles[name] = await play_off(self.session, drafted, self.plan.playoff)

    def _on_round(self) -> None:
        leaders = [self._leader(name) for name in self.plan.searched]
        gain = mean(leader.state.gain for leader in leaders if leader and leader.state)
        self.session.progress.best = f"best so far {gain or 0:+z.1f} on validation"
        self.session.progress.phase(f"searching, round {1 + min(len(search.states) for search in self.searches)}")

    def _searches_of(self, name: str) -> list[PromptSearch]:
        return self._by_domain.get(name, [])

    def _leader(self, name: str) -> PromptSearch | None:
        """The search that won the playoff, or before that, the one with the best estimate."""
        searches = self._searches_of(name)
        if name in self.styles:
            winner, _ = self.styles[name][0]
            return next(search for search in searches if search.style == winner.style)
        return max(searches, key=lambda search: (search.state and search.state.score) or 0, default=None)

    def _best(self, domain: Domain) -> Template:
        """The finalist, or before there is one, the leader's."""
        if domain.name in self.finalists:
            return self.finalists[domain.name].best.template
        leader = self._leader(domain.name)
        return leader.best if leader else domain.seed.template

    def _found(self, domain: Domain) -> dict[str, object]:
        searches, leader = self._searches_of(domain.name), self._leader(domain.name)
        styles = tuple(style for style, _ in self.styles.get(domain.name, ()))
        estimate = leader.state.score if leader and leader.state else None
        if styles:
            estimate = styles[0].score
        if leader and leader.pool.breaking:  # it was of the prompt that still had those edits
            estimate = None
        return {
            **domain.describe(self._best(domain)),
            "prompt_file": self.session.add_prompt(self._best(domain).source, domain.name),
            "seed_file": self.session.add_prompt(domain.seed.template.source, domain.name, "seed"),
            "validation_score": estimate,
            "edits": tuple(row for search in searches for row in search.pool.table(search.state, search.style)),
            "refused": tuple(refusal for search in searches for refusal in search.pool.refused),
            "diagnoses": tuple(text for search in searches for text in search.diagnoses),
            "rounds": tuple(row for search in searches for row in search.rounds()),
            "styles": styles,
            "protected": self.protected.get(domain.name, ()),
            "kinds": leader.action_kinds if leader else (),
        }
