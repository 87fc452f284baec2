"""The commands and their flags."""

import argparse
from collections.abc import Callable, Sequence
from functools import partial
from importlib import import_module
from typing import NamedTuple

from clicknet import installed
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
        print(f"clicknet {installed.version()}")
        parser.exit()


_Parser = argparse.ArgumentParser
# argparse makes a formatter to check each argument. Without a width, that imports much to find the
# terminal's.
_WHILE_BUILDING = partial(argparse.HelpFormatter, width=80)


class _Entry(NamedTuple):
    # `module:function` in this package. It is imported on use, and returns the exit status.
    function: str
    summary: str
    add_arguments: Callable[[_Parser], object] = lambda _: None
    is_on_lab: bool = True
    has_json: bool = True


def parse(arguments: Sequence[str]) -> argparse.Namespace:
    # Without abbreviations, a new flag can never make a user's script ambiguous.
    parser = _Parser(
        "clicknet",
        description="A network emulator in which every node is a Click router.",
        epilog="Try: clicknet run chain,3",
        allow_abbrev=False,
        formatter_class=_WHILE_BUILDING,
    )
    parser.add_argument("--version", action=_Version, nargs=0, help="print the version")
    subparsers = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    # Describing all commands takes as long as planning 500 nodes, so only help and errors pay for it.
    for name in arguments[:1] if arguments and arguments[0] in _COMMANDS else _COMMANDS:
        function, summary, add_arguments, is_on_lab, has_json = _COMMANDS[name]
        subparser = subparsers.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, formatter_class=_WHILE_BUILDING
        )
        subparser.set_defaults(command=partial(_call, function))
        if has_json:
            subparser.add_argument("--json", action="store_true", help="print JSON")
        if is_on_lab:
            subparser.add_argument("--lab", metavar="NAME", help="which lab, if several are up")
        add_arguments(subparser)
    for built in (parser, *subparsers.choices.values()):
        built.formatter_class = argparse.HelpFormatter
    # argparse would take a further `--` out of a program's arguments.
    end = arguments.index("--") if list(arguments[:1]) == ["exec"] and "--" in arguments else len(arguments)
    options = parser.parse_args(arguments[:end])
    if end < len(arguments):
        options.words = [*options.words, *arguments[end + 1 :]]
    return options


def _call(function: str, options: argparse.Namespace) -> int:
    module, name = function.split(":")
    exit_status: int = getattr(import_module(f"clicknet.cli.{module}"), name)(options)
    return exit_status


def _run(parser: _Parser) -> None:
    _with_topology(parser)
    parser.add_argument("--out", metavar="DIR", help="also write the result, the log and time series there")
    parser.add_argument(
        "--interval", metavar="TIME", default="100ms", help="of the time series (default 100ms)"
    )


def _sweep(parser: _Parser) -> None:
    _with_topology(parser, is_sweep=True)
    parser.add_argument(
        "--out", metavar="PATH", help="a .csv file, or a folder for sweep.csv (default: standard output)"
    )
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=_positive,
        help="runs at a time (default: one for each core, or one on the real clock)",
    )


def _up(parser: _Parser) -> None:
    _with_topology(parser)
    parser.add_argument("--name", help="the lab's name (default: the topology's)")


def _perf(parser: _Parser) -> None:
    _with_traffic(parser, "udp", _PERF_KEYS)
    types = parser.add_mutually_exclusive_group()
    for name, meaning in {"tcp": "send TCP", "rfc2544": "search for the highest rate without loss"}.items():
        types.add_argument(
            f"--{name}", dest="type", action="store_const", const=name, default="udp", help=meaning
        )


def _link(parser: _Parser) -> None:
    parser.usage = "%(prog)s [--json] [--lab NAME] (A B | NAME) KEY=VALUE..."
    parser.add_argument(
        "words", nargs="+", metavar="A B KEY=VALUE", help="as in: r1 r2 delay=5ms reverse.loss=1%% state=up"
    )


def _node(parser: _Parser) -> None:
    parser.add_argument("node")
    parser.add_argument("action", type=str.lower, choices=("stop", "start", "restart"))


def _apply(parser: _Parser) -> None:
    _with_source(parser)
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def _convert(parser: _Parser) -> None:
    _with_source(parser)
    _with_output(parser)


def _graph(parser: _Parser) -> None:
    _with_source(parser)
    parser.add_argument("--node", help="draw this node's Click graph instead")
    parser.add_argument(
        "--format", type=str.lower, choices=("svg", "dot"), help="default: as the file's name ends, or svg"
    )
    _with_output(parser)


def _web(parser: _Parser) -> None:
    parser.add_argument("--port", metavar="N", type=_port, default=0, help="default: any free one")
    parser.add_argument("--open", action="store_true", help="open the page in a browser")


def _capture(parser: _Parser) -> None:
    parser.add_argument("where", help="an interface such as r1:eth0, or a link's name")
    parser.add_argument("-w", "--write", metavar="FILE", help="the file (default: standard output)")
    parser.add_argument("--duration", metavar="TIME", help="end after this long (default: at Ctrl-C)")


def _execute(parser: _Parser) -> None:
    parser.usage = "%(prog)s [--json] [--lab NAME] NODE [-- COMMAND...]"
    parser.add_argument("node")
    parser.add_argument("words", nargs="*", metavar="COMMAND", help="with its arguments (default: a shell)")


def _config(parser: _Parser) -> None:
    parser.add_argument("node")
    parser.add_argument("--xl", action="store_true", help="print its configuration for Xen's xl instead")


