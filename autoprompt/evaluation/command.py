"""`evaluate`: the experiment's prompt on its samples."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, get_args

from autoprompt.arguments import as_count
from autoprompt.data.splits import Split
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError
from autoprompt.evaluation.free_running import fidelity, free_turns, measure_free
from autoprompt.experiment import Experiment, ExperimentSource
from autoprompt.job.command import Command, Outcomes, Wish
from autoprompt.job.runner import out_folder, run_command
from autoprompt.run.by_kind import outcomes_by_kind
from autoprompt.run.classification import classify
from autoprompt.run.figures import failure_warnings, mean, no_model_baseline, summarize
from autoprompt.run.folder import RunFolder
from autoprompt.run.inputs import Domain, Inputs
from autoprompt.run.journal import NotRecordedError
from autoprompt.run.result import DomainResult, EvaluateResult, RunStatus, Trial
from autoprompt.run.session import RunOptions, scoring_models
from autoprompt.run.steps import Measurement, measure_prompt, read_scores
from autoprompt.run.verdict import LEAST_COVERAGE
from autoprompt.scoring.evaluator import coverage, why_unscored

_USUAL, _FREE = "outcomes.jsonl", "free_running.jsonl"


def evaluate(
    experiment: ExperimentSource,
    out: Path | str | None = None,
    *,
    split: Split = "all",
    limit: int | None = None,
    free_running: bool = False,
    replay: bool = False,
    reuse: Sequence[Path | str] = (),
    progress: bool = False,
) -> EvaluateResult:
    """Score every sample of `split`, or `limit` of them in each domain. The same call again resumes.

    `free_running` scores them a second time, with the model's own predictions as their history.

    >>> round(autoprompt.evaluate(experiment, "runs/seed", split="test").score)
    28
    """
    if not isinstance(split, str) or split not in get_args(Split):
        raise InputError(f"split: there is no split {split!r:.60}. Choose from {', '.join(get_args(Split))}.")
    limit = None if limit is None else as_count(limit, "limit", least=1)
    out = out_folder(experiment, out)
    options = RunOptions.of(out, replay, reuse, progress)
    return run_command(Evaluate, experiment, options, split=split, limit=limit, free_running=free_running)


class Evaluate(Command[EvaluateResult]):
    name = "evaluate"
    result_type = EvaluateResult

    def __init__(
        self, experiment: Experiment, inputs: Inputs, *, split: Split, limit: int | None, free_running: bool
    ) -> None:
        super().__init__(experiment, inputs, scoring_models(experiment))
        self.split, self.free_running = split, free_running
        self.samples = {domain.name: domain.choose_samples(split, limit, experiment.seed) for domain in inputs.domains}
        self.total = sum(len(own) + (free_turns(own) if free_running else 0) for own in self.samples.values())
        self.domains: dict[str, DomainResult] = {}
        # Apart, since the readers of outcomes.jsonl take each sample once.
        self.measured: dict[str, list[Measurement]] = {_USUAL: [], _FREE: []} if free_running else {_USUAL: []}

    def check(self) -> None:
        budget = self.experiment.budget
        if not self.total:
            raise InputError(
                f"data: the {self.split} split has no turn to predict. Add trajectories, or choose another split."
            )
        if "evaluations" in budget.model_fields_set and self.total > budget.evaluations:
            raise InputError(
                f"budget.evaluations is {budget.evaluations}, but there are {self.total} samples to score. "
                "Raise it, or ask for fewer with --limit or --split."
            )

    def wants(self, folder: RunFolder, finished: EvaluateResult) -> Wish:
        wanted = {(file, sample.id) for file in self.measured for own in self.samples.values() for sample in own}
        try:
            stored = {(file, each.sample): each.status for file in (_USUAL, _FREE) for each in folder.outcomes(file)}
        except InputError:
            return "more"
        if not wanted <= stored.keys():
            return "more"
        if len(wanted) < len(stored):
            return "part"
        return "more" if "unscored" in stored.values() else "nothing"

    def flags_of(self, finished: EvaluateResult) -> dict[str, Any]:
        domains = finished.domains.values()
        limit = max(domain.samples for domain in domains)
        return {"split": self.split, "limit": limit, "free_running": any(domain.free_running for domain in domains)}

    async def run(self) -> tuple[RunStatus, str]:
        self.check()  # its flags may differ on resume
        self.session.progress.total = self.total
        shortfall = ""
        try:
            for domain in self.inputs.domains:
                shortfall = await self._score(domain, self.samples[domain.name]) or shortfall
        except NotRecordedError as error:
            shortfall = str(error)
        return ("incomplete", shortfall) if shortfall else ("complete", "")

    def result(self, status: RunStatus, message: str = "") -> EvaluateResult:
        return EvaluateResult(
            name=self.experiment.name,
            status=status,
            message=message,
            score=mean(domain.score for domain in self.domains.values()) if status == "complete" else None,
            usage=self.session.usage(),
            domains=self.domains,
            warnings=(*self.inputs.warnings, *failure_warnings(self.domains)),
        )

    def trials(self) -> list[Trial]:
        hashes = {domain.name: domain.seed.template.hash for domain in self.inputs.domains}
        return [
            Trial(domain=name, split=self.split, prompt_hash=hashes[name], score=own.score, samples=own.samples)
            for name, own in self.domains.items()
        ]

    def outcomes(self) -> Outcomes:
        return {file: [(each, "seed") for each in measured] for file, measured in self.measured.items()}

    async def _score(self, domain: Domain, samples: Sequence[Sample]) -> str:
        """Returns why too few were scored, if so."""
        session, evaluator = self.session, self.session.evaluator(domain)
        session.progress.phase(f"scoring {domain.name}")
        measured = {_USUAL: await measure_prompt(session, f"evaluate/{domain.name}", evaluator, domain.seed, samples)}
        usual = read_scores(session.journal, measured[_USUAL])
        # Its first turns are the usual ones, so where those failed it would only fail again.
        if self.free_running and coverage(usual) >= LEAST_COVERAGE:
            session.progress.phase(f"running {domain.name} free")
            measured[_FREE] = await measure_free(session, evaluator, domain, samples)
        free = read_scores(session.journal, measured.get(_FREE, ()))
        self.domains[domain.name] = DomainResult(
            **dict(summarize(usual, classify(domain, session.journal, measured[_USUAL]))),
            **domain.describe(domain.seed.template),
            rubric_hash=evaluator.rubric_hash,
            seed_file=session.add_prompt(domain.seed.template.source, domain.name, "seed"),
            no_model=await no_model_baseline(session.journal, domain, samples),
            free_running=fidelity(usual, free) if free else None,
            by_kind=outcomes_by_kind(domain, usual),
        )
        for file, own in measured.items():
            self.measured[file] += own
        for name, part in ((domain.name, usual), (f"{domain.name}, free-running", free)):
            if coverage(part) < LEAST_COVERAGE:
                return f"{name}: {why_unscored(part)}"
        return ""
