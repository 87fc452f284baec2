"""`clicknet convert`: any topology as a file of ours."""

import os
from argparse import Namespace

from clicknet.cli.common import load_topology, protect_topology, write_output
from clicknet.topology import files, writer


def convert(options: Namespace) -> int:
    protect_topology(options)
    output = None if options.output == "-" else options.output
    contents = load_topology(options)._contents
    folder = os.path.dirname(files.absolute(output or "output"))
    if options.json or (output or "").lower().endswith(".json"):
        return write_output(output, writer.to_json(contents, folder))
    return write_output(output, writer.omissions_as_comments(contents) + writer.to_yaml(contents, folder))
