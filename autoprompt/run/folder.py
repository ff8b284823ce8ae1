"""The files of a run. Every path in them that points into the folder is relative, so it can be moved."""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel, ValidationError

from autoprompt.errors import InputError
from autoprompt.experiment import Experiment
from autoprompt.files import digest, open_text, read_text, replacing, write_text
from autoprompt.run.manifest import FORMAT, Manifest
from autoprompt.run.result import Trial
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


@dataclass(frozen=True)
class RunFolder:
    path: Path

    @classmethod
    def open(cls, path: Path | str) -> "RunFolder":
        """A run that exists."""
        folder = cls(Path(path))
        if not folder.started:
            raise InputError(f"{path} is not a run folder: it has no manifest.json. Name the folder given to --out.")
        folder.manifest()
        return folder

    @property
    def started(self) -> bool:
        return (self.path / "manifest.json").is_file()

    @property
    def ledger(self) -> Path:
        return self.path / "ledger.sqlite"

    @property
    def report(self) -> Path:
        return self.path / "report.html"

    def manifest(self) -> Manifest:
        path = self.path / "manifest.json"
        if (version := _parse(_Version, read_text(path), path).format) > FORMAT:
            raise InputError(f"{path}: format {version} is from a newer AutoPrompt than this one. Upgrade to open it.")
        return _parse(Manifest, read_text(path), path)

    def experiment(self) -> Experiment:
        """As it was last run."""
        return Experiment.model_validate(self.manifest().experiment, context={"folder": self.path.absolute()})

    def result(self, kind: type[M]) -> M:
        """The result; of an unfinished run, where it stood when it last saved."""
        path = self.path / "result.json"
        if not path.is_file():
            raise InputError(f"{self.path} has no result yet. Run its command again to go on with it.")
        return _parse(kind, read_text(path), path)

    def outcomes(self) -> Iterator[Outcome]:
        return self._lines("outcomes.jsonl", Outcome)

    def trials(self) -> Iterator[Trial]:
        return self._lines("trials.jsonl", Trial)

    def save_manifest(self, manifest: Manifest) -> None:
        write_text(self.path / "manifest.json", to_json(manifest))

    def save_result(self, result: BaseModel) -> None:
        write_text(self.path / "result.json", to_json(result))

    def save_outcomes(self, outcomes: Iterable[Outcome]) -> None:
        self._save_lines("outcomes.jsonl", outcomes)

    def save_trials(self, trials: Iterable[Trial]) -> None:
        self._save_lines("trials.jsonl", trials)

    def save_prompt(self, source: str, *names: str) -> str:
        """Writes `prompts/<names>.md.j2`, and returns that path."""
        file = f"prompts/{'.'.join(map(file_name, names))}.md.j2"
        write_text(self.path / file, source)
        return file

    def _lines(self, name: str, kind: type[M]) -> Iterator[M]:
        if (path := self.path / name).is_file():
            with open_text(path) as lines:
                for number, line in enumerate(lines, 1):
                    if line.strip():
                        yield _parse(kind, line, f"{path}:{number}")

    def _save_lines(self, name: str, rows: Iterable[BaseModel]) -> None:
        with replacing(self.path / name) as file:
            file.writelines(json.dumps(row.model_dump(), ensure_ascii=False) + "\n" for row in rows)


def file_name(text: str) -> str:
    """A domain or a style as a safe file name. Different texts get different names."""
    safe = re.sub(r"[^a-z0-9_-]+", "-", text.lower()).strip("-")[:40]
    return safe if safe == text else f"{safe}-{digest(text)[:6]}".lstrip("-")


def to_json(model: BaseModel) -> str:
    # Unlike pydantic's own encoder, this one passes the lone surrogates that logs can hold.
    return json.dumps(model.model_dump(), indent=2, default=str) + "\n"


class _Version(BaseModel):
    format: int


def _parse(kind: type[M], text: str, place: Path | str) -> M:
    try:
        return kind.model_validate(json.loads(text))
    except ValueError as error:
        fault = error.errors()[0]["msg"] if isinstance(error, ValidationError) else error
        raise InputError(f"{place} is damaged ({fault}). Restore it, or make a new run with --reuse.") from None
