"""One domain's rubric as something to tune: its guidance as blocks, and the cases that it is tuned and tested on."""

from collections.abc import Sequence

from autoprompt.calibration.perturbations import KINDS, make_perturbations, spread_samples
from autoprompt.calibration.plan import ExamPlan
from autoprompt.calibration.predictor import Predictor
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.guards import Guards, case_values
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import Block, Template
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric import Rubric
from autoprompt.search.settings import Search
from autoprompt.search.starting_edits import asked_edits

_FIXED = "rubric"
_RULES = "task"  # where the agent and `search.ideas` put a new rule


class TuningTarget:
    """`predictor` is given when the rubric is tuned for Turing accuracy."""

    def __init__(self, experiment: Experiment, domain: Domain, predictor: Predictor | None) -> None:
        self.experiment, self.domain, self.predictor = experiment, domain, predictor
        assert isinstance(domain.scoring.prompt, Rubric)  # the reference prompts are refused before
        self.seed = domain.scoring.prompt
        self.guards = rubric_guards(self.seed, experiment.search, domain.splits.train)
        sample = self.samples(domain.splits.validation)[0]
        if not predictor and self.seed.with_guidance("?").messages(sample, "") == self.seed.messages(sample, ""):
            raise InputError(
                f"Rubric {self.seed.name}: its prompt never shows `guidance`, which is what is tuned. "
                "Add `{% for rule in guidance %}{{ rule }}{% endfor %}` to it."
            )

    @property
    def first_edits(self) -> tuple[Edit, ...]:
        search = self.experiment.search.model_copy(update={"locked": self.guards.locked, "placement": "system"})
        ideas, removals = asked_edits(search, self.guards.seed)
        return (*ideas, *removals)

    def plan_search(self, trajectories: Sequence[Trajectory], most: int) -> ExamPlan:
        """It has none of the kinds of case that are held out."""
        samples, options = self.samples(trajectories), self.experiment.calibration
        if self.predictor:
            return ExamPlan({}, self.predictor.usable(samples)[:most])
        kinds = [kind for kind in KINDS if kind not in options.held_out]
        return ExamPlan(
            make_perturbations(samples, kinds, self.experiment.seed, max(options.cases, most // len(kinds)))
        )

    def plan_test(self) -> ExamPlan:
        options, test = self.experiment.calibration, self.domain.splits.test
        # Each kind takes the trajectories in an order of its own, so that few cases reach many of them.
        by_kind = {
            kind: make_perturbations(self.samples(test, kind), [kind], self.experiment.seed, options.cases)[kind]
            for kind in (options.held_out if self.predictor else KINDS)
        }
        return ExamPlan(by_kind, self.predictor.usable(self.samples(test))[: options.cases] if self.predictor else ())

    def samples(self, trajectories: Sequence[Trajectory], order: str = "") -> list[Sample]:
        return spread_samples(trajectories, self.experiment.search.max_turns, f"{self.experiment.seed}{order}")


def rubric_guards(rubric: Rubric, search: Search, train: Sequence[Trajectory]) -> Guards:
    """Their seed has a block `guidance.N` for each rule. The rest of the rubric is there for the agent to read."""
    about = {**rubric.descriptions, **{f"{name} content": rule for name, rule in rubric.content_types.items()}}
    fixed = Block(_FIXED, _FIXED, escape("\n".join(f"{name}: {text}" for name, text in about.items())))
    rules = [Block(f"guidance.{n}", _RULES, escape(rule)) for n, rule in enumerate(rubric.guidance, 1)]
    locked = [_FIXED, *(rule.id for rule in rules if rule.id in search.locked or "guidance" in search.locked)]
    limits = search.max_edit_chars, search.max_prompt_chars
    return Guards(Template((fixed, *rules)), tuple(locked), *limits, case_values(train), for_judge=True)


def with_template(rubric: Rubric, template: Template) -> Rubric:
    return rubric.with_guidance(block.text for block in template.blocks if block.section != _FIXED)