def _load(parser: _Parser) -> None:
    parser.add_argument("node")
    parser.add_argument("file", help="the new configuration; if it is faulty, the old one runs on")


def _handler(parser: _Parser) -> None:
    parser.add_argument("node")
    parser.add_argument("handler", help="ELEMENT.HANDLER; reading `list` gives the elements")
    parser.add_argument("value", nargs="*", help="what to write, or a parameter of what is read")


def _pool(parser: _Parser) -> None:
    parser.add_argument("size", metavar="N", type=_count, help="how many; 0 removes them")


def _build(parser: _Parser) -> None:
    parser.add_argument("crate", help="the folder of a Rust crate that has CLASSES")
    parser.add_argument("--debug", action="store_true", help="build the fabric for a debugger")
    parser.add_argument("--no-image", action="store_true", help="leave out the unikernel")


def _optional(name: str, meaning: str | None = None) -> Callable[[_Parser], object]:
    return lambda parser: parser.add_argument(name, nargs="?", help=meaning)


def _traffic(traffic_type: str, keys: Sequence[str]) -> Callable[[_Parser], object]:
    return lambda parser: _with_traffic(parser, traffic_type, keys)


def _with_source(
    parser: _Parser, assignment: str = "NAME=VALUE", meaning: str = "override a parameter"
) -> None:
    parser.add_argument(
        "topology",
        help="a topology file; a GraphML, GML, DOT, IMUNES .imn, containerlab .clab.yml or ns-2 .tcl file; "
        "topohub:NAME; or a generator such as tree,3,2",
    )
    parser.add_argument(
        "--set", metavar=assignment, type=_assignment, action="append", default=[], help=meaning
    )


def _with_output(parser: _Parser) -> None:
    parser.add_argument("-o", "--output", metavar="FILE", help="default: standard output")


def _with_topology(parser: _Parser, is_sweep: bool = False) -> None:
    if is_sweep:
        _with_source(parser, "NAME=A,B,C", "the values of a parameter")
        parser.add_argument("--seed", metavar="1..10", help="the seeds (default: the file's)")
    else:
        _with_source(parser)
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
        "--threads",
        metavar="N",
        type=_positive,
        help="the most worker threads (default: one for each core, up to 8)",
    )


def _with_traffic(parser: _Parser, traffic_type: str, keys: Sequence[str]) -> None:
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


def _port(text: str) -> int:
    if not text.isdecimal() or int(text) > 65535:
        raise argparse.ArgumentTypeError(f"{text!r} is not a port from 0 to 65535")
    return int(text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise argparse.ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


_COMMANDS = {
    "run": _Entry("starting:run", "start a lab, play its traffic, report, and take it down", _run, False),
    "sweep": _Entry(
        "commands:sweep", "run each combination of parameters and seeds, and write one CSV", _sweep, False
    ),
    "up": _Entry("starting:up", "start a lab, and leave it running", _up, False),
    "check": _Entry(
        "starting:check", "validate a topology and its Click configurations", _with_topology, False
    ),
    "convert": _Entry("convert:convert", "write any topology as a topology file", _convert, False, False),
    "graph": _Entry("graph:graph", "draw a topology, or a node's Click graph", _graph, False, False),
    "down": _Entry("labs:down", "take a lab down", _optional("name", "the same as --lab")),
    "ls": _Entry("labs:ls", "list the labs that are up", is_on_lab=False),
    "show": _Entry("labs:show", "list a lab's nodes, addresses and links"),
    "stats": _Entry(
        "labs:stats", "print what the links have carried, the drops, and the nodes' processor time"
    ),
    "web": _Entry("web:web", "serve a live page for a lab", _web, has_json=False),
    "logs": _Entry("labs:logs", "print what nodes have logged", _optional("node")),
    "ping": _Entry("traffic:play", "ping one node from another", _traffic("ping", _PING_KEYS)),
    "pingall": _Entry(
        "traffic:play", "ping every host and router from every other", _traffic("pingall", ("size",))
    ),
    "traceroute": _Entry(
        "traffic:play", "list the hops from one node to another", _traffic("traceroute", _PING_KEYS)
    ),
    "perf": _Entry("traffic:play", "send UDP or TCP, and measure rate, loss and latency", _perf),
    "link": _Entry("changes:link", "change a link's settings or its state", _link),
    "node": _Entry("changes:node", "stop or start a node", _node),
    "apply": _Entry("changes:apply", "add, remove and change nodes and links to match a topology", _apply),
    "capture": _Entry("commands:capture", "write the frames of an interface or a link as pcap", _capture),
    "exec": _Entry("commands:execute", "run a program, or a shell, on a host or a linux node", _execute),
    "config": _Entry("labs:config", "print a node's Click configuration", _config),
    "load": _Entry("changes:load", "replace a node's Click configuration while it runs", _load),
    "read": _Entry("labs:read", "read a Click handler", _handler),
    "write": _Entry("changes:write", "write a Click handler", _handler),
    "pool": _Entry("pool:pool", "keep blank Xen guests booted, for labs to start from", _pool, False),
    "elements": _Entry(
        "reference:elements",
        "list the element classes, or print one's manual",
        _optional("name", "a class, such as IPFilter"),
        False,
    ),
    "build": _Entry(
        "build:build", "build the fabric and the unikernel with your own elements", _build, False
    ),
    "click": _Entry(
        "", "run one Click configuration on its own, with Click's flags", is_on_lab=False, has_json=False
    ),
    "doctor": _Entry("doctor:doctor", "say what this machine can do", is_on_lab=False),
}
