"""A benchmark row's turn, held in as little memory as its text takes on disk."""

from typing import Any

from autoprompt.data.layout import strip_marker
from autoprompt.data.trajectory import Turn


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


class TextPool:
    """Gives equal texts and turns one copy, so that the rows of a trajectory share their history."""

    def __init__(self) -> None:
        self._held: dict[Any, Any] = {}

    def text(self, text: str) -> str:
        shared: str = self._held.setdefault(text, text)
        return shared

    def turn(self, action: str, messages: tuple[str, str]) -> Turn:
        turn = PackedTurn(action, strip_marker(messages[1]), messages)
        parts = vars(turn)
        # A row may word a turn's action differently from the next row, while the long observation is the same.
        parts.update({name: self._held.setdefault(parts[name], parts[name]) for name in ("_user", "_assistant")})
        shared: Turn = self._held.setdefault(tuple(parts.values()), turn)
        return shared


def _fields(turn: Turn) -> tuple[str, str, tuple[str, str] | None]:
    return turn.action, turn.observation, turn.messages
