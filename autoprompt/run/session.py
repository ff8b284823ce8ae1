"""What every run opens: its folder, its ledger, the gateway and the progress display."""

import asyncio
from collections.abc import AsyncIterator, Coroutine, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager, AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, TypeVar, get_args

from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.models.calls import Model, Role
from autoprompt.models.gateway import Gateway
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.settings import ModelSpec
from autoprompt.models.usage import Usage, total_usage
from autoprompt.run.folder import RunFolder, locked
from autoprompt.run.guests import check_workers, guests
from autoprompt.run.leases import Claims
from autoprompt.run.manifest import Manifest
from autoprompt.run.progress import Progress
from autoprompt.run.result import RunUsage
from autoprompt.run.shared_storage import joined
from autoprompt.run.workers import Crew, renewing
from autoprompt.scoring.evaluator import Evaluator
from autoprompt.scoring.scorer import build_scorer
from autoprompt.scoring.settings import Objective

T = TypeVar("T")

TEST_OPENED = "test_opened/"
"""The prefix of records that say which test trajectories a run has seen."""


@dataclass(frozen=True)
class RunOptions:
    out: Path
    replay: bool = False
    reuse: Sequence[Path | str] = ()
    progress: bool = False
    workers: int = 1
    guest: bool = False
    """This process only lends a hand to the one that holds `out`."""


@dataclass(frozen=True)
class Session:
    experiment: Experiment
    manifest: Manifest
    folder: RunFolder
    ledger: Ledger
    gateway: Gateway
    progress: Progress
    replay: bool
    crew: Crew
    guest: bool

    def judges(self) -> list[Model]:
        return [self.gateway.model(spec, "judge") for spec in self.experiment.models.judge]

    def evaluator(self, domain: str, objective: Objective | None = None, world: ModelSpec | None = None) -> Evaluator:
        return Evaluator(
            self.gateway.model(world or self.experiment.world_model(), "world"),
            build_scorer(self.experiment, domain, self.judges()),
            self.ledger,
            objective or self.experiment.objective,
            # The reference script judges every row, and its scores are meant to be comparable.
            shortcut=self.experiment.judging.reference_repo is None,
            replay=self.replay,
            on_outcome=lambda outcome: self.progress.advance(),
        )

    def usage(self) -> RunUsage:
        return RunUsage(**self.gateway.usage().model_dump(), evaluations=self.progress.done)


@asynccontextmanager
async def open_session(
    experiment: Experiment,
    command: str,
    options: RunOptions,
    *,
    inputs: Mapping[str, Any],
    models: Sequence[tuple[ModelSpec, Role]] = (),
) -> AsyncIterator[Session]:
    """`inputs` are the hashes and flags that may not change on resume. `models` are the ones that it will call."""
    check_workers(options.workers, models)
    folder = RunFolder.open(options.out) if options.replay else RunFolder(options.out)
    manifest = Manifest.of(experiment, command, inputs)
    async with AsyncExitStack() as stack:
        reused = [stack.enter_context(_reused_ledger(Path(run))) for run in options.reuse]
        if not options.guest:
            stack.enter_context(locked(folder.path))
        shared = experiment.storage if not options.replay else None
        ledger = stack.enter_context(Ledger(shared, manifest.key) if shared else Ledger(folder.ledger))
        if folder.started:
            _refuse_changes(folder, manifest, None if shared or options.guest else total_usage(ledger.tallies()))
            manifest = manifest.model_copy(update={"id": folder.manifest().id})
        if options.guest:
            folder = RunFolder(Path(stack.enter_context(TemporaryDirectory())))
        elif shared:
            run_id = stack.enter_context(joined(ledger, shared, folder, manifest.id))
            manifest = manifest.model_copy(update={"id": run_id})
        if not options.replay:
            folder.save_manifest(manifest)
        gateway = Gateway(ledger, experiment.budget, replay=options.replay, reuse=reused, logs=folder.path)
        await stack.enter_async_context(gateway)
        for spec, role in models:
            gateway.model(spec, role)  # asks now for a price that a dollar limit needs
        for old in reused:
            for name, units in old.records(TEST_OPENED).items():
                ledger.close_record(name, units)
        crew = Crew()
        if shared or (options.workers > 1 and not options.replay):
            claims = stack.enter_context(renewing(Claims(ledger, manifest.hash)))
            crew = Crew(claims, None if shared else options.workers)
        progress = stack.enter_context(Progress(shown=options.progress))
        yield Session(experiment, manifest, folder, ledger, gateway, progress, options.replay, crew, options.guest)


def start_guests(session: Session, options: RunOptions, test: bool) -> AbstractContextManager[None]:
    """The other processes of `--workers`, for as long as the context lasts."""
    order = {
        "command": session.manifest.command,
        "experiment": session.experiment.model_dump(exclude_unset=True),
        "out": options.out,
        "reuse": list(options.reuse),
        "workers": options.workers,
        "test": test,
    }
    return guests(0 if options.guest or options.replay else options.workers - 1, order)


def scoring_models(experiment: Experiment, *objectives: Objective | None) -> list[tuple[ModelSpec, Role]]:
    """The world model, and the judges if any of the objectives calls them."""
    models: list[tuple[ModelSpec, Role]] = [(experiment.world_model(), "world")]
    if judged := next((o for o in (experiment.objective, *objectives) if o not in (None, "rules")), None):
        if not experiment.models.judge:
            raise InputError(f"models.judge is missing, and the objective '{judged}' needs it. Add it, or use 'rules'.")
        models += [(spec, "judge") for spec in experiment.models.judge]
    return models


def search_models(experiment: Experiment) -> list[tuple[ModelSpec, Role]]:
    models = scoring_models(experiment, experiment.search.objective)
    return [*models, (experiment.models.optimizer, "optimizer")] if experiment.models.optimizer else models


def run_blocking(work: Coroutine[Any, Any, T]) -> T:
    """Also from a notebook, whose own event loop is already running."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as thread:
            return thread.submit(asyncio.run, work).result()
    return asyncio.run(work)


def _refuse_changes(folder: RunFolder, manifest: Manifest, usage: Usage | None) -> None:
    """A model that never answered has left nothing to protect, so its mistyped name can simply be corrected."""
    if usage and not usage.roles:
        return
    idle = tuple(f"models.{role}.model " for role in get_args(Role) if usage and role not in usage.roles)
    if changes := [change for change in manifest.changes_since(folder.manifest()) if not change.startswith(idle)]:
        raise InputError(
            f"{folder.path} holds a different experiment: {'; '.join(changes)}. Undo that to resume, or choose "
            f"another --out and add `--reuse {folder.path}` to pay only for what is new."
        )


def _reused_ledger(run: Path) -> Ledger:
    if not (path := RunFolder(run).ledger).is_file():
        raise InputError(f"--reuse {run}: there is no {path.name} in it. Name the folder that an earlier run wrote.")
    return Ledger(path, read_only=True)
