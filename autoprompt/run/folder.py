"""The files of a run. Every path in them that points into the folder is relative, so it can be moved."""

import json
import re
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from autoprompt.arguments import as_path
from autoprompt.config import RunPath
from autoprompt.errors import InputError, RunError
from autoprompt.experiment import Experiment
from autoprompt.files import digest, inside, open_text, read_text, replacing, write_text
from autoprompt.models.ledger.database import EmptyDatabaseError
from autoprompt.models.ledger.ledger import Ledger
from autoprompt.models.ledger.salvage import mend
from autoprompt.run.journal import Journal
from autoprompt.run.manifest import FORMAT, Manifest
from autoprompt.run.result import Trial
from autoprompt.run.result_record import ResultRecord
from autoprompt.scoring.outcome import Outcome

M = TypeVar("M", bound=BaseModel)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Keeps a second process out of a folder. The lock ends with its process, however that ends."""
    lock = FileLock(folder / ".lock", timeout=0)
    try:
        folder.mkdir(parents=True, exist_ok=True)
        lock.acquire()
    except Timeout:
        raise InputError(f"{folder} is in use by another run. Wait for it, or choose another folder.") from None
    except OSError as error:
        raise InputError(f"Cannot use {folder} as a folder: {error.strerror}. Choose another.") from None
    try:
        yield
    finally:
        lock.release()


@contextmanager
def locked_ledger(folder: Path) -> Iterator[Ledger]:
    """Lock a folder and open its ledger, which is first mended if it is damaged."""
    with locked(folder):
        file = RunFolder(folder).ledger
        mend(file)
        with Ledger(file) as ledger:
            yield ledger


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, path: RunPath) -> "RunFolder":
        """A run that exists."""
        folder = cls(as_path(path, "run"))
        if not folder.started:
            raise InputError(
                f"{folder.path} is not a run folder: it has no manifest.json. Name the folder given to --out."
            )
        folder.manifest()
        return folder

    @property
    def started(self) -> bool:
        return (self.path / "manifest.json").is_file()

    @property
    def ledger(self) -> Path:
        return self.file("ledger.sqlite")

    @property
    def journal(self) -> Path:
        return self.file("journal.sqlite")

    @property
    def inputs(self) -> Path:
        return self.file("inputs.jsonl.gz")

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def file(self, name: str) -> Path:
        return inside(self.path, name)

    def manifest(self) -> Manifest:
        path = self.file("manifest.json")
        text = read_text(path)
        if (version := _parse(_Version, text, path).format) > FORMAT:
            raise InputError(f"{path}: format {version} is from a newer AutoPrompt than this one. Upgrade to open it.")
        return _parse(Manifest, text, path)

    def experiment(self) -> Experiment:
        """As it was last run. It may be anyone's: see `trust` before its code or its keys are used."""
        try:
            return Experiment.model_validate(self.manifest().experiment, context={"folder": self.path.absolute()})
        except ValidationError as error:
            raise _damaged(self.path / "manifest.json", error) from None

    def result(self, kind: type[M]) -> M:
        """The result; of an unfinished run, where it stood when it last saved. A damaged one is rebuilt."""
        path = self.file("result.json")
        try:
            if not path.is_file():
                raise InputError(f"{self.path} has no result yet. Run its command again to go on with it.")
            return _parse(kind, read_text(path), path)
        except InputError:
            if (record := self.result_record()) is None:
                raise
        with suppress(RunError):  # the folder may be read-only
            write_text(path, record.files["result.json"])
        return record.result(kind)

    def result_record(self) -> ResultRecord | None:
        """None until the run has finished, and in format 1."""
        with self.reading_journal() as journal:
            return ResultRecord.latest(journal) if journal else None

    @contextmanager
    def reading_journal(self) -> Iterator[Journal | None]:
        """None in format 1, and for a run that was stopped at once."""
        with ExitStack() as stack:
            journal = None
            with suppress(EmptyDatabaseError):
                if self.journal.is_file():
                    journal = stack.enter_context(Journal(self.journal, read_only=True))
            yield journal

    def outcomes(self, name: str = "outcomes.jsonl") -> Iterator[Outcome]:
        return self._lines(name, Outcome)

    def trials(self) -> Iterator[Trial]:
        return self._lines("trials.jsonl", Trial)

    def save_manifest(self, manifest: Manifest) -> None:
        write_text(self.file("manifest.json"), to_json(manifest))

    def holds(self, texts: Mapping[str, str]) -> bool:
        return all(self._holds(name, text) for name, text in texts.items())

    def save_texts(self, texts: Mapping[str, str]) -> None:
        """Writes those that the folder does not hold as they are."""
        stale = {name: text for name, text in texts.items() if not self._holds(name, text)}
        # The result is written last, since it names the others.
        for name in sorted(stale, key=lambda name: name == "result.json"):
            write_text(self.file(name), stale[name])

    def save_outcomes(self, name: str, outcomes: Iterable[Outcome]) -> None:
        with replacing(self.file(name)) as file:
            file.writelines(map(to_line, outcomes))

    def _holds(self, name: str, text: str) -> bool:
        path = self.file(name)
        return path.is_file() and path.read_bytes() == text.encode(errors="backslashreplace")

    def _lines(self, name: str, kind: type[M]) -> Iterator[M]:
        if (path := self.file(name)).is_file():
            with open_text(path) as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip():
                        yield _parse(kind, line, f"{path}:{number}")


def prompt_file(*names: str) -> str:
    return f"prompts/{'.'.join(map(file_name, names))}.md.j2"


def file_name(text: str) -> str:
    """A domain or a style as a safe file name. Different texts get different names."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-")[:40]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}".lstrip("-")


def to_json(model: BaseModel) -> str:
    # Unlike pydantic's own encoder, this one passes the lone surrogates that logs can hold.
    return json.dumps(model.model_dump(), indent=2, default=str) + "\n"


def to_line(model: BaseModel) -> str:
    return json.dumps(model.model_dump(), ensure_ascii=False) + "\n"


class _Version(BaseModel):
    format: int


def _parse(kind: type[M], text: str, place: Path | str) -> M:
    try:
        return kind.model_validate(json.loads(text))
    except ValueError as error:
        raise _damaged(place, error) from None


def _damaged(place: Path | str, error: ValueError) -> InputError:
    fault = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
    if str(place).endswith("manifest.json"):
        return InputError(f"{place} is damaged ({fault}). Restore it, or make a new run with --reuse.")
    return InputError(f"{place} is damaged ({fault}). Run the run's command again, which rebuilds it.")
