"""`evaluate`: the experiment's prompt on its samples."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryFile
from typing import Literal

from autoprompt.data.lines import write_lines
from autoprompt.data.trajectory import Sample, by_unit
from autoprompt.errors import InputError, LimitReachedError
from autoprompt.evaluation.free_running import fidelity, free_turns, run_free
from autoprompt.experiment import Experiment, load_experiment
from autoprompt.files import digest
from autoprompt.job import finish
from autoprompt.run.figures import failure_warnings, mean, no_model_baseline, summarize
from autoprompt.run.inputs import Domain, Inputs, load_inputs
from autoprompt.run.result import DomainResult, EvaluateResult, RunStatus, Trial
from autoprompt.run.session import RunOptions, Session, open_session, run_blocking, scoring_models
from autoprompt.run.spool import Spool
from autoprompt.run.verdict import LEAST_COVERAGE
from autoprompt.scoring.evaluator import coverage, why_unscored
from autoprompt.scoring.outcome import Outcome
from autoprompt.scoring.worker import Job

Split = Literal["all", "train", "validation", "test"]


def evaluate(
    experiment: Experiment | Path | str,
    out: Path | str,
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
    """
    options = RunOptions(Path(out), replay, reuse, progress)
    return run_blocking(_evaluate(load_experiment(experiment), options, split, limit, free_running))


def choose_samples(domain: Domain, split: Split, limit: int | None, seed: int) -> list[Sample]:
    """In trajectory order. A limit is spread over as many trajectories as it can reach."""
    groups = by_unit(getattr(domain.splits, split), None)
    samples = [sample for group in groups for sample in group]
    ranks = {s.id: n for group in groups for n, s in enumerate(sorted(group, key=lambda s: digest(seed, s.id)))}
    chosen = set(sorted(ranks, key=lambda name: (ranks[name], digest(seed, name)))[:limit])
    return [sample for sample in samples if sample.id in chosen]


async def _evaluate(
    experiment: Experiment, options: RunOptions, split: Split, limit: int | None, free_running: bool
) -> EvaluateResult:
    models, inputs = scoring_models(experiment), load_inputs(experiment)
    samples = {domain.name: choose_samples(domain, split, limit, experiment.seed) for domain in inputs.domains}
    total = sum(len(own) + (free_turns(own) if free_running else 0) for own in samples.values())
    _check_size(experiment, total, split)
    async with open_session(experiment, "evaluate", options, inputs=inputs.hashes, models=models) as session:
        session.progress.total = total
        with TemporaryFile(dir=session.folder.path) as file:
            spool, free_spool = Spool(file), Spool(file) if free_running else None
            result, outcomes, free = await _score_all(session, inputs, samples, spool, free_spool)
            if not session.replay or result.status == "complete":
                _save_free(session, map(free_spool.get, free) if free_spool else None)
            trials = [
                Trial(domain=d.name, split=split, prompt_hash=d.seed.template.hash, score=r.score, samples=r.samples)
                for d in inputs.domains
                if (r := result.domains.get(d.name))
            ]
            del inputs, samples  # makes room for MLflow
            finish(session, result, map(spool.get, outcomes), trials)
        return result


async def _score_all(
    session: Session, inputs: Inputs, samples: Mapping[str, Sequence[Sample]], spool: Spool, free_spool: Spool | None
) -> tuple[EvaluateResult, list[Outcome], list[Outcome]]:
    domains: dict[str, DomainResult] = {}
    outcomes: list[Outcome] = []
    all_free: list[Outcome] = []
    status: RunStatus = "complete"
    message = ""
    for domain in inputs.domains:
        session.progress.phase(f"scoring {domain.name}")
        evaluator = replace(session.evaluator(domain.name), keep=spool.put)
        try:
            own = await evaluator.run(domain.name, [Job(domain.seed, s) for s in samples[domain.name]], close_at=None)
            free = []
            # Its first turns are the usual ones, so where those failed it would only fail again.
            if free_spool and coverage(own) >= LEAST_COVERAGE:
                session.progress.phase(f"running {domain.name} free")
                free = await run_free(replace(evaluator, keep=free_spool.put), domain.seed, samples[domain.name])
        except LimitReachedError as error:
            status, message = "paused", str(error)
            break
        for name, part in ((domain.name, own), (f"{domain.name}, free-running", free)):
            if coverage(part) < LEAST_COVERAGE:
                status, message = "incomplete", f"{name}: {why_unscored(part)}"
        outcomes += own
        all_free += free
        domains[domain.name] = DomainResult(
            **dict(summarize(own)),
            rubric_hash=evaluator.rubric_hash,
            seed_file=session.folder.save_prompt(domain.seed.template.source, domain.name, "seed"),
            no_model=await no_model_baseline(evaluator.scorer, samples[domain.name]),
            free_running=fidelity(own, free) if free else None,
        )
    result = EvaluateResult(
        name=session.experiment.name,
        status=status,
        message=message,
        score=mean(domain.score for domain in domains.values()) if status == "complete" else None,
        usage=session.usage(),
        domains=domains,
        warnings=(*inputs.warnings, *failure_warnings(domains)),
    )
    return result, outcomes, all_free


def _save_free(session: Session, outcomes: Iterable[Outcome] | None) -> None:
    """Apart from outcomes.jsonl, whose readers take each sample once."""
    path = session.folder.path / "free_running.jsonl"
    if outcomes is None:
        path.unlink(missing_ok=True)
    else:
        write_lines(path, (outcome.model_dump() for outcome in outcomes))


def _check_size(experiment: Experiment, samples: int, split: Split) -> None:
    if not samples:
        raise InputError(f"data: the {split} split has no turn to predict. Add trajectories, or choose another split.")
    budget = experiment.budget
    if "evaluations" in budget.model_fields_set and samples > budget.evaluations:
        raise InputError(
            f"budget.evaluations is {budget.evaluations}, but there are {samples} samples to score. "
            "Raise it, or ask for fewer with --limit or --split."
        )
