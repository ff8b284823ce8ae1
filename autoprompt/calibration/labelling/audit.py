"""`rubric audit`: a finished test's gain, corrected by the scores of people or of a costlier judge."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from autoprompt.arguments import as_count, as_paths
from autoprompt.calibration.label_files import label_scale, load_labels
from autoprompt.calibration.labelling.correction import Scores, audited_samples, correct
from autoprompt.calibration.labelling.result import AuditResult
from autoprompt.calibration.labelling.tested import TestedPair, draw_pairs, finished_test, key_of
from autoprompt.calibration.labels import OVERALL, check_scale, to_points, weighted_mean
from autoprompt.config import RunPath
from autoprompt.errors import AutoPromptError, InputError, RunError
from autoprompt.experiment import ExperimentSource
from autoprompt.files import write_text
from autoprompt.models.batch import run_all
from autoprompt.models.gateway import Gateway
from autoprompt.reporting.report import write_html
from autoprompt.run.blocking import run_blocking
from autoprompt.run.folder import RunFolder, locked_ledger, to_json
from autoprompt.run.inputs import Inputs
from autoprompt.run.progress import Progress
from autoprompt.run.result import Comparison, RunUsage
from autoprompt.run.source import Source, open_run, run_inputs
from autoprompt.run.stored import AUDIT_FILE
from autoprompt.run.verdict import LEAST_COVERAGE, LEAST_POOLED
from autoprompt.scoring.outcome import Outcome

Pairs = Mapping[str, Sequence[TestedPair]]


@dataclass(frozen=True)
class _Scored:
    auditor: str
    scores: Scores
    warnings: tuple[str, ...] = ()
    usage: RunUsage | None = None


def audit(
    run: RunPath,
    labels: Sequence[Path | str] | Path | str = (),
    *,
    judge: ExperimentSource | None = None,
    n: int = 60,
    progress: bool = False,
) -> AuditResult:
    """Correct a finished test's gain by what others make of a random part of it. The run's own result stays as it is.

    `labels` are files that `draw_labels(audit=True)` drew. Or else `judge` is an experiment, whose judge and rubric
    then score `n` predictions. Its calls are kept in `<run>/audits`, as is the latest audit's result.
    """
    folder, files = RunFolder.open(run), as_paths(labels, "labels")
    if bool(files) == (judge is not None):
        raise InputError("An audit needs either --labels FILE from `rubric label --audit`, or --judge EXPERIMENT.")
    result, pairs = finished_test(folder)
    inputs = run_inputs(folder)
    if judge is None:
        scored = _by_people(folder, inputs, files, pairs)
    else:
        scored = _by_judge(open_run(run, judge), pairs, as_count(n, "n", least=2), progress)
    samples = {d.name: audited_samples(pairs[d.name], scored.scores, d.scoring.prompt.weights) for d in inputs.domains}
    domains = {name: correct([own], Comparison(**dict(result.domains[name]))) for name, own in samples.items()}
    # The same domains as in the run's own pooled verdict.
    pooled = [own for name, own in samples.items() if result.domains[name].trajectories >= LEAST_POOLED]
    overall = correct(pooled or [*samples.values()], result.pooled) if result.pooled else next(iter(domains.values()))
    about = {"auditor": scored.auditor, "domains": domains, "usage": scored.usage, "warnings": scored.warnings}
    audited = AuditResult(**dict(overall), **about)
    if audited.verdict:
        with suppress(AutoPromptError):  # the folder may be read-only
            write_text(folder.file(AUDIT_FILE), to_json(audited))
            write_html(folder, folder.report, inputs)
    return audited


def _by_people(folder: RunFolder, inputs: Inputs, files: Sequence[Path], pairs: Pairs) -> _Scored:
    experiment = folder.experiment()
    labels = load_labels(files, inputs.domains, experiment.calibration.label_scale, needs_texts=False)
    wanted = [[key_of(side) for side in pair.to_score] for own in pairs.values() for pair in own if pair.differs]
    tested = {key for keys in wanted for key in keys}
    scores = {}
    for domain in inputs.domains:
        own, scale, prompt = labels.of(domain.name), label_scale(experiment, domain), domain.scoring.prompt
        check_scale(own.ratings, scale, cure="Correct it, or write its scale, such as `0 to 10`, in a column `scale`.")
        for case in (case for case in own.by_case() if case.ratings and case.ratings[0].key in tested):
            points = {name: to_points(score, scale) for name, score in case.mean_scores().items()}
            if points.keys() == set(prompt.dimensions):
                points[OVERALL] = weighted_mean(points, prompt.weights)
            scores[case.ratings[0].key] = points
    if not scores:
        raise InputError(
            f"{files[0]} scores no prediction of this run's test. Draw some with "
            f"`autoprompt rubric label {folder.path} --audit -o FILE`."
        )
    sides = [[set(scores.get(key, ())) for key in keys] for keys in wanted]
    warnings = list(labels.warnings)
    if count := sum(rating.key not in tested for rating in labels.ratings):
        warnings.append(f"{count} labels are not of this run's test, and are left out.")
    if count := sum(any(own) and not set.intersection(*own) for own in sides):
        warnings.append(f"{count} samples were scored on one side only, or on other dimensions, and are left out.")
    if count := sum(rating.key in tested and not rating.chance for rating in labels.ratings):
        warnings.append(
            f"{count} labels have no `chance`. The audit holds only if their samples were chosen at random."
        )
    return _Scored("people", scores, tuple(warnings))


def _by_judge(source: Source, pairs: Pairs, predictions: int, progress: bool) -> _Scored:
    if not source.experiment.models.judge:
        raise InputError("--judge: that experiment has no models.judge. Add the judge that is to audit this run.")
    sides = [side for pair, _ in draw_pairs(pairs, predictions) for side in pair.to_score]
    with locked_ledger(source.file("audits")) as ledger, Progress(shown=progress) as shown:
        gateway = Gateway(ledger, source.experiment.budget)
        shown.total = len(sides)
        return run_blocking(_judge_all(source, gateway, sides, shown))


async def _judge_all(source: Source, gateway: Gateway, sides: Sequence[Outcome], progress: Progress) -> _Scored:
    specs = source.experiment.models.judge
    async with gateway:
        judges = [gateway.model(source.usable(spec), "judge") for spec in specs]
        scorers = {name: source.scoring(name).scorer(judges) for name in {side.domain for side in sides}}

        async def score(side: Outcome) -> tuple[float | None, str]:
            sample = source.inputs.domain(side.domain).samples[side.sample]
            found = await scorers[side.domain].score(sample, side.prediction, objective="rubric", shortcut=True)
            progress.advance(1)
            return found.value, found.error

        progress.phase("auditing")
        scored = await run_all(sides, score, limit=2 * specs[0].concurrency)
        usage = RunUsage(**dict(gateway.usage()), evaluations=len(sides))
    errors = [error for value, error in scored if value is None]
    if len(errors) > (1 - LEAST_COVERAGE) * len(sides):
        raise RunError(
            f"{len(errors)} of {len(sides)} predictions went unscored, so there is no audit: {errors[0]} "
            "Finished calls are kept, and the same command tries the rest again."
        )
    warnings = [f"{len(errors)} predictions went unscored, and their samples are left out."] if errors else []
    if _is_the_runs_own(source):
        warnings.append("This is the run's own judge and rubric, so the audit can only find noise.")
    scores = {
        key_of(side): {OVERALL: value} for side, (value, _) in zip(sides, scored, strict=True) if value is not None
    }
    return _Scored(", ".join(spec.model for spec in specs), scores, tuple(warnings), usage)


def _is_the_runs_own(source: Source) -> bool:
    assert source.folder
    run = source.folder.experiment()
    judges = [[spec.reply_keys() for spec in each.models.judge] for each in (run, source.experiment)]
    same_rubrics = not any(source.changed_inputs(name) for name in source.results)
    return run.objective != "rules" and judges[0] == judges[1] and same_rubrics
