"""The calls that `evaluate`, `optimize` and `sweep` would make, with some of their real requests."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import count, islice

from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.experiment import Experiment
from autoprompt.models.calls import Message
from autoprompt.models.settings import ModelSpec
from autoprompt.project.requests import CHARS_PER_TOKEN, RequestSize, size_of
from autoprompt.prompts.edits import Edit, apply_edits
from autoprompt.prompts.prompt import Prompt
from autoprompt.prompts.template import AFTER_HISTORY
from autoprompt.run.budget import BudgetPlan
from autoprompt.run.inputs import Domain
from autoprompt.search.design import most_turns
from autoprompt.search.schedule import Schedule
from autoprompt.search.starting_edits import asked_edits, demonstrations, example_edits, notes_of

JUDGE_REPLY, _AGENT_REPLY = 400, 1000
"""Tokens, thinking aside."""
_PROPOSED_CHARS = 800
_MOST_CRITIQUES = 16
"""In a round of a search on the rules."""
_TRAJECTORIES, _REQUESTS = 30, 400
"""The most that are written out for one part of a command in one domain."""


@dataclass(frozen=True)
class Calls:
    role: str
    spec: ModelSpec
    count: float
    size: RequestSize
    reply: float
    """Tokens of each."""


@dataclass(frozen=True)
class Workload:
    evaluations: int
    test: int
    calls: Sequence[Calls]
    waits: int
    """How often the command waits for its slowest reply."""


def evaluate_workload(experiment: Experiment, domains: Sequence[Domain]) -> Workload:
    calls, total = [], 0
    for domain in domains:
        samples = len(domain.choose_samples("all", None, experiment.seed))
        turns = _Turns(domain, by_unit(domain.splits.all, None), samples)
        calls += turns.calls(experiment, [domain.seed], judged=experiment.objective != "rules")
        total += samples
    return Workload(total, 0, calls, waits=len(domains))


def optimize_workload(experiment: Experiment, domains: Sequence[Domain], plan: BudgetPlan) -> Workload:
    added = {domain.name: _added_chars(experiment, domain) for domain in domains}
    calls = _test_calls(experiment, domains, plan, added)
    search = experiment.search
    searched = [domain for domain in domains if domain.name in plan.searched]
    styles = len(search.searched_styles)
    schedule = Schedule(plan.search, search.rounds)
    judged = experiment.search_objective != "rules"
    for domain in searched:
        groups = by_unit(domain.splits.validation, search.max_turns)
        turns = _Turns(domain, groups, styles * (plan.search + plan.playoff) + plan.protected / len(searched))
        candidates = (_candidate(experiment, domain, number, added[domain.name]) for number in count())
        calls += turns.calls(experiment, candidates, judged=judged, most=most_turns(schedule.batch(0, may_end=True)))
        if not judged and experiment.objective != "rules" and experiment.models.optimizer and not search.proposer:
            critiques = replace(turns, evaluations=styles * search.rounds * _MOST_CRITIQUES)
            calls += critiques.calls(experiment, [domain.seed], judged=True)[1:]
    proposals = 0 if search.proposer else search.rounds
    drafts = 1 if search.styles else 0
    asked = len(searched) * styles * (proposals + drafts)
    if search.notes and proposals and experiment.kind != "task":
        asked += len(searched)  # for its notes
    calls += agent_calls(experiment, asked, calls[0].size)
    return Workload(experiment.budget.evaluations, plan.test, calls, waits=schedule.count_rounds() + 2)


def sweep_workload(experiment: Experiment, domains: Sequence[Domain], plan: BudgetPlan, trials: int) -> Workload:
    calls = _test_calls(experiment, domains, plan, {})
    judged = experiment.search_objective != "rules"
    for domain in (domain for domain in domains if domain.name in plan.searched):
        groups = by_unit(domain.splits.validation, experiment.search.max_turns)
        variants = (_candidate(experiment, domain, number) for number in count())
        turns = _Turns(domain, groups, (plan.search + plan.protected) / len(plan.searched))
        calls += turns.calls(experiment, variants, judged=judged)
    return Workload(plan.search + plan.protected + plan.test, plan.test, calls, waits=trials // 2 + 2)


def agent_calls(experiment: Experiment, asked: int, case: RequestSize) -> list[Calls]:
    if not (spec := experiment.models.optimizer):
        return []
    shown = min(experiment.search.context_chars / CHARS_PER_TOKEN, 8 * case.tokens)
    return [Calls("optimizer", spec, asked, RequestSize(shown, 0), _AGENT_REPLY)]


def judge_calls(experiment: Experiment, texts: float, requests: Iterable[Sequence[Message]]) -> list[Calls]:
    repeats = experiment.judging.repeats
    size = size_of(islice(requests, _REQUESTS)).repeated(repeats)
    return [Calls("judge", spec, texts * repeats, size, JUDGE_REPLY) for spec in experiment.models.judge]


def prediction_calls(experiment: Experiment, jobs: Sequence[tuple[Prompt, Sample]], calls: float) -> Calls:
    size = size_of(prompt.messages(sample) for prompt, sample in jobs)
    reply = sum(len(sample.observation) for _, sample in jobs) / len(jobs) / CHARS_PER_TOKEN
    reply += 1 if experiment.kind == "task" else 12  # for the tags
    return Calls("world", experiment.world_model(), calls, size, reply)


@dataclass(frozen=True)
class _Turns:
    """A part of a command: evaluations that go round some trajectories."""

    domain: Domain
    groups: Sequence[Sequence[Sample]]
    evaluations: float

    def calls(
        self, experiment: Experiment, prompts: Iterable[Prompt], *, judged: bool, most: int | None = None
    ) -> list[Calls]:
        """The world model's, and then the judges'. Each prompt meets `most` turns of a trajectory, or all of each."""
        if not self.groups or not self.evaluations:
            return []
        some = self.groups[:: math.ceil(len(self.groups) / _TRAJECTORIES)]
        # Each turn is met as often as in the run, since a cache has more of it the second time.
        wanted = round(self.evaluations * sum(map(len, some)) / sum(map(len, self.groups)))
        jobs = list(islice(_jobs(some, iter(prompts), most), min(max(wanted, 1), _REQUESTS)))
        calls = [prediction_calls(experiment, jobs, self.evaluations)]
        if judged:
            rubric = self.domain.scoring.prompt
            requests = (rubric.messages(sample, f"{n}{sample.observation}") for n, (_, sample) in enumerate(jobs))
            calls += judge_calls(experiment, self.evaluations, requests)
        return calls


def _jobs(
    groups: Sequence[Sequence[Sample]], prompts: Iterator[Prompt], most: int | None
) -> Iterator[tuple[Prompt, Sample]]:
    if most is None:
        yield from ((prompt, sample) for prompt in prompts for group in groups for sample in group)
        return
    while True:
        for group in groups:
            for start in range(0, len(group), most):
                prompt = next(prompts)
                yield from ((prompt, sample) for sample in group[start : start + most])


def _test_calls(
    experiment: Experiment, domains: Sequence[Domain], plan: BudgetPlan, added: Mapping[str, int]
) -> list[Calls]:
    tests = [by_unit(domain.splits.test, experiment.search.max_turns) for domain in domains]
    counts = [min(sum(map(len, groups)), plan.test_samples or plan.test) for groups in tests]
    passes, calls = max(round(plan.test / (2 * sum(counts))), 1), []
    for domain, groups, samples in zip(domains, tests, counts, strict=True):
        sides = [domain.seed, _candidate(experiment, domain, 0, added.get(domain.name, 0))]
        one_pass = _Turns(domain, groups, 2 * samples).calls(experiment, sides, judged=experiment.objective != "rules")
        calls += [replace(own, count=own.count * passes, size=own.size.repeated(passes)) for own in one_pass]
    return calls


def _added_chars(experiment: Experiment, domain: Domain) -> int:
    """The characters that a search's average candidate adds: a third of the starting edits, one way to show examples
    or none, and a few of the agent's edits."""
    search, seed = experiment.search, domain.seed.template
    ideas, _ = asked_edits(search, seed)
    edits = [*ideas, *(shown.edit for shown in demonstrations(search, seed, domain, experiment.seed))]
    examples = [edit.request_chars or 0 for edit in example_edits(search, notes_of(search, domain))]
    started = sum(len(edit.text) for edit in edits) // 3 + sum(examples) // (len(examples) + 1)
    return started + _PROPOSED_CHARS * experiment.has_proposer


def _candidate(experiment: Experiment, domain: Domain, number: int, chars: int = 0) -> Prompt:
    """The seed with a text of its own, in the place where edits go."""
    section = AFTER_HISTORY if experiment.search.placement == "after_history" else "task"
    edit = Edit("add", f"{number}" + " rule" * (chars // 5), section=section)
    return domain.prompt(apply_edits(domain.seed.template, [edit]))
