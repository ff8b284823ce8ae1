"""Start, resume or replay a command in its folder."""

import logging
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autoprompt.errors import AutoPromptError, InputError, LimitReachedError, RunError
from autoprompt.experiment import Experiment, Tracking, load_experiment
from autoprompt.files import using_builtins
from autoprompt.job import migration
from autoprompt.job.command import Command, R
from autoprompt.job.finishing import finish, finished_result, restore
from autoprompt.job.publishing import Publisher, mirror_finished
from autoprompt.models.ledger.salvage import mend
from autoprompt.run.folder import RunFolder, locked
from autoprompt.run.inputs import load_inputs
from autoprompt.run.manifest import Manifest, bare_storage
from autoprompt.run.release import release
from autoprompt.run.result import FINISHED
from autoprompt.run.result_record import ResultRecord
from autoprompt.run.session import RunOptions, Session, copy_database, open_session, refuse_changes, run_blocking
from autoprompt.run.stored_inputs import read_header, save_inputs
from autoprompt.run.trust import remember
from autoprompt.run.workers import check_workers, more_workers

_log = logging.getLogger(__name__)


def run_command(kind: type[Command[R]], source: Experiment | Path | str, options: RunOptions, **flags: Any) -> R:
    """`flags` are the command's own, and are given to `kind` after the experiment and its inputs."""
    if options.replay:
        return _replay(kind, source, options, flags)
    folder = RunFolder(options.out)
    command = prepare(kind, load_experiment(source), folder, flags)
    file = None if isinstance(source, Experiment) else Path(source)
    is_own = folder.started and folder.manifest().command == kind.name
    finished = finished_result(folder, kind.result_type) if is_own else None
    if finished is not None:
        _refuse_changes(folder, command.experiment, kind.name, command.hashes)
        wish = command.wants(folder, finished)
        if wish == "nothing" and not _moves_into_storage(folder, command.experiment):
            _keep_up(command, folder, file)
            return restore(kind, folder, finished)
        if wish == "part":
            part = _rebuild(command, options, save=False)
            note = "This is a part of a finished run, whose folder keeps the whole."
            return part.model_copy(update={"warnings": (*part.warnings, note)})
    return run_blocking(execute(command, options, flags, file))


def prepare(kind: type[Command[R]], experiment: Experiment, folder: RunFolder, flags: Mapping[str, Any]) -> Command[R]:
    """A run that has begun keeps the defaults and the built-in texts that it began with."""
    builtins: Mapping[str, str] = {}
    if folder.started:
        manifest = folder.manifest()
        experiment = manifest.keep_defaults(experiment)
        builtins = read_header(folder.inputs).builtins if folder.inputs.is_file() else migration.builtins(manifest)
    with using_builtins(builtins):
        command = kind(experiment, load_inputs(experiment), **flags)
    command.inputs.check_verifiers()
    if not folder.started:
        command.check()
    return command


async def execute(command: Command[R], options: RunOptions, flags: Mapping[str, Any], file: Path | None = None) -> R:
    """Every worker runs this. `file` is the experiment's."""
    experiment, home = command.experiment, RunFolder(options.out)
    check_workers(options.workers, [*(spec for spec, _ in command.models), *command.other_models])
    manifest = Manifest.of(experiment, command.name, command.hashes)
    async with open_session(experiment, manifest, options, command.models) as session:
        command.session = session
        migration.migrate(home, session)
        if options.replay:
            session.journal.replaying = not migration.is_migrated(session.journal)
        else:
            _save_start(command, session, home, file)
        notes = [] if options.replay else _release_notes(session)
        for note in notes if not options.joining else ():
            _log.warning("Warning: %s", note)
        order = {
            "command": command.name,
            "experiment": experiment.model_dump(exclude_unset=True),
            "flags": flags,
            "out": options.out,
            "reuse": list(options.reuse),
            "workers": options.workers,
        }
        async with Publisher(command, home) as publisher:
            try:
                others = 0 if options.joining else options.workers - 1
                with more_workers(others, order), using_builtins(command.inputs.builtins):
                    status, message = await command.run()
            except LimitReachedError as error:
                await command.catch_up()
                status, message = "paused", str(error)
            await publisher.stop()
            result = command.result(status, message)
            earlier = None if options.replay else ResultRecord.latest(session.journal)
            result = finish(command, result.model_copy(update={"warnings": (*result.warnings, *notes)}), earlier)
            await publisher.mirror_last(result)
        return result


