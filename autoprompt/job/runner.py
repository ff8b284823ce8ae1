"""Start, resume or replay a command in its folder."""

import gc
import logging
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autoprompt.errors import AutoPromptError, InputError, LimitReachedError, RunError
from autoprompt.experiment import Experiment, ExperimentSource, Tracking, experiment_file, load_experiment
from autoprompt.files import using_builtins
from autoprompt.functions.function import keeping_versions
from autoprompt.job import migration
from autoprompt.job.command import Command, R
from autoprompt.job.finishing import finish, finished_result, restore
from autoprompt.job.publishing import Publisher, mirror_finished
from autoprompt.models.ledger.salvage import mend
from autoprompt.run.blocking import run_blocking
from autoprompt.run.folder import RunFolder, locked
from autoprompt.run.inputs import Domain
from autoprompt.run.journal import is_migrated
from autoprompt.run.loading import inputs_of_run
from autoprompt.run.manifest import Manifest, bare_storage
from autoprompt.run.release import release
from autoprompt.run.result import FINISHED
from autoprompt.run.result_record import ResultRecord
from autoprompt.run.session import RunOptions, Session, copy_database, open_session, refuse_changes
from autoprompt.run.steps import lost_warnings
from autoprompt.run.stored_inputs import read_header, save_inputs
from autoprompt.run.trust import all_powers, remember
from autoprompt.run.workers import check_workers, more_workers

_log = logging.getLogger(__name__)
_OBJECTS_BEFORE_COLLECTING = 100_000


def run_command(kind: type[Command[R]], source: ExperimentSource, options: RunOptions, **flags: Any) -> R:
    """`flags` are the command's own, and are given to `kind` after the experiment and its inputs."""
    if options.replay:
        return _replay(kind, source, options, flags).stored_in(options.out)
    if run := _run_named(source):
        command, path = f"autoprompt {run.manifest().command}", shlex.quote(str(run.path))
        raise InputError(
            f"{run.path} is a run folder. To go on with it, name its experiment: `{command} EXPERIMENT --out {path}`. "
            f"For a finished run's result: `{command} {path} --replay` (replay=True)."
        )
    experiment = load_experiment(source)
    with keeping_versions(experiment), _collecting_seldom():
        return _run(kind, experiment, experiment_file(source), options, flags).stored_in(options.out)


def out_folder(source: ExperimentSource, out: Path | str | None) -> Path | str:
    """`out` may be left out where a run folder stands in place of the experiment, to be replayed."""
    if out is not None:
        return out
    if run := _run_named(source):
        return run.path
    raise InputError("out is missing. Name a folder for the run, such as 'runs/first'.")


def _run_named(source: ExperimentSource) -> RunFolder | None:
    file = experiment_file(source)
    with suppress(OSError):  # loading it says what is wrong with a text that cannot be a path
        if file and RunFolder(file).started:
            return RunFolder(file)
    return None


@contextmanager
def _collecting_seldom() -> Iterator[None]:
    """A run holds millions of small objects and few cycles, and looking for those took a fifth of its CPU."""
    before = gc.get_threshold()
    if not 0 < before[0] < _OBJECTS_BEFORE_COLLECTING:
        yield
        return
    gc.set_threshold(_OBJECTS_BEFORE_COLLECTING, *before[1:])
    try:
        yield
    finally:
        gc.set_threshold(*before)


def _run(
    kind: type[Command[R]], experiment: Experiment, file: Path | None, options: RunOptions, flags: Mapping[str, Any]
) -> R:
    folder = RunFolder(options.out)
    command = prepare(kind, experiment, folder, flags)
    is_own = folder.started and folder.manifest().command == kind.name
    finished = finished_result(folder, kind.result_type) if is_own else None
    if finished is not None:
        _refuse_changes(folder, command.experiment, kind.name, command.hashes)
        moving = _moves_into_storage(folder, command.experiment)
        _keep_up(command, folder, file)
        _restore(command, options, finished)
        wish = command.wants(folder, finished)
        if wish == "part":
            return _part(command, options)
        if wish == "nothing" and not moving:
            mirror_finished(folder, command.experiment)
            return finished
        migration.require_calls(folder, finished)
    return run_blocking(execute(command, options, flags, file))


