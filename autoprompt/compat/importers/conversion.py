"""From a file's episodes to trajectories, with actions in their domain's form."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from autoprompt.compat.importers.episode import LoggedEpisode, ToolCall
from autoprompt.compat.importers.terminus import take_harness_out
from autoprompt.compat.importers.tools import declared_tools, inferred_tools
from autoprompt.data.records import as_text
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.files import digest

NO_SCREEN = "This shell has no screen: an observation is a finished command's output, with no prompt and no echo."
_THINKING_TOOL = re.compile(r"(?:\w+__)?(?:think|think_tool|sequential_?thinking)")
_THINKING_ARGUMENTS = ("thought", "thoughts", "thinking", "reasoning")
# A shorter opening, such as "Hi, I need help", may begin unrelated tasks.
_TELLING_TASK = 100
_SHELL = re.compile(
    r"(?:(?:run|execute|exec|local)_?)?(?:bash|shell|sh|terminal|command|cmd)(?:_(?:command|cmd|exec))?"
)
_DESKTOP = re.compile(r"\b(?:pyautogui|osascript|xdotool)\b")
_SWE_TASK = re.compile(r"[\w.-]+__[\w.-]+-\d+")
_BY_TOOL = {
    "android": re.compile(r"(?:mobile|android|adb)(?:_\w+)?|open_app|navigate_home|long_press"),
    "os": re.compile(r"computer(?:_use)?|pyautogui"),
    "swe": re.compile(r"str_replace\w*|file_editor|apply_patch|patch|(?:multi)?edit|glob|grep|read|write"),
    "web": re.compile(r"(?:\w+__)?(?:browser|playwright|puppeteer)_\w+|goto|go_back"),
}
_FILES = re.compile(r"(?:read|write|edit|view|create|search)_files?")
_SEARCH = re.compile(
    r"(?:(?:web|google|bing|brave|tavily|serper|duckduckgo|internet)_?){0,2}search(?:_web)?|google_scholar|visit\w*"
    r"|(?:web_?)?(?:fetch|extractor|extract|scrape|crawl|browse)(?:_(?:url|page|webpage))?|open_url|\w*memory"
)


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


def shell_command(call: ToolCall) -> str | None:
    """Guessing a log's domain from the tools that it calls.

    The command line of a call to a shell tool.
    """
    if not _SHELL.fullmatch(call.name.lower()) or not isinstance(call.arguments, dict):
        return None
    command = call.arguments.get("command", call.arguments.get("cmd"))
    return command if isinstance(command, str) else None


def guess_domain(episodes: Sequence[LoggedEpisode]) -> str:
    """One domain for a whole file, by vote: a short episode alone says little."""
    votes = Counter(episode.domain or _guess(episode) for episode in episodes)
    return max(sorted(votes), key=votes.__getitem__)


def _guess(episode: LoggedEpisode) -> str:
    names = {call.name.lower() for call in episode.calls}
    commands = [command for call in episode.calls if (command := shell_command(call)) is not None]
    if any(isinstance(call.arguments, list) and not call.name for call in episode.calls):
        return "terminal"
    if _SWE_TASK.fullmatch(episode.group):
        return "swe"
    if any(map(_DESKTOP.search, commands)):
        return "os"
    for domain, pattern in _BY_TOOL.items():
        if any(map(pattern.fullmatch, names)):
            return domain
    if commands and any(map(_FILES.fullmatch, names)):
        return "swe"
    if 2 * len(commands) > len(episode.calls):
        return "terminal"
    return "search" if all(map(_SEARCH.fullmatch, names - {""})) else "mcp"
