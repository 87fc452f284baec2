"""Drawing over what a terminal already shows."""

import os
from typing import TextIO

ERASE_REST_OF_LINE = "\x1b[K"
_HOME, _ERASE_BELOW = "\x1b[H", "\x1b[J"
# Without wrapping, the terminal itself cuts a long line, however wide its characters are.
_STOP_WRAPPING, _WRAP = "\x1b[?7l", "\x1b[?7h"


def can_draw(stream: TextIO) -> bool:
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def unwrapped(text: str) -> str:
    return f"{_STOP_WRAPPING}{text}{_WRAP}"


def redraw(lines: list[str]) -> None:
    """Replaces the window's contents."""
    page = "".join(f"{ERASE_REST_OF_LINE}{line}\n" for line in lines)
    print(unwrapped(f"{_HOME}{page}{_ERASE_BELOW}"), end="", flush=True)
