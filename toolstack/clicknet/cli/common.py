"""What commands share: reading their options, and printing what they made."""

import json
import os
import sys
from argparse import Namespace
from collections.abc import Callable
from typing import Any

from clicknet.cli import status
from clicknet.destinations import naming_failures
from clicknet.errors import Problem
from clicknet.topology import Topology
from clicknet.topology.files import input_error, write_atomically


def load_topology(options: Namespace) -> Topology:
    """With `--set`, and `--seed` if the command has it. Warns of what the reader left out."""
    topology, problems = Topology._read(options.topology, dict(options.set))
    # For `with_click_faults`, which would otherwise have to read it again.
    options.contents = topology._contents
    problems.raise_any()
    if getattr(options, "seed", None) is not None:
        topology.seed = options.seed
    warn_of_omissions(topology)
    return topology


def omissions(topology: Topology) -> list[str]:
    return [str(Problem(place, f"not carried over: {what}")) for place, what in topology.omissions]


def warn_of_omissions(topology: Topology) -> None:
    sys.stderr.writelines(f"{omission}\n" for omission in omissions(topology))


def lab_choices(options: Namespace) -> dict[str, Any]:
    return {key: getattr(options, key) for key in ("backend", "clock", "builder", "threads")}


def print_report(options: Namespace, report: Any, describe: Callable[[Any], str]) -> int:
    """As JSON with `--json`, and otherwise as `describe` words it."""
    text = json.dumps(report, indent=2) if options.json else describe(report)
    if text:
        print(text.removesuffix("\n"))
    return status.SUCCESS


def protect_topology(options: Namespace) -> None:
    """Raises InputError if `--output` would replace the file that is read."""
    output = options.output
    if output not in (None, "-") and os.path.realpath(output) == os.path.realpath(options.topology):
        raise input_error(output, 0, "this is the topology that is read; write to another file")


def write_output(path: str | None, text: str) -> int:
    """Writes a document, in UTF-8 whatever the locale, to a file or else to standard output."""
    if path is None or path == "-":
        sys.stdout.buffer.write(text.encode())
        return status.SUCCESS
    with naming_failures(path):
        # Such as /dev/null or a pipe, which cannot be replaced; or a folder, which is then refused.
        if path.endswith("/") or (os.path.exists(path) and not os.path.isfile(path)):
            with open(path, "w", encoding="utf-8") as file:
                file.write(text)
        else:
            write_atomically(path, text)
    return status.SUCCESS
