"""Every prediction that a run made, in whichever part of it, read from its journal."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, Literal

from autoprompt.prompts.parsing import load_template
from autoprompt.prompts.template import Template
from autoprompt.reporting.searches import best_of
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import Journal, loaded
from autoprompt.run.result import Result, TunedDomain
from autoprompt.run.steps import Measurement, read_outcome
from autoprompt.scoring.outcome import Outcome, Status
from autoprompt.search.problem import Candidate
from autoprompt.search.recorded import read_search, recorded_scores, search_name, tasks_of
from autoprompt.sweep.result import SweepResult, Value

Part = Literal["search", "sweep", "playoff", "protect", "test", "evaluate", "free-running"]


@dataclass(frozen=True)
class Setting:
    """What a prediction was made under."""

    prompt: str
    """`seed`, `best`, `candidate`, a style or a trial."""
    template: Callable[[], Template]
    edits: Candidate | None = None
    """None where the prompt is not made of edits."""
    params: Mapping[str, Value] | None = None
    """Of a sweep's trial."""


@dataclass(frozen=True, slots=True)
class Predicted:
    domain: str
    sample: str
    part: Part
    step: str
    setting: Setting
    score: float | None
    cause: str
    outcome: Callable[[], Outcome]
    """With its texts, which are read only when they are wanted."""
    pair: int | None = None
    """Within its step and sample, it names the two predictions that a search compared."""

    @property
    def status(self) -> Status:
        if self.score is None:
            return "unscored"
        return "model_failed" if self.cause else "scored"


def read_predictions(
    folder: RunFolder, journal: Journal | None, result: Result, domains: Sequence[Domain]
) -> Iterator[Predicted]:
    """A run with no journal has only those of its `outcomes.jsonl`."""
    if journal is None:
        yield from _from_outcomes(folder, result)
        return
    reader = _Reader(journal, result)
    yield from reader.sweeps()
    for domain in domains:
        styles = folder.experiment().search.searched_styles
        for style in styles:
            yield from reader.search(domain, style)
        yield from reader.playoff(domain, styles)
        yield from reader.protected(domain)
        yield from reader.scored_once(domain)


