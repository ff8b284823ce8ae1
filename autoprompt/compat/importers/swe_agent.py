"""SWE-agent's `.traj`: `trajectory` lists each command line with what it printed."""

from typing import Any

from autoprompt.compat.importers.conversation import text_of
from autoprompt.compat.importers.episode import Importer, LoggedEpisode, each_record, first_text
from autoprompt.data.lines import parse_json


def _recognises(record: dict[str, Any]) -> bool:
    steps = record.get("trajectory")
    return isinstance(steps, list) and any(
        isinstance(step, dict) and {"action", "observation"} <= step.keys() for step in steps
    )


def _fill(record: dict[str, Any], episode: LoggedEpisode) -> None:
    episode.domain = "swe"
    # The file is named after its task.
    stem, traj, _ = episode.line.path.name.partition(".traj")
    episode.group = episode.group or (stem if traj else "")
    for message in record.get("history") or []:
        if message.get("role") == "user" and not message.get("is_demo"):
            episode.user_said(text_of(message.get("content")))
    for step in record["trajectory"]:
        command = text_of(step.get("action")).strip()
        if not command:
            episode.skip("steps without an action")
            continue
        # Some versions log the state after the step, which only a `cd` would have changed.
        folder = first_text(parse_json(step.get("state")), "working_dir")
        if folder and not episode.calls and not command.startswith("cd "):
            episode.initial_state = f"Working directory: {folder}"
        episode.turn("bash", {"command": command}, text_of(step["observation"]) if "observation" in step else None)


IMPORTER = Importer("SWE-agent", _recognises, each_record(_fill))
