"""What a terminal shows of a program's output."""

import pyte

ROWS, COLUMNS = 40, 160


class ScrollingScreen(pyte.Screen):
    """A terminal's screen that keeps the lines which scroll off it during a turn."""

    def __init__(self) -> None:
        super().__init__(COLUMNS, ROWS)
        self._scrolled: list[str] = []
        self._stream = pyte.Stream(self)

    def show(self, output: str) -> str:
        """The screen from the line that the cursor was on, or all of it if the output drew above that line."""
        above = [self._row(y) for y in range(self.cursor.y)]
        self._scrolled = []
        self._stream.feed(output)
        visible = [self._row(y) for y in range(self.lines)]
        lines = self._scrolled + visible
        return "\n".join(lines[len(above) :] if lines[: len(above)] == above else visible).rstrip()

    def index(self) -> None:
        top, bottom = self.margins or (0, self.lines - 1)
        if top == 0 and self.cursor.y == bottom:
            self._scrolled.append(self._row(0))
        super().index()

    def select_graphic_rendition(self, *attributes: int, **options: bool) -> None:
        """Colours are not recorded, and pyte fails on the private forms that editors send."""

    def report_device_status(self, mode: int = 0, **options: bool) -> None:
        """Likewise: nothing answers a program's questions."""

    def _row(self, y: int) -> str:
        row = self.buffer[y]
        return "".join(row[x].data for x in range(max(row, default=-1) + 1)).rstrip()
