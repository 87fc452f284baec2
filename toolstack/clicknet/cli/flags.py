"""The arguments and flags of the commands. Most functions add some to a parser."""

import re
from argparse import ArgumentParser, ArgumentTypeError
from collections.abc import Callable

from clicknet import units
from clicknet.lab import BACKENDS, CLOCKS
from clicknet.topology.traffic import DEFAULTS
from clicknet.xen.guests import BUILDERS

Flags = Callable[[ArgumentParser], object]

# A key of traffic, with what its flag takes and what it means. The JSON Schema has these words too.
TRAFFIC_KEYS = {
    "count": ("N", "how many packets; for traceroute, how many for each hop"),
    "interval": ("TIME", "the time between packets (default 100ms)"),
    "size": ("BYTES", "the size of the Ethernet frame, with its checksum; for UDP also imix"),
    "ttl": ("N", "the time to live (default 255)"),
    "rate": ("RATE", "such as 1Gbit or 10kpps (default max: as fast as the lab carries without loss)"),
    "duration": ("TIME", "how long to send (default 1s)"),
    "port": ("N", "the destination port (default 5001)"),
    "flows": ("N", "how many source ports (default 1)"),
    "payload": ("TEXT", "text for each packet to carry"),
    "pattern": ("NAME", "the gaps between packets: constant (the default) or poisson"),
    "on": ("TIME", "how long to send between pauses"),
    "off": ("TIME", "how long to pause"),
    "bytes": ("SIZE", "how much to send, such as 10MB"),
    "congestion": ("NAME", "the congestion control: cubic (the default) or reno"),
    "window": ("SIZE", "the most that may be in flight (default 4MiB)"),
    "sizes": ("N,N,...", "the frame sizes (default 64 to 1518)"),
    "trial": ("TIME", "how long each trial sends (default 2s)"),
    "tolerance": ("PERCENT", "the loss that a trial may have (default 0)"),
    "bidirectional": ("", "send both ways at once"),
    "ipv6": ("", "use IPv6"),
    "timeout": ("TIME", "fail if it is still going after this long"),
}
_OTHER_PERF_TYPES = {"tcp": "send TCP", "rfc2544": "search for the highest rate without loss"}
# Xen reserves the ids above this.
_MOST_DOMAINS = 0x7FEF
_LAST_PORT = 65_535


def own_keys(traffic_type: str) -> list[str]:
    return [setting.removesuffix("_ns") for setting in DEFAULTS[traffic_type]]


