"""Reads a recording script: a command a line, a blank line between trajectories, and directives that start with `@`."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from autoprompt.errors import InputError
from autoprompt.files import read_text

DEFAULT_DURATION = 5.0
LONGEST_DURATION = 3600
DIRECTIVES = ("id", "group", "state", "setup", "duration", "type", "key", "wait")
KEYS = {
    **{f"C-{letter}": chr(number) for number, letter in enumerate("abcdefghijklmnopqrstuvwxyz", 1)},
    **{"Enter": "\r", "Tab": "\t", "Escape": "\x1b", "Space": " ", "BSpace": "\x7f"},
    **{"Up": "\x1b[A", "Down": "\x1b[B", "Right": "\x1b[C", "Left": "\x1b[D"},
}
"""By their names in tmux, which AgentWorld's actions use."""


@dataclass(frozen=True)
class Step:
    place: str
    keystrokes: str
    duration: float
    """The longest wait for the next prompt, in seconds."""


@dataclass(frozen=True)
class Scene:
    """The plan of one trajectory."""

    id: str
    steps: tuple[Step, ...]
    setup: tuple[Step, ...] = ()
    group: str | None = None
    state: str = ""


def read_script(path: Path) -> tuple[Scene, ...]:
    lines = [(f"{path}:{number}", line) for number, line in enumerate(read_text(path).split("\n"), 1)]
    lines = [(place, line) for place, line in lines if not line.lstrip().startswith("#")]
    paragraphs = [list(run) for filled, run in itertools.groupby(lines, lambda pair: bool(pair[1].strip())) if filled]
    if not paragraphs:
        raise InputError(f"{path}: no commands. Write one a line, with a blank line between trajectories.")
    return tuple(_scene(paragraph, f"{path.stem}-{number}") for number, paragraph in enumerate(paragraphs, 1))


def _scene(lines: Sequence[tuple[str, str]], name: str) -> Scene:
    steps: list[Step] = []
    setup: list[Step] = []
    state: list[str] = []
    group, duration = None, DEFAULT_DURATION
    for place, line in lines:
        directive, _, value = line.lstrip()[1:].partition(" ")
        if not line.lstrip().startswith("@"):
            steps.append(Step(place, f"{line}\n", duration))
        elif directive not in DIRECTIVES:
            known = ", ".join(f"@{name}" for name in DIRECTIVES)
            raise InputError(f"{place}: unknown directive @{directive}. Use one of {known}; @type types any line.")
        elif directive == "type":
            steps.append(Step(place, f"{value}\n", duration))
        elif not (value := value.strip()):
            raise InputError(f"{place}: @{directive} needs a value. Write it on the same line.")
        elif directive == "key":
            steps.append(Step(place, _key(value, place), duration))
        elif directive == "wait":
            steps.append(Step(place, "", _seconds(value, place)))
        elif directive == "duration":
            duration = _seconds(value, place)
        elif directive == "setup":
            if steps:
                raise InputError(f"{place}: @setup comes after a recorded command. Move it to the trajectory's top.")
            setup.append(Step(place, f"{value}\n", duration))
        elif directive == "state":
            state.append(value)
        elif directive == "group":
            group = value
        else:
            name = value
    if not steps:
        raise InputError(f"{lines[0][0]}: this trajectory has no command. Add one, or remove the blank line below it.")
    return Scene(name, tuple(steps), tuple(setup), group, "\n".join(state))


def _key(name: str, place: str) -> str:
    if name not in KEYS and len(name) != 1:
        named = ", ".join(key for key in KEYS if not key.startswith("C-"))
        raise InputError(f"{place}: unknown key {name!r}. Write one character, C-a to C-z, or one of {named}.")
    return name


def _seconds(text: str, place: str) -> float:
    try:
        seconds = float(text)
    except ValueError:
        seconds = math.nan
    if not 0 < seconds <= LONGEST_DURATION:
        raise InputError(
            f"{place}: {text!r} is no duration. Write seconds above 0 and up to {LONGEST_DURATION}, as 0.5."
        )
    return seconds
