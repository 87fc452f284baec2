"""`clicknet exec`. It talks to the node's keeper itself; clickos/keeper/src/messages.rs has the protocol."""

import fcntl
import json
import os
import select
import shlex
import signal
import socket
import sys
import termios
import tty
from argparse import Namespace
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress

from clicknet.cli import status
from clicknet.errors import LabError
from clicknet.fabric import folders
from clicknet.lab import Lab

_PASSED_ON = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGQUIT)
_INPUT, _OUTPUT, _ERRORS = range(3)


def execute(options: Namespace) -> int:
    # A linux node may have a root of its own, which lacks the user's shell.
    words = options.words or ["/bin/sh", "-c", '[ -x "$SHELL" ] || SHELL=/bin/sh; exec "$SHELL"']
    with Lab.attach(options.lab) as lab:
        if options.json:
            result = lab[options.node].exec(shlex.join(words))
            print(json.dumps(result, indent=2))
            return status.LAB_FAILED if result.exit is None else int(result.exit)
        path = lab._view.request("launcher", node=lab._node_index(options.node))
    return _run_program(os.fsdecode(path.encode()), options.node, words)


def _run_program(path: str, node: str, words: Sequence[str]) -> int:
    """Its exit status. `path` is the keeper's socket."""
    has_terminal = os.isatty(_INPUT) and os.isatty(_OUTPUT)
    launch = {
        "arguments": [list(os.fsencode(word)) for word in words],
        "environment": [[list(name), list(value)] for name, value in os.environb.items()],
        "directory": list(_directory()),
        "has_terminal": has_terminal,
    }
    with (
        socket.socket(socket.AF_UNIX) as keeper,
        ExitStack() as terminal,
        suppress(ConnectionError, FileNotFoundError),
    ):
        folders.connect(keeper, path)
        if has_terminal:
            ours, theirs = os.openpty()
            terminal.enter_context(_mirrored(ours))
            _send(keeper, launch, [theirs] * 3)
            os.close(theirs)
        else:
            _send(keeper, launch, [_INPUT, _OUTPUT, _ERRORS])
        for number in _PASSED_ON:
            signal.signal(number, lambda number, _: _send(keeper, number, []))
        if has_terminal:
            _relay(ours, keeper)
        if len(size := keeper.recv(4, socket.MSG_WAITALL)) == 4:
            return int(keeper.recv(int.from_bytes(size, "little"), socket.MSG_WAITALL))
    raise LabError(f"{node} has stopped")


def _directory() -> bytes:
    try:
        return os.getcwdb()
    except OSError:
        return b"/"


def _send(keeper: socket.socket, message: object, descriptors: list[int]) -> None:
    body = json.dumps(message).encode()
    socket.send_fds(keeper, [len(body).to_bytes(4, "little")], descriptors)
    keeper.sendall(body)


@contextmanager
def _mirrored(terminal: int) -> Iterator[None]:
    """Gives the program's terminal the modes and the size of the user's, which then passes every key on."""

    def copy_size(*_: object) -> None:
        fcntl.ioctl(terminal, termios.TIOCSWINSZ, fcntl.ioctl(_INPUT, termios.TIOCGWINSZ, bytes(8)))

    modes = termios.tcgetattr(_INPUT)
    termios.tcsetattr(terminal, termios.TCSANOW, modes)
    copy_size()
    signal.signal(signal.SIGWINCH, copy_size)
    tty.setraw(_INPUT, termios.TCSANOW)
    try:
        yield
    finally:
        with suppress(termios.error):
            termios.tcsetattr(_INPUT, termios.TCSADRAIN, modes)


def _relay(terminal: int, keeper: socket.socket) -> None:
    """Until the program has ended, or has closed its terminal."""
    os.set_blocking(terminal, False)
    typed = b""
    # Linux gives an error for a terminal whose other end is closed.
    with suppress(OSError):
        while True:
            sources = [terminal, keeper.fileno(), *[_INPUT] * (not typed)]
            readable, writable, _ = select.select(sources, [terminal] * bool(typed), [])
            if _INPUT in readable and not (typed := os.read(_INPUT, 4096)):
                return _send(keeper, signal.SIGHUP, [])
            if writable:
                typed = typed[os.write(terminal, typed) :]
            if terminal in readable or keeper.fileno() in readable:
                # After the program's end this fails once nothing is left.
                sys.stdout.buffer.write(os.read(terminal, 1 << 16))
                sys.stdout.buffer.flush()
