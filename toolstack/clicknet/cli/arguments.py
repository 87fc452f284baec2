"""The commands and their flags."""

import argparse
from collections.abc import Sequence

from clicknet.cli import commands
from clicknet.cli.faults import Command
from clicknet.lab import BACKENDS, CLOCKS
from clicknet.xen.guests import BUILDERS

_TRAFFIC_FLAGS = {
    "count": ("N", "how many packets; for traceroute, how many for each hop"),
    "interval": ("TIME", "the time between them (default 100ms)"),
    "size": ("BYTES", "of the Ethernet frame, with its checksum"),
    "ttl": ("N", "the time to live (default 255)"),
    "rate": ("RATE", "such as 1Gbit or 10kpps (default max: as fast as the lab carries without loss)"),
    "duration": ("TIME", "how long to send (default 1s)"),
    "port": ("N", "the destination port (default 5001)"),
    "flows": ("N", "how many source ports (default 1)"),
    "payload": ("TEXT", "text for each packet to carry"),
    "timeout": ("TIME", "fail if it is still going after this long"),
}
# Xen reserves the ids above this.
_MOST_DOMAINS = 0x7FEF
_PING_KEYS = ("count", "interval", "size", "ttl")
_UDP_KEYS = ("rate", "size", "duration", "count", "port", "ttl", "flows", "payload")


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes as long as starting a lab."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"clicknet {commands.version()}")
        parser.exit()


def parse(arguments: Sequence[str] | None) -> argparse.Namespace:
    # Without abbreviations, a new flag can never make a user's script ambiguous.
    parser = argparse.ArgumentParser(
        "clicknet",
        description="A network emulator in which every node is a Click router.",
        epilog="Try: clicknet run chain,3",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)

    def add(name: str, command: Command, summary: str, on_lab: bool = True) -> argparse.ArgumentParser:
        subparser = subparsers.add_parser(name, help=summary, description=summary, allow_abbrev=False)
        subparser.set_defaults(command=command)
        subparser.add_argument("--json", action="store_true", help="print JSON")
        if on_lab:
            subparser.add_argument("--lab", metavar="NAME", help="which lab, if several are up")
        return subparser

    run = _with_topology(
        add("run", commands.run, "start a lab, play its traffic, report, and take it down", False)
    )
    run.add_argument("--out", metavar="DIR", help="also write result.json and nodes.log there")
    up = _with_topology(add("up", commands.up, "start a lab, and leave it running", False))
    up.add_argument("--name", help="the lab's name (default: the topology's)")
    _with_topology(add("check", commands.check, "validate a topology and its Click configurations", False))
    add("down", commands.down, "take a lab down").add_argument("name", nargs="?", help="the same as --lab")
    add("ls", commands.ls, "list the labs that are up", False)
    add("show", commands.show, "list a lab's nodes, addresses and links")
    add("stats", commands.stats, "print what the links have carried, and the drops")
    add("logs", commands.logs, "print what nodes have logged").add_argument("node", nargs="?")

    _with_traffic(add("ping", commands.play, "ping one node from another"), "ping", _PING_KEYS)
    _with_traffic(
        add("pingall", commands.play, "ping every host and router from every other"), "pingall", ("size",)
    )
    _with_traffic(
        add("traceroute", commands.play, "list the hops from one node to another"), "traceroute", _PING_KEYS
    )
    _with_traffic(
        add("perf", commands.play, "send UDP, and measure rate, loss and latency"), "udp", _UDP_KEYS
    )

    config = add("config", commands.config, "print a node's Click configuration")
    config.add_argument("node")
    config.add_argument("--xl", action="store_true", help="print its configuration for Xen's xl instead")
    load = add("load", commands.load, "replace a node's Click configuration while it runs")
    load.add_argument("node")
    load.add_argument("file", help="the new configuration; if it is faulty, the old one runs on")
    read = add("read", commands.read, "read a Click handler")
    write = add("write", commands.write, "write a Click handler")
    for subparser in (read, write):
        subparser.add_argument("node")
        subparser.add_argument("handler", help="ELEMENT.HANDLER; reading `list` gives the elements")
        subparser.add_argument("value", nargs="*", help="what to write, or a parameter of what is read")
    pool = add("pool", commands.pool, "keep blank Xen guests booted, for labs to start from", False)
    pool.add_argument("size", metavar="N", type=_count, help="how many; 0 removes them")
    elements = add("elements", commands.elements, "list the element classes, or print one's manual", False)
    elements.add_argument("name", nargs="?", help="a class, such as IPFilter")
    build = add("build", commands.build, "build the fabric and the unikernel with your own elements", False)
    build.add_argument("crate", help="the folder of a Rust crate that has CLASSES")
    build.add_argument("--debug", action="store_true", help="build the fabric for a debugger")
    build.add_argument("--no-image", action="store_true", help="leave out the unikernel")
    subparsers.add_parser("click", help="run one Click configuration on its own, with Click's flags")
    add("doctor", commands.doctor, "say what this machine can do", False)
    return parser.parse_args(arguments)


def _with_topology(parser: argparse.ArgumentParser) -> argparse.ArgumentParser:
    parser.add_argument(
        "topology", help="a topology file, a GraphML or GML file, or a generator such as tree,3,2"
    )
    parser.add_argument("--backend", type=str.lower, choices=BACKENDS, default="local")
    parser.add_argument(
        "--builder",
        type=str.lower,
        choices=BUILDERS,
        help="what makes Xen guests (default: direct, or else xl)",
    )
    parser.add_argument("--clock", type=str.lower, choices=CLOCKS, default="real")
    parser.add_argument("--seed", metavar="N", type=int, help="fixes every random choice")
    parser.add_argument(
        "--set",
        metavar="NAME=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="override a parameter",
    )
    parser.add_argument(
        "--threads", metavar="N", type=_positive, help="the most worker threads; a lab uses one"
    )
    return parser


def _with_traffic(parser: argparse.ArgumentParser, traffic_type: str, keys: Sequence[str]) -> None:
    keys = (*keys, "timeout")
    parser.set_defaults(type=traffic_type, keys=keys, source=None, to=None)
    if traffic_type != "pingall":
        parser.add_argument("source", metavar="FROM", help="a node")
        parser.add_argument("to", metavar="TO", help="a node or an address")
    for key in keys:
        metavar, description = _TRAFFIC_FLAGS[key]
        parser.add_argument(f"--{key}", metavar=metavar, help=description)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _count(text: str) -> int:
    if not text.isdecimal() or int(text) > _MOST_DOMAINS:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number from 0 to {_MOST_DOMAINS}")
    return int(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)
