"""Whether this machine can run guests, and how many."""

import fcntl
import os
import re
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from clicknet.errors import LabError
from clicknet.topology.guest import MEBIBYTE
from clicknet.xen.builder import Builder, Survey
from clicknet.xen.direct import Direct
from clicknet.xen.guests import Guest

_HYPERCALLS = "/dev/xen/privcmd"
_MODULES = {_HYPERCALLS: "xen-privcmd", "/dev/xen/evtchn": "xen-evtchn", "/dev/xen/gntdev": "xen-gntdev"}
_INSTEAD = "use --backend local, or try Xen under emulation with scripts/xen-lab from clicknet's repository"

# What Xen itself needs for a domain.
_OVERHEAD = 128 * 1024
# From xen-command-line(7) and Xen's event_channel.h.
_MAPTRACK_FRAMES, _MAPPINGS_PER_FRAME = 1024, 256
_FIFO_PORTS, _TWO_LEVEL_PORTS = 2**17, 2**12
# dom0's processors and devices have event channels too.
_DOM0_PORTS = 512
# A doorbell; and with xl, a console and xenstore.
_PORTS_PER_DOMAIN = 3


def _read(path: str) -> str:
    try:
        with open(path) as file:
            return file.read().strip()
    except OSError:
        return ""


def runs_xen() -> bool:
    return _read("/sys/hypervisor/type") == "xen"


def version() -> str:
    return ".".join(_read(f"/sys/hypervisor/version/{part}") for part in ("major", "minor"))


def require_dom0() -> None:
    if not runs_xen():
        raise LabError(
            "this machine is not running Xen. Install it (in Debian, xen-system-amd64, libxen-dev and gcc) "
            f"and boot it; or {_INSTEAD}"
        )
    if _read("/sys/hypervisor/uuid").strip("0-") and "control_d" not in _read("/proc/xen/capabilities"):
        raise LabError(f"this machine is a Xen guest, and only dom0 can start others; {_INSTEAD}")
    if missing := [module for device, module in _MODULES.items() if not os.path.exists(device)]:
        raise LabError(f"Xen's devices are missing; load them with: modprobe -a {' '.join(missing)}")
    if not all(os.access(device, os.R_OK | os.W_OK) for device in _MODULES):
        raise LabError("only root can start Xen guests; use sudo, or --backend local")


def choose_builder(name: str | None) -> tuple[Builder, Survey]:
    """Without a name, the direct one if that works here."""
    if name != "xl":
        try:
            direct = Direct(version())
            return direct, direct.survey()
        except LabError as error:
            if name is not None:
                raise
            print(f"clicknet: {error}; using xl, which is much slower", file=sys.stderr)
    from clicknet.xen.xl import Xl

    xl = Xl()
    return xl, xl.survey()


@contextmanager
def turn() -> Iterator[int]:
    """Holds the machine's one lock, so that no two commands count on the same memory or pooled guest."""
    lock = os.open(_HYPERCALLS, os.O_RDONLY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield lock
    finally:
        os.close(lock)


def check_budgets(survey: Survey, new: Sequence[Guest], attached: int, granted_pages: int) -> None:
    """For building the `new` guests, and then attaching some that grant so many pages."""
    shortages = []
    memory = sum(guest.memory + _OVERHEAD for guest in new)
    if memory > survey.free_memory:
        shortages.append(
            f"{len(new):,} guests need {-(-memory // MEBIBYTE):,} MiB of memory, and Xen has "
            f"{survey.free_memory // MEBIBYTE:,} MiB free; take some from dom0 with `xl mem-set 0 SIZE`"
        )
    frames = re.findall(r"gnttab[-_]max[-_]maptrack[-_]frames=(0x[0-9a-fA-F]+|[1-9]\d*)", survey.command_line)
    mappings = (int(frames[-1], 0) if frames else _MAPTRACK_FRAMES) * _MAPPINGS_PER_FRAME
    if granted_pages > mappings:
        shortages.append(
            f"their rings need {granted_pages:,} grant mappings, and dom0 may have {mappings:,}; "
            f"boot Xen with gnttab_max_maptrack_frames={-(-granted_pages // _MAPPINGS_PER_FRAME)} or more"
        )
    is_two_level = re.search(r"xen\.fifo[-_]events=[0nN]", _read("/proc/cmdline"))
    ports = (_TWO_LEVEL_PORTS if is_two_level else _FIFO_PORTS) - _DOM0_PORTS
    needed = _PORTS_PER_DOMAIN * max(len(survey.domains) + len(new), attached)
    if needed > ports:
        advice = "; boot dom0 without xen.fifo_events=0" if is_two_level else ""
        shortages.append(f"all domains need up to {needed:,} event channels, and dom0 has {ports:,}{advice}")
    if shortages:
        raise LabError("the guests do not fit: " + "; and ".join(shortages))
