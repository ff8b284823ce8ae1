"""Write the android examples. They are synthetic: the screens come from this small model of an app, not a device."""

import json
from dataclasses import dataclass
from typing import Any

from autoprompt.data.trajectory import Trajectory, Turn
from scripts.examples.example_set import read_scenarios, save

ROWS_ON_SCREEN = 3
Bounds = tuple[int, int, int, int]


@dataclass(frozen=True)
class View:
    kind: str
    text: str
    id: str
    bounds: Bounds
    flags: str = ""

    def line(self, index: int) -> str:
        place = "[{},{}][{},{}]".format(*self.bounds)
        return f'[{index}] {self.kind} text="{self.text}" id={self.id} bounds={place} {self.flags}'.rstrip()


@dataclass
class App:
    """A list whose rows are switches or open a page, a form that adds a row, and a dialog that deletes one."""

    name: str
    rows: dict[str, str]
    screen: str = "list"
    top: int = 0
    chosen: str = ""
    draft: str = ""

    def views(self) -> list[View]:
        def title(text: str) -> View:
            return View("TextView", text, "title", (48, 96, 800, 240))

        def button(text: str, left: int, top: int) -> View:
            return View("Button", text, text.lower(), (left, top, left + 240, top + 120), "clickable")

        if self.screen == "home":
            return [
                View("TextView", name, "icon", (60 + 260 * n, 1900, 300 + 260 * n, 2140), "clickable")
                for n, name in enumerate(["Phone", "Camera", self.name])
            ]
        if self.screen == "form":
            field = View("EditText", self.draft or "Name", "name", (48, 300, 1032, 440), "editable focused")
            return [title("New entry"), field, button("Cancel", 520, 500), button("Save", 790, 500)]
        if self.screen == "page":
            detail = View("TextView", self.rows[self.chosen], "detail", (48, 300, 1032, 440))
            return [title(self.chosen), detail, button("Delete", 790, 500)]
        if self.screen == "dialog":
            message = View("TextView", f"Delete {self.chosen}?", "message", (120, 1000, 960, 1140))
            return [message, button("Cancel", 440, 1200), button("OK", 720, 1200)]
        shown = list(self.rows)[self.top : self.top + ROWS_ON_SCREEN]
        rows = [self.row(name, 280 + 560 * n) for n, name in enumerate(shown)]
        return [title(f"{self.name} ({len(self.rows)})"), *rows, button("Add", 790, 2100)]

    def row(self, name: str, top: int) -> View:
        flags = {"on": "checkable checked", "off": "checkable"}.get(self.rows[name])
        return View("Switch" if flags else "TextView", name, "row", (0, top, 1080, top + 560), flags or "clickable")

    def tap(self, view: View) -> None:
        if view.kind == "Switch":
            self.rows[view.text] = "off" if self.rows[view.text] == "on" else "on"
        elif view.id == "row":
            self.screen, self.chosen = "page", view.text
        elif view.id == "add":
            self.screen, self.draft = "form", ""
        elif view.id == "save" and self.draft:
            self.screen, self.top, self.rows = "list", 0, {self.draft: "No details", **self.rows}
        elif view.id == "delete":
            self.screen = "dialog"
        elif view.id == "ok":
            del self.rows[self.chosen]
            self.screen, self.top = "list", 0
        elif view.id == "cancel":
            self.back()

    def back(self) -> None:
        self.screen = {"dialog": "page", "page": "list", "form": "list"}.get(self.screen, "home")

    def act(self, step: str) -> dict[str, Any]:
        """Carry out a step, and return it as an AndroidControl action."""
        verb, _, rest = step.partition(" ")
        if verb == "tap":
            (view,) = [view for view in self.views() if view.text == rest]
            self.tap(view)
            left, top, right, bottom = view.bounds
            return {"action_type": "click", "x": (left + right) // 2, "y": (top + bottom) // 2}
        if verb == "type":
            self.draft += rest
            return {"action_type": "input_text", "text": rest}
        if verb == "scroll":
            last = max(len(self.rows) - ROWS_ON_SCREEN, 0)
            self.top = min(self.top + 2, last) if rest == "down" else max(self.top - 2, 0)
            return {"action_type": "scroll", "direction": rest}
        if verb == "open":
            self.screen = "list"
            return {"action_type": "open_app", "app_name": self.name}
        self.back()
        return {"action_type": "navigate_back"}

    def dump(self) -> str:
        return "\n".join(view.line(index) for index, view in enumerate(self.views()))


def write(name: str, session: dict[str, Any]) -> Trajectory:
    app = App(name.replace("-", " ").title(), session["rows"])
    first = app.dump()
    turns = tuple(Turn(json.dumps(app.act(step)), app.dump()) for step in session["steps"])
    return Trajectory(turns, id=f"synthetic-{name}", initial_state=first)


if __name__ == "__main__":
    save("android", [write(name, session) for name, session in read_scenarios("android").items()])
