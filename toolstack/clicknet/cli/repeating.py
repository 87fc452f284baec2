"""For commands that go on until the user ends them."""

import gc
import itertools
import signal
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress


@contextmanager
def until_interrupted() -> Iterator[None]:
    """Ctrl-C and SIGTERM end the block, and are no failure."""
    # `main` turns it off for commands that are short.
    gc.enable()
    before = signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        with suppress(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGTERM, before)


def every(seconds: float) -> Iterator[int]:
    """Counts from 0: at once, and then at each interval that the caller is ready for."""
    started = time.monotonic()
    for number in itertools.count():
        yield number
        time.sleep(seconds - (time.monotonic() - started) % seconds)
