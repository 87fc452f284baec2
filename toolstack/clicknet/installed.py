"""Finds the programs that are installed with this package."""

import os
import sys
from collections.abc import Iterator
from importlib.machinery import EXTENSION_SUFFIXES

from clicknet.errors import LabError

# The folder that holds this package: PREFIX/lib/pythonX.Y/site-packages or, after `pip install --target`,
# PREFIX itself.
PACKAGES = os.path.dirname(os.path.dirname(os.path.abspath(__file__)))


def fabric() -> str:
    return _find("the program", "clicknetd", "CLICKNETD", os.X_OK)


def image() -> str:
    """The unikernel, which every Xen guest boots."""
    return _find("the guests' image", "clicknet-minios", "CLICKNET_IMAGE", os.R_OK)


def preload() -> str:
    """The library that a host's programs preload. It is looked for only when one is started."""
    own = os.path.join(PACKAGES, "clicknet", f"_preload{EXTENSION_SUFFIXES[0]}")
    return os.path.abspath(os.environ.get("CLICKNET_PRELOAD") or own)


def _find(what: str, name: str, variable: str, access: int) -> str:
    for path in _candidates(name, variable):
        if os.path.isfile(path) and os.access(path, access):
            return path
    raise LabError(f"cannot find {what} {name}; install clicknet again, or correct {variable}")


def _candidates(name: str, variable: str) -> Iterator[str]:
    if given := os.environ.get(variable):
        yield os.path.abspath(given)
        return
    beside = (
        (f"{PACKAGES}/bin", f"{PACKAGES}/../../../bin") if "-packages" in PACKAGES else (f"{PACKAGES}/bin",)
    )
    for folder in (*beside, os.path.dirname(sys.executable), *os.get_exec_path()):
        yield os.path.abspath(os.path.join(folder, name))


def version() -> str:
    from importlib import metadata

    return metadata.version("clicknet")
