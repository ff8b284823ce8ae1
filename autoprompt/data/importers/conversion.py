"""From a file's episodes to trajectories, with actions in their domain's form."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from autoprompt.data.importers.episode import LoggedEpisode, ToolCall
from autoprompt.data.importers.terminus import take_harness_out
from autoprompt.data.importers.tools import declared_tools, inferred_tools
from autoprompt.data.records import as_text
from autoprompt.data.trajectory import Trajectory, Turn
from autoprompt.files import digest

NO_SCREEN = "This shell has no screen: an observation is a finished command's output, with no prompt and no echo."
NO_CALLS = "conversations in which no tool call was found"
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


class Imported(NamedTuple):
    trajectory: Trajectory
    tie: str | None
    """Another group that its own must share a split with: its task's, where it is grouped by session."""


def to_trajectories(episodes: Iterable[LoggedEpisode], domain: str | None) -> list[Imported]:
    kept = _without_beginnings([episode for episode in episodes if _keep_turns(episode)])
    if not kept:
        return []
    domain = domain or guess_domain(kept)
    if domain == "terminal":
        for episode in kept:
            _type_commands(episode)
    inferred = inferred_tools(call for episode in kept for call in episode.calls)
    return [Imported(_trajectory(episode, domain, inferred), _tie(episode)) for episode in kept]


def _keep_turns(episode: LoggedEpisode) -> bool:
    episode.settle()
    if not episode.calls:
        episode.skip(NO_CALLS)
        return False
    take_harness_out(episode)
    answered = [call for call in episode.calls if call.result is not None or call.shares_result]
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


def _without_beginnings(episodes: list[LoggedEpisode]) -> list[LoggedEpisode]:
    """Drop each episode that is the beginning of a longer one.

    A log of requests holds a conversation again at each step, and the copies could land in other splits.
    """
    begun: set[int] = set()
    whole = {}
    for episode in episodes:
        if episode.task and not episode.group:
            key = hash((episode.session, episode.task))
            for call in episode.calls:
                begun.add(key)
                key = hash((key, call.name, repr(call.arguments), call.result))
            whole[id(episode)] = key
    kept = []
    for episode in episodes:
        if whole.get(id(episode)) in begun:
            episode.skip("conversations that are the beginning of a longer one")
        else:
            kept.append(episode)
    return kept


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
    actions: list[list[ToolCall]] = []
    for call in episode.calls:
        if call.shares_result:
            actions[-1].append(call)
        else:
            actions.append([call])
    targets = tuple(index for index, calls in enumerate(actions) if not all(map(_thinks, calls)))
    turns = tuple(Turn(_action(calls), calls[0].result or "") for calls in actions)
    group = episode.group or episode.session
    return Trajectory(
        turns,
        id=episode.id or f"{group}-{digest([(turn.action, turn.observation) for turn in turns])[:8]}".removeprefix("-"),
        domain=domain,
        group=group or _same_task(episode),
        initial_state=episode.initial_state,
        tools=declared or (inferred if uses_tools else ()),
        tools_inferred=uses_tools and not declared,
        task=episode.task,
        answer=episode.answer if domain == "search" else "",
        targets=targets if len(targets) < len(actions) else None,
    )


def _same_task(episode: LoggedEpisode) -> str | None:
    return f"task-{digest(episode.task.split())}" if len(episode.task) >= _TELLING_TASK else None


def _tie(episode: LoggedEpisode) -> str | None:
    if episode.session and episode.group:
        return episode.session
    return _same_task(episode) if episode.session else None


def _action(calls: Sequence[ToolCall]) -> str:
    """Calls that one result answers are a list."""
    written = [{"name": call.name, "arguments": call.arguments} if call.name else call.arguments for call in calls]
    if len(written) == 1:
        return as_text(written[0])
    return as_text([item for each in written for item in (each if isinstance(each, list) else [each])])


def shell_command(call: ToolCall) -> str | None:
    """The command line of a call to a shell tool."""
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
    if names == {""}:
        return "custom"
    return "search" if all(map(_SEARCH.fullmatch, names - {""})) else "mcp"
