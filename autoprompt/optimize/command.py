"""`optimize`: search each domain on validation, then let the sealed test decide."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from autoprompt.errors import LimitReachedError, RunError
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.job import save_standing
from autoprompt.optimize.plan import BudgetPlan, plan_budget
from autoprompt.optimize.playoff import play_off
from autoprompt.optimize.prompt_search import PromptSearch
from autoprompt.run.figures import mean
from autoprompt.run.final_test import Finalist, Tested, final_test
from autoprompt.run.inputs import Domain, Inputs, load_inputs
from autoprompt.run.result import OptimizeResult, RunStatus, RunUsage, StyleResult
from autoprompt.run.search_result import finish_search, search_result
from autoprompt.run.session import RunOptions, Session, open_session, run_blocking, search_models, start_guests
from autoprompt.search.edit_search import no_proposals


def optimize(
    experiment: Experiment | Path | str,
    out: Path | str,
    *,
    test: bool = True,
    workers: int = 1,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> OptimizeResult:
    """Tune each domain's prompt. The same call again resumes; `test=False` leaves the test sealed."""
    options = RunOptions(Path(out), replay, reuse, progress, workers)
    return run_blocking(run_optimize(load_experiment(experiment), options, test))


async def run_optimize(experiment: Experiment, options: RunOptions, test: bool) -> OptimizeResult:
    models, inputs = search_models(experiment), load_inputs(experiment)
    plan = plan_budget(experiment, inputs.domains)
    async with open_session(experiment, "optimize", options, inputs=inputs.hashes, models=models) as session:
        optimization = _Optimization(session, inputs, plan)
        try:
            with start_guests(session, options, test):
                await optimization.run(test)
            result = optimization.result(*optimization.status())
        except LimitReachedError as error:
            await optimization.catch_up()
            result = optimization.result("paused", str(error))
        trials = [trial for search in optimization.searches for trial in search.trials()]
        await finish_search(session, result, optimization.tested, trials)
        return result


@dataclass
class _Optimization:
    session: Session
    inputs: Inputs
    plan: BudgetPlan
    styles: dict[PromptSearch, StyleResult] = field(default_factory=dict)
    tested: Tested | None = None
    search_usage: RunUsage | None = None

    def __post_init__(self) -> None:
        styles: Iterable[str | None] = dict.fromkeys(self.session.experiment.search.styles) or [None]
        self.searches = [PromptSearch(self.session, domain, style) for domain in self.plan.searched for style in styles]

    async def run(self, test: bool) -> None:
        progress, plan = self.session.progress, self.plan
        reserved = plan.test if test else 0
        progress.total = len(self.searches) * (plan.search + plan.playoff) + reserved
        progress.phase("searching")
        await self.session.crew.spread("tracks", self.searches, lambda search: search.run(plan.search, self._on_round))
        await self.session.crew.spread("playoffs", plan.searched if plan.playoff else (), self._play_off)
        progress.total = progress.done + reserved
        # Stored, since a resumed run has made the test's calls too. By any worker, before it makes the first of them.
        spent = self.session.ledger.close_record("search_usage", self.session.usage().model_dump())
        self.search_usage = RunUsage(**spent)
        finalists = [self._finalist(domain) for domain in self.inputs.domains]
        failed = all(search.all_refused for search in self.searches) and all(f.is_seed for f in finalists)
        if test and not failed:  # a search that tried nothing must not use up a look at the test
            self.tested = await final_test(self.session, finalists)

    async def catch_up(self) -> None:
        """After a pause: the closed rounds of the searches that were in other workers' hands."""
        if self.session.crew.claims and not self.session.guest:
            for search in (search for search in self.searches if search.problem is None):
                search.session = replace(self.session, replay=True)
                with suppress(RunError, LimitReachedError):
                    await search.run(self.plan.search, lambda: None)

    def status(self) -> tuple[RunStatus, str]:
        if self.tested and self.tested.shortfall:
            return "incomplete", self.tested.shortfall
        if all(search.all_refused for search in self.searches):
            return no_proposals(self.searches[0].book.refused[-1])
        return "complete", ""

    def result(self, status: RunStatus, message: str = "") -> OptimizeResult:
        refused = [f"Every proposal for {search.name} was refused." for search in self.searches if search.all_refused]
        result = search_result(
            self.session,
            self.inputs,
            self.tested,
            status=status,
            message=message,
            found={domain.name: self._found(domain) for domain in self.inputs.domains},
            warnings=(*self.plan.warnings, *(refused if status != "no_proposals" else ())),
        )
        return result.model_copy(update={"search_usage": self.search_usage})

    async def _play_off(self, domain: Domain) -> None:
        if drafted := [search for search in self._of(domain) if search.style and search.problem]:
            found = await play_off(self.session, drafted, self.plan.playoff)
            self.styles |= found

    def _on_round(self) -> None:
        gains = [leader.standing.gain for d in self.plan.searched if (leader := self._leader(d)) and leader.standing]
        self.session.progress.best = f"best so far {mean(gains) or 0:+.1f} on validation"
        self.session.progress.phase(f"searching, round {1 + min(len(search.standings) for search in self.searches)}")
        save_standing(self.session, self.result("running"))

    def _of(self, domain: Domain) -> list[PromptSearch]:
        return [search for search in self.searches if search.domain is domain]

    def _leader(self, domain: Domain) -> PromptSearch | None:
        """The winner of the playoff, or before it the search with the best estimate."""
        winner = next((search for search in self.styles if search.domain is domain), None)
        return winner or max(self._of(domain), key=lambda s: (s.standing and s.standing.score) or 0, default=None)

    def _finalist(self, domain: Domain) -> Finalist:
        leader = self._leader(domain)
        return Finalist(domain, domain.prompt(leader.best) if leader else domain.seed)

    def _found(self, domain: Domain) -> dict[str, object]:
        searches, leader, folder = self._of(domain), self._leader(domain), self.session.folder
        styles = tuple(style for search, style in self.styles.items() if search.domain is domain)
        estimate = leader.standing.score if leader and leader.standing else None
        return {
            "prompt_file": folder.save_prompt(self._finalist(domain).best.template.source, domain.name),
            "seed_file": folder.save_prompt(domain.seed.template.source, domain.name, "seed"),
            "validation_score": styles[0].score if styles else estimate,
            "edits": tuple(row for search in searches for row in search.book.table(search.standing, search.style)),
            "refused": tuple(refusal for search in searches for refusal in search.book.refused),
            "diagnoses": tuple(text for search in searches if search.problem for text in search.problem.diagnoses),
            "rounds": tuple(row for search in searches for row in search.rounds()),
            "styles": styles,
        }
