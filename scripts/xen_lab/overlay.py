"""Adds this checkout's clicknet, the user's files and the command to dom0's files."""

import os
import shlex
import shutil
from importlib import metadata
from pathlib import Path

import tabulate

import clicknet
from clicknet import installed
from clicknet.errors import LabError
from clicknet.xen import direct
from xen_lab import LabUnavailable, host
from xen_lab.dom0 import System

_PACKAGES = "usr/lib/python3/dist-packages"
_COMMAND = "#!/usr/bin/python3\nimport sys\nfrom clicknet.cli import main\nsys.exit(main())\n"


def base_name(path: Path) -> str:
    return os.path.basename(os.path.abspath(path))


def pack(system: System, scratch: Path, copies: list[Path], command: list[str]) -> Path:
    """The initramfs."""
    root = scratch / "root"
    for folder in ("usr/bin", "work", _PACKAGES):
        (root / folder).mkdir(parents=True)
    _add_clicknet(root, system.xen_version)
    for path in copies:
        if path.is_dir():
            shutil.copytree(path, root / "work" / base_name(path), ignore=_dangling)
        else:
            shutil.copy(path, root / "work" / base_name(path))
    shutil.copy(Path(__file__).with_name("init"), root / "init")
    (root / "command").write_bytes(os.fsencode(f"exec -- {shlex.join(command)}\n"))

    initramfs = Path(shutil.copy(system.folder / "files.cpio", scratch / "initramfs"))
    with open(initramfs, "ab") as archive:
        host.append_archive(root, archive)
    return initramfs


def _dangling(folder: str, names: list[str]) -> list[str]:
    """`copytree`'s own option would take relative links for dangling."""
    return [name for name in names if not Path(folder, name).exists()]


def _add_clicknet(root: Path, xen_version: str) -> None:
    for package in (clicknet, tabulate):
        source = Path(package.__path__[0])
        shutil.copytree(source, root / _PACKAGES / source.name, ignore=shutil.ignore_patterns("__pycache__"))
    host.compile_python(root, _PACKAGES)
    (root / _PACKAGES / "clicknet.dist-info").mkdir()
    about = f"Metadata-Version: 2.1\nName: clicknet\nVersion: {metadata.version('clicknet')}\n"
    (root / _PACKAGES / "clicknet.dist-info" / "METADATA").write_text(about)
    (root / "usr/bin/clicknet").write_text(_COMMAND)
    (root / "usr/bin/clicknet").chmod(0o755)
    (root / "etc/xen/scripts").mkdir(parents=True)
    shutil.copy(Path(__file__).parents[2] / "toolstack/vif-vale", root / "etc/xen/scripts")
    try:
        shutil.copy(installed.fabric(), root / "usr/bin/clicknetd")
        shutil.copy(installed.image(), root / "usr/bin/clicknet-minios")
        # dom0 has no compiler, so the direct builder goes where it would be cached.
        (root / "root/.cache/clicknet").mkdir(parents=True)
        shutil.copy(direct.compiled(xen_version), root / "root/.cache/clicknet")
    except LabError as error:
        raise LabUnavailable(error) from None
