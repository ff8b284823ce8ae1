"""`export sft`: the best of a few judged rollouts of each sample."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from autoprompt.data.curation import fraction
from autoprompt.data.lines import to_line
from autoprompt.data.trajectory import Sample
from autoprompt.errors import InputError, LimitReachedError, RunError
from autoprompt.experiment import ExperimentSource
from autoprompt.export.result import ExportResult, Kept
from autoprompt.export.training import SHOWN, trainable
from autoprompt.export.training_rows import rollout_answer, turn_row
from autoprompt.files import replacing
from autoprompt.models.batch import run_all
from autoprompt.models.calls import Model
from autoprompt.models.gateway import Gateway
from autoprompt.prompts.examples import is_shown
from autoprompt.run.blocking import run_blocking
from autoprompt.run.folder import RunFolder, locked_ledger
from autoprompt.run.progress import Progress
from autoprompt.run.result import RunUsage
from autoprompt.run.session import reusable_ledger, scoring_models
from autoprompt.run.source import Deployment, Source, open_run
from autoprompt.run.verdict import LEAST_COVERAGE
from autoprompt.scoring.evaluator import Evaluator, Job, predict
from autoprompt.scoring.scorer import Scorer

ROLLOUTS, THRESHOLD = 3, 70.0


@dataclass(frozen=True)
class _Best:
    """A sample's best rollout. Its text stays in the ledger until it is written."""

    job: Job
    score: float = 0.0
    dropped: str = ""
    cause: str = ""
    varied: bool = False


def export_sft(
    run: Path | str,
    output: Path | str,
    *,
    threshold: float = THRESHOLD,
    rollouts: int = ROLLOUTS,
    limit: int | None = None,
    experiment: ExperimentSource | None = None,
    progress: bool = False,
) -> ExportResult:
    """Write each sample's best rollout, if its score reaches `threshold`.

    Calls are kept in `<run>/exports`: the same call again resumes, and another threshold costs nothing.
    """
    source = open_run(run, experiment)
    scoring_models(source.experiment)  # refuses an experiment that lacks one
    deployments = trainable(source, Path(output))
    with ExitStack() as stack:
        ledger = stack.enter_context(locked_ledger(source.file("exports")))
        reuse = [stack.enter_context(reusable_ledger(Path(run)))] if RunFolder(Path(run)).ledger.is_file() else []
        gateway = Gateway(ledger, source.experiment.budget, reuse=reuse)
        export = _Export(source, gateway, stack.enter_context(Progress(shown=progress)), threshold, rollouts)
        try:
            return run_blocking(export.run(deployments, limit, Path(output)))
        except LimitReachedError as error:
            raise LimitReachedError(f"{error} Name the file that has the new limit with --experiment.") from None


