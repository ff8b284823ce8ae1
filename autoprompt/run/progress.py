"""Live progress on standard error: a bar on a terminal, and a line now and then in a log."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from types import TracebackType
from typing import Self

from rich.console import Console
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table
from rich.text import Text

_LOG_EVERY = 20.0


class Progress:
    def __init__(self, *, shown: bool) -> None:
        self.total = self.done = 0
        self.best = ""
        self._phase = "starting"
        self._console = Console(stderr=True, quiet=not shown, markup=False, highlight=False, emoji=False)
        self._start = self._since = self._logged = time.monotonic()
        self._done_before = 0
        self._live = Live(console=self._console, get_renderable=self._bar, transient=True, redirect_stdout=False)

    def __enter__(self) -> Self:
        if self._console.is_terminal and not self._console.quiet:  # a live display takes over standard error
            self._live.start()
        return self

    def __exit__(self, kind: object, error: object, trace: TracebackType | None) -> None:
        self._live.stop()

    def phase(self, text: str) -> None:
        if text != self._phase:
            self._phase = text
            self._log()

    def advance(self, count: int = 1) -> None:
        self.done += count
        now = time.monotonic()
        # Neither loading a model nor racing through stored calls says anything of the pace.
        if self.done == count or now - self._start < 2:
            self._since, self._done_before = now, self.done
        if now - self._logged > _LOG_EVERY:
            self._log()

    @contextmanager
    def hidden(self) -> Iterator[None]:
        """While the user is asked something."""
        was_live, was_quiet = self._live.is_started, self._console.quiet
        self._live.stop()
        self._console.quiet = True
        try:
            yield
        finally:
            self._console.quiet = was_quiet
            if was_live:
                self._live.start()

    def warn(self, warnings: Iterable[str]) -> None:
        """Before anything is paid for. The result has them too."""
        for warning in warnings:
            self.say(f"Warning: {warning}")

    def say(self, text: str) -> None:
        self._console.print(text, soft_wrap=True)

    def _log(self) -> None:
        self._logged = time.monotonic()
        if not self._console.is_terminal:
            self.say(self._line())

    def _line(self) -> str:
        parts = [self._phase, f"{self.done:,}/{self.total:,} evaluations" if self.total else "", self.best]
        if (paced := self.done - self._done_before) >= 3 and self.done < self.total:
            left = (time.monotonic() - self._since) / paced * (self.total - self.done)
            parts.append(f"about {timedelta(seconds=round(left))} left")
        return " · ".join(filter(None, parts))

    def _bar(self) -> Table:
        row = Table.grid(padding=(0, 1))
        row.add_row(ProgressBar(self.total or None, self.done, width=16), Text(self._line()))
        return row
