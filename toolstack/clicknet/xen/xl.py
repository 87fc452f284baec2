"""Xen's own toolstack, `xl`, and its configuration files."""

import os
import re
import shutil
from collections.abc import Sequence
from contextlib import suppress
from typing import IO

from clicknet.errors import LabError
from clicknet.plan.schema import PlannedInterface
from clicknet.topology.guest import MEBIBYTE
from clicknet.xen.builder import Domain, Order, Survey, run
from clicknet.xen.guests import Guest

# Name, id, memory, processors, state, time, UUID. Another toolstack's names may hold spaces.
_LISTED = re.compile(r"(?m) (\d+) +\d+ +\d+ +([-rbpscd]{6}) +(\S+) +([0-9a-f-]{36})\b")
# xl takes every other byte as it is, and misreads numeric escapes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})


def configuration(image: str, guest: Guest, domain_name: str, uuid: str | None = None) -> str:
    """See xl.cfg(5)."""
    settings = {
        "name": domain_name,
        "uuid": uuid and "-".join((uuid[:8], uuid[8:12], uuid[12:16], uuid[16:20], uuid[20:])),
        "type": "pv",
        "kernel": image,
        "cmdline": "lab",
        "memory": guest.memory // MEBIBYTE,
        "vcpus": 1,
        "cpus": None if guest.pin is None else str(guest.pin),
        "cap": guest.cpu,
        "tsc_mode": "native",
        "on_crash": "preserve",
    }
    return "".join(f"{key} = {_literal(value)}\n" for key, value in settings.items() if value is not None)


def explained(image: str, guest: Guest, domain_name: str, interfaces: Sequence[PlannedInterface]) -> str:
    """The configuration for a user, who may want to run the guest without a lab."""
    vifs = ", ".join(map(_vif, interfaces))
    return configuration(image, guest, domain_name) + (
        "# To run it without a lab, remove cmdline, and give it interfaces and a Click configuration:\n"
        f"# vif = [{vifs}]\n"
        f'# ramdisk = "/path/to/{guest.name}.click"\n'
    )


def _vif(interface: PlannedInterface) -> str:
    addresses = f",ip={' '.join(interface['addresses'])}" if interface["addresses"] else ""
    return _literal(f"mac={interface['mac']}{addresses},bridge=xenbr0")


def _literal(value: object) -> str:
    if isinstance(value, int):
        return str(value)
    return f'"{str(value).translate(_ESCAPES)}"'


class Xl:
    name = "xl"

    def __init__(self) -> None:
        program = shutil.which("xl") or shutil.which("xl", path="/usr/sbin:/usr/local/sbin")
        if program is None:
            raise LabError("cannot find xl; install Xen's tools, which Debian calls xen-utils")
        self._program = program

    def survey(self) -> Survey:
        info = dict(re.findall(r"(?m)^(\w+) *: ?(.*)$", run([self._program, "info"])))
        free = int(info["free_memory"]) * MEBIBYTE
        return Survey(free, int(info["nr_cpus"]), info.get("xen_commandline", ""), self._domains())

    def _domains(self) -> list[Domain]:
        listed = _LISTED.findall(run([self._program, "list", "-v"]))
        return [
            Domain(int(id), uuid.replace("-", ""), state[3:] == "---", float(seconds))
            for id, state, seconds, uuid in listed
            if id != "0"
        ]

    def make(self, image: str, orders: Sequence[Order], ids: IO[bytes], locks: Sequence[int]) -> None:
        for guest, name, uuid, _ in orders:
            # It reads only plain files.
            with open(os.memfd_create("xl.cfg"), "w", encoding="utf-8", errors="surrogateescape") as file:
                file.write(configuration(image, guest, name, uuid))
                file.flush()
                # With -e no process stays behind to watch the domain.
                command = [self._program, "create", "-e", "-q", f"/proc/self/fd/{file.fileno()}"]
                try:
                    run(command, keep=[file.fileno(), *locks])
                except LabError as error:
                    raise LabError(f"{name}: {error}") from None
        found = {domain.uuid: domain.id for domain in self._domains()}
        if missing := [order.domain_name for order in orders if order.uuid not in found]:
            raise LabError(f"{missing[0]}: its domain was destroyed")
        with suppress(BrokenPipeError):
            ids.write("".join(f"{found[order.uuid]}\n" for order in orders).encode())
            ids.flush()

    def destroy(self, ids: Sequence[int]) -> None:
        for id in ids:
            # It may have gone by itself. The caller looks at what is left.
            with suppress(LabError):
                run([self._program, "destroy", str(id)])