@dataclass(frozen=True)
class _Export:
    source: Source
    gateway: Gateway
    progress: Progress
    threshold: float
    rollouts: int

    async def run(self, deployments: Sequence[Deployment], limit: int | None, output: Path) -> ExportResult:
        experiment = self.source.experiment
        samples = [deployed.domain.choose_samples("all", limit, experiment.seed) for deployed in deployments]
        self.progress.total = self.rollouts * sum(map(len, samples))
        async with self.gateway:
            judging = experiment.models.judge if experiment.objective != "rules" else ()
            judges = [self.gateway.model(self.source.usable(spec), "judge") for spec in judging]
            worlds = {
                d.domain.name: self.gateway.model(self.source.usable(d.world or experiment.world_model()), "world")
                for d in deployments
            }
            scorers = {name: self.source.scoring(name).scorer(judges) for name in worlds}
            found: dict[str, list[_Best]] = {}
            for deployed, own in zip(deployments, samples, strict=True):
                name = deployed.domain.name
                self.progress.phase(f"rolling out {name}")
                work = partial(self._best, deployed, worlds[name], scorers[name])
                found[name] = await run_all(own, work, limit=worlds[name].spec.concurrency)
                _require_coverage(name, found[name])
            rows = await self._write(found, worlds, output)
        domains = {
            name: Kept.of(sum(not one.dropped for one in own), Counter(one.dropped for one in own if one.dropped))
            for name, own in found.items()
        }
        usage = RunUsage(**self.gateway.usage().model_dump(), evaluations=self.progress.done)
        return ExportResult(
            output=str(output), rows=rows, domains=domains, usage=usage, warnings=tuple(self._warnings(found))
        )

    async def _best(self, deployed: Deployment, world: Model, scorer: Scorer, sample: Sample) -> _Best:
        experiment, prompts = self.source.experiment, deployed.tuned_set
        job = Job(prompts[int(fraction("template", experiment.seed, sample.id) * len(prompts))], sample)
        if is_shown(sample, job.prompt.template):
            self.progress.advance(self.rollouts)
            return _Best(job, dropped=SHOWN)
        jobs = [replace(job, repeat=repeat) for repeat in range(self.rollouts)]
        shortcut = experiment.judging.skips_exact_matches
        work = Evaluator(world, scorer, experiment.objective, shortcut).evaluate
        outcomes = await run_all(jobs, work, limit=len(jobs))
        self.progress.advance(len(jobs))
        # The best of those that happen to be scored would change on resume.
        if unscored := [outcome.cause for outcome in outcomes if outcome.status == "unscored"]:
            return _Best(job, dropped="unscored", cause=unscored[0])
        scores = {n: outcome.score or 0 for n, outcome in enumerate(outcomes) if outcome.status == "scored"}
        if not scores:
            return _Best(job, dropped="model failed", cause=outcomes[0].cause)
        best = max(scores, key=scores.__getitem__)
        varied = len({(outcome.prediction, outcome.completion_tokens) for outcome in outcomes}) > 1
        dropped = "under the threshold" if scores[best] < self.threshold else ""
        return _Best(jobs[best], scores[best], dropped, varied=varied)

    async def _write(self, found: Mapping[str, Sequence[_Best]], worlds: Mapping[str, Model], output: Path) -> int:
        kept = [(worlds[name], best) for name, own in found.items() for best in own if not best.dropped]
        if not kept:
            top = max((best for own in found.values() for best in own), key=lambda best: best.score)
            if top.cause:
                raise RunError(f"Nothing to export: no rollout can be kept, as {top.cause}.")
            raise InputError(
                f"Nothing to export: the best rollout scored {top.score:.1f}, under --threshold {self.threshold:g}. "
                "A lower one costs no more calls."
            )
        with replacing(output) as file:
            for world, best in kept:
                job = best.job
                prediction = await predict(world, job)
                row = turn_row(job.prompt, job.sample, rollout_answer(prediction.reply))
                file.write(to_line(row | {"score": best.score, "template": job.prompt.template.hash}))
        return len(kept)

    def _warnings(self, found: Mapping[str, Sequence[_Best]]) -> Iterator[str]:
        yield from (*self.source.caveats(*found), *self.source.changed_world())
        for name, own in found.items():
            yield from (f"{key.capitalize()} has changed since the run." for key in self.source.changed_inputs(name))
            for cause, count in Counter(best.cause for best in own if best.cause).most_common(3):
                yield f"{count} of {len(own)} samples of {name} failed: {cause.rstrip('.')}."
            if own and self.rollouts > 1 and not any(best.varied for best in own):
                yield f"No {name} sample's rollouts differ. Raise models.world.temperature, or use --rollouts 1."


def _require_coverage(name: str, found: Sequence[_Best]) -> None:
    causes = Counter(best.cause for best in found if best.dropped == "unscored")
    if causes.total() > (1 - LEAST_COVERAGE) * len(found):
        raise RunError(
            f"{name}: {causes.total()} of {len(found)} samples went unscored, most often because: "
            f"{causes.most_common(1)[0][0].rstrip('.')}. Nothing was written. The same command tries them again."
        )
