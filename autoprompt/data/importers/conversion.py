"""From a file's episodes to trajectories, with actions in their domain's form."""

import re
from collections.abc import Iterable
from typing import Any

from autoprompt.data.importers.domains import guess_domain, shell_command
from autoprompt.data.importers.episode import LoggedEpisode, ToolCall
from autoprompt.data.importers.terminus import take_harness_out
from autoprompt.data.importers.tools import declared_tools, inferred_tools
from autoprompt.data.records import as_text
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.files import digest

NO_SCREEN = "This shell has no screen: an observation is a finished command's output, with no prompt and no echo."
_THINKING_TOOL = re.compile(r"(?:\w+__)?(?:think|think_tool|sequential_?thinking)")
_THINKING_ARGUMENTS = ("thought", "thoughts", "thinking", "reasoning")
# A shorter opening, such as "Hi, I need help", may begin unrelated tasks.
_TELLING_TASK = 100


def to_trajectories(episodes: Iterable[LoggedEpisode], domain: str | None) -> list[Trajectory]:
    kept = [episode for episode in episodes if _keep_turns(episode)]
    if not kept:
        return []
    domain = domain or guess_domain(kept)
    if domain == "terminal":
        for episode in kept:
            _type_commands(episode)
    inferred = inferred_tools(call for episode in kept for call in episode.calls)
    return [_trajectory(episode, domain, inferred) for episode in kept]


def _keep_turns(episode: LoggedEpisode) -> bool:
    take_harness_out(episode)
    answered = [call for call in episode.calls if call.result is not None]
    episode.skip("calls without a result", len(episode.calls) - len(answered))
    episode.calls = answered
    for call in answered:
        if isinstance(call.arguments, dict):
            private = [key for key in call.arguments if _thinks(call) or key in _THINKING_ARGUMENTS]
            call.arguments = call.arguments | dict.fromkeys(private, "(omitted)")
            episode.notes.add("Removed the agent's reasoning from calls", episode.line.place, bool(private))
    if all(map(_thinks, answered)):
        episode.skip("episodes in which no action was answered")
        return False
    return True


def _thinks(call: ToolCall) -> bool:
    return _THINKING_TOOL.fullmatch(call.name.lower()) is not None


def _type_commands(episode: LoggedEpisode) -> None:
    """A shell tool's call becomes keystrokes. Its output gets no made-up screen: the state says there is none."""
    for call in episode.calls:
        if (command := shell_command(call)) is not None:
            call.name, call.arguments = "", [{"keystrokes": command.removesuffix("\n") + "\n", "duration": 1.0}]
            if NO_SCREEN not in episode.initial_state:
                episode.initial_state = f"{episode.initial_state}\n{NO_SCREEN}".strip()


def _trajectory(episode: LoggedEpisode, domain: str, inferred: tuple[dict[str, Any], ...]) -> Trajectory:
    uses_tools = any(call.name for call in episode.calls)
    declared = declared_tools(episode.tools) if uses_tools else ()
    targets = tuple(index for index, call in enumerate(episode.calls) if not _thinks(call))
    same_task = f"task-{digest(episode.task.split())}" if len(episode.task) >= _TELLING_TASK else None
    turns = tuple(Turn(_action(call), call.result or "") for call in episode.calls)
    run = digest([(turn.action, turn.observation) for turn in turns])[:8]
    return Trajectory(
        turns,
        id=episode.id or f"{episode.group}-{run}".removeprefix("-"),
        domain=domain,
        group=episode.group or same_task,
        initial_state=episode.initial_state,
        tools=declared or (inferred if uses_tools else ()),
        tools_inferred=uses_tools and not declared,
        task=episode.task,
        answer=episode.answer if domain == "search" else "",
        targets=targets if len(targets) < len(episode.calls) else None,
    )


def _action(call: ToolCall) -> str:
    return as_text({"name": call.name, "arguments": call.arguments} if call.name else call.arguments)
