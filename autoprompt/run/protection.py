"""Cases that must not regress: which they are, and whether a prompt breaks one."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.models.batch import run_all
from autoprompt.models.settings import ModelSpec
from autoprompt.prompts.template import Template
from autoprompt.run.figures import mean
from autoprompt.run.inputs import Domain, find_sample
from autoprompt.run.result import ProtectedCase
from autoprompt.run.session import Session
from autoprompt.run.settings import ProtectedSample
from autoprompt.run.steps import measure_prompt, read_outcome
from autoprompt.scoring.evaluator import why_unscored
from autoprompt.scoring.outcome import Outcome


@dataclass(frozen=True)
class Requirement:
    """What is asked of one sample."""

    sample: str
    place: str
    asked: ProtectedSample | None
    """None: that it meets its trajectory's own `checks`."""
    tolerance: float

    def decide(self, seed: Sequence[Outcome], best: Sequence[Outcome]) -> ProtectedCase:
        """Broken if most of the seed's predictions pass, and most of the best prompt's do not."""
        seed = [each for each in seed if each.score is not None]
        best = [each for each in best if each.score is not None]
        case = partial(
            ProtectedCase,
            sample=self.sample,
            label=f"{self.place} {self._demand()}",
            baseline=mean(each.score for each in seed),
            score=mean(each.score for each in best),
        )
        if not seed or not best:
            return case(state="unscored")
        floor = min(each.score or 0 for each in seed) - self.tolerance
        if self._mostly_passes(best, floor):
            return case(state="held")
        return case(state="broken" if self._mostly_passes(seed, floor) else "failing")

    def _mostly_passes(self, outcomes: Sequence[Outcome], floor: float) -> bool:
        return 2 * sum(self._passes(each, floor) for each in outcomes) > len(outcomes)

    def _passes(self, outcome: Outcome, floor: float) -> bool:
        asked, score = self.asked, round(outcome.score or 0, 6)
        if asked is None:
            return outcome.obeyed == 100
        if asked == ProtectedSample(sample=asked.sample):
            return score >= round(floor, 6)
        if outcome.status == "model_failed" or score < (asked.min_score or 0):
            return False
        if asked.matches is not None and not re.search(asked.matches, outcome.prediction, re.MULTILINE):
            return False
        return asked.avoids is None or not re.search(asked.avoids, outcome.prediction, re.MULTILINE)

    def _demand(self) -> str:
        if self.asked is None:
            return "must meet its checks"
        demands = [
            "" if self.asked.min_score is None else f"score {self.asked.min_score:g}",
            "" if self.asked.matches is None else f"match {self.asked.matches!r}",
            "" if self.asked.avoids is None else f"avoid {self.asked.avoids!r}",
        ]
        return f"must {' and '.join(filter(None, demands)) or 'not fall'}"


def requirements(experiment: Experiment, domains: Sequence[Domain]) -> dict[str, list[Requirement]]:
    """By domain."""
    protect = experiment.protect
    found: dict[str, list[Requirement]] = {domain.name: [] for domain in domains}
    for asked in protect.samples:
        domain, sample = find_sample(domains, asked.sample, "protect.samples")
        if domain.split_of(sample) == "test":
            raise InputError(
                f"protect.samples: {asked.sample} is in the test, which must not steer a search. "
                "Mark a sample of train or validation."
            )
        found[domain.name].append(Requirement(sample.id, sample.label, asked, protect.tolerance))
    if not protect.checks:
        return found
    for domain in domains:
        found[domain.name] += [Requirement(s.id, s.label, None, protect.tolerance) for s in _with_checks(domain)]
    if all(each.asked for own in found.values() for each in own):
        raise InputError("protect.checks: no trajectory of train or validation has `checks`. Add some, or remove it.")
    return found


def _with_checks(domain: Domain) -> Iterator[Sample]:
    for trajectory in (*domain.splits.train, *domain.splits.validation):
        turns = {check.turn for check in trajectory.checks}
        yield from (sample for sample in trajectory.samples() if sample.index + 1 in turns)


def repeats_of(experiment: Experiment) -> int:
    world = experiment.models.world
    return 1 if world and world.temperature == 0 else experiment.protect.repeats


def one_pass(experiment: Experiment, domains: Sequence[Domain]) -> int:
    """The evaluations that it takes to try one prompt in each domain."""
    samples = {each.sample for own in requirements(experiment, domains).values() for each in own}
    return len(samples) * repeats_of(experiment)


class Protection:
    """Tries prompts on one domain's protected cases."""

    def __init__(self, session: Session, domain: Domain, required: Sequence[Requirement]) -> None:
        self._session, self._domain, self.required = session, domain, required
        self._outcomes: dict[str, dict[str, tuple[Outcome, ...]]] = {}
        """By step, and by sample."""

    async def check(
        self, template: Template, world: ModelSpec | None = None, only: Sequence[ProtectedCase] = ()
    ) -> tuple[ProtectedCase, ...]:
        """How `template` does on the cases, or on `only` some. The seed itself breaks nothing, so it gets no cases."""
        seed = self._domain.seed.template
        wanted = [each for each in self.required if not only or any(each.sample == case.sample for case in only)]
        if not wanted or (template.source == seed.source and world is None):
            return ()
        self._session.progress.phase(f"trying the protected cases of {self._domain.name}")
        samples = list(dict.fromkeys(each.sample for each in wanted))
        sides = [(seed, None), (template, world)]
        before, after = await run_all(sides, lambda side: self._measure(*side, samples), limit=2)
        return tuple(each.decide(before[each.sample], after[each.sample]) for each in wanted)

    async def _measure(
        self, template: Template, world: ModelSpec | None, samples: Sequence[str]
    ) -> dict[str, tuple[Outcome, ...]]:
        session, domain = self._session, self._domain
        step = f"protect/{domain.name}/{template.hash}" + ("-winner" if world else "")
        known = self._outcomes.setdefault(step, {})
        if not (missing := [name for name in samples if name not in known]):
            return known
        prompt = domain.prompt(session.journal.decide_as(Template, step, lambda: template))
        evaluator = session.evaluator(domain, world=world)
        unknown = [domain.samples[name] for name in missing]

        async def once(repeat: int) -> list[Outcome]:
            measured = await measure_prompt(session, f"{step}/{repeat}", evaluator, prompt, unknown, repeat=repeat)
            return [read_outcome(session.journal, each.details) for each in measured]

        repeats = range(repeats_of(session.experiment))
        passes = await run_all(repeats, once, limit=len(repeats))
        outcomes = [outcome for own in passes for outcome in own]
        if any(outcome.score is None for outcome in outcomes):
            raise RunError(f"The run stopped at the protected cases of {domain.name}. {why_unscored(outcomes)}")
        known |= zip(missing, zip(*passes, strict=True), strict=True)
        return known


def protection_warnings(name: str, cases: Sequence[ProtectedCase]) -> Iterator[str]:
    for case in cases:
        if case.state == "broken":
            yield f"In {name} a protected case is broken, so the seed is recommended: {case.label} ({case.sample})."
    if failing := [case.label for case in cases if case.state == "failing"]:
        yield f"In {name} the seed fails {len(failing)} of the protected cases too, such as: {failing[0]}."
