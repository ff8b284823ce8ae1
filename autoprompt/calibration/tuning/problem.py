"""A rubric's guidance as a problem for the search."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from autoprompt.calibration.perturbations import Perturbation
from autoprompt.calibration.questions import Answer, Panel, Question
from autoprompt.calibration.tuning.blocks import with_template
from autoprompt.files import digest
from autoprompt.prompts.edits import one_rule_each
from autoprompt.scoring.rubric import Rubric
from autoprompt.search.agent.agent import Advice, Agent, recorded
from autoprompt.search.agent.briefing import Failure
from autoprompt.search.edit_book import EditBook
from autoprompt.search.problem import Proposals, Rollout, Standing


@dataclass
class RubricProblem:
    """It is never given the test split, nor the kinds of case that are held out."""

    name: str
    rubric: Rubric
    book: EditBook
    train_perturbations: Sequence[Perturbation]
    validation_perturbations: Sequence[Perturbation]
    panel: Panel
    agent: Agent | None = None
    diagnoses: list[str] = field(default_factory=list)

    def __post_init__(self) -> None:
        self._perturbations = {
            perturbation.id: perturbation
            for perturbation in (*self.train_perturbations, *self.validation_perturbations)
        }
        self.train, self.validation = (
            _ids_by_unit(self.train_perturbations),
            _ids_by_unit(self.validation_perturbations),
        )
        self._answers: dict[Rollout, list[Answer]] = {}
        self._asked = 0

    async def measure(self, step: str, rollouts: Sequence[Rollout]) -> list[list[float | None]]:
        rubrics = {mix: with_template(self.rubric, self.book.template(mix)) for mix in {r.mix for r in rollouts}}
        questions = [
            Question(rubrics[r.mix], self._perturbations[name], r.repeat) for r in rollouts for name in r.samples
        ]
        answers = iter(await self.panel.ask(f"{self.name}/{step}", questions, close_at=0.5))
        self._answers |= {rollout: [next(answers) for _ in rollout.samples] for rollout in rollouts}
        return [[answer.score for answer in self._answers[rollout]] for rollout in rollouts]

    async def propose(self, standing: Standing, shown: Sequence[Rollout], room: int) -> Proposals:
        self._asked += 1
        failures = self._failures(shown)

        async def ask() -> Advice:
            if not self.agent or not failures:
                return Advice()
            return await self.agent.propose(self.book, standing, failures[: self.agent.reads(room)], room)

        advice = await recorded(self.panel.ledger, f"{self.name}/{self._asked}", ask)
        self.diagnoses += advice.diagnoses
        self.book.refused += advice.unusable
        return Proposals(self.book.admit([rule for edit in advice.edits for rule in one_rule_each(edit)], room))

    def _failures(self, shown: Sequence[Rollout]) -> list[Failure]:
        answers = {name: a for r in shown for name, a in zip(r.samples, self._answers[r], strict=True)}
        wrong = [
            (self._perturbations[name], answer) for name, answer in answers.items() if answer.score not in (None, 100)
        ]
        return [
            Failure(perturbation.sample, perturbation.changed.text, answer.critique) for perturbation, answer in wrong
        ]


def _ids_by_unit(perturbations: Iterable[Perturbation]) -> list[list[str]]:
    """Shuffled, so that a few cases of a trajectory are of several kinds and turns."""
    units = defaultdict(list)
    for perturbation in perturbations:
        units[perturbation.sample.trajectory.unit].append(perturbation.id)
    return [sorted(units[unit], key=digest) for unit in sorted(units)]
