"""What an importer fills in: one agent's calls, paired with their results."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from autoprompt.data.lines import Line, parse_json
from autoprompt.data.notes import Notes
from autoprompt.data.records import as_name


@dataclass
class ToolCall:
    name: str
    """Empty where the action is no tool call: `arguments` is then the action itself."""
    arguments: Any
    step: int
    """Calls that the agent made together share it."""
    id: str = ""
    result: str | None = None


@dataclass
class LoggedEpisode:
    line: Line
    notes: Notes
    id: str = ""
    group: str = ""
    domain: str = ""
    """Set where the format settles it. Otherwise it is guessed from the calls."""
    task: str = ""
    answer: str = ""
    initial_state: str = ""
    tools: list[Any] = field(default_factory=list)
    calls: list[ToolCall] = field(default_factory=list)
    absorbed: list[Path] = field(default_factory=list)
    """Other files that were read as part of this one."""
    _step: int = 0

    def next_step(self) -> None:
        self._step += 1

    def call(self, name: Any, arguments: Any, call_id: Any = None) -> ToolCall:
        arguments = parse_json(arguments) if name else arguments
        call = ToolCall(str(name or ""), {} if arguments in (None, "") else arguments, self._step, as_name(call_id))
        self.calls.append(call)
        return call

    def result(self, text: str, call_id: Any = None) -> None:
        """Answer the open call with that id, or else the next one of the latest step."""
        if call := self._open_call(as_name(call_id)):
            call.result = text
        else:
            self.skip("results without a call")

    def turn(self, name: str, arguments: Any, result: str | None) -> None:
        self.next_step()
        self.call(name, arguments).result = result

    def user_said(self, text: str) -> None:
        """The first thing that a user says is the task."""
        if not self.task and not self.calls:
            self.task = text.strip()

    def skip(self, what: str, count: int = 1) -> None:
        self.notes.add(f"Skipped {what}", self.line.place, count)

    def _open_call(self, call_id: str) -> ToolCall | None:
        # Ids can be reused, so the latest step with a match wins, and within it the earliest call.
        found = None
        for call in reversed(self.calls):
            if call.step != (found or self.calls[-1]).step and (found or not call_id):
                break
            if call.result is None and (call.id == call_id or not call_id or (not call.id and call.step == self._step)):
                found = call
        return found


@dataclass(frozen=True)
class Importer:
    name: str
    recognises: Callable[[dict[str, Any]], bool]
    read: Callable[[Iterable[Line], Notes], Iterable[LoggedEpisode]]
    """Gets a file's consecutive records that it recognised."""


def each_record(
    fill: Callable[[dict[str, Any], LoggedEpisode], None],
) -> Callable[[Iterable[Line], Notes], Iterator[LoggedEpisode]]:
    """An importer's `read`, for a format in which one record is one episode."""

    def read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
        for line in lines:
            episode = LoggedEpisode(
                line, notes, id=first_text(line.value, "id", "session_id"), group=task_id(line.value)
            )
            fill(line.value, episode)
            yield episode

    return read


def first_text(record: Any, *keys: str) -> str:
    """The first of `keys` that holds text or a number."""
    values = (record.get(key) for key in keys) if isinstance(record, dict) else ()
    return next(filter(None, (as_name(value) for value in values if isinstance(value, str | int | float))), "")


def task_id(record: dict[str, Any]) -> str:
    """The id that reruns of one task share, wherever benchmarks' harnesses put it."""
    holders = [record, *(record.get(key) for key in ("responses_create_params", "request", "agent"))]
    nested = [
        holder.get(key) for holder in holders if isinstance(holder, dict) for key in ("metadata", "extra", "info")
    ]
    ids = (first_text(holder, "group", "instance_id", "task_id", "taskId", "task_name") for holder in [record, *nested])
    return next(filter(None, ids), "")
