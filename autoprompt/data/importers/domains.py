"""Guessing a log's domain from the tools that it calls."""

import re
from collections import Counter
from collections.abc import Sequence

from autoprompt.data.importers.episode import LoggedEpisode, ToolCall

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
    return "search" if all(map(_SEARCH.fullmatch, names - {""})) else "mcp"
