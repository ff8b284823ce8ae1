"""The search for one domain's rubric."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import cache, cached_property

from autoprompt.calibration.judge_runner import JudgeRunner
from autoprompt.calibration.perturbations import texts
from autoprompt.calibration.plan import ExamPlan, StoredPlan
from autoprompt.calibration.result import TunedRubric
from autoprompt.calibration.tuning.label_texts import label_texts
from autoprompt.calibration.tuning.questions import Panel, Question, Subject, turing_perturbation
from autoprompt.calibration.tuning.target import TuningTarget, with_template
from autoprompt.calibration.tuning.verdict import compare_rubrics
from autoprompt.errors import RunError
from autoprompt.files import digest
from autoprompt.job.migration import search_strategy
from autoprompt.prompts.template import Template
from autoprompt.run.session import Session
from autoprompt.run.steps import Batch
from autoprompt.scoring.rubric import Rubric
from autoprompt.scoring.rubric_files import dump_rubric
from autoprompt.search.agent.agent import SMALL_CONTEXT, Advice, Agent
from autoprompt.search.agent.cases import Case
from autoprompt.search.edit_pool import EditPool
from autoprompt.search.edit_search import EditSearch, Shown, default_strategy
from autoprompt.search.problem import Rollout, SearchState
from autoprompt.search.proposer import ask_proposer
from autoprompt.search.recorded import Start


class RubricSearch(EditSearch):
    """The edit search over a rubric's guidance. Its samples are perturbations, or labelled cases."""

    def __init__(self, session: Session, target: TuningTarget) -> None:
        super().__init__(session, target.domain.name, None, EditPool(target.guards))
        self.target, self.cost = target, target.question_cost
        self.tested: TunedRubric | None = None
        self._subjects: dict[str, Subject] = {}
        self._finalist: Template | None = None

    @property
    def best(self) -> Rubric:
        if self.state is None:
            return self.target.seed
        return with_template(self.target.seed, self._finalist or self.pool.best(self.state))

    async def run(self, questions: int) -> None:
        journal, domain = self.session.journal, self.target.domain
        train = await self._cases("train", questions // 4) if self.session.experiment.has_proposer else []
        validation = await self._cases("validation", questions // 2)
        if not validation:
            raise RunError(f"{domain.name}: validation gives no case to tune on. Add trajectories or predictions.")
        self._subjects = {subject.id: subject for subject in (*train, *validation)}

        def start() -> Start:
            return Start(self.pool.screen(self.target.first_edits), _ids_by_unit(train), _ids_by_unit(validation))

        self.session.progress.phase(f"searching {domain.name}")
        strategy = default_strategy(self.session.experiment, questions)
        await self.search(start, search_strategy(journal, self.steps, strategy))
        self._finalist = journal.decide_as(Template, f"finalist/{self.name}", lambda: self.pool.best(self.states[-1]))

    async def test(self, plan: ExamPlan, comparisons: int) -> None:
        subjects = await self._all_of(plan)
        self.session.progress.phase(f"testing {self.target.domain.name}")
        self.tested = await compare_rubrics(
            self.session,
            self._panel,
            f"test/{self.name}",
            (self.target.seed, self.best),
            subjects,
            held_out=self.session.experiment.calibration.held_out,
            comparisons=comparisons,
            cost=self.cost,
        )

    def result(self) -> TunedRubric:
        """The best rubric so far, and how it was found."""
        file, seed = f"rubrics/{self.name}.yaml", self.target.seed
        self.session.files[file] = dump_rubric(replace(self.best, name=f"{seed.name}-tuned"))
        seed_file = f"rubrics/{self.name}.seed.yaml"
        self.session.files[seed_file] = dump_rubric(seed)
        found = {
            "rubric_file": file,
            "seed_file": seed_file,
            "rubric_hash": self.best.hash,
            "edits": self.pool.table(self.state),
            "refused": tuple(self.pool.refused),
            "diagnoses": tuple(self.diagnoses),
            "rounds": tuple(self.rounds()),
        }
        unfinished = TunedRubric(seed_hash=seed.hash, reason="The test was not finished, so there is no verdict.")
        return (self.tested or unfinished).model_copy(update=found)

    def action(self, sample: str) -> str:
        return self._subjects[sample].sample.action

    def batch(self, rollouts: Sequence[Rollout]) -> Batch:
        rubric = cache(lambda candidate: with_template(self.target.seed, self.pool.template(candidate)))
        questions = [
            Question(rubric(rollout.candidate), self._subjects[name], rollout.repeat)
            for rollout in rollouts
            for name in rollout.samples
        ]
        return self._panel.batch(questions)

    async def advise(self, step: str, state: SearchState, shown: Shown, room: int) -> Advice:
        measured = {name: each for rollout, own in shown for name, each in zip(rollout.samples, own, strict=True)}
        cases = []
        for name, each in measured.items():
            if each.score is not None:
                case, details = self._subjects[name].changed, self.session.journal.details(each.details)
                cases.append(Case(case.sample, case.text, each.score, details["critique"]))
        if proposer := self.session.experiment.search.proposer:
            rules = "\n\n".join(block.text for block in self.pool.template(state.best).blocks)
            return await ask_proposer(proposer, self.pool, state, rules, cases, room)
        failures = [case for case in cases if case.score < 100]
        if self.target.labelled:
            failures.sort(key=lambda case: case.score)
        if not self._agent or not failures:
            return Advice()
        return await self._agent.propose(self.pool, state, failures[: self._agent.reads(room)], room)

    @cached_property
    def _panel(self) -> Panel:
        session = self.session
        runners = [JudgeRunner(judge, session.experiment.judging) for judge in session.judges()]
        return Panel(runners, session.journal, self.target.reader)

    @cached_property
    def _agent(self) -> Agent | None:
        experiment = self.session.experiment
        spec, context = experiment.models.optimizer, experiment.search.context_chars
        if spec is None:
            return None
        wording = label_texts() if self.target.labelled else texts()
        instructions = wording.small_agent if context < SMALL_CONTEXT else wording.agent
        is_task = bool(self.target.labelled) and experiment.kind == "task"
        return Agent(self.session.gateway.model(spec, "optimizer"), context, instructions=instructions, is_task=is_task)

    async def _cases(self, split: str, most: int) -> list[Subject]:
        domain = self.target.domain

        def choose() -> StoredPlan:
            return StoredPlan.of(self.target.plan_search(split, most))

        stored = self.session.journal.decide_as(StoredPlan, f"{self.steps}/{split}-cases", choose)
        return await self._all_of(stored.load(domain.samples, self.target.labels))

    async def _all_of(self, plan: ExamPlan) -> list[Subject]:
        if (predictor := self.target.predictor) is None:
            return [*plan.perturbations, *plan.labelled]
        simulated = await predictor.predict(self.session, self.target.domain, plan.turing)
        return [*map(turing_perturbation, simulated.cases), *plan.perturbations]


def _ids_by_unit(subjects: Iterable[Subject]) -> tuple[tuple[str, ...], ...]:
    """Shuffled, so that a few cases of a trajectory are of several kinds and turns."""
    units = defaultdict(list)
    for subject in subjects:
        units[subject.sample.trajectory.unit].append(subject.id)
    return tuple(tuple(sorted(units[unit], key=digest)) for unit in sorted(units))
