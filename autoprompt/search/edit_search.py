"""What the searches of a prompt and of a rubric share: their edits, the loop, and each round's standing."""

from collections.abc import Callable, Iterable

from autoprompt.experiment import Experiment
from autoprompt.prompts.edits import Edit
from autoprompt.run.result import Refusal, Round, RunStatus
from autoprompt.search.edit_book import EditBook
from autoprompt.search.loop import run_search
from autoprompt.search.problem import Problem, Standing


class EditSearch:
    def __init__(self, experiment: Experiment, name: str, book: EditBook) -> None:
        self.experiment, self.name, self.book = experiment, name, book
        self.standings: list[Standing] = []

    @property
    def standing(self) -> Standing | None:
        return self.standings[-1] if self.standings else None

    @property
    def has_agent_edits(self) -> bool:
        return any(edit.source == "agent" for edit in self.book.edits.values())

    async def _loop(
        self, problem: Problem, edits: Iterable[Edit], budget: int, on_round: Callable[[], None] = lambda: None
    ) -> None:
        def note(standing: Standing) -> None:
            self.standings.append(standing)
            on_round()

        last = await run_search(
            problem,
            self.book.admit(edits),
            evaluations=budget,
            rounds=agent_rounds(self.experiment),
            seed=self.experiment.seed,
            on_round=note,
        )
        self.standings[-1:] = [last]

    def _rounds(self, *, style: str | None = None, cost: int = 1) -> list[Round]:
        """`cost` is the evaluations that one unit of the loop's budget stands for."""
        return [
            Round(round=s.round, style=style, evaluations=cost * s.spent, score=s.score, gain=s.gain)
            for s in self.standings
        ]


def agent_rounds(experiment: Experiment) -> int:
    return experiment.search.rounds if experiment.models.optimizer else 0


def no_proposals(last: Refusal) -> tuple[RunStatus, str]:
    return "no_proposals", (
        f"Every proposal was refused, the last because {last.reason}. "
        "This is not a finished search. Check models.optimizer and search.ideas, and use a new --out."
    )
