"""What an importer fills in: one agent's calls, paired with their results."""

import ast
import json
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from autoprompt.data.lines import Line, parse_json
from autoprompt.data.notes import Notes
from autoprompt.data.records import as_name

TASK_KEYS = ("group", "instance_id", "task_id", "taskId", "task_name")
_LONGEST_LITERAL = 100_000


@dataclass(eq=False)
class ToolCall:
    name: str
    """Empty where the action is no tool call: `arguments` is then the action itself."""
    arguments: Any
    step: int
    """Calls that the agent made before it saw a result share it."""
    id: str = ""
    result: str | None = None
    message: int = 0
    """Calls that it wrote in one message share this too."""
    shares_result: bool = False
    """One result answers it together with the call before, which holds that result."""


class _Unplaced(NamedTuple):
    """A result that names no known call."""

    text: str
    name: str
    """Its tool's, if it gives one."""
    has_id: bool


@dataclass
class LoggedEpisode:
    """One agent's calls and results, as an importer finds them in a log."""

    line: Line
    notes: Notes
    id: str = ""
    group: str = ""
    """A task's id."""
    session: str = ""
    """What it shares with the other parts of its conversation, and with its sub-agents."""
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
    _message: int = 0
    latest: list[ToolCall] = field(default_factory=list)
    """The calls of the latest step."""
    _by_id: dict[str, list[ToolCall]] = field(default_factory=dict)
    _unplaced: list[_Unplaced] = field(default_factory=list)
    _is_waiting: bool = False
    """Nothing has come since the latest call."""

    def next_step(self) -> None:
        self.settle()
        self._step += 1
        self._message += 1
        self._is_waiting = False

    def next_message(self, call_ids: Iterable[Any] = ()) -> None:
        """Begin an assistant message, and a new step unless it only adds parallel calls to the latest.

        Some logs give each parallel call a message of its own. An id that is used again means a new try.
        """
        if self._is_waiting and not {call.id for call in self.latest if call.id} & set(map(as_name, call_ids)):
            self._message += 1
        else:
            self.next_step()

    def call(self, name: Any, arguments: Any, call_id: Any = None) -> ToolCall:
        arguments = parse_value(arguments) if name else arguments
        given = {} if arguments in (None, "") else arguments
        call = ToolCall(str(name or ""), given, self._step, as_name(call_id), message=self._message)
        if self.latest and self.latest[-1].step != self._step:
            self.latest = []
        self.calls.append(call)
        self.latest.append(call)
        self._by_id.setdefault(call.id, []).append(call)
        self._is_waiting = True
        return call

    def knows(self, call_id: Any) -> bool:
        return as_name(call_id) != "" and as_name(call_id) in self._by_id

    def open_call(self, call_id: Any) -> ToolCall | None:
        """The unanswered call with this id.

        Ids can be reused, so it is the earliest of the latest step that has one.
        """
        same = self._by_id[as_name(call_id)] if self.knows(call_id) else []
        return next((call for call in same if call.step == same[-1].step and call.result is None), None)

    def result(self, text: str, call_id: Any = None, name: Any = None) -> None:
        """Answer the open call with that id. Without one, `settle` finds its place in the latest step."""
        self._is_waiting = False
        if call := self.open_call(call_id):
            call.result = text
        elif self.knows(call_id):
            self.skip("results without a call")
        else:
            self._unplaced.append(_Unplaced(text, name if isinstance(name, str) else "", bool(as_name(call_id))))

    def settle(self) -> None:
        """Pair the results that have no id: by their tool's name, and then by order where the counts agree."""
        unplaced, self._unplaced = self._unplaced, []
        names = {call.name for call in self.latest} - {""}
        for name in dict.fromkeys([*(each.name for each in unplaced if each.name in names), ""]):
            results = [each for each in unplaced if (each.name if each.name in names else "") == name]
            have_ids = any(result.has_id for result in results)
            calls = [call for call in self.latest if call.result is None and name in ("", call.name)]
            calls = [call for call in calls if not (have_ids and call.id) and not call.shares_result]
            self._pair(calls, [result.text for result in results], may_share=not name and not have_ids)

    def turn(self, name: str, arguments: Any, result: str | None) -> None:
        self.next_step()
        self.call(name, arguments).result = result
        self._is_waiting = False

    def user_said(self, text: str) -> None:
        """The first thing that a user says is the task."""
        self._is_waiting = False
        if not self.task and not self.calls:
            self.task = text.strip()

    def skip(self, what: str, count: int = 1) -> None:
        self.notes.add(f"Skipped {what}", self.line.place, count)

    def _pair(self, calls: list[ToolCall], texts: list[str], *, may_share: bool) -> None:
        if len(calls) == len(texts) or len(calls) <= 1:
            for call, text in zip(calls, texts, strict=False):
                call.result = text
            self.skip("results without a call", max(len(texts) - len(calls), 0))
        elif len(texts) == 1 and may_share and len({call.message for call in calls}) == 1:
            calls[0].result = texts[0]
            for call in calls[1:]:
                call.shares_result = True
        else:
            self.skip("results that could answer more than one call", len(texts))


def parse_value(value: Any) -> Any:
    """The object that a text holds as JSON, or as Python prints a dict."""
    parsed = parse_json(value)
    if not isinstance(parsed, str) or not parsed.startswith("{'") or len(parsed) > _LONGEST_LITERAL:
        return parsed
    try:
        with warnings.catch_warnings(action="ignore"):  # of escapes that Python does not know
            return parse_json(json.dumps(ast.literal_eval(parsed)))
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return parsed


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


def first_of(record: Mapping[str, Any], *keys: str) -> Any:
    """The value of the first of `keys` that has one. Formats name one thing differently."""
    return next((record[key] for key in keys if record.get(key) is not None), None)


def task_id(record: dict[str, Any]) -> str:
    """The id that reruns of one task share, wherever benchmarks' harnesses put it."""
    holders = [record, *(record.get(key) for key in ("responses_create_params", "request", "agent"))]
    nested = [
        holder.get(key) for holder in holders if isinstance(holder, dict) for key in ("metadata", "extra", "info")
    ]
    ids = (first_text(holder, *TASK_KEYS) for holder in [record, *nested])
    return next(filter(None, ids), "")
