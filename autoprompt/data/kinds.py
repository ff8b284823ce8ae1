"""The kind of an action: its tool, its shell command or its UI verb."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

from autoprompt.data.lines import parse_json
from autoprompt.data.rows import bare_action
from autoprompt.data.trajectory import Sample, Trajectory, Turn

OTHER = "other"
"""The kind of an action that names none."""
ASSIGNMENT = "assignment"
"""The kind of a shell command that only sets variables."""

_NAME = r"[^\W\d][\w.-]{0,79}"
_TOOL_KEYS = ("name", "tool", "action_type", "action", "type")
_COMMAND_KEYS = ("command", "cmd")
_VERB_KEYS = ("tool_name", "action", "operation")
"""Arguments that choose what a general tool does."""
# What may stand before a shell's real command: a comment, `cd` or `export` before another, a wrapper.
_EXPORT = r"""export\s(?>(?:\\.|"[^"]*"|'[^']*'|\([^()]*\)|[^\n;&|])*)"""
_PRELUDE = re.compile(
    rf"(?>(?:\s+|#[^\n]*\n|[({{]|(?:(?:cd|source)\s[^\n;&|]*|{_EXPORT})(?:&&|;|\n)(?=\s*\S)"
    r"|(?:sudo|time|env|nohup|timeout\s+\S+)\s)*)"
)
_ASSIGNED_NAME = re.compile(r"\w+(?:\[[^\]\n]*\])?\+?=")
_AFTER_VALUE = re.compile(r"(?:[\s;&|)}]|\\\n|#[^\n]*)*")
_CLOSERS = {"'": "'", '"': '"', "`": "`", "(": ")", "{": "}"}
_PROGRAM = re.compile(rf"(?:[\w.~/-]*/)?({_NAME})(?:[ \t]+([a-z][a-z-]*)(?!\S))?")
_MODULE = re.compile(rf" +-m +({_NAME})")
_WITH_SUBCOMMANDS = frozenset(
    {
        "apt",
        "apt-get",
        "cargo",
        "conda",
        "docker",
        "gh",
        "git",
        "go",
        "kubectl",
        "npm",
        "pip",
        "pip3",
        "systemctl",
        "uv",
    }
)
_TAGGED_VERB = re.compile(rf"<(?:action|action_type|name)>\s*({_NAME})|<function=({_NAME})")
_FIRST_WORD = re.compile(rf"^(?!import |from \S+ import |#|```)\W*({_NAME})", re.MULTILINE)


def kind_of(turn: Turn, domain: str) -> str:
    """The kind of a turn's action, such as `read_query`, `bash grep` or `click`. Of several calls, the first's."""
    text = bare_action(turn)
    call = parse_json(text)
    if isinstance(call, list) and call:
        call = call[0]
    if isinstance(call, dict):
        return _of_call(call)
    if domain == "terminal":
        return _of_command(text)
    found = _TAGGED_VERB.search(text) or _FIRST_WORD.search(text)
    return found[found.lastindex or 1].rstrip(".-") if found else OTHER


def kind_of_text(action: str, domain: str) -> str:
    """The kind of an action that is given as text alone, which may be a benchmark row's."""
    is_of_row = action.startswith("### Turn")
    return kind_of(Turn(action, "", (action, "") if is_of_row else None), domain)


def sample_kind(sample: Sample) -> str:
    return kind_of(sample.trajectory.turns[sample.index], sample.trajectory.domain)


def count_kinds(trajectories: Iterable[Trajectory]) -> Counter[str]:
    return Counter(sample_kind(sample) for trajectory in trajectories for sample in trajectory.samples())


def tool_of(kind: str) -> str:
    """`bash` for `bash grep`."""
    return kind.partition(" ")[0]


def tool_name(definition: Mapping[str, Any]) -> str:
    inner = definition.get("function")
    return str((inner if isinstance(inner, Mapping) else definition).get("name") or "")


def _of_call(call: dict[str, Any]) -> str:
    if isinstance(keys := call.get("keystrokes"), str):
        return _of_command(keys) if keys.strip() else "wait"
    if isinstance(call.get("function"), dict):
        call = call["function"]
    tool = _first_name(call, _TOOL_KEYS)
    arguments = parse_json(call.get("arguments", call))
    if not isinstance(arguments, dict):
        return tool or OTHER
    command = next((arguments[key] for key in _COMMAND_KEYS if key in arguments), None)
    if isinstance(command, list) and command:  # an argv, often `bash -lc SCRIPT`
        command = command[-1] if "-lc" in command or "-c" in command else " ".join(map(str, command))
    verb = _of_command(command) if isinstance(command, str) else _first_name(arguments, _VERB_KEYS)
    return " ".join(dict.fromkeys(word for word in (tool, verb) if word and word != OTHER)) or OTHER


def _first_name(fields: Mapping[str, Any], keys: Iterable[str]) -> str:
    values = (fields.get(key) for key in keys)
    return next((value for value in values if isinstance(value, str) and re.fullmatch(r"[\w.:/-]{1,128}", value)), "")


def _of_command(command: str) -> str:
    at = _skip(_PRELUDE, command, 0)
    while name := _ASSIGNED_NAME.match(command, at):
        at = _skip(_AFTER_VALUE, command, _end_of_word(command, name.end()))
        if at == len(command):
            return ASSIGNMENT
        at = _skip(_PRELUDE, command, at)
    found = _PROGRAM.match(command, at)
    if not found:
        return OTHER
    program, subcommand = found.groups()
    if program.startswith("python") and (module := _MODULE.match(command, found.end(1))):
        return f"{program} -m {module[1]}"
    return f"{program} {subcommand}" if subcommand and program in _WITH_SUBCOMMANDS else program


def _skip(pattern: re.Pattern[str], text: str, at: int) -> int:
    found = pattern.match(text, at)
    return found.end() if found else at


def _end_of_word(command: str, at: int) -> int:
    """Where the shell word at `at` ends. Quotes, brackets and substitutions may hold spaces and each other."""
    closers = [""]
    while at < len(command):
        char, closer = command[at], closers[-1]
        if char == closer:
            closers.pop()
        elif not closer and char in " \t\r\n;&|)":
            return at
        elif char == "\\" and closer != "'":
            at += 1
        elif char in _CLOSERS and closer != "'":
            is_substitution = char == "`" or command[at - 1 : at + 1] in ("$(", "${")
            if closer != '"' or is_substitution:
                closers.append(_CLOSERS[char])
        at += 1
    return len(command)