def prepare(kind: type[Command[R]], experiment: Experiment, folder: RunFolder, flags: Mapping[str, Any]) -> Command[R]:
    """A run that has begun keeps the defaults and the built-in texts that it began with."""
    builtins: Mapping[str, str] = {}
    manifest = folder.manifest() if folder.started else None
    if manifest:
        experiment = manifest.keep_defaults(experiment)
        builtins = read_header(folder.inputs).builtins if folder.inputs.is_file() else migration.builtins(manifest)
    with using_builtins(builtins):
        command = kind(experiment, inputs_of_run(experiment, manifest), **flags)
    command.inputs.check_code()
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
        migration.keep_examples(command.inputs, session.journal)
        if options.replay:
            session.journal.replaying = not is_migrated(session.journal)
        else:
            _save_start(command, session, home, file)
        notes = [] if options.replay else _release_notes(session)
        if not options.joining:
            for note in notes:
                _log.warning("Warning: %s", note)
        order = {
            "command": command.name,
            "experiment": experiment,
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
            notes += [*lost_warnings(session.journal), *session.gateway.warnings()]
            result = finish(command, result.model_copy(update={"warnings": (*result.warnings, *notes)}), earlier)
            await publisher.mirror_last(result)
        return result


def _save_start(command: Command[R], session: Session, home: RunFolder, file: Path | None) -> None:
    """The manifest comes last, since it makes the folder a run."""
    if not home.inputs.is_file():
        save_inputs(home.inputs, command.inputs, command.other_inputs)
    session.folder.save_manifest(session.manifest)
    if session.folder == home:
        _remember(session.manifest, command.inputs.domains, file)


def _moves_into_storage(folder: RunFolder, experiment: Experiment) -> bool:
    stored = folder.manifest().experiment.get("storage")
    return bool(experiment.storage) and bare_storage(experiment.storage) != stored and folder.journal.is_file()


def _keep_up(command: Command[R], folder: RunFolder, file: Path | None) -> None:
    """Update a finished run's manifest, since its models may have moved, and record that the user trusts it."""
    old, own = folder.manifest(), Manifest.of(command.experiment, command.name, command.hashes)
    if old.format == 1:  # it stays as it is
        if set(all_powers(folder.experiment())) <= set(all_powers(command.experiment)):
            _remember(old, (), file)
        return
    with suppress(AutoPromptError), locked(folder.path):  # it may be read-only
        if not folder.inputs.is_file():
            save_inputs(folder.inputs, command.inputs, command.other_inputs)
        manifest = old.model_copy(update={"experiment": own.experiment})
        if manifest != old:
            folder.save_manifest(manifest)
        _remember(manifest, command.inputs.domains, file)


def _restore(command: Command[R], options: RunOptions, finished: R) -> None:
    folder = RunFolder(options.out)
    if migration.lacks_files(folder, finished):
        with suppress(AutoPromptError):
            again = prepare(type(command), command.experiment, folder, command.flags_of(finished))
            _rebuild(again, options, lambda rebuilt: rebuilt.score == finished.score)
    restore(type(command), folder, finished)


def _part(command: Command[R], options: RunOptions) -> R:
    part = _rebuild(command, options, lambda rebuilt: False)
    note = "This is a part of a finished run, whose folder keeps the whole."
    return part.model_copy(update={"warnings": (*part.warnings, note)})


def _remember(manifest: Manifest, domains: Sequence[Domain], file: Path | None) -> None:
    try:
        remember(manifest, [domain.scoring for domain in domains], file)
    except RunError as error:
        _log.warning("Warning: %s Until then, to use this run's keys or verifiers, give --experiment.", error)


def _release_notes(session: Session) -> list[str]:
    if not (others := session.journal.other_releases()):
        return []
    return [
        f"This run began under AutoPrompt {', '.join(others)} and went on under {release()}. Its finished steps "
        "stand, and the rest was planned anew, so one unbroken run might have ended otherwise."
    ]


def _replay(kind: type[Command[R]], source: ExperimentSource, options: RunOptions, flags: Mapping[str, Any]) -> R:
    """A finished run needs neither its experiment nor its data. Where they are at hand, they must be its own."""
    folder, experiment = RunFolder.open(options.out), None
    manifest = folder.manifest()
    if manifest.command != kind.name:
        raise InputError(
            f"{folder.path} was made by `{manifest.command}`, not `{kind.name}`. Replay it with "
            f"`autoprompt {manifest.command} {shlex.quote(str(folder.path))} --replay`."
        )
    finished = finished_result(folder, kind.result_type)
    if finished is None and (file := experiment_file(source)) and file.is_dir():
        raise RunError(f"{folder.path} has no finished result. Run its command again, with its experiment file.")
    try:
        experiment = manifest.keep_defaults(load_experiment(source))
        command = prepare(kind, experiment, folder, flags)
    except InputError:
        if finished is None or (experiment is None and experiment_file(source) is None):
            raise
        if experiment:
            _refuse_changes(folder, experiment, kind.name, manifest.inputs)
        return restore(kind, folder, finished)
    _refuse_changes(folder, command.experiment, kind.name, command.hashes)
    if finished is None:
        return _rebuild(command, options, lambda rebuilt: True)
    _restore(command, options, finished)
    return _part(command, options) if command.wants(folder, finished) == "part" else finished


def _rebuild(command: Command[R], options: RunOptions, save: Callable[[R], bool]) -> R:
    """Runs the command on a copy of the folder, calling no model. If `save` says so, the folder gets its lost files."""
    folder = RunFolder(options.out)
    unshared = {"storage": None, "tracking": Tracking(mlflow=False)}
    command.experiment = command.experiment.model_copy(update=unshared)
    with TemporaryDirectory() as scratch:
        copy = RunFolder(Path(scratch))
        copy.save_manifest(folder.manifest())
        copy_database(folder.journal, copy.path)
        mend(copy_database(folder.ledger, copy.path), name=folder.ledger)
        result = run_blocking(execute(command, replace(options, out=copy.path, replay=True, workers=1), {}))
        if result.status in FINISHED and save(result):
            restore(type(command), folder, result, journal_of=copy, inputs=command.inputs)
    return result


def _refuse_changes(folder: RunFolder, experiment: Experiment, name: str, hashes: Mapping[str, Any]) -> None:
    refuse_changes(folder, Manifest.of(experiment, name, hashes).changes_since(folder.manifest()))
