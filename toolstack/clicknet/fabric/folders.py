"""The folder that each running lab has, for its socket, its log, its topology, the record of its Xen domains,
and what its programs need.

A lab's `clicknetd` holds a lock on the folder. So one that is not locked is stale, however its lab ended.
"""

import errno
import fcntl
import os
import socket
import stat
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from clicknet.errors import LabError

SOCKET = "control"
LOG = "log"
TOPOLOGY = "topology"
TOPOLOGY_DRAFT = "topology.new"
DOMAINS = "domains"
_PROGRAMS = "programs"
_CGROUPS = "cgroups"
_SECONDS_TO_END = 10
# A process that a killed fabric was just starting shares its lock for a moment.
_SECONDS_TO_LET_GO = 1


def root() -> str:
    """The user's own folder of labs, which nobody else can enter."""
    path = os.environ.get("CLICKNET_RUN_DIR")
    if not path:
        candidates = (os.environ.get("XDG_RUNTIME_DIR", ""), os.environ.get("TMPDIR", ""))
        base = next((folder for folder in candidates if os.access(folder, os.W_OK)), "/tmp")
        path = os.path.join(base, f"clicknet-{os.geteuid()}")
    try:
        os.makedirs(path, 0o700, exist_ok=True)
        status = os.lstat(path)
    except OSError as error:
        raise LabError(f"cannot make {path}: {error.strerror}; set CLICKNET_RUN_DIR") from None
    if not stat.S_ISDIR(status.st_mode) or status.st_uid != os.geteuid() or status.st_mode & 0o022:
        raise LabError(f"{path} is not a folder that only you can write; set CLICKNET_RUN_DIR")
    return os.path.abspath(path)


def path_of(name: str) -> str:
    """The folder's name is UTF-8 in any locale, as the fabric needs."""
    return os.path.join(root(), os.fsdecode(f"{name}.lab".encode(errors="surrogateescape")))


@contextmanager
def writing_in(name: str) -> Iterator[None]:
    """A folder that is full, or gone, is the lab's failure."""
    try:
        yield
    except OSError as error:
        raise LabError(f"cannot write in {path_of(name)}: {error.strerror}") from None


def connect(stream: socket.socket, path: str) -> None:
    """A socket's path has at most 107 bytes, which the one used here always fits."""
    folder = os.open(os.path.dirname(path), os.O_PATH)
    try:
        stream.connect(f"/proc/self/fd/{folder}/{os.path.basename(path)}")
    finally:
        os.close(folder)


def claim(name: str) -> int | None:
    """Makes the lab's folder and returns a descriptor that locks it; or None if a lab of that name runs."""
    path = path_of(name)
    with _alone():
        _remove_if_stale(path)
        try:
            os.mkdir(path, 0o700)
        except FileExistsError:
            if not _holds_strays(path):
                return None
            raise LabError(f"{path} holds files that are not a lab's; move them away") from None
        except OSError as error:
            raise LabError(f"cannot make {path}: {error.strerror}") from None
        lock = os.open(path, os.O_RDONLY | os.O_DIRECTORY)
        fcntl.flock(lock, fcntl.LOCK_EX)
        return lock


def _holds_strays(path: str) -> bool:
    """It looks only once, since a lab that is starting or ending changes its folder meanwhile."""
    try:
        names = os.listdir(path)
    except FileNotFoundError:
        return False
    return bool(names) and LOG not in names


def survey() -> tuple[list[str], list[str]]:
    """The names of the labs that run, and of those that had died, whose folders are now removed."""
    running, dead = [], []
    with _alone():
        for entry in sorted(os.listdir(root())):
            name = os.fsencode(entry).decode(errors="surrogateescape").removesuffix(".lab")
            path = os.path.join(root(), entry)
            if entry.endswith(".lab") and _remove_if_stale(path):
                dead.append(name)
            elif entry.endswith(".lab") and os.path.exists(os.path.join(path, SOCKET)):
                running.append(name)
    return running, dead


def release(name: str) -> None:
    """Removes the folder and the domains of a lab whose process has ended."""
    path, deadline = path_of(name), time.monotonic() + _SECONDS_TO_LET_GO
    while True:
        with _alone():
            if _remove_if_stale(path) or not os.path.exists(path) or time.monotonic() > deadline:
                return
        time.sleep(0.01)


@contextmanager
def _alone() -> Iterator[None]:
    """Keeps other commands from taking a folder for stale between its making and its locking."""
    lock = os.open(root(), os.O_RDONLY | os.O_DIRECTORY)
    try:
        fcntl.flock(lock, fcntl.LOCK_EX)
        yield
    finally:
        os.close(lock)


def _remove_if_stale(path: str) -> bool:
    try:
        folder = os.open(path, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return False
    try:
        _lock_if_ending(folder)
        _remove_domains(path)
        _remove_programs(os.path.join(path, _PROGRAMS))
        for name in (SOCKET, TOPOLOGY, TOPOLOGY_DRAFT, LOG, DOMAINS):
            with suppress(FileNotFoundError):
                os.unlink(name, dir_fd=folder)
        os.rmdir(path)
    except OSError:
        return False
    finally:
        os.close(folder)
    return True


def _lock_if_ending(folder: int) -> None:
    """A lab whose folder holds only the record of its domains is about to let go of the lock."""
    deadline = time.monotonic() + _SECONDS_TO_END
    while True:
        try:
            return fcntl.flock(folder, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            if os.listdir(folder) != [DOMAINS] or time.monotonic() > deadline:
                raise
        time.sleep(0.01)


def _remove_programs(path: str) -> None:
    """The programs themselves end with the lab, though perhaps a moment later."""
    if not os.path.isdir(path):
        return
    deadline = time.monotonic() + _SECONDS_TO_END
    with suppress(FileNotFoundError), open(os.path.join(path, _CGROUPS)) as record:
        for cgroup in record.read().splitlines():
            while os.path.exists(cgroup):
                try:
                    os.rmdir(cgroup)
                except OSError as error:
                    if error.errno not in (errno.EBUSY, errno.ENOENT) or time.monotonic() > deadline:
                        raise
                    time.sleep(0.01)
    for name in os.listdir(path):
        os.unlink(os.path.join(path, name))
    os.rmdir(path)


def _remove_domains(path: str) -> None:
    try:
        with open(os.path.join(path, DOMAINS)) as file:
            record = file.read()
    except FileNotFoundError:
        return
    from clicknet.xen.sweep import sweep

    sweep(record)
