"""Drawing over what a terminal already shows."""

import os
from collections.abc import Callable
from typing import TextIO

_HOME, _ERASE_LINE, _ERASE_BELOW = "\x1b[H", "\r\x1b[K", "\x1b[J"
# A line that is cut to the window's width may still be too long, if it has wide characters.
_STOP_WRAPPING, _WRAP = "\x1b[?7l", "\x1b[?7h"


def can_draw(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def redraw_line(stream: TextIO, line: str) -> None:
    print(_ERASE_LINE + line[: _size(stream)[0] - 1], end="", file=stream, flush=True)


def redraw(stream: TextIO, describe: Callable[[int], str]) -> None:
    """Fills the window with the text that `describe` gives for a number of lines."""
    width, height = _size(stream)
    # The last line is the cursor's.
    lines = describe(height - 1).splitlines()[: height - 1]
    page = "".join(f"{_ERASE_LINE}{line[:width]}\n" for line in lines)
    print(f"{_STOP_WRAPPING}{_HOME}{page}{_ERASE_BELOW}{_WRAP}", end="", file=stream, flush=True)


def _size(stream: TextIO) -> tuple[int, int]:
    # A serial console reports 0.
    width, height = os.get_terminal_size(stream.fileno())
    return width or 80, height or 24
