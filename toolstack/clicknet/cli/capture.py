"""`clicknet capture`."""

import json
import os
import signal
import stat
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager

from clicknet.cli import render, status
from clicknet.errors import InputError
from clicknet.lab import Lab
from clicknet.results import Result
from clicknet.units import parse_span

_SECONDS_BETWEEN_LOOKS = 0.2


def capture(options: Namespace) -> int:
    with Lab.attach(options.lab) as lab:
        tally = _capture_until_stopped(lab, options.where, options.write, options.duration)
    print(json.dumps(tally) if options.json else render.captured(tally), file=sys.stderr)
    return status.LAB_FAILED if tally.error else status.SUCCESS


def _capture_until_stopped(lab: Lab, where: str, path: str | None, duration: str | None) -> Result:
    """Until Ctrl-C, a full disk, or the end of `duration`, of the lab or of what reads standard output."""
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
            if capture._number in lab._view.request("status").get("failed_captures", ()):
                break
    return capture.stop()


@contextmanager
def _destination(path: str | None, stopping: threading.Event) -> Iterator[str]:
    """A path for the lab to write to. Standard output may have none, so a pipe leads there."""
    output = sys.stdout.fileno()
    if path is not None and path != "-":
        yield path
        return
    # The lab keeps a plain file whole, also when the disk fills.
    if stat.S_ISREG((file := os.fstat(output)).st_mode) and file.st_size == 0:
        yield f"/proc/{os.getpid()}/fd/{output}"
        return
    source, sink = os.pipe()
    errors: list[OSError] = []

    def copy() -> None:
        while records := os.read(source, 1 << 16):
            try:
                while records and not errors:
                    records = records[os.write(output, records) :]
            except OSError as error:
                errors.append(error)
                stopping.set()

    copier = threading.Thread(target=copy, daemon=True)
    copier.start()
    try:
        yield f"/proc/{os.getpid()}/fd/{sink}"
    finally:
        os.close(sink)
        copier.join(timeout=2)
    # A reader that has seen enough is no fault.
    if errors and not isinstance(errors[0], BrokenPipeError):
        raise errors[0]
