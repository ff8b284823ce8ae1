"""JSON records, read one at a time: JSON Lines, an array of records, or one indented document."""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TextIO

from autoprompt.errors import InputError
from autoprompt.files import open_text, replacing

MAX_CHARS = 64_000_000
MAX_DEPTH = 100
_CHUNK = 1 << 21
# A byte-order mark lands between records when files are concatenated.
_CONTENT = re.compile(r"[^ \t\r\n\ufeff]")
_DECODER = json.JSONDecoder()


@dataclass(frozen=True)
class Line:
    """One record, and the line that it starts on."""

    path: Path
    number: int
    value: Any
    array: int = 0
    """Which of the file's outermost arrays holds it, from 1. 0 is none."""

    @property
    def place(self) -> str:
        return f"{self.path}:{self.number}"


def read_lines(path: Path) -> Iterator[Line]:
    """A file's records. An outermost array stands for its elements. Only one record is in memory at a time."""
    with open_text(path) as text:
        yield from scan_lines(path, text)


def scan_lines(path: Path, text: TextIO) -> Iterator[Line]:
    scanner = _Scanner(path, text)
    arrays = 0
    while first := scanner.peek():
        if first == "[":
            arrays += 1
            yield from scanner.elements(arrays)
        else:
            yield scanner.record(0)


def write_lines(path: Path, records: Iterable[Any]) -> int:
    """Write JSON Lines, whole or not at all. Returns how many."""
    count = 0
    with replacing(path) as file:
        for record in records:
            file.write(to_line(record))
            count += 1
    return count


def to_line(record: Any) -> str:
    """A record as a line that stays one line for readers that also split on Unicode's separators."""
    text = json.dumps(record, ensure_ascii=False)
    return text.replace("\u2028", "\\u2028").replace("\u2029", "\\u2029").replace("\x85", "\\u0085") + "\n"


def parse_json(value: Any) -> Any:
    """The object or array that a text holds, as logs often nest one. Anything else comes back as it is."""
    if not isinstance(value, str) or not value.lstrip().startswith(("{", "[")):
        return value
    try:
        parsed = json.loads(value, strict=False)
    except (ValueError, RecursionError):
        return value
    return value if _too_deep(parsed) else parsed


def _too_deep(value: Any) -> bool:
    level = [value]
    for _ in range(MAX_DEPTH + 1):
        nests = [item for item in level if isinstance(item, dict | list)]
        if not nests:
            return False
        level = [child for nest in nests for child in (nest.values() if isinstance(nest, dict) else nest)]
    return True


class _Scanner:
    def __init__(self, path: Path, text: TextIO) -> None:
        self._path, self._text = path, text
        self._buffer, self._at, self._line = "", 0, 1

    def peek(self) -> str:
        """The next character that is not white space, or nothing at the end of the file."""
        while not (found := _CONTENT.search(self._buffer, self._at)):
            self._advance(len(self._buffer))
            if not self._fill():
                return ""
        self._advance(found.start())
        return found.group()

    def elements(self, array: int) -> Iterator[Line]:
        self._advance(self._at + 1)
        while self.peek() != "]":
            yield self.record(array)
            if self.peek() == ",":
                self._advance(self._at + 1)
            elif self.peek() != "]":
                raise self._refuse("not valid JSON: the array needs a ',' or a ']' here. Was the file cut short?")
        self._advance(self._at + 1)

    def record(self, array: int) -> Line:
        value, end = self._decode()
        self._check_size(end)
        if _too_deep(value):
            raise self._refuse_depth()
        line = Line(self._path, self._line, value, array)
        self._advance(end)
        return line

    def _decode(self) -> tuple[Any, int]:
        while True:
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._at)
                # A number may go on in the next chunk.
                if isinstance(value, dict | list | str) or len(self._buffer) - end > 2 or not self._fill():
                    return value, end
            except RecursionError:
                raise self._refuse_depth() from None
            except json.JSONDecodeError as error:
                # No token spans lines, so more text can only mend a fault on the buffer's last line.
                line = self._line + self._buffer.count("\n", self._at, error.pos)
                if self._buffer.find("\n", error.pos) >= 0 or not self._fill():
                    fault = error.msg.removesuffix(" at").removesuffix(" starting")
                    later = f" on line {line}" if line != self._line else ""
                    raise self._refuse(f"not valid JSON ({fault}{later}). Mend this record or remove it.") from None
            except ValueError:
                raise self._refuse("a number has thousands of digits. Put it in quotes.") from None

    def _fill(self) -> bool:
        self._check_size(len(self._buffer))
        held = len(self._buffer) - self._at
        more = self._text.read(min(max(_CHUNK, 3 * held), MAX_CHARS + 1 - held))
        if more:
            self._buffer, self._at = self._buffer[self._at :] + more, 0
        return bool(more)

    def _advance(self, to: int) -> None:
        self._line += self._buffer.count("\n", self._at, to)
        self._at = to

    def _check_size(self, end: int) -> None:
        if end - self._at > MAX_CHARS:
            raise self._refuse(f"this record has more than {MAX_CHARS:,} characters. Split it or remove it.")

    def _refuse_depth(self) -> InputError:
        return self._refuse(f"this record is nested more than {MAX_DEPTH} levels deep. Flatten it or remove it.")

    def _refuse(self, message: str) -> InputError:
        return InputError(f"{self._path}:{self._line}: {message}")
