"""A benchmark row's texts, held in as little memory as they take on disk."""

from dataclasses import fields
from typing import Any

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Trajectory, Turn


def _pack(text: str) -> bytes:
    return text.encode("utf-8", "surrogatepass")


def _unpack(packed: bytes) -> str:
    return packed.decode("utf-8", "surrogatepass")


class PackedTurn(Turn):
    """Equal to the `Turn` with the same fields.

    One emoji makes Python store a whole string at four bytes a character, and a row's action and observation repeat
    its messages. So the messages are kept once, as UTF-8, and the rest is cut from them when it is asked for.
    """

    _user: bytes
    _assistant: bytes
    _action: int | str
    _observation: str | None

    def __new__(cls, action: str = "", observation: str = "", messages: tuple[str, str] | None = ("", "")) -> Any:
        # dataclasses.replace may take the messages away.
        return super().__new__(cls) if messages else Turn(action, observation)

    def __init__(self, action: str, observation: str, messages: tuple[str, str]) -> None:
        user, assistant = messages
        vars(self).update(
            _user=_pack(user),
            _assistant=_pack(assistant),
            _action=len(action) if user.startswith(action) else action,
            _observation=None if observation == strip_marker(assistant) else observation,
        )

    @property
    def action(self) -> str:
        return _unpack(self._user)[: self._action] if isinstance(self._action, int) else self._action

    @property
    def observation(self) -> str:
        return strip_marker(_unpack(self._assistant)) if self._observation is None else self._observation

    @property
    def messages(self) -> tuple[str, str]:
        return _unpack(self._user), _unpack(self._assistant)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Turn) and _fields(self) == _fields(other)

    def __hash__(self) -> int:
        return hash(_fields(self))


class PackedTrajectory(Trajectory):
    """Equal to the `Trajectory` with the same fields. Its system prompt is kept as UTF-8."""

    _system: bytes | None

    @property
    def system_prompt(self) -> str | None:
        return None if self._system is None else _unpack(self._system)

    @system_prompt.setter
    def system_prompt(self, text: str | None) -> None:
        vars(self)["_system"] = None if text is None else _pack(text)

    def __eq__(self, other: object) -> bool:
        names = [field.name for field in fields(self)]
        return isinstance(other, Trajectory) and all(getattr(self, name) == getattr(other, name) for name in names)

    __hash__ = Trajectory.__hash__


class TextPool:
    """Gives equal texts and turns one copy, so that the rows of a trajectory share their history."""

    def __init__(self) -> None:
        self._held: dict[Any, Any] = {}

    def trajectory(self, turns: tuple[Turn, ...], **others: Any) -> Trajectory:
        trajectory = PackedTrajectory(turns, **others)
        self._share(trajectory, "_system")
        return trajectory

    def turn(self, action: str, messages: tuple[str, str]) -> Turn:
        turn = PackedTurn(action, strip_marker(messages[1]), messages)
        # A row may word a turn's action differently from the next row, while the long observation is the same.
        self._share(turn, "_user", "_assistant")
        shared: Turn = self._held.setdefault(tuple(vars(turn).values()), turn)
        return shared

    def _share(self, holder: object, *names: str) -> None:
        parts = vars(holder)
        parts.update({name: self._held.setdefault(parts[name], parts[name]) for name in names})


def _fields(turn: Turn) -> tuple[str, str, tuple[str, str] | None]:
    return turn.action, turn.observation, turn.messages
