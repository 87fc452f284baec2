"""Other programs' formats. Each has a module here, which is imported only when it is used.

A module has `read(text, file) -> Draft | Base`, which raises InputError. It runs nothing and writes nothing.
"""

import re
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


def format_of(text: str, path: str) -> str | None:
    """The module that reads this file, if it is another program's."""
    for suffix, module in _MODULE_BY_SUFFIX.items():
        if path.lower().endswith(suffix):
            return module
    # containerlab takes a file of any name.
    return "containerlab" if re.search(r"(?m)^topology:", text) else None


def read_file(text: str, path: str, module: str) -> Draft | Base:
    found: Draft | Base = import_module(f"{__name__}.{module}").read(text, path)
    return found


def read_topohub(source: str, named_at: Place) -> Draft | Base:
    found: Draft | Base = import_module(f"{__name__}.topohub").read(source[len(TOPOHUB) :], named_at)
    return found
