"""`clicknet capture`."""

import os
import signal
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clicknet.errors import InputError
from clicknet.lab import Lab
from clicknet.results import Result
from clicknet.units import parse_span

_SECONDS_BETWEEN_LOOKS = 0.2


def capture_until_stopped(lab: Lab, where: str, path: str | None, duration: str | None) -> Result:
    """Until Ctrl-C, the end of `duration`, of the lab or of whatever reads standard output."""
    try:
        deadline = time.monotonic() + (parse_span(duration) / 1e9 if duration else float("inf"))
    except ValueError as error:
        raise InputError(f"--duration: {error}") from None
    if path in (None, "-") and sys.stdout.isatty():
        raise InputError("a capture is not text; name a file with -w, or pipe it: ... | wireshark -k -i -")
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopping.set())
    with _destination(path, stopping) as file, lab.capture(where, file) as capture:
        print(f"clicknet: capturing {where}; Ctrl-C ends it", file=sys.stderr, flush=True)
        while (left := deadline - time.monotonic()) > 0 and not stopping.wait(
            min(left, _SECONDS_BETWEEN_LOOKS)
        ):
            lab._status()
    return capture.stop()


@contextmanager
def _destination(path: str | None, reader_has_gone: threading.Event) -> Iterator[str]:
    """A path for the lab to write to. Standard output may have none, so a pipe leads there."""
    if path is not None and path != "-":
        yield path
        return
    source, sink = os.pipe()

    def copy() -> None:
        while records := os.read(source, 1 << 16):
            with suppress(OSError):
                while records:
                    records = records[os.write(sys.stdout.fileno(), records) :]
            if records:
                reader_has_gone.set()

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        yield f"/proc/{os.getpid()}/fd/{sink}"
    finally:
        os.close(sink)
        copier.join(timeout=2)
