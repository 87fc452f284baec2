import hashlib
import os
import random
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import machine
import pytest
import tabulate
import yaml

import clicknet as package
from clicknet import installed

NOBODY = 65534


@pytest.fixture(autouse=True)
def plain_environment(monkeypatch):
    """Programs are Debian's, and go through no proxy."""
    monkeypatch.setenv("PATH", machine.PATH)
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


@pytest.fixture
def real(start):
    def real(text, **options):
        if "linux" in text and not machine.can_have_linux_nodes():
            machine.lack("linux nodes need root, or user namespaces and /dev/net/tun")
        return start(text, clock="real", **options)

    return real


@pytest.fixture
def blob(write):
    """Writes so many random bytes to the file `blob`, and gives their hash as sha256sum prints it."""

    def blob(size):
        data = random.Random(1).randbytes(size)
        write(data, "blob")
        return hashlib.sha256(data).hexdigest() + "  -\n"

    return blob


@pytest.fixture
def unprivileged():
    """Runs `clicknet run` on a file's text, as a user without privileges, in a fresh working directory.

    For root that is nobody, with a copy of the installation. In a mount namespace of the test's own,
    /dev/net/tun is then another node of that device, with the mode that is asked for.
    """
    with tempfile.TemporaryDirectory(dir="/tmp") as name:
        folder = Path(name)
        for module in (package, yaml, tabulate):
            shutil.copytree(module.__path__[0], folder / "lib" / module.__name__)
        fabric, library = (shutil.copy(path, folder) for path in (installed.fabric(), installed.preload()))
        settings = {"PYTHONPATH": folder / "lib", "CLICKNETD": fabric, "CLICKNET_PRELOAD": library}
        settings |= {"CLICKNET_RUN_DIR": folder / "labs", "PATH": machine.PATH, "HOME": folder}

        def run(text, *, tun_mode=666, inside=()):
            (folder / "lab.yaml").write_text(text)
            command = [*inside, sys.executable, "-m", "clicknet", "run", "lab.yaml", "--json"]
            if os.geteuid() == 0:
                os.chown(folder, NOBODY, NOBODY)
                device = f"mount -t tmpfs tmpfs /dev/net && mknod -m {tun_mode} /dev/net/tun c 10 200"
                user = f"setpriv --reuid={NOBODY} --regid={NOBODY} --clear-groups"
                command[len(inside)] = "/usr/bin/python3"
                command = ["unshare", "--mount", "sh", "-c", f'{device} && exec {user} "$@"', "sh", *command]
            elif tun_mode != 666 or not machine.can_have_linux_nodes():
                pytest.skip("only root can choose what a user may do with /dev/net/tun")
            return subprocess.run(
                command, cwd=folder, env=settings, capture_output=True, text=True, timeout=120
            )

        yield run
