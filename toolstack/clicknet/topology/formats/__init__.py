"""Other programs' formats. Each has a module here, which is imported only when it is used.

A module has `read(text, file) -> Draft | Base`, which raises InputError. It runs nothing and writes nothing.
GML and GraphML are known by their contents, and give a `graph.Graph` instead.
"""

import os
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
# Comments and keys such as `Creator`. The bound is on what `re` has to remember.
_BEFORE_GML_GRAPH = r'(?:\s+|#.*|\w+ +(?:"[^"]*"|[0-9.]+)){1,1000}'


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


def read_graph(text: str, path: str) -> Base | None:
    """The base in a GML or GraphML file, which is known by its contents or else by its suffix."""
    suffix = os.path.splitext(path)[1].lower()
    is_xml, is_gml = re.match(r"\s*<[?!\w]", text) is not None, _starts_as_gml(text)
    if not (is_xml or is_gml or suffix in (".gml", ".graphml")):
        return None
    from clicknet.topology.formats.gml import read_gml
    from clicknet.topology.formats.graph import base_from_graph
    from clicknet.topology.formats.graphml import read_graphml

    read = read_graphml if is_xml or (suffix == ".graphml" and not is_gml) else read_gml
    return base_from_graph(read(text, path), path)


def _starts_as_gml(text: str) -> bool:
    heading, at = re.compile(_BEFORE_GML_GRAPH), 0
    while match := heading.match(text, at):
        at = match.end()
    return re.compile(r"(?i)graph\s*\[").match(text, at) is not None


def read_topohub(source: str, named_at: Place) -> Draft | Base:
    found: Draft | Base = import_module(f"{__name__}.topohub").read(source[len(TOPOHUB) :], named_at)
    return found