def _save_start(command: Command[R], session: Session, home: RunFolder, file: Path | None) -> None:
    """The manifest comes last, since it makes the folder a run."""
    if not home.inputs.is_file():
        save_inputs(home.inputs, command.inputs, command.other_inputs)
    session.folder.save_manifest(session.manifest)
    if session.folder == home:
        _remember(command, session.manifest, file)


def _moves_into_storage(folder: RunFolder, experiment: Experiment) -> bool:
    stored = folder.manifest().experiment.get("storage")
    return bool(experiment.storage) and bare_storage(experiment.storage) != stored and folder.journal.is_file()


def _keep_up(command: Command[R], folder: RunFolder, file: Path | None) -> None:
    """What is not part of a finished result may still change: where its models are, and its mirrors."""
    if not folder.inputs.is_file():
        return
    old = folder.manifest()
    new = Manifest.of(command.experiment, command.name, command.hashes)
    with suppress(AutoPromptError), locked(folder.path):  # it may be read-only
        manifest = old.model_copy(update={"experiment": new.experiment})
        if manifest != old:
            folder.save_manifest(manifest)
        _remember(command, manifest, file)
        restore(type(command), folder, folder.result(command.result_type), lock=False)
        mirror_finished(folder, command.experiment)


def _remember(command: Command[R], manifest: Manifest, file: Path | None) -> None:
    try:
        remember(manifest, [domain.scoring for domain in command.inputs.domains], file)
    except RunError as error:
        _log.warning("Warning: %s Until then, to use this run's keys or verifiers, give --experiment.", error)


def _release_notes(session: Session) -> list[str]:
    if not (others := session.journal.other_releases()):
        return []
    return [
        f"This run began under AutoPrompt {', '.join(others)} and went on under {release()}. Its finished steps "
        "stand, and the rest was planned anew, so one unbroken run might have ended otherwise."
    ]


def _replay(
    kind: type[Command[R]], source: Experiment | Path | str, options: RunOptions, flags: Mapping[str, Any]
) -> R:
    """A finished run needs neither its experiment nor its data. Where they are at hand, they must be its own."""
    folder, experiment = RunFolder.open(options.out), None
    manifest = folder.manifest()
    if manifest.command != kind.name:
        refuse_changes(folder, [f"it was made by `{manifest.command}`, not `{kind.name}`"])
    finished = finished_result(folder, kind.result_type)
    try:
        experiment = manifest.keep_defaults(load_experiment(source))
        command = prepare(kind, experiment, folder, flags)
    except InputError:
        if finished is None:
            raise
        if experiment:
            _refuse_changes(folder, experiment, kind.name, manifest.inputs)
        return restore(kind, folder, finished)
    _refuse_changes(folder, command.experiment, kind.name, command.hashes)
    if finished is not None and not migration.lacks_files(folder, finished):
        return restore(kind, folder, finished)
    return _rebuild(command, options, save=True)


def _rebuild(command: Command[R], options: RunOptions, *, save: bool) -> R:
    """Runs the command on a copy of the folder, calling no model."""
    folder = RunFolder(options.out)
    unshared = {"storage": None, "tracking": Tracking(mlflow=False)}
    command.experiment = command.experiment.model_copy(update=unshared)
    with TemporaryDirectory() as scratch:
        copy = RunFolder(Path(scratch))
        copy.save_manifest(folder.manifest())
        copy_database(folder.journal, copy.path)
        mend(copy_database(folder.ledger, copy.path), name=folder.ledger)
        result = run_blocking(execute(command, replace(options, out=copy.path, replay=True, workers=1), {}))
        if save and result.status in FINISHED:
            restore(type(command), folder, result, journal_of=copy, inputs=command.inputs)
    return result


def _refuse_changes(folder: RunFolder, experiment: Experiment, name: str, hashes: Mapping[str, Any]) -> None:
    refuse_changes(folder, Manifest.of(experiment, name, hashes).changes_since(folder.manifest()))
