"""Record the os examples: pyautogui drives GTK applications on a virtual screen, and AT-SPI gives their trees."""

import os
import subprocess
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import read_scenarios, save

PAUSE_SECONDS = 0.6
LAYOUT_ROLES = {"filler", "panel", "menu bar", "scroll pane", "scroll bar", "separator", "viewport", "tool tip", "icon"}


@dataclass(frozen=True)
class Element:
    role: str
    name: str
    text: str
    x: int
    y: int
    width: int
    height: int

    def row(self) -> str:
        text = self.text.replace("\n", "\\n").replace("\t", "\\t")
        return f"{self.role}\t{self.name}\t{text}\t({self.x}, {self.y})\t({self.width}, {self.height})"


@contextmanager
def running(*command: str) -> Iterator[Any]:
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as process:
        try:
            yield process.stdout
        finally:
            process.terminate()


@contextmanager
def virtual_desktop(home: Path) -> Iterator[None]:
    """A screen, a bus and a home of our own, so that no key reaches the desktop of whoever runs this."""
    path = os.environ["PATH"]
    os.environ.clear()
    os.environ.update(PATH=path, HOME=str(home), XDG_RUNTIME_DIR=str(home), LANG="C.UTF-8", GSETTINGS_BACKEND="memory")
    (home / ".Xauthority").touch()
    with ExitStack() as stack:
        screen = stack.enter_context(running("Xvfb", "-displayfd", "1", "-noreset", "-screen", "0", "1024x768x24"))
        os.environ["DISPLAY"] = f":{screen.readline().strip()}"
        bus = stack.enter_context(running("dbus-daemon", "--session", "--print-address"))
        os.environ["DBUS_SESSION_BUS_ADDRESS"] = bus.readline().strip()
        stack.enter_context(running("openbox"))
        yield


def showing(parent: Any) -> Iterator[Element]:
    atspi = import_module("pyatspi")
    for node in filter(None, parent):
        role = node.getRoleName()
        if role != "application" and not node.getState().contains(atspi.STATE_SHOWING):
            continue
        name = node.name.strip()
        text = node.queryText().getText(0, -1) if role == "text" else ""
        if role not in LAYOUT_ROLES | {"application"} and (name or role in {"text", "alert"}):
            yield Element(role, name, text, *node.queryComponent().getExtents(atspi.DESKTOP_COORDS))
        yield from showing(node)


def look() -> list[Element]:
    """The elements on the screen, once two looks in a row agree."""
    last: list[Element] = []
    for _ in range(30):
        time.sleep(PAUSE_SECONDS)
        now = list(showing(import_module("pyatspi").Registry.getDesktop(0)))
        if now and now == last:
            return now
        last = now
    raise TimeoutError("The desktop stays empty, or does not settle.")


def statement(step: str, elements: list[Element]) -> str:
    verb, _, rest = step.partition(" ")
    if verb == "click":
        named = {one.name: one for one in elements}  # Of two with one name, the later lies on top.
        if (target := named.get(rest)) is None:
            raise ValueError(f"Cannot {step}: the screen has {list(named)}.")
        return f"pyautogui.click({target.x + target.width // 2}, {target.y + target.height // 2})"
    if verb == "write":
        text = rest.replace("\\n", "\n").replace("\\t", "\t")
        return f"pyautogui.write({text!r}, interval=0.03)"
    keys = rest.split("+")
    return f"pyautogui.{'hotkey' if len(keys) > 1 else 'press'}({', '.join(map(repr, keys))})"


def record(name: str, session: dict[str, Any], home: Path) -> Trajectory:
    def table(elements: list[Element]) -> str:
        rows = ["role\tname\ttext\tposition\tsize", *(one.row() for one in elements)]
        return "\n".join(rows).replace(str(home), "/home/user")

    command = ["galculator"]
    if "text" in session:
        (home / f"{name}.txt").write_text(session["text"])
        command = ["mousepad", "--disable-server", str(home / f"{name}.txt")]
    turns = []
    with running(*command):
        first = elements = look()
        for block in session["blocks"]:
            code = "\n".join(["import pyautogui", *(statement(step, elements) for step in block.split("; "))])
            exec(code, {})  # The recorded action is exactly what ran.
            elements = look()
            turns.append(Turn(code, table(elements)))
    return Trajectory(tuple(turns), id=name, initial_state=table(first))


if __name__ == "__main__":
    with TemporaryDirectory(ignore_cleanup_errors=True) as folder, virtual_desktop(Path(folder)):
        save("os", [record(name, session, Path(folder)) for name, session in read_scenarios("os").items()])
