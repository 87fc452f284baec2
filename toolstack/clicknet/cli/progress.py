"""Progress of long work, on standard error."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from clicknet.cli import terminal
from clicknet.playing import Progress

_BAR = 30
# Where standard error is a file, such as a CI log, a line is added only this often.
_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress_line() -> Iterator[Progress]:
    started = last_line = time.monotonic()
    is_drawn = False

    def show(done: float) -> None:
        nonlocal last_line, is_drawn
        now = time.monotonic()
        figures = f"{done:4.0%} after {now - started:.0f}s"
        if terminal.can_draw(sys.stderr):
            terminal.redraw_line(sys.stderr, f"{figures} [{'#' * int(done * _BAR):{_BAR}}]")
            is_drawn = True
        elif now - last_line >= _SECONDS_BETWEEN_LINES:
            print(f"clicknet: {figures.lstrip()}", file=sys.stderr, flush=True)
            last_line = now

    try:
        yield show
    finally:
        if is_drawn:
            terminal.redraw_line(sys.stderr, "")
