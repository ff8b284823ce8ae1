"""From a prediction to its score: the rule verifiers, a panel of judges, and the objective that mixes them."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest, find_content
from autoprompt.functions.code import FunctionCode
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.scoring.criteria import apply_criteria, find_criteria
from autoprompt.scoring.judge import Judge, Judgement, mean_dimensions
from autoprompt.scoring.metric import Measure, Metric
from autoprompt.scoring.outcome import CriterionFinding, RuleFinding
from autoprompt.scoring.reference import ReferencePrompt, load_reference
from autoprompt.scoring.rubric import JudgePrompt, Rubric, combine, default_rubric, load_rubric
from autoprompt.scoring.settings import Objective
from autoprompt.scoring.verifiers.custom import CustomVerifier
from autoprompt.scoring.verifiers.rules import RuleScore, verify


@dataclass(frozen=True)
class Score:
    """All figures run from 0 to 100."""

    value: float | None
    """The objective's score, or None if the judge failed."""
    rules: float | None
    """The metric's score, else the rule verifiers'. None where neither has anything to go by."""
    rubric: float | None = None
    dimensions: Mapping[str, float] = field(default_factory=dict)
    critique: str = ""
    """What the judge and the rule verifiers found wrong, for the agent and the report."""
    rubric_hash: str | None = None
    error: str = ""
    """Why `value` is None."""
    passed: bool = False
    """The binary rule result: an exact match but for runtime metadata, with no verifier objecting."""
    obeyed: float | None = None
    """The share of this turn's `checks` that the prediction met, or None if the turn has none."""
    findings: tuple[RuleFinding, ...] = ()
    criteria: tuple[CriterionFinding, ...] = ()
    judge_shortened: bool = False


RUBRIC_SHARE = 0.9


@dataclass(frozen=True)
class Scorer:
    prompt: JudgePrompt
    judges: tuple[Judge, ...] = ()
    verifiers: tuple[CustomVerifier, ...] = ()
    repeats: int = 1
    metric: Measure | None = None

    def has_rules(self, sample: Sample) -> bool:
        return self.metric is not None or sample.expected is not None

    async def score(
        self, sample: Sample, prediction: str, *, objective: Objective = "hybrid", shortcut: bool = False
    ) -> Score:
        """With `shortcut`, a prediction that is the real observation to the letter gets full marks with no call."""
        measured = await self.metric(sample, prediction) if self.metric else None
        rules = verify(sample, prediction, self.verifiers, measured)
        score = _by_rules(rules)
        if objective == "rules":
            if not rules.applies:
                return replace(score, error="It has no expected output, and no verifier applies.")
            return score
        if not self.judges:
            raise InputError(f"The objective '{objective}' needs models.judge. Add it, or set `objective: rules`.")
        score = replace(score, rubric_hash=self.prompt.hash, criteria=find_criteria(self.prompt, ()))
        if shortcut and sample.expected is not None and prediction.strip() == strip_marker(sample.observation):
            score = replace(score, dimensions=dict.fromkeys(self.prompt.dimensions, 100.0))
            return reweight(score, self.prompt.weights, objective)
        judgements = await self.judgements(sample, prediction)
        # A mean over those who happened to answer would move with their strictness.
        if errors := [judgement.error for judgement in judgements if judgement.error]:
            return replace(score, value=None, error=errors[0])
        weaknesses = dict.fromkeys(text for judgement in judgements for text in judgement.weaknesses)
        score = replace(
            score,
            dimensions=mean_dimensions(self.prompt, judgements),
            critique="\n".join((*weaknesses, *rules.reasons)),
            criteria=find_criteria(self.prompt, [judgement.failed for judgement in judgements]),
            judge_shortened=any(judgement.shortened for judgement in judgements),
        )
        return reweight(score, self.prompt.weights, objective)

    async def judgements(self, sample: Sample, prediction: str) -> list[Judgement]:
        """Every judge's every repeat, judge by judge."""
        calls = []
        for position, judge in enumerate(self.judges):
            # A judge that is listed twice is asked twice, not answered from the ledger.
            first = self.repeats * sum(other.model.spec == judge.model.spec for other in self.judges[:position])
            calls += [partial(judge.assess, sample, prediction, first + repeat) for repeat in range(self.repeats)]
        return await run_all(calls, lambda call: call(), limit=len(calls) or 1)


