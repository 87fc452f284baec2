"""What the tests of real programs need of this machine, and what they look for on it."""

import functools
import os
import shutil
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import pytest

PATH = "/usr/sbin:/usr/bin:/sbin:/bin"


def needs(*programs):
    for program in programs:
        if not shutil.which(program, path=PATH):
            lack(f"{program} is not installed; scripts/test installs it where it can")


def lack(what):
    assert not os.environ.get("CI"), what
    pytest.skip(what)


@functools.cache
def can_have_linux_nodes():
    command = ["unshare", "--net", *["--map-root-user"] * bool(os.geteuid()), "true"]
    return os.access("/dev/net/tun", os.R_OK | os.W_OK) and subprocess.run(command).returncode == 0


def until(condition, seconds=30):
    """Its first value that is true."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, "it has not come about"
        time.sleep(0.02)
    return value


def output(node, command, **keys):
    """Of a command that must succeed."""
    result = node.exec(command, **keys)
    assert result.ok, result
    return result.stdout


def marked_processes(mark):
    """The ids of the living processes that have `mark` in their environment."""
    found = []
    for environment in Path("/proc").glob("[0-9]*/environ"):
        with suppress(OSError):
            found += [int(environment.parent.name)] * (mark.encode() in environment.read_bytes())
    return found


def cgroups():
    return set(Path("/sys/fs/cgroup").glob("**/clicknet-*"))
