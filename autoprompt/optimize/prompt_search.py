"""The search for one domain's prompt, in one style."""

from collections.abc import Callable
from dataclasses import replace

from autoprompt.data.trajectory import by_unit
from autoprompt.optimize.prompt_problem import PromptProblem
from autoprompt.optimize.styles import directive, draft_template
from autoprompt.prompts.guards import Guards, case_values
from autoprompt.prompts.template import Template
from autoprompt.run.figures import mean
from autoprompt.run.folder import file_name
from autoprompt.run.inputs import Domain
from autoprompt.run.result import Round, Trial
from autoprompt.run.session import Session
from autoprompt.search.agent.agent import Agent
from autoprompt.search.edit_book import EditBook
from autoprompt.search.edit_search import EditSearch
from autoprompt.search.starting_edits import starting_edits


class PromptSearch(EditSearch):
    def __init__(self, session: Session, domain: Domain, style: str | None) -> None:
        experiment, search = session.experiment, session.experiment.search
        values = case_values(domain.splits.train) if experiment.models.optimizer else ()
        guards = Guards(domain.seed.template, search.locked, search.max_edit_chars, search.max_prompt_chars, values)
        super().__init__(
            experiment, "/".join(file_name(part) for part in (domain.name, style) if part), EditBook(guards)
        )
        self.session, self.domain, self.style = session, domain, style
        self.problem: PromptProblem | None = None
        """None until it starts, and for a style whose drafts were all refused."""

    @property
    def best(self) -> Template:
        return self.book.best(self.standing) if self.standing else self.book.seed

    @property
    def all_refused(self) -> bool:
        """Nothing that the agent wrote could be tested, or nothing at all."""
        admitted = (self.style and self.problem) or self.has_agent_edits
        return not admitted and any(refusal.source == "agent" or not self.book.edits for refusal in self.book.refused)

    async def run(self, evaluations: int, on_round: Callable[[], None]) -> None:
        experiment, train, agent = self.experiment, self.domain.splits.train, self._agent()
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
        await self._loop(self.problem, start.edits, evaluations, on_round)

    def rounds(self) -> list[Round]:
        return self._rounds(style=self.style)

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
        if (spec := self.experiment.models.optimizer) is None:
            return None
        agent = Agent(self.session.gateway.model(spec, "optimizer"), self.experiment.search.context_chars)
        return replace(agent, style=directive(self.style)) if self.style else agent

    async def _draft(self, agent: Agent) -> bool:
        guards = self.book.guards
        drafts = EditBook(replace(guards, max_edit_chars=None))
        draft = await draft_template(agent, drafts, self.domain.splits.train, self.session.ledger, self.name)
        self.book = EditBook(replace(guards, seed=draft or guards.seed))
        self.book.refused += drafts.refused
        return draft is not None
