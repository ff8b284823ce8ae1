"""What every run opens: its folder, its journal, its ledger, the gateway and the progress display."""

import logging
import shutil
from collections.abc import AsyncIterator, Iterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, get_args

from autoprompt.arguments import as_count, as_path, as_paths
from autoprompt.errors import AutoPromptError, InputError
from autoprompt.experiment import Experiment
from autoprompt.models.calls import Model, Role
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.copy import copy_run
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.ledger.salvage import damage, mend
from autoprompt.models.settings import ModelSpec
from autoprompt.models.usage import total_usage
from autoprompt.run.folder import RunFolder, locked, prompt_file
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import Journal
from autoprompt.run.leases import Leases, renewing
from autoprompt.run.manifest import Manifest, bare_storage
from autoprompt.run.pipeline import Pipeline
from autoprompt.run.pool import WorkerPool
from autoprompt.run.progress import Progress
from autoprompt.run.result import FINISHED, Result, RunUsage
from autoprompt.run.trust import model_specs
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.scoring.settings import Objective

TEST_OPENED = "test_opened/"
"""The prefix of steps that say which test trajectories a run has seen."""

Models = Sequence[tuple[ModelSpec, Role]]


@dataclass(frozen=True)
class RunOptions:
    out: Path
    replay: bool = False
    reuse: Sequence[Path | str] = ()
    progress: bool = False
    workers: int = 1
    joining: bool = False
    """Another process holds `out`. This one shares its journal and ledger, and writes to a scratch folder."""

    @classmethod
    def of(cls, out: Any, replay: bool, reuse: Any, progress: bool, workers: Any = 1) -> "RunOptions":
        """From an entry point's arguments."""
        runs = as_paths(reuse, "reuse")
        return cls(as_path(out, "out"), replay, runs, progress, as_count(workers, "workers", least=1))


@dataclass(frozen=True)
class Session:
    experiment: Experiment
    manifest: Manifest
    folder: RunFolder
    journal: Journal
    ledger: Ledger
    gateway: Gateway
    progress: Progress
    pool: WorkerPool
    pipeline: Pipeline
    files: dict[str, str] = field(default_factory=dict)
    """What the result names, by its place in the folder. They are written with it."""

    def judges(self) -> list[Model]:
        return [self.gateway.model(spec, "judge") for spec in self.experiment.models.judge]

    def evaluator(
        self, domain: Domain, objective: Objective | None = None, world: ModelSpec | None = None
    ) -> Evaluator:
        return Evaluator(
            self.gateway.model(world or self.experiment.world_model(), "world"),
            domain.scoring.scorer(self.judges()),
            objective or self.experiment.objective,
            # The reference script judges every row, and its scores are meant to be comparable.
            shortcut=self.experiment.judging.skips_exact_matches,
        )

    def usage(self) -> RunUsage:
        return RunUsage(**self.gateway.usage().model_dump(), evaluations=self.progress.done)

    def add_prompt(self, source: str, *names: str) -> str:
        file = prompt_file(*names)
        self.files[file] = source
        return file


@asynccontextmanager
async def open_session(
    experiment: Experiment, manifest: Manifest, options: RunOptions, models: Models = ()
) -> AsyncIterator[Session]:
    """Refuses a folder that holds another experiment. The session's manifest is not saved yet."""
    folder, shared = RunFolder(options.out), experiment.storage
    async with AsyncExitStack() as stack:
        reused = [stack.enter_context(reusable_ledger(Path(run))) for run in options.reuse]
        if not options.joining:
            stack.enter_context(locked(folder.path))
            mend(folder.ledger)
        earlier = [run for run in (folder, *(RunFolder(Path(run)) for run in options.reuse)) if run.started]
        old_secrets = [body for run in earlier for body in _extra_bodies(run)]
        if folder.started:
            manifest = _resumed(folder, manifest, correctable=not shared and not options.joining)
        ledger = stack.enter_context(Ledger(shared, manifest.key) if shared else Ledger(folder.ledger))
        journal = stack.enter_context(Journal(shared, manifest.key) if shared else Journal(folder.journal))
        if options.joining:
            folder = RunFolder(Path(stack.enter_context(TemporaryDirectory())))
        elif shared:
            run_id = stack.enter_context(_shared_storage(ledger, journal, shared, folder, manifest.id))
            manifest = manifest.model_copy(update={"id": run_id})
        gateway = Gateway(
            ledger, experiment.budget, replay=options.replay, reuse=reused, logs=folder.path, old_secrets=old_secrets
        )
        await stack.enter_async_context(gateway)
        for spec, role in models:
            gateway.model(spec, role)  # asks now for a price that a dollar limit needs
        for run, old in zip(options.reuse, reused, strict=True):
            journal.record({name: (units, None) for name, units in openings_of(RunFolder(Path(run)), old).items()})
        pool = WorkerPool()
        if shared or options.workers > 1:
            pool = WorkerPool(stack.enter_context(renewing(Leases(journal))), None if shared else options.workers)
        progress = stack.enter_context(Progress(shown=options.progress))
        pipeline = Pipeline(experiment.models.judge)
        yield Session(experiment, manifest, folder, journal, ledger, gateway, progress, pool, pipeline)


