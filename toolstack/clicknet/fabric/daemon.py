"""Starts `clicknetd`, to run a plan or only to check it."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any

from clicknet.errors import InputError, LabError
from clicknet.fabric import folders, messages
from clicknet.plan import Plan, TrafficResolver
from clicknet.plan.schema import PlannedConfig
from clicknet.traffic import Traffic
from clicknet.units import parse_bytes, parse_integer

_DEFAULT_BUFFERS = "2GiB"


def find_program() -> str:
    """`CLICKNETD` if that is set, and otherwise the one that was installed with this package."""
    for path in _candidates():
        if os.path.isfile(path) and os.access(path, os.X_OK):
            return path
    raise LabError("cannot find the program clicknetd; install clicknet again, or correct CLICKNETD")


def _candidates() -> Iterator[str]:
    if given := os.environ.get("CLICKNETD"):
        yield os.path.abspath(given)
        return
    # The package is in PREFIX/lib/pythonX.Y/site-packages or, after `pip install --target`, in PREFIX itself.
    packages = os.path.dirname(os.path.dirname(os.path.dirname(os.path.abspath(__file__))))
    beside = (
        (f"{packages}/bin", f"{packages}/../../../bin") if "-packages" in packages else (f"{packages}/bin",)
    )
    for folder in (*beside, os.path.dirname(sys.executable), *os.get_exec_path()):
        yield os.path.normpath(os.path.join(folder, "clicknetd"))


def check(plan: Plan, traffic: Sequence[Traffic], clock: str) -> None:
    """Raises InputError for the faults of the Click configurations, or else for those of the traffic."""
    message = _start_message(plan, clock, TrafficResolver(plan).resolve(traffic), detached=False, about=None)
    messages.decode(_ask("check", message), [entry.place for entry in traffic])


def check_syntax(configs: list[PlannedConfig]) -> None:
    """Raises InputError for the faults that Click configurations have whatever node they run on."""
    messages.decode(_ask("parse", messages.encode(configs)))


def _ask(command: str, message: bytes) -> bytes:
    try:
        ended = subprocess.run([find_program(), command], input=message, capture_output=True)
    except OSError as error:
        raise LabError(f"cannot run clicknetd: {error.strerror}") from None
    if not ended.stdout:
        raise LabError(f"clicknetd failed: {ended.stderr.decode(errors='replace').strip()}")
    return ended.stdout


def claim_name(wanted: str, exactly: bool) -> tuple[str, int]:
    """The lab's name, which gets a number if it is taken and need not be exact, and its folder's lock."""
    name, number = wanted, 1
    while (lock := folders.claim(name)) is None:
        if exactly:
            raise InputError(f"a lab named {wanted} is already up; take it down, or choose another name")
        number += 1
        name = f"{wanted}-{number}"
    return name, lock


def start(
    plan: Plan, name: str, lock: int, clock: str, about: dict[str, Any], detached: bool
) -> subprocess.Popen[bytes]:
    """Returns when every node is ready. Unless it is `detached`, the lab ends with this process.

    It takes over `lock`. If it raises, nothing of the lab is left.
    """
    process = None
    try:
        try:
            process = _spawn(name, lock)
        finally:
            os.close(lock)
        assert process.stdin is not None and process.stdout is not None
        # If it has ended already, the missing reply will show that.
        with suppress(BrokenPipeError):
            process.stdin.write(_start_message(plan, clock, [], detached, about))
            process.stdin.flush()
        with process.stdout:
            reply = process.stdout.readline()
        if not reply:
            with open(os.path.join(folders.path_of(name), folders.LOG), errors="replace") as log:
                raise LabError(f"clicknetd failed to start: {log.read().strip() or 'it was killed'}")
        messages.decode(reply)
    except BaseException:
        if process is not None:
            process.kill()
            reap(process)
        folders.release(name)
        raise
    return process


def reap(process: subprocess.Popen[bytes]) -> None:
    """Waits for a process that has been told to end."""
    assert process.stdin is not None
    with suppress(BrokenPipeError):
        process.stdin.close()
    process.wait()


def _spawn(name: str, lock: int) -> subprocess.Popen[bytes]:
    folder = folders.path_of(name)
    try:
        with open(os.path.join(folder, folders.LOG), "wb") as log:
            return subprocess.Popen(
                [find_program(), "serve", folder],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=log,
                pass_fds=[lock],
                # So that Ctrl-C reaches only the command, which then takes the lab down in order.
                start_new_session=True,
            )
    except OSError as error:
        raise LabError(f"cannot run clicknetd: {error.strerror}") from None


def _start_message(
    plan: Plan, clock: str, traffic: list[dict[str, Any]], detached: bool, about: dict[str, Any] | None
) -> bytes:
    batch = os.environ.get("CLICKNET_BATCH")
    try:
        options = {
            "clock": clock,
            "batch": parse_integer(batch, 1, 256) if batch else None,
            "buffer_bytes": parse_bytes(os.environ.get("CLICKNET_BUFFERS") or _DEFAULT_BUFFERS),
        }
    except ValueError as error:
        raise InputError(f"CLICKNET_BATCH or CLICKNET_BUFFERS: {error}") from None
    start = {"plan": plan, "options": options, "traffic": traffic, "detached": detached, "about": about}
    return messages.encode({"protocol": messages.PROTOCOL, **start})
