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
    "size": ("BYTES", "of the Ethernet frame, with its checksum; for UDP also imix"),
    "ttl": ("N", "the time to live (default 255)"),
    "rate": ("RATE", "such as 1Gbit or 10kpps (default max: as fast as the lab carries without loss)"),
    "duration": ("TIME", "how long to send (default 1s)"),
    "port": ("N", "the destination port (default 5001)"),
    "flows": ("N", "how many source ports (default 1)"),
    "payload": ("TEXT", "text for each packet to carry"),
    "pattern": ("NAME", "constant (the default) or poisson"),
    "on": ("TIME", "how long to send between pauses"),
    "off": ("TIME", "how long to pause"),
    "bytes": ("SIZE", "with --tcp: how much to send, such as 10MB"),
    "congestion": ("NAME", "with --tcp: cubic (the default) or reno"),
    "window": ("SIZE", "with --tcp: the most that may be in flight (default 4MiB)"),
    "sizes": ("N,N,...", "with --rfc2544: the frame sizes (default 64 to 1518)"),
    "trial": ("TIME", "with --rfc2544: how long each trial sends (default 2s)"),
    "tolerance": ("PERCENT", "with --rfc2544: the loss that a trial may have (default 0)"),
    "bidirectional": ("", "with --rfc2544: send both ways at once"),
    "ipv6": ("", "use IPv6"),
    "timeout": ("TIME", "fail if it is still going after this long"),
}
# Xen reserves the ids above this.
_MOST_DOMAINS = 0x7FEF
_PING_KEYS = ("count", "interval", "size", "ttl")
_PERF_KEYS = (
    *("rate", "size", "duration", "count", "port", "ttl", "flows", "payload", "pattern", "on", "off"),
    *("bytes", "congestion", "window", "sizes", "trial", "tolerance", "bidirectional"),
)


class _Version(argparse.Action):
    """Looks the version up only when asked, since that takes as long as starting a lab."""

    def __call__(self, parser: argparse.ArgumentParser, *_: object, **__: object) -> None:
        print(f"clicknet {commands.version()}")
        parser.exit()