class _Reader:
    def __init__(self, journal: Journal, result: Result) -> None:
        self._journal, self._result = journal, result

    def search(self, domain: Domain, style: str | None) -> Iterator[Predicted]:
        search = read_search(self._journal, domain.name, style, domain.seed.template)
        tuned = getattr(self._result, "domains", {}).get(domain.name)
        best = best_of(tuned) if isinstance(tuned, TunedDomain) else None

        @cache
        def setting(candidate: Candidate) -> Setting:
            if candidate and (style, candidate) == best:
                name = "best"
            else:
                name = style or ("candidate" if candidate else "seed")
            return Setting(name, partial(search.pool.template, candidate), candidate)

        for number, plan in search.plans.items():
            step = f"search/{search_name(domain.name, style)}/{number}"
            scores = recorded_scores(self._journal, step) if plan.rollouts else {}
            for task, (place, rollout, sample) in enumerate(tasks_of(plan.rollouts)):
                if task in scores:
                    one = self._one(domain.name, sample, "search", step, setting(rollout.candidate), scores[task])
                    yield replace(one, pair=place // 2) if plan.kind == "compare" else one

    def playoff(self, domain: Domain, styles: Sequence[str | None]) -> Iterator[Predicted]:
        step = f"playoff/{domain.name}"
        plan = self._journal.plan(step) or {"templates": (), "samples": ()}
        templates = zip(styles, plan["templates"], strict=False)
        settings = [Setting(style or "", partial(loaded, Template, own)) for style, own in templates]
        tasks = [(domain.name, sample, setting) for setting in settings for sample in plan["samples"]]
        return self._step("playoff", step, tasks)

    def sweeps(self) -> Iterator[Predicted]:
        if isinstance(self._result, SweepResult) and (budget := self._journal.plan("budget")):
            for study in budget["studies"]:
                yield from self._study(study)

    def _study(self, study: Mapping[str, Any]) -> Iterator[Predicted]:
        recorded = {step: self._journal.plan(step) for step in self._journal.steps(f"sweep/{study['name']}/")}
        plans = {step: plan for step, plan in recorded.items() if isinstance(plan, dict)}
        trials = _trials(plans)
        for step in _steps_with("tasks", plans):
            tasks = []
            for key, trajectory in plans[step]["tasks"]:
                name, entry = trials[key]
                domain, samples = study["trajectories"][trajectory]
                template = partial(loaded, Template, entry["templates"][domain])
                setting = Setting(name, template, params=entry["params"])
                tasks += [(domain, sample, setting) for sample in samples]
            yield from self._step("sweep", step, tasks)

    def protected(self, domain: Domain) -> Iterator[Predicted]:
        seed, best = self._sides(domain)
        prefix = f"protect/{domain.name}/"
        for step in (step for step in self._journal.steps(prefix) if "/" not in step.removeprefix(prefix)):
            template = loaded(Template, self._journal.plan(step))
            if step.endswith("-winner"):
                setting = best
            elif template.hash == seed.template().hash:
                setting = seed
            elif template.hash == best.template().hash:
                setting = best
            else:
                setting = Setting("candidate", partial(replace, template))
            yield from self._attempts(domain, "protect", f"{step}/", setting)

    def scored_once(self, domain: Domain) -> Iterator[Predicted]:
        seed, best = self._sides(domain)
        yield from self._attempts(domain, "evaluate", f"evaluate/{domain.name}#", seed)
        yield from self._attempts(domain, "free-running", f"free-running/{domain.name}#", seed)
        yield from self._attempts(domain, "test", f"test/{domain.name}/seed", seed)
        yield from self._attempts(domain, "test", f"test/{domain.name}/best", best)

    def _sides(self, domain: Domain) -> tuple[Setting, Setting]:
        finalist = self._journal.plan(f"finalist/{domain.name}")
        best = loaded(Template, finalist["template"]) if finalist else domain.seed.template
        return _sides(self._result, domain.name, lambda: domain.seed.template, lambda: best)

    def _attempts(self, domain: Domain, part: Part, prefix: str, setting: Setting) -> Iterator[Predicted]:
        """Of steps that try unscored samples again. A later attempt takes an earlier one's place."""
        latest: dict[tuple[str, str], Predicted] = {}
        for step in (step for step in self._journal.steps(prefix) if "#" in step):
            tasks = [(domain.name, sample, setting) for sample in self._journal.plan(step) or ()]
            name = step.rpartition("#")[0]
            latest |= {(name, each.sample): replace(each, step=name) for each in self._step(part, step, tasks)}
        return iter(latest.values())

    def _step(self, part: Part, step: str, tasks: Sequence[tuple[str, str, Setting]]) -> Iterator[Predicted]:
        if not tasks:
            return
        for task, measurement in sorted(recorded_scores(self._journal, step).items()):
            domain, sample, setting = tasks[task]
            yield self._one(domain, sample, part, step, setting, measurement)

    def _one(self, domain: str, sample: str, part: Part, step: str, setting: Setting, own: Measurement) -> Predicted:
        outcome = partial(read_outcome, self._journal, own.details)
        return Predicted(domain, sample, part, step, setting, own.score, own.cause, outcome)


def _trials(plans: Mapping[str, dict[str, Any]]) -> dict[str, tuple[str, dict[str, Any]]]:
    """A study's trials by key, each with its name."""
    trials = {plan["baseline"]["key"]: ("baseline", plan["baseline"]) for plan in plans.values() if "baseline" in plan}
    entries = [entry for step in _steps_with("entries", plans) for entry in plans[step]["entries"]]
    for number, entry in enumerate(entries):
        trials.setdefault(entry["key"], (f"trial {number}", entry))
    return trials


def _steps_with(field: str, plans: Mapping[str, dict[str, Any]]) -> list[str]:
    """The steps whose plan has that field, in the order of the numbers that end their names."""
    steps = [step for step, plan in plans.items() if field in plan]
    return sorted(steps, key=lambda step: int(step.rpartition("-")[2]))


def _sides(
    result: Result, name: str, seed: Callable[[], Template], best: Callable[[], Template]
) -> tuple[Setting, Setting]:
    if isinstance(result, SweepResult):
        winners = (study.winner for study in result.studies.values() if name in study.domains)
        return Setting("seed", seed), Setting("best", best, None, next((w.params for w in winners if w), None))
    if not isinstance(domain := getattr(result, "domains", {}).get(name), TunedDomain):
        return Setting("seed", seed), Setting("best", best)
    return Setting("seed", seed, frozenset()), Setting("best", best, best_of(domain)[1])


def _from_outcomes(folder: RunFolder, result: Result) -> Iterator[Predicted]:
    def template(name: str, key: str) -> Template:
        domain = getattr(result, "domains", {})[name]
        return load_template(folder.file(getattr(domain, key, None) or domain.seed_file))

    @cache
    def sides(name: str) -> tuple[Setting, Setting]:
        return _sides(result, name, partial(template, name, "seed_file"), partial(template, name, "prompt_file"))

    @cache
    def whole(file: str) -> list[Outcome]:
        """Read only once a text is wanted, which a report never does."""
        return list(folder.outcomes(file))

    def outcome(file: str, number: int) -> Outcome:
        return whole(file)[number]

    main: Part = "evaluate" if result.command == "evaluate" else "test"
    files: dict[Part, str] = {main: "outcomes.jsonl", "free-running": "free_running.jsonl"}
    for part, file in files.items():
        for number, each in enumerate(folder.outcomes(file)):
            seed, best = sides(each.domain)
            setting = best if each.prompt == "best" else seed
            texts = partial(outcome, file, number)
            yield Predicted(each.domain, each.sample, part, part, setting, each.score, each.cause, texts)
