"""Inspect's logs: a JSON log with its `samples`, the zip that it calls `.eval`, or the samples alone."""

import io
import re
import sys
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from autoprompt.data.importers import chat
from autoprompt.data.importers.conversation import tidy
from autoprompt.data.importers.episode import Importer, LoggedEpisode, first_text, task_id
from autoprompt.data.lines import Line, scan_lines
from autoprompt.data.notes import Notes
from autoprompt.errors import InputError

_ATTACHMENT = re.compile(r"(?:attachment|tc)://(\w+)")


@dataclass(frozen=True)
class Member(Line):
    """A record in a zip."""

    name: str = ""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.name}"


def read_eval(path: Path) -> Iterator[Line]:
    """Each sample, as a log that holds only it."""
    if sys.version_info >= (3, 14):
        import zipfile

        from compression.zstd import ZstdError
    else:  # Inspect packs with Zstandard
        from backports.zstd import ZstdError, zipfile

    try:
        with zipfile.ZipFile(path) as archive:

            def read(name: str) -> Any:
                with io.TextIOWrapper(archive.open(name), "utf-8") as text:
                    return next((line.value for line in scan_lines(path / name, text)), None)

            names = list(dict.fromkeys(archive.namelist()))  # of a sample that was tried again, the last counts
            header = next((read(name) for name in ("header.json", "_journal/start.json") if name in names), None)
            about = header.get("eval") if isinstance(header, dict) else None
            for name in names:
                if name.startswith("samples/") and name.endswith(".json"):
                    yield Member(path, 1, {"eval": about or {}, "samples": [read(name)]}, name=name)
    except (zipfile.BadZipFile, ZstdError, zlib.error, EOFError, OSError, UnicodeError, RuntimeError) as error:
        raise InputError(f"{path}: cannot be read as an Inspect log ({error}). Copy it again.") from None


def _is_log(record: dict[str, Any]) -> bool:
    return isinstance(record.get("eval"), dict) and isinstance(record.get("samples"), list)


def _recognises(record: dict[str, Any]) -> bool:
    return _is_log(record) or {"id", "epoch", "target", "messages"} <= record.keys()


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    for line in lines:
        is_log = _is_log(line.value)
        task = first_text(line.value["eval"], "task") if is_log else ""
        for sample in line.value["samples"] if is_log else [line.value]:
            name = f"{task}/{first_text(sample, 'id')}".removeprefix("/")
            episode = LoggedEpisode(line, notes, id=f"{name}/{sample.get('epoch', 1)}", group=task_id(sample) or name)
            attachments = sample.get("attachments") or {}
            offered = (event["tools"] for event in sample.get("events") or () if event.get("tools"))
            episode.tools = _resolved(next(offered, []), attachments)
            episode.answer = first_text(sample, "target")
            for message in _resolved(sample["messages"], attachments):
                chat.add_message(tidy(message), episode)
            # An approver may have changed a call before it ran.
            events = (event for event in sample.get("events") or () if event.get("event") == "approval")
            ran = {event["call"]["id"]: event["modified"] for event in events if event.get("modified")}
            for call in (call for call in episode.calls if call.id in ran):
                call.name, call.arguments = ran[call.id]["function"], _resolved(ran[call.id]["arguments"], attachments)
            yield episode


def _resolved(value: Any, attachments: dict[str, str]) -> Any:
    """Long texts are stored once, and named where they belong."""
    if isinstance(value, dict) and attachments:
        return {key: _resolved(inner, attachments) for key, inner in value.items()}
    if isinstance(value, list) and attachments:
        return [_resolved(inner, attachments) for inner in value]
    named = _ATTACHMENT.fullmatch(value) if isinstance(value, str) else None
    return attachments.get(named[1], value) if named else value


IMPORTER = Importer("Inspect", _recognises, _read)
