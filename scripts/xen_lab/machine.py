"""Runs QEMU until dom0 has run its command."""

import ctypes
import os
import selectors
import signal
import subprocess
import sys
import time
from pathlib import Path

from xen_lab import LabUnavailable
from xen_lab.dom0 import System

# dom0 takes 1.5 GiB, and the rest holds about 800 guests.
_MEBIBYTES = 6144
_XEN = "console=com1 dom0_mem=1536M,max:1536M smap=0 xpti=0 spec-ctrl=no pv-l1tf=0 bootscrub=0"
# Without a source of randomness, each `xl create` waits 3 s for one.
_LINUX = "console=hvc0 quiet panic=-1 mitigations=off random.trust_cpu=on"
# There is no KVM, under which Xen does not boot on every machine. Each guest's code is translated anew, into
# 3.5 MB, so the buffer for that is the largest possible.
_QEMU = (
    *("qemu-system-x86_64", "-accel", "tcg,thread=multi,tb-size=2048"),
    *("-cpu", "qemu64,+svm,+npt,+rdrand", "-smp", "2"),
    *("-m", str(_MEBIBYTES), "-nodefaults", "-display", "none", "-no-reboot", "-device", "virtio-serial"),
)
_SECONDS_TO_BOOT = 600
_PR_SET_PDEATHSIG = 1


def run(system: System, initramfs: Path, scratch: Path) -> int:
    """The command's exit status."""
    # By names in the working directory, since QEMU gives commas and spaces in a path a meaning.
    for name in ("xen", "vmlinuz"):
        (scratch / name).symlink_to(system.folder / name)
    command = [*_QEMU, "-serial", "file:console", "-kernel", "xen", "-append", _XEN]
    command += ["-initrd", f"vmlinuz {_LINUX},{initramfs.name}"]
    pipes = {name: os.pipe() for name in ("stdout", "stderr", "status")}
    for name, (_, inlet) in pipes.items():
        command += ["-chardev", f"file,id={name},path=/dev/fd/{inlet}"]
        command += ["-device", f"virtserialport,chardev={name},name={name}"]
    inlets = [inlet for _, inlet in pipes.values()]
    with subprocess.Popen(
        command, cwd=scratch, stdin=subprocess.DEVNULL, pass_fds=inlets, preexec_fn=_end_with_parent
    ) as qemu:
        try:
            for inlet in inlets:
                os.close(inlet)
            status = _relay(*(outlet for outlet, _ in pipes.values()))
        finally:
            qemu.kill()
    if status is None:
        console = (scratch / "console").read_text(errors="replace") if (scratch / "console").exists() else ""
        raise LabUnavailable(f"the machine stopped before the command ended. Its console:\n{console[-4000:]}")
    return status


def _end_with_parent() -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)


def _relay(stdout: int, stderr: int, status: int) -> int | None:
    """dom0 writes a line to `status` when it has booted, and the exit status after all output."""
    selector = selectors.DefaultSelector()
    for outlet, stream in ((stdout, sys.stdout.buffer), (stderr, sys.stderr.buffer), (status, None)):
        selector.register(outlet, selectors.EVENT_READ, stream)
    said, deadline = b"", time.monotonic() + _SECONDS_TO_BOOT
    while said or time.monotonic() < deadline:
        is_over = said.count(b"\n") == 2
        ready = selector.select(0 if is_over else 1)
        if is_over and not ready:
            break
        for key, _ in ready:
            if not (data := os.read(key.fd, 1 << 16)):
                selector.unregister(key.fd)
            elif key.data:
                key.data.write(data)
                key.data.flush()
            else:
                said += data
        if not selector.get_map():
            break
    return int(said.split()[1]) if said.count(b"\n") == 2 else None