def scoring_models(experiment: Experiment, *objectives: Objective | None) -> list[tuple[ModelSpec, Role]]:
    """The world model, and the judges if any of the objectives calls them."""
    models: list[tuple[ModelSpec, Role]] = [(experiment.world_model(), "world")]
    if judged := next((o for o in (experiment.objective, *objectives) if o not in (None, "rules")), None):
        if not experiment.models.judge:
            raise InputError(
                f"models.judge is missing, and the objective '{judged}' needs it. Add it, set `objective: rules`, "
                "or name a `metric`, such as exact_match."
            )
        models += [(spec, "judge") for spec in experiment.models.judge]
    return models


def search_models(experiment: Experiment) -> list[tuple[ModelSpec, Role]]:
    models = scoring_models(experiment, experiment.search.objective)
    return [*models, (experiment.models.optimizer, "optimizer")] if experiment.models.optimizer else models


def refuse_changes(folder: RunFolder, changes: Sequence[str]) -> None:
    if not changes:
        return
    cure = f"`--reuse {folder.path}` (reuse=) to pay only for what is new"
    if folder.manifest().command == "optimize":
        cure = f"`--from {folder.path}` (from_run=) to go on optimizing from its edits, or {cure}"
    raise InputError(
        f"{folder.path} holds a different experiment: {'; '.join(changes)}. Undo that to resume, or choose "
        f"another --out (out=) and add {cure}."
    )


@contextmanager
def reusable_ledger(run: Path) -> Iterator[Ledger]:
    """Another run's ledger, which is left as it is."""
    if not (path := RunFolder(run).ledger).is_file():
        raise InputError(f"--reuse {run}: there is no {path.name} in it. Name the folder that an earlier run wrote.")
    with TemporaryDirectory() as scratch:
        if damage(path):
            original, path = path, copy_database(path, Path(scratch))
            mend(path, name=original)
        with Ledger(path, read_only=True) as ledger:
            yield ledger


def copy_database(file: Path, folder: Path) -> Path:
    """With the log that a killed run leaves beside it."""
    for name in (file.name, f"{file.name}-wal"):
        with suppress(FileNotFoundError):
            shutil.copyfile(file.with_name(name), folder / name)
    return folder / file.name


@contextmanager
def _shared_storage(shared: Ledger, journal: Journal, url: str, folder: RunFolder, new_id: str) -> Iterator[str]:
    """Join the run in the database that `storage` names, and yield its id.

    If the database lacks the run, it gets the folder's work. On leaving, the folder gets everyone's, to replay alone.
    """
    if not folder.started or not folder.ledger.is_file():
        run_id = shared.close_record("id", new_id)
    else:
        is_new, own_id = shared.record("id") is None, folder.manifest().id
        run_id = shared.close_record("id", own_id)
        with Ledger(folder.ledger) as own:
            if run_id != own_id and own.tallies():
                raise InputError(
                    f"{folder.path} and {bare_storage(url)} hold two separate runs of this experiment. Choose another "
                    f"--out to join the shared one, or remove `storage` to go on with this one."
                )
            if is_new:
                copy_run(own, url, shared.run)
                with Journal(folder.journal) as steps:
                    steps.copy_to(journal)
    try:
        yield str(run_id)
    finally:
        try:
            with Journal(folder.journal) as steps:
                journal.copy_to(steps)
            copy_run(shared, folder.ledger)
        except AutoPromptError as error:
            logging.getLogger(__name__).warning("Warning: %s cannot replay alone yet. %s", folder.path, error)


def _resumed(folder: RunFolder, new: Manifest, *, correctable: bool) -> Manifest:
    """The manifest with which a run goes on. It refuses changes, except to a model that never answered: a typo."""
    old = folder.manifest()
    if not (changes := new.changes_since(old)):
        return new.model_copy(update={"id": old.id, "settings": old.public_settings, "shared_name": old.key})
    answered = _roles_that_answered(folder) if correctable else set(get_args(Role))
    if not answered:
        with Journal(folder.journal) as journal:
            journal.clear()
        for name in ("result.json", "optuna.log", folder.inputs.name):
            folder.file(name).unlink(missing_ok=True)
        return new
    idle = tuple(f"models.{role}.{key} " for role in {*get_args(Role)} - answered for key in ("model", "function"))
    refuse_changes(folder, [change for change in changes if not change.startswith(idle)])
    return new.model_copy(update={"id": old.id})


def _roles_that_answered(folder: RunFolder) -> set[str]:
    """By the saved result too, since the ledger may have been lost. In a finished run, all count."""
    with Ledger(folder.ledger) as ledger:
        roles: set[str] = set(total_usage(ledger.tallies()).roles)
    if folder.result_record():
        return set(get_args(Role))
    with suppress(InputError):
        saved = folder.result(Result)
        roles.update(get_args(Role) if saved.status in FINISHED else saved.usage.roles)
    return roles


def _extra_bodies(folder: RunFolder) -> list[dict[str, Any]]:
    with suppress(InputError):  # --reuse is the cure for a damaged manifest
        return [spec.extra_body for spec in model_specs(folder.experiment())]
    return []


def openings_of(folder: RunFolder, ledger: Ledger | None) -> Mapping[str, Any]:
    """The looks at a test that a run knows of, as steps and their plans."""
    openings = ledger.records(TEST_OPENED) if ledger else {}  # where format 1 kept them
    with folder.reading_journal() as journal:
        if journal:
            openings |= {step: journal.plan(step) for step in journal.steps(TEST_OPENED)}
    return openings