def parse(arguments: Sequence[str]) -> argparse.Namespace:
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
    run.add_argument("--out", metavar="DIR", help="also write the result, the log and time series there")
    run.add_argument("--interval", metavar="TIME", default="100ms", help="of the time series (default 100ms)")
    sweep = _with_topology(
        add(
            "sweep", commands.sweep, "run each combination of parameters and seeds, and write one CSV", False
        ),
        True,
    )
    sweep.add_argument(
        "--out", metavar="PATH", help="a .csv file, or a folder for sweep.csv (default: standard output)"
    )
    sweep.add_argument(
        "--jobs",
        metavar="N",
        type=_positive,
        help="runs at a time (default: one for each core, or one on the real clock)",
    )
    up = _with_topology(add("up", commands.up, "start a lab, and leave it running", False))
    up.add_argument("--name", help="the lab's name (default: the topology's)")
    _with_topology(add("check", commands.check, "validate a topology and its Click configurations", False))
    add("down", commands.down, "take a lab down").add_argument("name", nargs="?", help="the same as --lab")
    add("ls", commands.ls, "list the labs that are up", False)
    add("show", commands.show, "list a lab's nodes, addresses and links")
    add(
        "stats", commands.stats, "print what the links have carried, the drops, and the nodes' processor time"
    )
    add("logs", commands.logs, "print what nodes have logged").add_argument("node", nargs="?")

    _with_traffic(add("ping", commands.play, "ping one node from another"), "ping", _PING_KEYS)
    _with_traffic(
        add("pingall", commands.play, "ping every host and router from every other"), "pingall", ("size",)
    )
    _with_traffic(
        add("traceroute", commands.play, "list the hops from one node to another"), "traceroute", _PING_KEYS
    )
    perf = add("perf", commands.play, "send UDP or TCP, and measure rate, loss and latency")
    _with_traffic(perf, "udp", _PERF_KEYS)
    types = perf.add_mutually_exclusive_group()
    types.add_argument(
        "--tcp", dest="type", action="store_const", const="tcp", default="udp", help="send TCP"
    )
    types.add_argument(
        "--rfc2544",
        dest="type",
        action="store_const",
        const="rfc2544",
        default="udp",
        help="search for the highest rate without loss",
    )

    link = add("link", commands.link, "change a link's settings or its state")
    link.usage = "%(prog)s [--json] [--lab NAME] (A B | NAME) KEY=VALUE..."
    link.add_argument(
        "words", nargs="+", metavar="A B KEY=VALUE", help="as in: r1 r2 delay=5ms reverse.loss=1%% state=up"
    )
    node = add("node", commands.node, "stop or start a node")
    node.add_argument("node")
    node.add_argument("action", type=str.lower, choices=("stop", "start", "restart"))
    apply = add("apply", commands.apply, "add, remove and change nodes and links to match a topology")
    _with_source(apply, "NAME=VALUE", "override a parameter")
    apply.add_argument("--dry-run", action="store_true", help="only say what would change")
    capture = add("capture", commands.capture, "write the frames of an interface or a link as pcap")
    capture.add_argument("where", help="an interface such as r1:eth0, or a link's name")
    capture.add_argument("-w", "--write", metavar="FILE", help="the file (default: standard output)")
    capture.add_argument("--duration", metavar="TIME", help="end after this long (default: at Ctrl-C)")

    execute = add("exec", commands.execute, "run a program, or a shell, on a host or a linux node")
    execute.usage = "%(prog)s [--json] [--lab NAME] NODE [-- COMMAND...]"
    execute.add_argument("node")
    execute.add_argument("words", nargs="*", metavar="COMMAND", help="with its arguments (default: a shell)")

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
    # argparse would take a further `--` out of a program's arguments.
    end = arguments.index("--") if list(arguments[:1]) == ["exec"] and "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    if end < len(arguments):
        options.words = [*options.words, *arguments[end + 1 :]]
    return options


def _with_source(parser: argparse.ArgumentParser, assignment: str, meaning: str) -> None:
    parser.add_argument(
        "topology", help="a topology file, a GraphML or GML file, or a generator such as tree,3,2"
    )
    parser.add_argument(
        "--set", metavar=assignment, type=_assignment, action="append", default=[], help=meaning
    )


def _with_topology(parser: argparse.ArgumentParser, is_sweep: bool = False) -> argparse.ArgumentParser:
    if is_sweep:
        _with_source(parser, "NAME=A,B,C", "the values of a parameter")
        parser.add_argument("--seed", metavar="1..10", help="the seeds (default: the file's)")
    else:
        _with_source(parser, "NAME=VALUE", "override a parameter")
        parser.add_argument("--seed", metavar="N", type=int, help="fixes every random choice")
    parser.add_argument("--backend", type=str.lower, choices=BACKENDS, default="local")
    parser.add_argument(
        "--builder",
        type=str.lower,
        choices=BUILDERS,
        help="what makes Xen guests (default: direct, or else xl)",
    )
    parser.add_argument("--clock", type=str.lower, choices=CLOCKS, default="virtual" if is_sweep else "real")
    parser.add_argument(
        "--threads", metavar="N", type=_positive, help="the most worker threads; a lab uses one"
    )
    return parser


def _with_traffic(parser: argparse.ArgumentParser, traffic_type: str, keys: Sequence[str]) -> None:
    keys = (*keys, "ipv6", "timeout")
    parser.set_defaults(type=traffic_type, keys=keys, source=None, to=None)
    if traffic_type != "pingall":
        parser.add_argument("source", metavar="FROM", help="a node")
        parser.add_argument("to", metavar="TO", help="a node or an address")
    for key in keys:
        metavar, description = _TRAFFIC_FLAGS[key]
        if not metavar:
            parser.add_argument(f"--{key}", action="store_const", const=True, help=description)
        else:
            parse = (lambda text: text.split(",")) if key == "sizes" else str
            parser.add_argument(f"--{key}", metavar=metavar, type=parse, help=description)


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
