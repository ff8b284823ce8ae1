"""A run as it is shown to others: without the paths of the machine that made it."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import PurePosixPath, PureWindowsPath
from typing import Any

from autoprompt.calibration.labelling.result import AuditResult
from autoprompt.files import read_text
from autoprompt.run.folder import RunFolder
from autoprompt.run.manifest import Manifest
from autoprompt.run.result import Result
from autoprompt.run.stored import load_audit

# Where AutoPrompt itself may name a file. Prompts and observations are data, and keep their paths.
_OWN_WORDS = {"message", "warnings", "causes", "summary", "judge", "judges", "rubric", "params", "choices", "model"}
_FOLDERS = re.compile(r"""(?:(?<=local/)|(?<=://)|(?<![\w:/.…~<-]))(?:[A-Za-z]:[/\\]|~?/+)(?:[^\s/\\'"<>]+[/\\])+""")


@dataclass(frozen=True)
class RunView:
    result: Result
    manifest: Manifest
    folder: RunFolder
    _known: tuple[str, ...]
    """Folders that the run used, longest first. They may hold spaces, which no pattern could see past."""

    @classmethod
    def of(cls, result: Result, folder: RunFolder) -> "RunView":
        manifest = folder.manifest()
        known = {*_folders(manifest.experiment), str(folder.path.absolute().parent)}
        longest = tuple(sorted((name for name in known if " " in name), key=len, reverse=True))
        shown = type(result).model_validate(_hidden(result.model_dump(), longest, own=False))
        return cls(shown, manifest, folder, longest)

    @property
    def models(self) -> dict[str, list[str]]:
        """By role. Once any was called, only those that were."""
        shown = self.result.usage.roles or self.manifest.models
        return {
            role: [self.hide_paths(name) for name in names]
            for role, names in self.manifest.models.items()
            if names and role in shown
        }

    @property
    def audit(self) -> AuditResult | None:
        audit = load_audit(self.folder)
        return audit.model_copy(update={"auditor": self.hide_paths(audit.auditor)}) if audit else None

    @property
    def is_task(self) -> bool:
        return self.manifest.experiment.get("kind") == "task"

    def hide_paths(self, text: str) -> str:
        return _hide(text, self._known)

    def text(self, file: str | None) -> str | None:
        """A file that the result names. None if it is gone or outside the folder, which may have come from anyone."""
        path = (self.folder.path / (file or "")).resolve()
        return read_text(path) if path.is_file() and path.is_relative_to(self.folder.path.resolve()) else None


def _hide(text: str, known: tuple[str, ...]) -> str:
    for folder in known:
        text = text.replace(folder, "…")
    return _FOLDERS.sub("…/", text)


def _hidden(value: Any, known: tuple[str, ...], own: bool) -> Any:
    if isinstance(value, dict):
        # Under `domains` and `studies` a key is the user's name, whatever field it is spelt like.
        return {
            _hidden(key, known, own): _hidden(inner, known, own or (key in _OWN_WORDS and not _is_record(inner)))
            for key, inner in value.items()
        }
    if isinstance(value, list | tuple):
        return [_hidden(inner, known, own) for inner in value]
    return _hide(value, known) if own and isinstance(value, str) else value


def _is_record(value: Any) -> bool:
    return isinstance(value, dict) and any(isinstance(inner, dict | tuple) for inner in value.values())


def _folders(value: Any) -> Iterator[str]:
    if isinstance(value, Mapping | list):
        for inner in value.values() if isinstance(value, Mapping) else value:
            yield from _folders(inner)
    elif isinstance(value, str):
        for kind in (PurePosixPath, PureWindowsPath):
            if (path := kind(value.removeprefix("local/"))).is_absolute():
                yield str(path.parent)
