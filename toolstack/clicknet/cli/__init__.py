"""The `clicknet` command, a thin layer over the Python API."""

import gc
import io
import os
import select
import signal
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import TextIO

from clicknet import installed
from clicknet.cli import status
from clicknet.cli.arguments import parse
from clicknet.errors import InputError, LabError


class _Terminated(KeyboardInterrupt):
    """Ends a command in order, as Ctrl-C does. Its argument is the signal."""


def _prepare_process() -> None:
    # A command is short and makes no cycles, and collecting takes over half the time of planning a large lab.
    gc.disable()
    # Or else the first file to be opened would take the place of a stream that the shell has closed.
    for name in ("stdin", "stdout", "stderr"):
        if getattr(sys, name) is None:
            descriptor = os.open(os.devnull, os.O_RDWR)
            os.set_inheritable(descriptor, True)
            setattr(sys, name, os.fdopen(descriptor, "r+"))
    # So that a name which the terminal cannot show does not lose the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]


@contextmanager
def _ending_in_order() -> Iterator[None]:
    """A signal that is ignored, as under nohup, stays so."""
    endings: list[KeyboardInterrupt] = []

    def end(number: int, _: object) -> None:
        endings.append(KeyboardInterrupt() if number == signal.SIGINT else _Terminated(number))
        raise endings[-1]

    before = {
        number: signal.signal(number, end)
        for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
        if signal.getsignal(number) != signal.SIG_IGN
    }
    try:
        yield
    except Exception:
        # An import that is cut short may turn it into another error.
        if endings:
            raise endings[0] from None
        raise
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _flush_output() -> None:
    """Does not wait for a reader that has stalled, which would keep a signal from ending the command."""
    try:
        if select.select([], [sys.stdout], [], 0)[1]:
            sys.stdout.flush()
    except io.UnsupportedOperation:
        # It is no file, as when a program has captured it.
        pass
    except OSError:
        _silence(sys.stdout)


def _complain(line: object) -> None:
    # What has been printed comes first, and is not lost if a signal then ends the process.
    _flush_output()
    try:
        print(line, file=sys.stderr, flush=True)
    except OSError:
        _silence(sys.stderr)


def _silence(stream: TextIO) -> None:
    """Python flushes it once more as it exits, which must not fail again."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _become_driver(arguments: Sequence[str]) -> None:
    program = installed.fabric()
    os.execv(program, [program, *arguments])


def main(arguments: Sequence[str] | None = None) -> int:
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        _prepare_process()
        # Its flags are Click's, of which `-h` names a handler.
        if list(arguments[:1]) == ["click"]:
            _become_driver(arguments)
        with _ending_in_order():
            options = parse(arguments)
            exit_status: int = options.command(options)
            sys.stdout.flush()
        # Or Python would search all that it has made for cycles as it exits.
        gc.freeze()
    except InputError as error:
        for problem in error.problems:
            _complain(problem if problem.place.file else f"clicknet: {problem}")
        return status.BAD_INPUT
    except LabError as error:
        _complain(f"clicknet: {error}")
        return status.LAB_FAILED
    except _Terminated as ending:
        _complain("clicknet: terminated")
        # Whoever sent the signal expects to see it as the cause.
        signal.raise_signal(ending.args[0])
        return 128 + int(ending.args[0])
    except KeyboardInterrupt:
        _complain("clicknet: interrupted")
        return 128 + signal.SIGINT
    except OSError as error:
        _silence(sys.stdout)
        if isinstance(error, BrokenPipeError):
            _silence(sys.stderr)
            return 128 + signal.SIGPIPE
        place = f"{error.filename}: " if error.filename else ""
        _complain(f"clicknet: {place}{error.strerror or error}")
        return status.LAB_FAILED
    return exit_status
