"""The page's long work. Each job has its own connection to the lab, and ends when `stop` is set."""

import os
import time
from contextlib import suppress
from threading import Event
from typing import Any

from clicknet import Lab, LabError

MOST_CAPTURE_SECONDS = 60
MOST_CAPTURE_BYTES = 100 << 20


class _Stopped(Exception):
    pass


def play(name: str, entry: dict[str, Any], stop: Event) -> dict[str, Any] | None:
    """The result, unless it is stopped. Traffic ends with the connection that started it."""

    def look(_: float) -> None:
        if stop.is_set():
            raise _Stopped

    with Lab.attach(name) as lab, suppress(_Stopped):
        return lab.start(**entry).wait(look)
    return None


def capture(name: str, link: str, seconds: float, path: str, stop: Event) -> None:
    deadline = time.monotonic() + min(seconds, MOST_CAPTURE_SECONDS)
    with Lab.attach(name) as lab, lab.capture(link, path) as capturing:
        while not stop.wait(0.02) and time.monotonic() < deadline and _size(path) < MOST_CAPTURE_BYTES:
            pass
    if error := capturing.stop().error:
        raise LabError(f"the capture failed: {error}")


def _size(path: str) -> int:
    return os.path.getsize(path) if os.path.exists(path) else 0
