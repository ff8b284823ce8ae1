"""Tuning one domain's rubric."""

from collections.abc import Sequence
from dataclasses import replace

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import KINDS, Perturbation, make_perturbations, spread_samples, texts
from autoprompt.calibration.plan import ExamPlan
from autoprompt.calibration.predictor import Predictor
from autoprompt.calibration.questions import Panel, turing_perturbation
from autoprompt.calibration.result import TunedRubric
from autoprompt.calibration.tuning.blocks import rubric_guards, with_template
from autoprompt.calibration.tuning.problem import RubricProblem
from autoprompt.calibration.tuning.verdict import compare_rubrics
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.files import write_text
from autoprompt.prompts.edits import Edit
from autoprompt.run.folder import file_name
from autoprompt.run.inputs import Domain
from autoprompt.run.session import Session
from autoprompt.scoring.rubric import Rubric, default_rubric, load_rubric
from autoprompt.scoring.rubric_files import dump_rubric
from autoprompt.search.agent.agent import SMALL_CONTEXT, Agent
from autoprompt.search.edit_book import EditBook
from autoprompt.search.edit_search import EditSearch
from autoprompt.search.starting_edits import starting_edits


class RubricSearch(EditSearch):
    """`predictor` is given when the rubric is tuned for Turing accuracy."""

    def __init__(self, experiment: Experiment, domain: Domain, predictor: Predictor | None) -> None:
        self.domain, self.predictor = domain, predictor
        self.seed = load_rubric(experiment.rubric_for(domain.name) or default_rubric(domain.name))
        guards = rubric_guards(self.seed, experiment.search, domain.splits.train)
        super().__init__(experiment, file_name(domain.name), EditBook(guards))
        self.diagnoses: Sequence[str] = ()
        self.tested: TunedRubric | None = None
        sample = self._samples(self.domain.splits.validation)[0]
        if not self.predictor and self.seed.with_guidance("?").messages(sample, "") == self.seed.messages(sample, ""):
            raise InputError(
                f"Rubric {self.seed.name}: its prompt never shows `guidance`, which is what is tuned. "
                "Add `{% for rule in guidance %}{{ rule }}{% endfor %}` to it."
            )

    @property
    def first_edits(self) -> tuple[Edit, ...]:
        search = self.experiment.search.model_copy(update={"locked": self.book.guards.locked})
        return starting_edits(search, self.book.seed, (), self.experiment.seed).edits

    @property
    def best(self) -> Rubric:
        return with_template(self.seed, self.book.best(self.standing)) if self.standing else self.seed

    def plan_test(self) -> ExamPlan:
        options, test = self.experiment.calibration, self.domain.splits.test
        # Each kind takes the trajectories in an order of its own, so that few cases reach many of them.
        by_kind = {
            kind: make_perturbations(self._samples(test, kind), [kind], self.experiment.seed, options.cases)[kind]
            for kind in (options.held_out if self.predictor else KINDS)
        }
        return ExamPlan(by_kind, self.predictor.usable(self._samples(test))[: options.cases] if self.predictor else ())

    async def run(self, session: Session, questions: int) -> None:
        splits, agent = self.domain.splits, _agent(session)
        train = await self._perturbations(session, splits.train, questions // 4) if agent else []
        validation = await self._perturbations(session, splits.validation, questions // 2)
        if not validation:
            raise RunError(f"{self.domain.name}: validation gives no case to tune on. Add trajectories or predictions.")
        problem = RubricProblem(self.name, self.seed, self.book, train, validation, _panel(session), agent)
        self.diagnoses = problem.diagnoses
        session.progress.phase(f"searching {self.domain.name}")
        await self._loop(problem, self.first_edits, questions)

    async def test(self, session: Session, plan: ExamPlan, comparisons: int) -> None:
        perturbations = await self._turing_perturbations(session, plan.turing) + plan.perturbations
        session.progress.phase(f"testing {self.domain.name}")
        self.tested = await compare_rubrics(
            _panel(session),
            f"{self.name}/test",
            (self.seed, self.best),
            perturbations,
            held_out=self.experiment.calibration.held_out,
            comparisons=comparisons,
        )

    def save(self, session: Session) -> TunedRubric:
        """Writes the best rubric so far, and returns how it was found."""
        file = f"rubrics/{self.name}.yaml"
        write_text(session.folder.path / file, dump_rubric(replace(self.best, name=f"{self.seed.name}-tuned")))
        found = {
            "rubric_file": file,
            "rubric_hash": self.best.hash,
            "edits": self.book.table(self.standing),
            "refused": tuple(self.book.refused),
            "diagnoses": tuple(self.diagnoses),
            "rounds": tuple(self._rounds(cost=2)),
        }
        unfinished = TunedRubric(seed_hash=self.seed.hash, reason="The test was not finished, so there is no verdict.")
        return (self.tested or unfinished).model_copy(update=found)

    def _samples(self, trajectories: Sequence[Trajectory], order: str = "") -> list[Sample]:
        return spread_samples(trajectories, self.experiment.search.max_turns, f"{self.experiment.seed}{order}")

    async def _perturbations(
        self, session: Session, trajectories: Sequence[Trajectory], most: int
    ) -> list[Perturbation]:
        samples, options = self._samples(trajectories), self.experiment.calibration
        if self.predictor:
            return await self._turing_perturbations(session, self.predictor.usable(samples)[:most])
        kinds = [kind for kind in KINDS if kind not in options.held_out]
        by_kind = make_perturbations(samples, kinds, self.experiment.seed, max(options.cases, most // len(kinds)))
        return ExamPlan(by_kind).perturbations

    async def _turing_perturbations(self, session: Session, samples: Sequence[Sample]) -> list[Perturbation]:
        simulated = self.predictor and await self.predictor.predict(session, self.domain, samples)
        return [turing_perturbation(case) for case in simulated.cases] if simulated else []


def _panel(session: Session) -> Panel:
    # An evaluation counts once, however many judges see it.
    first, *others = (JudgeRunner(judge, session.experiment.judging) for judge in session.judges())
    return Panel([replace(first, on_judged=session.progress.advance), *others], session.ledger, session.replay)


def _agent(session: Session) -> Agent | None:
    spec, context = session.experiment.models.optimizer, session.experiment.search.context_chars
    instructions = texts().small_agent if context < SMALL_CONTEXT else texts().agent
    return Agent(session.gateway.model(spec, "optimizer"), context, instructions=instructions) if spec else None
