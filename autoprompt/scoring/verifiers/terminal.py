"""A terminal's screen, scored by what the command printed. The echo can be copied from the action with no model."""

import json
import re
from dataclasses import dataclass

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Sample
from autoprompt.scoring.verifiers.finding import Finding
from autoprompt.scoring.verifiers.metadata import mask_of
from autoprompt.scoring.verifiers.text import compare_lines, lines_of

_FRAME_SHARE = 0.2
_NARROWEST_SCREEN = 60
_TYPED = re.compile(r'"(?:keystrokes|command|cmd)"\s*+:\s*+("(?>(?:[^"\\]++|\\.)*)")')
_HEADER = re.compile(r"(?:New Terminal Output|Current Terminal Screen):")
_NAMED = (
    r"(?:\([\w.-]{1,40}\) )?(?:[a-z_][\w.-]{0,31}@[\w.-]{1,64}:[^\n#$]{0,200}|\[[\w.-]{1,32}@[^\]\n]{1,200}\])[#$%]"
)
_SHELL_PROMPT = re.compile(rf"(?:{_NAMED}|(?:ba|z)?sh-[\d.]{{1,8}}[#$])(?: |$)")
# Output can start like these, so they count only before a typed line or at the very end.
_BARE_PROMPT = re.compile(r"(?:(?:[~/][^\s#$]{0,200} ?)?[#$]|[%>❯]|>>>|\.\.\.|\(Pdb\)|\w{1,20}=?[>#])(?: |$)")


@dataclass(frozen=True)
class Screen:
    """Lines, each part in its order on the screen."""

    echo: tuple[str, ...]
    """What was typed, with the prompt before it."""
    body: tuple[str, ...]
    """What the programs printed."""
    prompt: tuple[str, ...]
    """The prompt that waits at the end, if there is one."""


def split_screen(action: str, text: str) -> Screen:
    typed = _typed_lines(action)
    lines = lines_of(text)
    prompt: list[str] = []
    if lines and (at := _closing_prompt(lines)) is not None:
        last = lines.pop()
        prompt = [last[at:]]
        if at:
            lines.append(last[:at])
    echo: list[str] = []
    body: list[str] = []
    wrapped = ""  # What is still to come of a command that is wider than the screen.
    for line in lines:
        if line and wrapped.startswith(piece := _squeezed(line)):
            echo.append(line)
            wrapped = wrapped[len(piece) :]
            continue
        shell = _SHELL_PROMPT.match(line)
        marker = shell or _BARE_PROMPT.match(line)
        command = line[marker.end() if marker else 0 :].strip()
        wrapped = _rest_of(command, typed) if marker and len(line) >= _NARROWEST_SCREEN else ""
        prompted = marker and (shell or wrapped or command in typed or not (command or body))
        if prompted or (not echo and not body and (command in typed or _HEADER.fullmatch(line))):
            echo.append(line)
        elif line or body:
            body.append(line)
    while body and not body[-1]:
        body.pop()
    return Screen(tuple(echo), tuple(body), tuple(prompt))


def terminal_body(sample: Sample, prediction: str) -> Finding | None:
    if sample.trajectory.domain != "terminal":
        return None
    real, predicted = (split_screen(sample.action, text) for text in (strip_marker(sample.observation), prediction))
    if not real.echo and not real.prompt:
        return None
    mask = mask_of(sample)
    body = compare_lines(real.body, predicted.body, mask)
    frame = compare_lines(real.echo + real.prompt, predicted.echo + predicted.prompt, mask, "prompt and echo")
    # After a silent command, the frame is all that there is to get right.
    weight = _FRAME_SHARE if real.body else 1.0
    share = body.share * (1 - weight * (1 - frame.share))
    if share == 1:
        return None  # The same lines in another order, which the plain comparison will name.
    return Finding(share, f"{body.reason} {frame.reason}".strip())


def _typed_lines(action: str) -> frozenset[str]:
    try:
        typed = [json.loads(text, strict=False) for text in _TYPED.findall(action)]
    except ValueError:
        typed = []
    # A command may be typed in pieces, or several may come without their line feeds.
    text = "\n".join([*typed, "".join(typed)]) if typed else action
    return frozenset(line.strip() for line in text.split("\n")) - {""}


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _rest_of(command: str, typed: frozenset[str]) -> str:
    if command in typed:
        return ""
    return _squeezed(min((line[len(command) :] for line in typed if line.startswith(command)), default=""))


def _closing_prompt(lines: list[str]) -> int | None:
    """Where the prompt starts on the last line. It follows output that has no final line feed."""
    line = lines[-1]
    if _BARE_PROMPT.fullmatch(line):
        return 0
    # Only an earlier prompt can say where such output ends and the user's name begins.
    user = next((earlier.partition("@")[0] + "@" for earlier in lines[:-1] if _SHELL_PROMPT.match(earlier)), "")
    tail = max(line.rfind(user) if user else 0, len(line) - 400, 0)
    return next((found.start() for found in _SHELL_PROMPT.finditer(line, tail) if found.end() == len(line)), None)
