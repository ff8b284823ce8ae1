"""One search: one domain, in one style."""

from collections.abc import Callable
from dataclasses import replace

from autoprompt.data.trajectory import by_unit
from autoprompt.evaluation.figures import mean
from autoprompt.prompts.guards import Guards, case_values
from autoprompt.prompts.template import Template
from autoprompt.runs.domains import Domain
from autoprompt.runs.session import Session
from autoprompt.search.agent.agent import Agent
from autoprompt.search.edit_book import EditBook
from autoprompt.search.loop import run_search
from autoprompt.search.problem import Standing
from autoprompt.search.prompt_problem import PromptProblem
from autoprompt.search.starting_edits import starting_edits
from autoprompt.search.styles import directive, draft_template
from autoprompt.store.result import Round, Trial
from autoprompt.store.run_folder import file_name


class PromptSearch:
    def __init__(self, session: Session, domain: Domain, style: str | None) -> None:
        self.session, self.domain, self.style = session, domain, style
        self.name = "/".join(file_name(part) for part in (domain.name, style) if part)
        self.standings: list[Standing] = []
        self.problem: PromptProblem | None = None
        """None until it starts, and for a style whose drafts were all refused."""
        search = session.experiment.search
        values = case_values(domain.splits.train) if session.experiment.models.optimizer else ()
        self.book = EditBook(
            Guards(domain.seed.template, search.locked, search.max_edit_chars, search.max_prompt_chars, values)
        )

    @property
    def standing(self) -> Standing | None:
        return self.standings[-1] if self.standings else None

    @property
    def best(self) -> Template:
        return self.book.best(self.standing) if self.standing else self.book.seed

    @property
    def all_refused(self) -> bool:
        """Nothing that the agent wrote could be tested, or nothing at all."""
        admitted = (self.style and self.problem) or any(edit.source == "agent" for edit in self.book.edits.values())
        return not admitted and any(refusal.source == "agent" or not self.book.edits for refusal in self.book.refused)

    async def run(self, evaluations: int, on_round: Callable[[], None]) -> None:
        experiment, train, agent = self.session.experiment, self.domain.splits.train, self._agent()
        search = experiment.search
        if agent and self.style and not await self._draft(agent):
            return
        start = starting_edits(search, self.book.seed, train, experiment.seed)
        evaluator = self.session.evaluator(self.domain.name, search.objective)
        cheap = evaluator.objective == "rules" and experiment.objective != "rules"
        self.problem = PromptProblem(
            self.name,
            self.book,
            self.domain.seed.context,
            by_unit([t for t in train if t.unit not in start.shown_units], search.max_turns),
            by_unit(self.domain.splits.validation, search.max_turns),
            evaluator,
            critic=replace(evaluator, objective=experiment.objective, on_outcome=lambda _: None) if cheap else None,
            agent=agent,
        )

        def note(standing: Standing) -> None:
            self.standings.append(standing)
            on_round()

        last = await run_search(
            self.problem,
            self.book.admit(start.edits),
            evaluations=evaluations,
            rounds=search.rounds if agent else 0,
            seed=experiment.seed,
            on_round=note,
        )
        self.standings[-1:] = [last]

    def rounds(self) -> list[Round]:
        return [
            Round(round=s.round, style=self.style, evaluations=s.spent, score=s.score, gain=s.gain)
            for s in self.standings
        ]

    def trials(self) -> list[Trial]:
        return [
            Trial(
                domain=self.domain.name,
                style=self.style,
                split="search",
                prompt_hash=self.book.template(mix).hash,
                edits=tuple(sorted(mix)),
                score=mean(scores),
                samples=len(scores),
            )
            for mix, scores in (self.problem.scores if self.problem else {}).items()
        ]

    def _agent(self) -> Agent | None:
        if (spec := self.session.experiment.models.optimizer) is None:
            return None
        agent = Agent(self.session.gateway.model(spec, "optimizer"), self.session.experiment.search.context_chars)
        return replace(agent, style=directive(self.style)) if self.style else agent

    async def _draft(self, agent: Agent) -> bool:
        guards = self.book.guards
        drafts = EditBook(replace(guards, max_edit_chars=None))
        draft = await draft_template(agent, drafts, self.domain.splits.train, self.session.ledger, self.name)
        self.book = EditBook(replace(guards, seed=draft or guards.seed))
        self.book.refused += drafts.refused
        return draft is not None
