"""Builds the hypervisor, kernel and files of dom0 from this machine's Debian release, once."""

import fcntl
import gzip
import hashlib
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

from clicknet.xen.direct import cache_folder
from xen_lab import LabUnavailable, host

_PACKAGES = (
    *("xenstore-utils", "busybox-static", "bash", "coreutils", "util-linux", "kmod", "iproute2", "grep"),
    *("sed", "mawk", "perl-base", "python3", "python3-yaml", "python3-pytest", "libgcc-s1", "libstdc++6"),
    "python3-numpy",
)
_MODULES = (
    *("xen-evtchn", "xen-gntdev", "xen-gntalloc", "xen-privcmd", "xenfs", "xen-netback"),
    *("virtio_pci", "virtio_console", "bridge", "tun", "veth"),
)
_UNUSED = ("usr/share/doc", "usr/share/man", "usr/share/locale", "usr/share/info", "var/cache", "var/lib/apt")


class System(NamedTuple):
    folder: Path

    @property
    def xen_version(self) -> str:
        return (self.folder / "version").read_text()


def prepare() -> System:
    host.install_tools()
    recipe = b"".join(Path(path).read_bytes() for path in (__file__, host.__file__, "/etc/os-release"))
    cache = Path(cache_folder(), "xen-lab")
    folder = cache / hashlib.sha256(recipe).hexdigest()[:16]
    cache.mkdir(parents=True, exist_ok=True)
    with open(cache / "lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            print(f"xen-lab: building dom0 in {folder}; this takes a minute, once", file=sys.stderr)
            with tempfile.TemporaryDirectory(dir=cache) as scratch:
                _build(Path(scratch)).rename(folder)
    return System(folder)


def _build(scratch: Path) -> Path:
    built, root, boot = scratch / "built", scratch / "root", scratch / "boot"
    built.mkdir()
    if os.geteuid() == 0:
        host.call("apt-get", "update")
    hypervisor = _dependency("xen-system-amd64", r"xen-hypervisor-[\d.]+-amd64")
    version = hypervisor.split("-")[2]
    # Unpacked and never installed, which would change this machine's boot loader.
    host.call("apt-get", "download", hypervisor, _dependency("linux-image-amd64", r"linux-\S+"), cwd=scratch)
    for package in scratch.glob("*.deb"):
        host.call("dpkg-deb", "--extract", package, boot)
    (built / "xen").write_bytes(gzip.decompress(next(boot.glob("boot/xen-*.gz")).read_bytes()))
    shutil.copy(next(boot.glob("boot/vmlinuz-*")), built / "vmlinuz")
    (built / "version").write_text(version)

    _extract(root, [f"xen-utils-{version}", *_PACKAGES])
    _copy_modules(boot, root)
    for folder in _UNUSED:
        shutil.rmtree(root / folder, ignore_errors=True)
    # NumPy's own tests would only slow the boot.
    for tests in list(root.glob("usr/lib/python3/dist-packages/numpy/**/tests")):
        shutil.rmtree(tests, ignore_errors=True)
    for folder in ("proc", "sys", "dev", "run", "tmp", "root", "var/log/xen", "var/lib/xen"):
        (root / folder).mkdir(parents=True, exist_ok=True)
    host.compile_python(root, "usr/lib")
    with open(built / "files.cpio", "wb") as archive:
        host.append_archive(root, archive)
    return built


def _dependency(package: str, pattern: str) -> str:
    found = re.search(rf"Depends: ({pattern})", host.call("apt-cache", "depends", package))
    if not found:
        raise LabUnavailable(f"apt knows no {package}; the lab needs Debian on amd64, after `apt-get update`")
    return found[1]


def _extract(root: Path, packages: list[str]) -> None:
    """From the sources of this machine that have the C library, which are Debian's own."""
    sources = re.findall(r"\| (\S+) (\S+)/main amd64 Packages", host.call("apt-cache", "madison", "libc6"))
    lines = [f"deb {address} {suite} main" for address, suite in dict.fromkeys(sources)]
    proxies = re.findall(r"(?m)^Acquire::https?::Proxy.*", host.call("apt-config", "dump"))
    flags = [f"--include={','.join(packages)}", *(f"--aptopt={proxy}" for proxy in proxies)]
    mode = "--mode=root" if os.geteuid() == 0 else "--mode=chrootless"
    host.call("mmdebstrap", "--variant=extract", mode, *flags, "", root, *lines)


def _copy_modules(boot: Path, root: Path) -> None:
    (modules,) = boot.glob("lib/modules/*")
    host.call("/sbin/depmod", "--basedir", boot, modules.name)
    listing = host.call("/sbin/modprobe", "-d", boot, "-S", modules.name, "--show-depends", "-a", *_MODULES)
    for path in {*map(Path, re.findall(r"insmod (\S+)", listing)), *modules.glob("modules.*")}:
        copy = root / path.relative_to(boot)
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, copy)
