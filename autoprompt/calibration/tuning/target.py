"""One domain's rubric as something to tune: its guidance as blocks, and the cases that it is tuned and tested on."""

from collections.abc import Sequence
from dataclasses import replace

from autoprompt.calibration.human_agreement import LabelReader
from autoprompt.calibration.label_files import label_scale
from autoprompt.calibration.labels import Labels, check_scale
from autoprompt.calibration.perturbations import KINDS, make_perturbations, spread_samples
from autoprompt.calibration.plan import ExamPlan
from autoprompt.calibration.predictor import Predictor
from autoprompt.calibration.tuning.label_splits import split_labels
from autoprompt.calibration.tuning.label_texts import choose_examples
from autoprompt.calibration.tuning.questions import QUESTION_COST
from autoprompt.data.trajectory import Sample, Trajectory
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.prompts.case_values import case_values
from autoprompt.prompts.edits import Edit
from autoprompt.prompts.guards import Guards
from autoprompt.prompts.jinja import escape
from autoprompt.prompts.template import Block, Template
from autoprompt.run.inputs import Domain
from autoprompt.scoring.rubric import Rubric
from autoprompt.search.settings import Search
from autoprompt.search.starting_edits import asked_edits

_FIXED = "rubric"
_EXAMPLES = "demonstrations"
_RULES = "task"  # where the agent and `search.ideas` put a new rule


class TuningTarget:
    """One domain's seed rubric, with its guards and its cases.

    `predictor` is given when the rubric is tuned for Turing accuracy, and `labels` when for agreement.
    """

    def __init__(self, experiment: Experiment, domain: Domain, predictor: Predictor | None, labels: Labels) -> None:
        self.experiment, self.domain, self.predictor, self.labels = experiment, domain, predictor, labels
        self.reader = LabelReader(label_scale(experiment, domain), domain.scoring.prompt.weights)
        self.labelled = split_labels(labels, domain) if labels.cases else {}
        check_scale(labels.ratings, self.reader.scale)
        assert isinstance(domain.scoring.prompt, Rubric)  # the reference prompts are refused before
        self.seed = domain.scoring.prompt
        self.guards = rubric_guards(self.seed, experiment.search, domain.splits.train)
        sample = next(iter(domain.samples.values()))
        if not predictor and self.seed.with_guidance("?").messages(sample, "") == self.seed.messages(sample, ""):
            raise InputError(
                f"Rubric {self.seed.name}: its prompt never shows `guidance`, which is what is tuned. "
                "Add `{% for rule in guidance %}{{ rule }}{% endfor %}` to it."
            )

    @property
    def first_edits(self) -> tuple[Edit, ...]:
        search = self.experiment.search.model_copy(update={"locked": self.guards.locked, "placement": "system"})
        ideas, removals = asked_edits(search, self.guards.seed)
        most = search.demonstrations.fixed
        texts = choose_examples(self.labelled["train"], self.reader, self.seed, most) if self.labelled else ()
        examples = [Edit("add", text, section=_EXAMPLES, source="demonstration") for text in texts]
        return (*ideas, *examples, *removals)

    @property
    def question_cost(self) -> int:
        """In evaluations. A score that a person gave takes one."""
        return 1 if self.labelled and not self.labels.preferences else QUESTION_COST

    def plan_search(self, split: str, most: int) -> ExamPlan:
        """The cases of one split that the search may use: none of the kinds that are held out."""
        if self.labelled:
            return ExamPlan({}, labelled=self.labelled[split])
        samples, options = self.samples(getattr(self.domain.splits, split)), self.experiment.calibration
        if self.predictor:
            return ExamPlan({}, self.predictor.usable(samples)[:most])
        kinds = [kind for kind in KINDS if kind not in options.held_out]
        return ExamPlan(
            make_perturbations(samples, kinds, self.experiment.seed, max(options.cases, most // len(kinds)))
        )

    def plan_test(self) -> ExamPlan:
        if self.labelled:
            return ExamPlan({}, labelled=self.labelled["test"])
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
    """Guards over a template with a block `guidance.N` for each rule, and the rest locked, for the agent to read."""
    about = {**rubric.descriptions, **{f"{name} content": rule for name, rule in rubric.content_types.items()}}
    about |= {f"{name}, pass or fail": criterion.check for name, criterion in rubric.criteria.items()}
    fixed = Block(_FIXED, _FIXED, escape("\n".join(f"{name}: {text}" for name, text in about.items())))
    rules = [Block(f"guidance.{n}", _RULES, escape(rule)) for n, rule in enumerate(rubric.guidance, 1)]
    locked = [_FIXED, *(rule.id for rule in rules if rule.id in search.locked or "guidance" in search.locked)]
    limits = search.max_edit_chars, search.max_prompt_chars
    return Guards(Template((fixed, *rules)), tuple(locked), *limits, case_values(train), for_judge=True)


def with_template(rubric: Rubric, template: Template) -> Rubric:
    examples = [block.text for block in template.blocks if block.section == _EXAMPLES]
    rules = (block.text for block in template.blocks if block.section not in (_FIXED, _EXAMPLES))
    return replace(rubric.with_guidance(rules), examples=(*rubric.examples, *examples))
