"""SWE-agent's `.traj`: `trajectory` lists each command line with what it printed."""

from pathlib import Path
from typing import Any

from autoprompt.data.importers.conversation import text_of
from autoprompt.data.importers.episode import Importer, LoggedEpisode, each_record, first_text
from autoprompt.data.importers.written_calls import add_commands
from autoprompt.data.lines import parse_json


def _recognises(record: dict[str, Any]) -> bool:
    steps = record.get("trajectory")
    return isinstance(steps, list) and any(
        isinstance(step, dict) and None not in (step.get("action"), step.get("observation")) for step in steps
    )


def task_in_name(path: Path) -> str:
    """The task's id, from a file named `<task>.traj` or `<task>.traj.json`."""
    stem, traj, _ = path.name.partition(".traj")
    return stem if traj else ""


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    episode.domain = "swe"
    episode.group = episode.group or task_in_name(episode.line.path)
    history = [message for message in record.get("history") or [] if not message.get("is_demo")]
    # With function calling, `action` is only how the harness ran the call.
    calls: dict[str, list[Any]] = {}
    for message in history:
        if message.get("role") == "user":
            episode.user_said(text_of(message.get("content")))
        elif len(message.get("tool_calls") or ()) == 1:
            calls.setdefault(text_of(message.get("action")).strip(), []).append(message["tool_calls"][0]["function"])
    for step in record["trajectory"]:
        command = text_of(step.get("action")).strip()
        if not command:
            episode.skip("steps without an action")
            continue
        # Some versions log the state after the step, which only a `cd` would have changed.
        folder = first_text(parse_json(step.get("state")), "working_dir")
        if folder and not episode.calls and not command.startswith("cd "):
            episode.initial_state = f"Working directory: {folder}"
        call: Any = calls[command].pop(0) if calls.get(command) else {"name": "bash", "arguments": {"command": command}}
        episode.turn(call["name"], call["arguments"], text_of(step["observation"]) if "observation" in step else None)
    if history:
        add_commands(text_of(history[0].get("content")), episode)


IMPORTER = Importer("SWE-agent", _recognises, each_record(_fill))