def _by_rules(rules: RuleScore) -> Score:
    value = rules.score if rules.applies else None
    findings = (RuleFinding(rule=name, score=100 * own.share, reason=own.reason) for name, own in rules.findings)
    return Score(
        value=value,
        rules=value,
        critique="\n".join(rules.reasons),
        passed=rules.passed,
        obeyed=rules.obeyed,
        findings=tuple(findings),
    )


def reweight(score: Score, weights: Mapping[str, float], objective: Objective) -> Score:
    """A score under other weights or another objective, from its stored dimensions."""
    if not score.dimensions:
        return score
    rubric = apply_criteria(combine(score.dimensions, weights), score.criteria)
    # The rule score has counted the checks already.
    judged = rubric if score.obeyed is None else rubric * score.obeyed / 100
    hybrid = judged if score.rules is None else score.rules + RUBRIC_SHARE * (judged - score.rules)
    return replace(score, rubric=rubric, value={"rubric": judged, "rules": score.rules, "hybrid": hybrid}[objective])


@dataclass(frozen=True)
class Scoring:
    """How a domain is scored, as data that a run can keep. The judges' models are no part of it."""

    prompt: Rubric | ReferencePrompt
    verifiers: tuple[FunctionCode, ...]
    repeats: int
    expected_value: bool
    metric: Metric | None = None

    @property
    def reads_rows(self) -> bool:
        """Whether anything may look at a task's other columns."""
        in_prompt = re.search(r"\brow\b", self.prompt.system + self.prompt.user)
        return bool(self.verifiers or in_prompt or (self.metric and not self.metric.is_builtin))

    @property
    def code(self) -> tuple[FunctionCode, ...]:
        """The files that scoring runs."""
        return (*self.verifiers, self.metric.code) if self.metric and self.metric.code else self.verifiers

    @property
    def hash(self) -> str:
        """Stored manifests hold it, so it may not change for the same content."""
        verifiers = [verifier.hash for verifier in self.verifiers]
        return digest(self.prompt.hash, 1, verifiers, self.repeats, self.expected_value)

    def scorer(self, judges: Sequence[Model]) -> Scorer:
        """The scorer with these judges. Making it runs the user's files."""
        return Scorer(
            self.prompt,
            tuple(Judge(model, self.prompt, expected_value=self.expected_value) for model in judges),
            tuple(map(CustomVerifier.load, self.verifiers)),
            self.repeats,
            self.metric.load() if self.metric else None,
        )


def load_scoring(experiment: Experiment, domain: str) -> Scoring:
    """With the reference prompts if the experiment names their repository, else its rubric, else the domain's."""
    options = experiment.judging
    prompt: Rubric | ReferencePrompt
    if options.reference_repo is not None:
        prompt = load_reference(options.reference_repo, domain)
    else:
        chosen = experiment.rubric_for(domain)
        if chosen is None and isinstance(experiment.rubric, dict):
            _check_rubric_map(experiment.rubric, domain)
        prompt = load_rubric(chosen or default_rubric(domain, experiment.kind), experiment.kind)
    verifiers = tuple(map(FunctionCode.read, options.verifiers))
    metric = Metric.of(experiment.metric) if experiment.metric else None
    return Scoring(prompt, verifiers, options.repeats, options.expected_value, metric)


def _check_rubric_map(by_domain: Mapping[str, str], domain: str) -> None:
    """A map may serve other data too, and so lack `domain`. One that names no rubric at all is a slip."""
    if by_domain and not any(map(_names_a_rubric, by_domain.values())):
        key, value = next(iter(by_domain.items()))
        raise InputError(
            f"rubric.{key}: this is read as a map from domains to rubrics, but it has no '{domain}', and "
            f"{value!r:.80} is no built-in rubric or file. For a rubric's own keys, put its questions under "
            "`dimensions`, or add `extends: custom`."
        )


def _names_a_rubric(value: str) -> bool:
    try:
        find_content(value, "judges", ".yaml")
    except InputError:
        return bool(re.search(r"\.[A-Za-z]\w*$", value))  # a file that this data does not need may be missing
    return True
