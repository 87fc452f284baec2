"""Other programs' formats. Each has a module here, which is imported only when it is used.

A module has `read(text, file) -> Draft | Base`, which raises InputError. It runs nothing and writes nothing.
"""

from importlib import import_module

from clicknet.errors import Place
from clicknet.topology.base import Base
from clicknet.topology.draft import Draft

_MODULE_BY_SUFFIX = {
    ".imn": "imunes",
    ".clab.yml": "containerlab",
    ".clab.yaml": "containerlab",
    ".tcl": "ns2",
    ".ns": "ns2",
    ".dot": "dot",
    ".gv": "dot",
}
TOPOHUB = "topohub:"


def suffix_of(path: str) -> str | None:
    """The suffix that marks `path` as another program's file."""
    return next((suffix for suffix in _MODULE_BY_SUFFIX if path.lower().endswith(suffix)), None)


def read_file(text: str, path: str, suffix: str) -> Draft | Base:
    found: Draft | Base = import_module(f"{__name__}.{_MODULE_BY_SUFFIX[suffix]}").read(text, path)
    return found


def read_topohub(source: str, named_at: Place) -> Draft | Base:
    found: Draft | Base = import_module(f"{__name__}.topohub").read(source[len(TOPOHUB) :], named_at)
    return found
