"""The data of `kind: task`: rows and conversations, whose texts are sent just as they are."""

from collections.abc import Mapping
from itertools import groupby
from typing import Any

from autoprompt.data.importers.conversation import Message, is_message, messages_of
from autoprompt.data.lines import Line
from autoprompt.data.notes import Notes
from autoprompt.data.records import as_name, as_text, from_record, is_missing, lower_keys
from autoprompt.data.settings import DataConfig
from autoprompt.data.tables import DEFAULT_DOMAIN, Table, cells_of, column_key
from autoprompt.data.trajectory import Trajectory
from autoprompt.data.user_message import column_names, fill
from autoprompt.errors import InputError

HOW_TO_NAME = (
    "A task needs a column called `input`, or `messages` as a chat. Name another with `columns: {input: …}`, "
    "or several with `user_message`."
)
_LOOKS_LIKE_INPUT = ("instruction", "task", "initial_state", "context", "system", "system_prompt")


def task_table(config: DataConfig) -> Table:
    """The columns that every row must have."""
    table = Table.of(config.columns)
    wanted = {name: (column_key(name),) for name in column_names(config.user_message or "")}
    return Table(table.columns, wanted or {"input": table.wanted["input"]})


def user_text(row: Mapping[str, Any], config: DataConfig, place: str) -> str:
    table, cells = task_table(config), cells_of(row)
    values = {}
    for role in table.wanted:
        name = table.choose(role, cells, place)
        values[role] = row.get(role, cells[name])  # two columns may differ in case alone
        if is_missing(values[role]):
            raise InputError(f"{place}: `{name}` has no value. Fill it in, or remove the row.")
    return fill(config.user_message, values) if config.user_message else as_text(values["input"])


def from_task_row(line: Line, config: DataConfig, notes: Notes) -> Trajectory:
    sent = {name for names in task_table(config).wanted.values() for name in names}
    for name, cell in line.value.items():
        if column_key(name) in _LOOKS_LIKE_INPUT and column_key(name) not in sent:
            notes.add(f"Rows whose `{name}` is not sent, as `user_message` does not name it", line.place, bool(cell))
    return _trajectory(line, config, notes, [(user_text(line.value, config, line.place), None)], row=line.value)


def from_chat(line: Line, config: DataConfig, notes: Notes) -> Trajectory | None:
    """A conversation as a trajectory. None, with a note, if it could not be sent again as it was."""
    messages = messages_of(line.value)
    if any(
        message["role"] == "tool" or message.get("tool_calls") or message.get("function_call") for message in messages
    ):
        notes.add("Skipped conversations with tool calls, which need `kind: world`", line.place)
        return None
    spoken = [(_role(message), _text(message["content"])) for message in messages]
    system = spoken.pop(0)[1] if spoken[0][0] == "system" else None
    if unknown := {role for role, _ in spoken} - {"system", "user", "assistant"}:
        notes.add(f"Skipped conversations with the unknown role {min(unknown)[:30]!r}", line.place)
        return None
    if any(role == "system" or text is None for role, text in spoken):
        notes.add("Skipped conversations with more than text, or with a later system message", line.place)
        return None
    if all(role != "user" for role, _ in spoken):
        notes.add("Skipped conversations in which no user speaks", line.place)
        return None
    notes.add(
        "Conversations whose messages are sent without their `name`", line.place, any(m.get("name") for m in messages)
    )
    turns: list[tuple[str, str | None]] = []
    for role, run in groupby(spoken, lambda pair: pair[0]):
        texts = [text or "" for _, text in run]
        if role == "assistant" and turns:
            turns[-1] = turns[-1][0], texts.pop(0)
        turns += [(text, None) if role == "user" else ("", text) for text in texts]
    row = {name: cell for name, cell in line.value.items() if not _is_chat(cell)}
    return _trajectory(line, config, notes, turns, row=row, system_prompt=system)


def _trajectory(
    line: Line,
    config: DataConfig,
    notes: Notes,
    turns: list[tuple[str, str | None]],
    *,
    row: Mapping[str, Any],
    system_prompt: str | None = None,
) -> Trajectory:
    """A turn that lacks one of its two messages is only history. The last may take its answer from a column."""
    table, cells = Table.of(config.columns), cells_of(line.value)
    question, answer = turns[-1]
    if answer is None:
        answer = _expected(table, cells, line.place, notes)
    targets = [n for n, (user, assistant) in enumerate(turns[:-1], 1) if user and assistant is not None]
    if answer is None:
        notes.add(f"Rows with no expected output in `{table.wanted['output'][0]}`", line.place)
        targets = []
    if question or len(turns) == 1:
        targets.append(len(turns))
    record = {
        "turns": [{"action": user, "observation": said or ""} for user, said in (*turns[:-1], (question, answer))],
        "id": cells.get("id"),
        "group": table.group(cells, line.place),
        "targets": None if len(targets) == len(turns) else targets,
        "unanswered": answer is None,
        "system_prompt": system_prompt,
        "row_values": {name: None if is_missing(cell) else cell for name, cell in row.items()},
    }
    return from_record(record, line.place, config.domain or DEFAULT_DOMAIN)


def _expected(table: Table, cells: Mapping[str, Any], place: str, notes: Notes) -> str | None:
    if not table.columns.output and cells.keys().isdisjoint(table.wanted["output"]):
        return None
    name = table.choose("output", cells, place)
    cell = cells[name]
    notes.add(f"Rows kept with an empty `{name}`", place, cell == "")
    notes.add(f"Rows whose `{name}` is a boolean, and so expected as true or false", place, isinstance(cell, bool))
    if isinstance(cell, float) and cell.is_integer():  # as pandas holds whole numbers once a column has had a gap
        return as_name(cell)
    if _is_chat(cell):
        return _text(lower_keys(cell[-1]).get("content"))
    return None if is_missing(cell) else as_text(cell)


def _is_chat(cell: Any) -> bool:
    return isinstance(cell, list) and bool(cell) and all(map(is_message, cell))


def _role(message: Message) -> str:
    role = str(message["role"]).strip()
    return "system" if role == "developer" else role


def _text(content: Any) -> str | None:
    """None unless it is all text."""
    if isinstance(content, str):
        return content
    if isinstance(content, list) and all(isinstance(part, dict) and part.get("text") is not None for part in content):
        return "\n".join(str(part["text"]) for part in content)
    return None