def json(parser: ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def lab(parser: ArgumentParser) -> None:
    parser.add_argument("--lab", metavar="NAME", help="which lab, if several are up")


def node(parser: ArgumentParser) -> None:
    parser.add_argument("node", help="a node's name")


def optional(name: str, meaning: str) -> Flags:
    return lambda parser: parser.add_argument(name, nargs="?", help=meaning)


def output(parser: ArgumentParser) -> None:
    parser.add_argument(
        "-o", "--output", metavar="FILE", type=_path, help="the file (default: standard output)"
    )


def topology(parser: ArgumentParser, is_sweep: bool = False) -> None:
    parser.add_argument(
        "topology",
        help="a topology file; a GraphML, GML, DOT, IMUNES .imn, containerlab .clab.yml or ns-2 .tcl file; "
        "topohub:NAME; or a generator such as tree,3,2",
    )
    parser.add_argument(
        "--set",
        metavar="NAME=A,B,C" if is_sweep else "NAME=VALUE",
        type=_assignment,
        action="append",
        default=[],
        help="the values of a parameter" if is_sweep else "override a parameter",
    )


def new_lab(parser: ArgumentParser, is_sweep: bool = False) -> None:
    topology(parser, is_sweep)
    if is_sweep:
        parser.add_argument("--seed", metavar="1..10", help="the seeds (default: the file's)")
    else:
        parser.add_argument("--seed", metavar="N", type=int, help="fixes every random choice")
    for flag, choices, default, meaning in (
        ("--backend", BACKENDS, "local", "where nodes run (default local)"),
        ("--builder", BUILDERS, None, "what makes Xen guests (default: direct, or else xl)"),
        (
            "--clock",
            CLOCKS,
            "virtual" if is_sweep else "real",
            "virtual repeats exactly (default %(default)s)",
        ),
    ):
        parser.add_argument(flag, type=str.lower, choices=choices, default=default, help=meaning)
    parser.add_argument(
        "--threads",
        metavar="N",
        type=_positive,
        help="the most worker threads (default: one for each core, up to 8)",
    )


def run(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--out",
        metavar="DIR",
        type=_path,
        help="also write report.html, the result, the log and time series there",
    )
    parser.add_argument(
        "--interval", metavar="TIME", type=_span, default="100ms", help="of the time series (default 100ms)"
    )


def sweep(parser: ArgumentParser) -> None:
    new_lab(parser, is_sweep=True)
    parser.add_argument(
        "--out", metavar="PATH", help="a .csv file, or a folder for sweep.csv (default: standard output)"
    )
    parser.add_argument(
        "--jobs",
        metavar="N",
        type=_positive,
        help="runs at a time (default: one for each core, or one on the real clock)",
    )


def up(parser: ArgumentParser) -> None:
    parser.add_argument("--name", help="the lab's name (default: the topology's)")


def graph(parser: ArgumentParser) -> None:
    parser.add_argument("--node", help="draw this node's Click graph instead")
    parser.add_argument(
        "--format", type=str.lower, choices=("svg", "dot"), help="default: as the file's name ends, or svg"
    )


def stats(parser: ArgumentParser) -> None:
    parser.add_argument("--watch", action="store_true", help="show rates, busiest first, until Ctrl-C")
    parser.add_argument("--interval", metavar="TIME", type=_seconds, help="with --watch (default 1s)")


def metrics(parser: ArgumentParser) -> None:
    outlets = parser.add_mutually_exclusive_group()
    outlets.add_argument(
        "--listen", metavar="[HOST:]PORT", type=_endpoint, help="serve Prometheus (default host: 127.0.0.1)"
    )
    outlets.add_argument(
        "--graphite",
        metavar="[HOST:]PORT",
        type=lambda text: text if text == "-" else _endpoint(text),
        help="keep sending Graphite's lines there; - is standard output",
    )
    tokens = parser.add_mutually_exclusive_group()
    tokens.add_argument(
        "--token-file",
        metavar="FILE",
        type=_path,
        help="with --listen: holds the bearer token, and is made if missing (default: print a new token)",
    )
    tokens.add_argument("--no-token", action="store_true", help="with --listen: let anyone read")
    parser.add_argument("--interval", metavar="TIME", type=_seconds, help="with --graphite (default 10s)")


def web(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--port", metavar="N", type=_up_to(_LAST_PORT), default=0, help="default: any free one"
    )
    parser.add_argument("--open", action="store_true", help="open the page in a browser")


def traffic(traffic_type: str) -> Flags:
    return lambda parser: _add_traffic(parser, traffic_type, ())


def perf(parser: ArgumentParser) -> None:
    types = parser.add_mutually_exclusive_group()
    for name, meaning in _OTHER_PERF_TYPES.items():
        types.add_argument(f"--{name}", dest="type", action="store_const", const=name, help=meaning)
    _add_traffic(parser, "udp", tuple(_OTHER_PERF_TYPES))


def link(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [--json] [--lab NAME] (A B | NAME) KEY=VALUE..."
    parser.add_argument(
        "words", nargs="+", metavar="A B KEY=VALUE", help="two nodes, or a link's name, and its new settings"
    )


def action(parser: ArgumentParser) -> None:
    parser.add_argument("action", type=str.lower, choices=("stop", "start", "restart"))


def apply(parser: ArgumentParser) -> None:
    parser.add_argument("--dry-run", action="store_true", help="only say what would change")


def capture(parser: ArgumentParser) -> None:
    parser.add_argument("where", help="an interface such as r1:eth0, or a link's name")
    parser.add_argument(
        "-w", "--write", metavar="FILE", type=_path, help="the file (default: standard output)"
    )
    parser.add_argument("--duration", metavar="TIME", help="end after this long (default: at Ctrl-C)")


def program(parser: ArgumentParser) -> None:
    parser.usage = "%(prog)s [--json] [--lab NAME] NODE [-- COMMAND...]"
    parser.add_argument(
        "words", nargs="*", default=[], metavar="COMMAND", help="with its arguments (default: a shell)"
    )


def config(parser: ArgumentParser) -> None:
    parser.add_argument("--xl", action="store_true", help="print its configuration for Xen's xl instead")


def load(parser: ArgumentParser) -> None:
    parser.add_argument(
        "file", type=_path, help="the new configuration; if it is faulty, the old one runs on"
    )


def handler(parser: ArgumentParser) -> None:
    parser.add_argument("handler", help="ELEMENT.HANDLER; reading `list` gives the elements")
    parser.add_argument("value", nargs="*", default=[], help="what to write, or a parameter of what is read")


def pool(parser: ArgumentParser) -> None:
    parser.add_argument("size", metavar="N", type=_up_to(_MOST_DOMAINS), help="how many; 0 removes them")


def build(parser: ArgumentParser) -> None:
    parser.add_argument("crate", help="the folder of a Rust crate that has CLASSES")
    parser.add_argument("--debug", action="store_true", help="build the fabric for a debugger")
    parser.add_argument("--no-image", action="store_true", help="leave out the unikernel")


def shell(parser: ArgumentParser) -> None:
    parser.add_argument("shell", type=str.lower, choices=("bash", "zsh", "fish"))


def _add_traffic(parser: ArgumentParser, usual_type: str, other_types: tuple[str, ...]) -> None:
    taken_by = {key: one for one in (*other_types, usual_type) for key in (*own_keys(one), "timeout")}
    keys = [key for key in TRAFFIC_KEYS if key in taken_by]
    parser.set_defaults(type=usual_type, keys=keys, source=None, to=None)
    if usual_type != "pingall":
        parser.add_argument("source", metavar="FROM", help="a node")
        parser.add_argument("to", metavar="TO", help="a node or an address")
    for key in keys:
        metavar, meaning = TRAFFIC_KEYS[key]
        if taken_by[key] != usual_type:
            meaning = f"with --{taken_by[key]}: {meaning}"
        if metavar:
            parse = (lambda text: text.split(",")) if key == "sizes" else str
            parser.add_argument(f"--{key}", metavar=metavar, type=parse, help=meaning)
        else:
            parser.add_argument(f"--{key}", action="store_const", const=True, help=meaning)


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not name or not equals:
        raise ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def _path(text: str) -> str:
    if not text:
        raise ArgumentTypeError("the path is empty")
    return text


def _up_to(most: int) -> Callable[[str], int]:
    def parse(text: str) -> int:
        if not text.isdecimal() or int(text) > most:
            raise ArgumentTypeError(f"{text!r} is not a number from 0 to {most}")
        return int(text)

    return parse


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) == 0:
        raise ArgumentTypeError(f"{text!r} is not a number above 0")
    return int(text)


def _seconds(text: str) -> float:
    try:
        return units.parse_span(text) / 1e9
    except ValueError as error:
        raise ArgumentTypeError(str(error)) from None


def _span(text: str) -> str:
    _seconds(text)
    return text


def _endpoint(text: str) -> tuple[str, int]:
    match = re.fullmatch(r"(?:\[(.+)\]:|([^:]+):)?([0-9]{1,5})", text)
    if not match or int(match[3]) > _LAST_PORT:
        raise ArgumentTypeError(f"{text!r} is not PORT or HOST:PORT, such as 127.0.0.1:9464 or [::1]:9464")
    return match[1] or match[2] or "127.0.0.1", int(match[3])
