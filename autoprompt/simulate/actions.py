"""From what a person types to an action in the form that the data's actions have."""

import json
import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from autoprompt.data.lines import parse_json
from autoprompt.data.recorders.terminal_script import KEYS
from autoprompt.data.rows import bare_action
from autoprompt.data.trajectory import Trajectory

_CALL = re.compile(r"([\w.:/-]+)\s*(\{.*\})?", re.DOTALL)


def tool_call(name: str, arguments: Any) -> str:
    return json.dumps({"name": name, "arguments": arguments}, ensure_ascii=False)


@dataclass(frozen=True)
class ActionForm:
    """How the data writes an action: as keystrokes, as a tool call, or else as plain text."""

    duration: float | None = None
    """The usual wait, if actions are keystrokes."""
    calls: bool = False
    """Actions are tool calls."""

    @classmethod
    def of(cls, trajectories: Iterable[Trajectory]) -> Self:
        """The commonest form among their last actions."""
        forms = Counter(cls._of_action(parse_json(bare_action(one.turns[-1]))) for one in trajectories)
        return forms.most_common(1)[0][0] if forms else cls()

    def action(self, line: str) -> str:
        """A typed line in this form, unless it has one already. A JSON string stands for its text, breaks and all."""
        if line.startswith('"') and self.duration is None:  # in a shell, the quotes are part of the command
            with suppress(ValueError):
                return str(json.loads(line))
        if self._of_action(parse_json(line)) != type(self)():
            return line
        if self.duration is not None:
            keys = line if line in KEYS else f"{line}\n"
            return json.dumps([{"keystrokes": keys, "duration": self.duration}], ensure_ascii=False)
        call = _CALL.fullmatch(line.strip()) if self.calls else None
        return tool_call(call[1], parse_json(call[2] or "{}")) if call else line

    @classmethod
    def _of_action(cls, action: Any) -> Self:
        first = action[0] if isinstance(action, list) and action else action
        if not isinstance(first, dict):
            return cls()
        if "keystrokes" in first:
            wait = first.get("duration")
            return cls(duration=wait if isinstance(wait, int | float) else 1.0)
        return cls(calls="name" in first)
