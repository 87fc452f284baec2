"""The programs of this machine that the lab is made with."""

import os
import shutil
import subprocess
import sys
from pathlib import Path
from typing import BinaryIO

from xen_lab import LabUnavailable

# The same version as dom0's, since both come from one Debian release.
PYTHON = "/usr/bin/python3"
_PACKAGES = {
    "qemu-system-x86": "/usr/bin/qemu-system-x86_64",
    "mmdebstrap": "/usr/bin/mmdebstrap",
    "libxen-dev": "/usr/include/xenguest.h",
    "cpio": "/bin/cpio",
    "kmod": "/sbin/depmod",
    "python3": PYTHON,
}


def call(*command: str | Path, cwd: Path | None = None) -> str:
    """The command's output. What it says besides is shown only if it fails."""
    environment = os.environ | {"DEBIAN_FRONTEND": "noninteractive", "LC_ALL": "C.UTF-8"}
    ended = subprocess.run(
        command, cwd=cwd, env=environment, stdin=subprocess.DEVNULL, capture_output=True, text=True
    )
    if ended.returncode:
        raise LabUnavailable(f"{' '.join(map(str, command))} failed:\n{ended.stderr[-3000:]}")
    return ended.stdout


def as_root(*command: str) -> None:
    if os.geteuid() and not shutil.which("sudo"):
        raise LabUnavailable(f"ask root to run: {' '.join(command)}")
    call(*(("sudo",) if os.geteuid() else ()), *command)


def install_tools() -> None:
    if not shutil.which("apt-get"):
        raise LabUnavailable("the lab is built from Debian's packages, and this machine has no apt-get")
    if missing := [package for package, path in _PACKAGES.items() if not os.path.exists(path)]:
        print(f"xen-lab: installing {', '.join(missing)}", file=sys.stderr)
        as_root("apt-get", "update")
        as_root("apt-get", "install", "--yes", "--no-install-recommends", *missing)


def compile_python(root: Path, folder: str) -> None:
    """Under emulation, compiling a module takes far longer than running it."""
    flags = ("-qq", "-f", "-j0", "--invalidation-mode=unchecked-hash", "-s", root, "-p", "/")
    # A file that is not Python of this version is no loss.
    subprocess.run([PYTHON, "-I", "-m", "compileall", *flags, root / folder], check=False)


def append_archive(root: Path, output: BinaryIO) -> None:
    """Linux unpacks archives that follow each other, later ones over earlier ones."""
    names = b"".join(os.fsencode(path.relative_to(root)) + b"\0" for path in sorted(root.rglob("*")))
    output.flush()
    command = ["cpio", "--create", "--null", "--format=newc", "--owner=0:0", "--quiet"]
    if subprocess.run(command, cwd=root, input=names, stdout=output).returncode:
        raise LabUnavailable(f"cannot pack {root}")
