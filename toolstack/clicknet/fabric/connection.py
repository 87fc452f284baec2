"""A connection to the control socket of a running lab."""

import os
import select
import signal
import socket
import sys
import threading
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from typing import Any

from clicknet.errors import LabError, Place
from clicknet.fabric import folders, messages

_SECONDS_TO_STOP = 5


class Connection:
    def __init__(self, name: str) -> None:
        self.name = name
        self._socket = socket.socket(socket.AF_UNIX)
        self._replies = self._socket.makefile("rb")
        self._unread = 0
        self._lock = threading.Lock()
        try:
            folders.connect(self._socket, os.path.join(folders.path_of(name), folders.SOCKET))
        except OSError as error:
            self.close()
            raise LabError(f"cannot reach the lab {name}: {error.strerror}") from None

    def request(self, op: str, entry_places: Sequence[Place] = (), **arguments: object) -> Any:
        self._check_open()
        line = b""
        with self._lock, suppress(ConnectionError):
            self._socket.sendall(messages.encode({"op": op, **arguments}), socket.MSG_NOSIGNAL)
            self._unread += 1
            # Replies to requests that Ctrl-C cut short come first.
            while self._unread and (line := self._replies.readline()).endswith(b"\n"):
                self._unread -= 1
        if not line.endswith(b"\n"):
            raise LabError(f"the lab {self.name} has ended: {self._last_words()}")
        return messages.decode(line, entry_places)

    def stop_lab(self) -> None:
        """Returns when the lab's process has ended, killing it if it does not answer."""
        self._check_open()
        credentials = self._socket.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12)
        pid = int.from_bytes(credentials[:4], sys.byteorder)
        with suppress(ConnectionError):
            self._socket.sendall(messages.encode({"op": "stop"}), socket.MSG_NOSIGNAL)
        # The socket stays open only as long as that process lives, so the number is still its own.
        if not self._wait_for(select.POLLRDHUP, _SECONDS_TO_STOP) and pid > 0:
            _kill(pid)
            self._wait_for(select.POLLRDHUP, _SECONDS_TO_STOP)
        self.close()

    def close(self) -> None:
        self._replies.close()
        self._socket.close()

    def answers_within(self, seconds: int) -> bool:
        """Whether the lab's process is responsive."""
        with suppress(ConnectionError):
            self._socket.sendall(messages.encode({"op": "status"}), socket.MSG_NOSIGNAL)
            self._unread += 1
        return self._wait_for(select.POLLIN, seconds)

    def _check_open(self) -> None:
        if self._replies.closed:
            raise LabError(f"the lab {self.name} is closed")

    def _wait_for(self, event: int, seconds: int) -> bool:
        poller = select.poll()
        poller.register(self._socket, event)
        return bool(poller.poll(seconds * 1000))

    def _last_words(self) -> str:
        try:
            with open(os.path.join(folders.path_of(self.name), folders.LOG), errors="replace") as log:
                return log.read().strip()[-2000:] or "its process was killed"
        except OSError:
            return "it was taken down"


def _kill(pid: int) -> None:
    """Waits for the end too, since a dying process may close its socket before it lets go of its lock."""
    with ExitStack() as waiting:
        # Before Linux 5.3 there is no such descriptor, and the next command removes the folder.
        with suppress(OSError):
            process = os.pidfd_open(pid)
            waiting.callback(os.close, process)
            waiting.callback(select.select, [process], [], [], _SECONDS_TO_STOP)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
