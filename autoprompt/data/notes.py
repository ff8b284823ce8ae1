"""What was skipped or altered while reading, counted by reason, so that nothing is dropped silently."""

from collections.abc import Iterator
from dataclasses import dataclass, replace


@dataclass(frozen=True)
class Note:
    what: str
    count: int
    first: str
    """The file and line of its first occurrence."""

    def __str__(self) -> str:
        return f"{self.what}: {self.count} ({'first at ' if self.count > 1 else ''}{self.first})."


class Notes:
    def __init__(self) -> None:
        self._notes: dict[str, Note] = {}

    def add(self, what: str, place: str, count: int = 1) -> None:
        if count:
            note = self._notes.get(what, Note(what, 0, place))
            self._notes[what] = replace(note, count=note.count + count)

    def __iter__(self) -> Iterator[Note]:
        return iter(self._notes.values())
