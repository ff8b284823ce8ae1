"""ATIF, Harbor's trajectory format: `steps`, each with its calls and their results."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from autoprompt.compat.importers.conversation import text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, first_text, task_id
from autoprompt.compat.importers.terminus import add_written_calls
from autoprompt.data.lines import Line, read_lines
from autoprompt.data.notes import Notes
from autoprompt.files import digest


def _recognises(record: dict[str, Any]) -> bool:
    steps = record.get("steps")
    sourced = isinstance(steps, list) and any(isinstance(step, dict) and "source" in step for step in steps)
    return sourced or str(record.get("schema_version")).upper().startswith("ATIF")


def _read(lines: Iterable[Line], notes: Notes) -> Iterator[LoggedEpisode]:
    for line in lines:
        family = list(_episodes(line.value, line, notes, absorbed=[]))
        group = task_id(line.value) or _harbor_task(line.path)
        if not group and sum(bool(episode.calls) for episode in family) > 1:
            group = family[0].id or digest(line.value)
        for episode in family:
            episode.group = group
            yield episode


def _episodes(record: dict[str, Any], line: Line, notes: Notes, absorbed: list[Path]) -> Iterator[LoggedEpisode]:
    """An agent's episode, through all the files that continue it, and then those of its sub-agents."""
    episode = LoggedEpisode(line, notes, id=first_text(record, "trajectory_id", "session_id"), absorbed=absorbed)
    episode.tools = (record.get("agent") or {}).get("tool_definitions") or []
    helpers: list[dict[str, Any]] = []
    part: dict[str, Any] | None = record
    while part:
        helpers += part.get("subagent_trajectories") or []
        for step in part["steps"]:
            references = _add_step(step, episode)
            helpers += filter(None, (_follow(reference.get("trajectory_path"), episode) for reference in references))
        part = _follow(part.get("continued_trajectory_ref"), episode)
    yield episode
    for helper in helpers:
        yield from _episodes(helper, line, notes, absorbed)


def _add_step(step: dict[str, Any], episode: LoggedEpisode) -> list[dict[str, Any]]:
    """Returns the step's references to sub-agents."""
    if step.get("is_copied_context"):
        episode.skip("steps copied from an earlier context")
        return []
    results = (step.get("observation") or {}).get("results") or []
    source = str(step.get("source")).lower()
    if source == "user":
        episode.user_said(text_of(step.get("message")))
    elif source == "agent":
        episode.next_step()
        for call in step.get("tool_calls") or []:
            episode.call(call["function_name"], call.get("arguments"), call.get("tool_call_id"))
        answers = [result for result in results if result.get("content") is not None]
        if step.get("tool_calls") or (answers and add_written_calls(text_of(step.get("message")), episode)):
            for result in answers:
                episode.result(text_of(result["content"]), result.get("source_call_id"))
        else:
            episode.skip("results without a call", len(answers))
    return [reference for result in results for reference in result.get("subagent_trajectory_ref") or []]


def _follow(reference: str | None, episode: LoggedEpisode) -> dict[str, Any] | None:
    """The trajectory that a log points to. Only files in the log's own folder, or below it, are opened."""
    if not reference:
        return None
    own = episode.line.path
    # Files that are gathered into one folder often get their run's name in front.
    prefix = own.name.rpartition("trajectory")[0]
    for name in (prefix + Path(reference).name, reference, Path(reference).name, f"{reference}.gz"):
        path = (own.parent / name).resolve()
        if path.is_file() and path.is_relative_to(own.parent.resolve()):
            if path == own.resolve() or path in episode.absorbed:
                return None
            record = next((line.value for line in read_lines(path)), None)
            if isinstance(record, dict) and _recognises(record):
                episode.absorbed.append(path)
                return record
    episode.skip("references to a trajectory file that is not beside the log")
    return None


def _harbor_task(path: Path) -> str:
    """Harbor writes `<task>__<trial>/agent/trajectory.json`."""
    folder = path.absolute().parent
    return folder.parent.name.rpartition("__")[0] if folder.name == "agent" else ""


IMPORTER = Importer("ATIF", _recognises, _read)
