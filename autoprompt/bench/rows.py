"""A pass over benchmark rows that keeps only those in flight in memory."""

import asyncio
import json
import os
import tempfile
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Container, Hashable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from autoprompt.data.lines import Line
from autoprompt.data.rows import row_sample
from autoprompt.data.trajectory import Sample
from autoprompt.errors import RunError
from autoprompt.models.batch import run_all

Fields = Mapping[str, Any]
_Span = tuple[int, int]


def sample_of(line: Line, *, need_truth: bool) -> Sample:
    # The reference script takes a row without `turn_idx` for a first turn.
    row = {"turn_idx": 1, **line.value} if isinstance(line.value, dict) else line.value
    return row_sample(row, line.place, need_truth=need_truth)


@dataclass
class _Entry:
    path: Path
    number: int
    turn: int
    copy: int
    row: _Span
    added: _Span | None = None


class RowQueue:
    """Rows wait in a nameless file, so that all are checked before the first call, and can be taken in any order."""

    def __init__(self, spool: IO[bytes], folder: Path) -> None:
        self._spool, self._folder = spool, folder
        self._entries: list[_Entry] = []
        self._trajectories: dict[int, dict[str, list[_Entry]]] = {}
        self._copies: Counter[int] = Counter()

    def __len__(self) -> int:
        return len(self._entries)

    def add(self, line: Line, sample: Sample, request: Hashable, *, without: Container[str]) -> None:
        """Rows with an equal `request` are numbered as copies, so that each can get a reply of its own.

        `without` names the fields of an earlier pass, which this one makes stale.
        """
        kind = hash(request)
        row = {key: value for key, value in line.value.items() if key not in without}
        entry = _Entry(line.path, line.number, sample.index, self._copies[kind], self._put(row))
        self._copies[kind] += 1
        self._entries.append(entry)
        # Trajectories with one system prompt run side by side, while it is still cached.
        alike = self._trajectories.setdefault(hash(sample.trajectory.system_prompt), {})
        alike.setdefault(sample.trajectory.unit, []).append(entry)

    async def run(
        self, work: Callable[[Line, int], Awaitable[Fields]], *, concurrency: int, crowded: Callable[[], bool]
    ) -> None:
        """Give each row the fields that `work(line, copy)` returns.

        A worker takes a trajectory's turns one after another, so each finds the last one's prompt in the server's
        cache. Once no trajectory is left to begin, idle workers help with the longest one. While the cache is
        `crowded` they do that first, which leaves it far fewer trajectories to hold.
        """
        waiting = deque(
            deque(sorted(turns, key=lambda entry: entry.turn))
            for alike in self._trajectories.values()
            for turns in alike.values()
        )
        # A few more than there are slots, so that a slot is refilled while its last worker is busy or backing off.
        workers = min(concurrency + concurrency // 8, len(self))
        taken: list[deque[_Entry]] = [deque() for _ in range(workers)]

        async def worker(seat: int) -> None:
            # Workers that start as one stay in step, and then each waits for all the others' parsing and storing.
            await asyncio.sleep(seat * min(0.002, 0.2 / workers))
            while True:
                if waiting and not taken[seat] and not (crowded() and any(taken)):
                    taken[seat] = waiting.popleft()
                if not (turns := taken[seat] or max(taken, key=len)):
                    return
                entry = turns.popleft()
                entry.added = self._put(await work(self._line(entry), entry.copy))
                await asyncio.sleep(0)  # A resumed run never waits, and would not see Ctrl-C.

        await run_all(range(workers), worker, limit=max(workers, 1))

    def finished(self) -> Iterator[Line]:
        """The rows in their first order, with their new fields."""
        for entry in self._entries:
            line = self._line(entry)
            line.value.update(self._get(entry.added) if entry.added else {})
            yield line

    def _line(self, entry: _Entry) -> Line:
        return Line(entry.path, entry.number, self._get(entry.row))

    def _put(self, value: Any) -> _Span:
        data = json.dumps(value).encode()
        with _writing(self._folder):
            start = self._spool.seek(0, os.SEEK_END)
            rest = memoryview(data)
            while rest:
                rest = rest[self._spool.write(rest) :]
        return start, len(data)

    def _get(self, span: _Span) -> Any:
        self._spool.seek(span[0])
        return json.loads(self._spool.read(span[1]))


@contextmanager
def row_queue(folder: Path) -> Iterator[RowQueue]:
    """The file lies in `folder`, since the system's temporary folder may be memory."""
    with _writing(folder):
        spool = tempfile.TemporaryFile(dir=folder, buffering=0)  # noqa: SIM115
    with spool:
        yield RowQueue(spool, folder)


@contextmanager
def _writing(folder: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise RunError(
            f"Cannot write in {folder}: {error.strerror}. Free some space; finished calls are kept."
        ) from None
