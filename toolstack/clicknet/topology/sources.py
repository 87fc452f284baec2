"""Finds what a user names as a topology or a base: a generator, a network of TopoHub, or a file."""

import os
import re

from clicknet.errors import InputError, Place
from clicknet.topology import files, formats
from clicknet.topology.base import Base
from clicknet.topology.draft import Draft
from clicknet.topology.generators import GENERATORS, generate, is_generator
from clicknet.topology.reader import Problems


def open_source(source: str, folder: str, named_at: Place, may_be_generator: bool) -> Base | Draft | str:
    """The base that `source` stands for, or the text of a file that is no GML or GraphML."""
    path = os.path.join(folder, source)
    may_be_generator = may_be_generator and not os.path.isfile(path)
    if may_be_generator and is_generator(source):
        return generate(source, named_at)
    if may_be_generator and source.lower().startswith(formats.TOPOHUB):
        return formats.read_topohub(source, named_at)
    try:
        text = files.read_text(path)
        files.check_length(text)
    except ValueError as error:
        problems = Problems()
        if may_be_generator and re.fullmatch(r"[A-Za-z_-]+\s*,[\s0-9,]*", source):
            problems.unknown(named_at, "generator", source.partition(",")[0], GENERATORS)
        elif named_at.file:
            problems.unreadable(named_at, path, error)
        else:
            problems.unreadable(Place(path), path, error, "this file" if path else None)
        raise InputError(problems) from None
    return formats.read_graph(text, path) or text
