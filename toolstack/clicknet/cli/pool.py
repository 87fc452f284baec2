"""`clicknet pool`."""

from argparse import Namespace

from clicknet.cli.common import print_report
from clicknet.xen.pool import resize


def pool(options: Namespace) -> int:
    resize(options.size)
    return print_report(options, {"pool": options.size}, lambda _: f"guests in the pool: {options.size:,}")
