"""Runs COMMAND in dom0 of an emulated Xen machine, and passes on its output and exit status."""

import argparse
import signal
import sys
import tempfile
from pathlib import Path

from xen_lab import LabUnavailable, dom0, machine, overlay

# As `env` and `timeout` do, when it is they that fail and not the command.
UNAVAILABLE = 125


def parse() -> argparse.Namespace:
    parser = argparse.ArgumentParser("scripts/xen-lab", description=__doc__, allow_abbrev=False)
    parser.add_argument(
        "--copy",
        metavar="PATH",
        type=Path,
        action="append",
        default=[],
        help="put a file or folder in the working directory, under its base name",
    )
    parser.add_argument("--prepare", action="store_true", help="only build the machine, if need be")
    parser.add_argument("command", metavar="COMMAND", nargs="*", help="after --")
    options = parser.parse_args()
    if not options.command and not options.prepare:
        parser.error("give a command, as in: scripts/xen-lab -- xl info")
    names = [overlay.base_name(path) for path in options.copy]
    for path, name in zip(options.copy, names, strict=True):
        if not path.exists():
            parser.error(f"cannot copy {path}: there is no such file")
        if names.count(name) > 1:
            parser.error(f"cannot copy {path}: another path is also named {name}")
    return options


def main() -> int:
    options = parse()
    # As an exception, so that the machine and its files go too.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    try:
        system = dom0.prepare()
        if options.prepare:
            return 0
        with tempfile.TemporaryDirectory(prefix="clicknet-xen-lab-") as scratch:
            initramfs = overlay.pack(system, Path(scratch), options.copy, options.command)
            return machine.run(system, initramfs, Path(scratch))
    except (LabUnavailable, OSError) as error:
        print(f"xen-lab: {error}", file=sys.stderr)
        return UNAVAILABLE
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


sys.exit(main())
