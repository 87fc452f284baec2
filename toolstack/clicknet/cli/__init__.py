"""The `clicknet` command, a thin layer over the Python API."""

import gc
import os
import signal
import sys
from collections.abc import Sequence

from clicknet import installed
from clicknet.cli import status
from clicknet.cli.arguments import parse
from clicknet.errors import InputError, LabError


def _become_driver(arguments: Sequence[str]) -> None:
    program = installed.fabric()
    os.execv(program, [program, *arguments])


def main(arguments: Sequence[str] | None = None) -> int:
    # A command is short and makes no cycles, and collecting takes over half the time of planning a large lab.
    gc.disable()
    # So that a name which the terminal cannot show does not lose the result.
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    arguments = sys.argv[1:] if arguments is None else arguments
    try:
        # Its flags are Click's, of which `-h` names a handler.
        if list(arguments[:1]) == ["click"]:
            _become_driver(arguments)
        options = parse(arguments)
        exit_status: int = options.command(options)
        sys.stdout.flush()
        # Or Python would search all that it has made for cycles as it exits.
        gc.freeze()
    except InputError as error:
        for problem in error.problems:
            print(problem if problem.place.file else f"clicknet: {problem}", file=sys.stderr)
        return status.BAD_INPUT
    except LabError as error:
        print(f"clicknet: {error}", file=sys.stderr)
        return status.LAB_FAILED
    except KeyboardInterrupt:
        print("clicknet: interrupted", file=sys.stderr)
        return 128 + signal.SIGINT
    except OSError as error:
        # Python flushes once more as it exits, which must not fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        if isinstance(error, BrokenPipeError):
            return 128 + signal.SIGPIPE
        print(f"clicknet: {error}", file=sys.stderr)
        return status.LAB_FAILED
    return exit_status
