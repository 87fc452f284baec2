"""The direct builder: `direct.c`, compiled on first use because Xen's libraries change with each release."""

import os
import subprocess
import zlib
from collections.abc import Sequence
from typing import IO

from clicknet.errors import LabError
from clicknet.xen.builder import Domain, Order, Survey, run

_SOURCE = os.path.join(os.path.dirname(__file__), "direct.c")
_LIBRARIES = ("-lxenctrl", "-lxenguest", "-lxenstore")


class Direct:
    name = "direct"

    def __init__(self, xen_version: str) -> None:
        self._program = compiled(xen_version)

    def survey(self) -> Survey:
        machine, command_line, *lines = run([self._program, "survey"]).split("\n")[:-1]
        free_kib, cores = map(int, machine.split())
        domains = [
            Domain(int(id), uuid, state == "alive", int(ns) / 1e9)
            for id, uuid, state, ns in map(str.split, lines)
        ]
        return Survey(free_kib * 1024, cores, command_line, domains)

    def make(self, image: str, orders: Sequence[Order], ids: IO[bytes], locks: Sequence[int]) -> None:
        lines = [
            f"{ready} {uuid} {memory // 1024} {cpu or 0} {-1 if pin is None else pin} {name}\n"
            for (_, _, memory, cpu, pin), name, uuid, ready in orders
        ]
        run([self._program, "make", image], "".join(lines), ids, locks)

    def destroy(self, ids: Sequence[int]) -> None:
        run([self._program, "destroy", *map(str, ids)])


def cache_folder() -> str:
    return os.path.join(os.environ.get("XDG_CACHE_HOME") or os.path.expanduser("~/.cache"), "clicknet")


def compiled(xen_version: str) -> str:
    """The path of the program, which is built on first use."""
    with open(_SOURCE, "rb") as source:
        path = os.path.join(cache_folder(), f"builder-{xen_version}-{zlib.crc32(source.read()):08x}")
    if os.access(path, os.X_OK):
        return path
    unfinished = f"{path}.{os.getpid()}"
    try:
        os.makedirs(cache_folder(), exist_ok=True)
        command = ["cc", "-O2", "-o", unfinished, _SOURCE, *_LIBRARIES]
        ended = subprocess.run(command, capture_output=True, text=True, errors="replace")
        if ended.returncode == 0:
            os.replace(unfinished, path)
            return path
        cause = next((line for line in ended.stderr.splitlines() if "error" in line), ended.stderr.strip())
    except OSError as error:
        cause = f"{error.filename}: {error.strerror}"
    raise LabError(f"the direct builder cannot be compiled ({cause}); it needs gcc and libxen-dev")
