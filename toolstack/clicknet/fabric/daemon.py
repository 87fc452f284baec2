"""Starts `clicknetd`, to run a plan or only to check it."""

import os
import select
import subprocess
import sys
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from typing import IO, TYPE_CHECKING, Any

from clicknet import installed
from clicknet.errors import InputError, LabError
from clicknet.fabric import folders, messages
from clicknet.plan import Plan, TrafficResolver
from clicknet.plan.schema import PlannedConfig
from clicknet.topology.events import Event
from clicknet.topology.traffic import Traffic
from clicknet.units import parse_bytes, parse_integer
from clicknet.xen.guests import Guest

if TYPE_CHECKING:
    from clicknet.xen.launch import Launch

# Makes the guests' domains, and writes a line with each one's id. It first calls its other argument,
# which waits until their configurations are checked, and returns how many pages they will grant.
Build = Callable[[Callable[[], int], IO[bytes]], None]

_DEFAULT_BUFFERS = "2GiB"
_MOST_THREADS = 64
# What a fabric with guests turns into when its owner has gone. It first lets go of the lock that it inherits.
_SWEEPER = """\
import os, sys
os.closerange(3, os.sysconf("SC_OPEN_MAX"))
_, sys.path[0], os.environ["CLICKNET_RUN_DIR"], name = sys.argv
from clicknet.fabric import folders
folders.release(os.fsencode(name).decode())
"""


def check(
    plan: Plan, traffic: Sequence[Traffic], events: Sequence[Event], clock: str, guests: Sequence[Guest]
) -> None:
    """Raises InputError for the faults of the Click configurations, or else for those of the traffic."""
    message = _start_message(plan, clock, ())
    message["traffic"] = TrafficResolver(plan).resolve(traffic, events)
    message["options"]["would_be_guests"] = [guest.node for guest in guests]
    places = [event.place for event in events] + [entry.place for entry in traffic]
    messages.decode(_ask("check", messages.encode(message)), places)


def check_syntax(configs: list[PlannedConfig]) -> None:
    """Raises InputError for the faults that Click configurations have whatever node they run on."""
    messages.decode(_ask("parse", messages.encode(configs)))


def flat_config(plan: Plan, index: int) -> str:
    """What a node's `flatconfig` handler would give. Nothing is started."""
    node = plan["nodes"][index]
    return str(messages.decode(_ask("flatten", messages.encode([node, plan["configs"][node["config"]]]))))


def _ask(command: str, message: bytes) -> bytes:
    try:
        ended = subprocess.run([installed.fabric(), command], input=message, capture_output=True)
    except OSError as error:
        raise LabError(f"cannot run clicknetd: {error.strerror}") from None
    if not ended.stdout:
        raise LabError(f"clicknetd failed: {ended.stderr.decode(errors='replace').strip()}")
    return ended.stdout


def start(
    plan: Plan,
    name: str,
    lock: int,
    about: dict[str, Any],
    detached: bool,
    launch: "Launch | None",
    threads: int | None,
    meanwhile: Callable[[], object],
) -> subprocess.Popen[bytes]:
    """Returns when every node is ready. Unless it is `detached`, the lab ends with this process.

    It takes over `lock`, and calls `meanwhile` while the fabric works. If it raises, nothing of the lab is
    left.
    """
    process, folder = None, folders.path_of(name)
    try:
        with ExitStack() as opened:
            opened.callback(os.close, lock)
            with folders.writing_in(name):
                log = opened.enter_context(open(os.path.join(folder, folders.LOG), "a+b"))
            message = _start_message(plan, about["clock"], launch.guests if launch else (), threads)
            message |= {"detached": detached, "about": about}
            if launch:
                arguments = [installed.PACKAGES, folders.root(), name]
                message["sweeper"] = [sys.executable, "-c", _SWEEPER, *arguments]
            process = _spawn(["serve", folder], log, [lock])
            _send(process, message)
            meanwhile()
            _await_start(process, log, partial(launch.build, name, [lock]) if launch else None)
    except BaseException:
        abandon(process, name)
        raise
    return process


def abandon(process: subprocess.Popen[bytes] | None, name: str) -> None:
    """Removes a lab whose start has failed."""
    if process is not None:
        process.kill()
        reap(process)
    folders.release(name)


def try_guests(plan: Plan, guests: Sequence[Guest], build: Build) -> None:
    """Starts `plan` on new guests, and leaves them blank."""
    with open(os.memfd_create("log"), "w+b") as log:
        process = _spawn(["try"], log, [])
        try:
            _send(process, _start_message(plan, "real", guests))
            _await_start(process, log, build)
        finally:
            process.kill()
            reap(process)


def _send(process: subprocess.Popen[bytes], message: dict[str, Any]) -> None:
    assert process.stdin is not None
    # If it has ended already, the missing reply will show that.
    with suppress(BrokenPipeError):
        process.stdin.write(messages.encode(message))
        process.stdin.flush()


def _await_start(process: subprocess.Popen[bytes], log: IO[bytes], build: Build | None) -> None:
    requests, replies = process.stdin, process.stdout
    assert requests is not None and replies is not None

    def await_reply() -> Any:
        if reply := replies.readline():
            return messages.decode(reply)
        log.seek(0)
        cause = log.read().decode(errors="replace").strip()
        raise LabError(f"clicknetd failed to start: {cause or 'it was killed'}")

    if build is not None:
        try:
            build(await_reply, requests)
        except LabError:
            # The builder also fails when the fabric has, whose cause then comes first.
            if select.select([replies], [], [], 0)[0] and (reply := replies.readline()):
                messages.decode(reply)
            raise
    await_reply()
    replies.close()


def reap(process: subprocess.Popen[bytes]) -> None:
    """Waits for a process that has been told to end."""
    assert process.stdin is not None and process.stdout is not None
    process.stdout.close()
    with suppress(BrokenPipeError):
        process.stdin.close()
    process.wait()


def _spawn(arguments: list[str], log: IO[bytes], locks: list[int]) -> subprocess.Popen[bytes]:
    try:
        return subprocess.Popen(
            [installed.fabric(), *arguments],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            pass_fds=locks,
            # So that Ctrl-C reaches only the command, which then takes the lab down in order.
            start_new_session=True,
        )
    except OSError as error:
        raise LabError(f"cannot run clicknetd: {error.strerror}") from None


def _start_message(
    plan: Plan, clock: str, guests: Sequence[Guest], threads: int | None = None
) -> dict[str, Any]:
    batch = os.environ.get("CLICKNET_BATCH")
    try:
        options = {
            "clock": clock,
            "batch": parse_integer(batch, 1, 256) if batch else None,
            "threads": threads and min(threads, _MOST_THREADS),
            "buffer_bytes": parse_bytes(os.environ.get("CLICKNET_BUFFERS") or _DEFAULT_BUFFERS),
            "library": installed.preload(),
            "guests": [{"node": guest.node, "memory": guest.memory} for guest in guests],
        }
    except ValueError as error:
        raise InputError(f"CLICKNET_BATCH or CLICKNET_BUFFERS: {error}") from None
    return {"protocol": messages.PROTOCOL, "plan": plan, "options": options}
