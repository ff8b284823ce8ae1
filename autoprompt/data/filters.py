"""The faults for which curation drops a trajectory or a turn."""

import re
from collections.abc import Mapping
from typing import Any

from autoprompt.data.lines import parse_json
from autoprompt.data.rows import BENCHMARK_DOMAINS, GUI_DOMAINS, bare_action
from autoprompt.data.trajectory import Sample, Trajectory, Turn

_TOOL_DOMAINS = ("mcp", "search", "swe")
_ERROR = re.compile(
    r"^\W*(error|exception|traceback|fatal)\b|\w(Error|Exception):|<returncode>-?[1-9]|\"returncode\": -?[1-9]"
    r"|\b(command not found|timed out|too many requests|connection (refused|reset)|service unavailable)\b",
    re.IGNORECASE | re.MULTILINE,
)


def trajectory_fault(trajectory: Trajectory) -> str | None:
    # A row holds only the turns up to its own, and a custom domain may have one turn by design.
    if len(trajectory.turns) < 2 and trajectory.system_prompt is None and trajectory.domain in BENCHMARK_DOMAINS:
        return "fewer than two turns"
    if trajectory.tools and trajectory.domain in _TOOL_DOMAINS:
        declared = {tool_name(tool) for tool in trajectory.tools}
        if any(name not in declared for turn in trajectory.turns for name in called_tools(turn)):
            return "calls an undeclared tool"
    if trajectory.domain in GUI_DOMAINS and _screen_lost(trajectory):
        return "broken GUI run"
    return None


def turn_fault(sample: Sample) -> str | None:
    turns, index = sample.trajectory.turns, sample.index
    action = bare_action(turns[index]).strip()
    if action in ("", "[]", "{}"):
        return "empty action"
    retried = index + 1 < len(turns) and bare_action(turns[index + 1]).strip() == action
    if retried and _ERROR.search(sample.observation[:2000]):
        return "error that is retried"
    if sample.trajectory.domain in GUI_DOMAINS:
        before = turns[index - 1].observation if index else sample.trajectory.initial_state
        if before.strip() == sample.observation.strip():
            return "unchanged GUI state"
    return None


def tool_name(tool: Mapping[str, Any]) -> str:
    inner = tool.get("function")
    return str((inner if isinstance(inner, dict) else tool).get("name") or tool.get("type") or "")


def called_tools(turn: Turn) -> list[str]:
    parsed = parse_json(bare_action(turn))
    calls = parsed if isinstance(parsed, list) else [parsed]
    return [str(call["name"]) for call in calls if isinstance(call, dict) and "name" in call]


def _screen_lost(trajectory: Trajectory) -> bool:
    """Half the screens are blank, or three or more actions never change the screen."""
    screens = [turn.observation.strip() for turn in trajectory.turns]
    return 2 * screens.count("") >= len(screens) or (len(screens) >= 3 and len(set(screens)) == 1)
