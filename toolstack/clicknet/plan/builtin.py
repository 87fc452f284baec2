"""The Click configurations of the built-in host and router, and of the nodes that lead to a kernel.

They name addresses (`eth0:ip`) and routes (`$ROUTES`) instead of spelling them out, so that nodes with the
same ports share one text, which the fabric parses once.
"""

from functools import cache
from typing import NamedTuple

from clicknet.errors import Place

# Paint tells where a packet came in. It is one byte, so the later ports share a colour and send no redirects.
_OWN_COLOUR = 255
_SHARED_COLOUR = 254
# Within Click's double quotes.
_ESCAPES = str.maketrans({"\\": "\\\\", '"': '\\"', "\n": "\\n", "\r": "\\r"})

EXTERNAL = "FromDevice(eth0) -> outside :: Portals -> ToDevice(eth0);\n"


class Design(NamedTuple):
    """All that a configuration depends on."""

    is_router: bool
    # One for each interface.
    mtus: tuple[int, ...]
    # Click text for the forwarding path, and where the user wrote it.
    forward: tuple[str, Place] | None = None
    ipv6: bool = False
    # The arguments of a RIP element, apart from its table. Empty if it has none.
    rip: str = ""


@cache
def node_config(design: Design) -> str:
    """A host, or an RFC 1812 router."""
    text = (
        "\n".join([*_ethernet(design), "", *_interface(design), "", *_stack(design), "", *_body(design)])
        + "\n"
    )
    return text + _forwarding_path(*design.forward) if design.forward else text


def linux_config(ports: int) -> str:
    lines = [
        "// Portal 0 takes test traffic to and from the kernel's IP layer. The others are its interfaces.",
        "source :: TrafficSource -> linux :: Portals -> sink :: TrafficSink;",
        *(
            f"FromDevice(eth{port}) -> [{port + 1}]linux[{port + 1}] -> ToDevice(eth{port});"
            for port in range(ports)
        ),
    ]
    return "\n".join(lines) + "\n"


def _ethernet(design: Design) -> list[str]:
    types = ["12/0800", "12/0806 20/0001", "12/0806 20/0002", *["12/86dd"] * design.ipv6]
    lines = [
        "// ARP and IP on one interface. The input takes packets to send; the output gives those received.",
        "elementclass Ethernet { $dev |",
        "  FromDevice($dev) -> HostEtherFilter($dev:eth)",
        f"    -> type :: Classifier({', '.join(types)}, -);",
        "  input -> arp :: ARPQuerier($dev:ip, $dev:eth, GIVE_UP 3s) -> wire :: ToDevice($dev);",
        "  type[0] -> output;",
        "  type[1] -> ARPResponder($dev:ips $dev:eth) -> wire;",
        "  type[2] -> [1]arp;",
        f"  type[{len(types)}] -> unknown_type :: Discard;",
    ]
    if design.ipv6:
        lines += [
            "  // The same for IPv6.",
            f"  input[1] -> neighbors :: IP6Neighbors($dev, ROUTER {str(design.is_router).lower()}) -> wire;",
            "  type[3] -> [1]neighbors[1] -> [1]output;",
            *["  neighbors[2] -> [2]output;"] * bool(design.rip),
        ]
    return [*lines, "}"]


def _interface(design: Design) -> list[str]:
    paint, colours = ("Paint($colour) -> ", ", $colour, $redirect_colour") if design.is_router else ("", "")
    onward = "" if design.rip else " -> output"
    lines = [
        "// Input 0 takes routed packets. Output 0 gives received packets, and output 1 ICMP errors.",
        f"elementclass Interface {{ $dev, $mtu{colours} |",
        f"  link :: Ethernet($dev) -> {paint}Strip(14) -> check :: CheckIPHeader{onward};",
        f"  input -> own :: CheckPaint({_OWN_COLOUR}) -> FixIPSrc($dev:ip)",
        "    -> fragment :: IPFragmenter($mtu) -> link;",
    ]
    if design.is_router:
        lines += [
            "  own[1] -> DropBroadcasts -> bounce :: PaintTee($redirect_colour)",
            "    -> options :: IPGWOptions($dev:ip) -> ttl :: DecIPTTL -> fragment;",
            "  bounce[1] -> redirect :: ICMPError($dev:ip, redirect, host) -> [1]output;",
            "  options[1] -> bad_option :: ICMPError($dev:ip, parameterproblem) -> [1]output;",
            "  ttl[1] -> expired :: ICMPError($dev:ip, timeexceeded) -> [1]output;",
        ]
    else:
        lines.append("  own[1] -> not_a_router :: Discard;")
    lines.append(
        "  fragment[1] -> too_big :: ICMPError($dev:ip, unreachable, needfrag, PMTU $mtu) -> [1]output;"
    )
    return [*lines, *_interface6(design), *_interface_rip(design), "}"]


def _interface6(design: Design) -> list[str]:
    if not design.ipv6:
        return []
    forwarding = [
        "  own6[1] -> hop_limit :: DecIP6HLIM -> fits;",
        "  hop_limit[1] -> expired6 :: ICMP6Error($dev:ip6, 3, 0) -> [3]output;",
    ]
    return [
        "  // Input 1 and outputs 2 and 3 are the same for IPv6.",
        "  link[1] -> Strip(14) -> check6 :: CheckIP6Header -> GetIP6Address(24) -> [2]output;",
        f"  input[1] -> own6 :: CheckPaint({_OWN_COLOUR}) -> FixIP6Src($dev:ip6)",
        "    -> fits :: CheckLength($mtu) -> [1]link;",
        *(forwarding if design.is_router else ["  own6[1] -> not_a_router;"]),
        "  fits[1] -> too_big6 :: ICMP6Error($dev:ip6, 2, 0, MTU $mtu) -> [3]output;",
    ]


def _rip_ports(design: Design) -> tuple[int, int]:
    """The input and the output of an Interface that are for RIP. The next ones are for RIPng."""
    return (2, 4) if design.ipv6 else (1, 2)


def _interface_rip(design: Design) -> list[str]:
    if not design.rip:
        return []
    way_in, way_out = _rip_ports(design)
    lines = [
        "  // The last ports are for RIP.",
        "  check -> is_rip :: IPClassifier(",
        "    dst udp port 520 and (dst host 224.0.0.9 or dst host $dev:ip), -);",
        f"  is_rip[0] -> [{way_out}]output; is_rip[1] -> output; input[{way_in}] -> fragment;",
    ]
    if design.ipv6:
        lines.append(f"  link[2] -> Strip(14) -> CheckIP6Header -> [{way_out + 1}]output;")
        lines.append(f"  input[{way_in + 1}] -> [1]link;")
    return lines


def _stack(design: Design) -> list[str]:
    def by_sockets(port: int) -> str:
        return "" if design.is_router else f"[{port}]sockets[{port + 1}] -> "

    senders = "source, tcp" if design.is_router else "source, tcp, sockets"
    lines = [
        "// What the node itself answers and sends. Give it packets for its addresses, and route its output.",
        f"elementclass Stack {{ $ip{', $ip6' * design.ipv6} |",
        *["  sockets :: Sockets;"] * (not design.is_router),
        "  input -> IPReassembler -> protocol :: IPClassifier(udp, icmp type echo, icmp, -);",
        "  protocol[0] -> CheckUDPHeader -> sink :: TrafficSink",
        f"    -> {by_sockets(0)}no_port :: ICMPError($ip, unreachable, port) -> output;",
        "  protocol[1] -> CheckICMPHeader -> ICMPPingResponder -> output;",
        f"  protocol[2] -> CheckICMPHeader -> {by_sockets(1)}sink;",
        "  no_protocol :: ICMPError($ip, unreachable, protocol) -> output;",
        "  source :: TrafficSource; protocol[3] -> tcp :: TCPEndpoint;",
    ]
    if design.ipv6:
        lines += [
            "  // Input 1 and output 1 are for IPv6.",
            f"  {senders} -> version :: Classifier(0/60%f0, -) => [1, 0]output;",
            "  input[1] -> CheckIP6Checksum -> protocol6 :: Classifier(6/11, 6/3a 40/80, 6/3a, -);",
            "  protocol6[0] -> sink6 :: TrafficSink",
            f"    -> {by_sockets(3)}no_port6 :: ICMP6Error($ip6, 1, 4) -> [1]output;",
            "  protocol6[1] -> ICMP6PingResponder -> [1]output;",
            f"  protocol6[2] -> {by_sockets(4)}sink6;",
            "  protocol6[3] -> tcp;",
            f"  tcp[1] -> {by_sockets(2)}unclaimed :: Classifier(0/60%f0, -); unclaimed[1] -> no_protocol;",
            "  unclaimed[0] -> Paint(6, ICMP_PARAMPROB)",
            "    -> no_protocol6 :: ICMP6Error($ip6, 4, 1) -> [1]output;",
        ]
    else:
        lines.append(f"  {senders} -> output; tcp[1] -> {by_sockets(2)}no_protocol;")
    return [*lines, "}"]


def _body(design: Design) -> list[str]:
    own, unrouted = len(design.mtus), len(design.mtus) + 1
    entrance = "transit" if design.forward else "routes"
    table = [
        "// Of two routes for one prefix, the first counts.",
        f"routes :: RadixIPLookup($ROUTES, 0.0.0.0/0 {unrouted});",
    ]
    lines = [
        *(["routes :: RadixIPLookup($ROUTES);"] if design.rip else table),
        f"originate :: Paint({_OWN_COLOUR}) -> routes;",
        f"routes[{own}] -> stack :: Stack(eth0:ip{', eth0:ip6' * design.ipv6}) -> originate;",
        f"routes[{unrouted}] -> no_route :: ICMPError(eth0:ip, unreachable, net) -> originate;",
    ]
    if design.forward:
        lines.append(f"{entrance} :: RadixIPLookup(0.0.0.0/0 1, $OWN_ADDRESSES) -> routes;")
    for port, mtu in enumerate(design.mtus):
        colours = (port, port) if port < _SHARED_COLOUR else (_SHARED_COLOUR, _OWN_COLOUR)
        arguments = ", ".join(map(str, (f"eth{port}", mtu, *(colours if design.is_router else ()))))
        lines.append(
            f"routes[{port}] -> eth{port} :: Interface({arguments}) -> {entrance}; eth{port}[1] -> originate;"
        )
    if design.ipv6:
        lines += [
            f"routes6 :: LookupIP6Route({'' if design.rip else f'::/0 {unrouted}, '}$ROUTES6);",
            f"originate6 :: Paint({_OWN_COLOUR}) -> routes6;",
            f"routes6[{own}] -> [1]stack[1] -> originate6;",
            f"routes6[{unrouted}] -> no_route6 :: ICMP6Error(eth0:ip6, 1, 0) -> originate6;",
            *(
                f"routes6[{port}] -> [1]eth{port}[2] -> routes6; eth{port}[3] -> originate6;"
                for port in range(own)
            ),
        ]
    way_in, way_out = _rip_ports(design)
    protocols = (
        [("rip", "RIP", "routes"), ("ripng", "RIPng", "routes6")][: 1 + design.ipv6] if design.rip else []
    )
    for further, (name, element, routes) in enumerate(protocols):
        lines.append(f"{name} :: {element}({routes}, UNREACHABLE {unrouted}, {design.rip});")
        lines += [
            f"{name}[{port}] -> [{way_in + further}]eth{port}[{way_out + further}] -> [{port}]{name};"
            for port in range(own)
        ]
    return lines


def _forwarding_path(text: str, place: Place) -> str:
    """The user's elements come last, so that every error from them on names the user's own line."""
    file = place.file.translate(_ESCAPES) or "<forward>"
    return (
        "forwarded :: GetIPAddress(16) -> routes;\n"
        f'#line {max(place.line, 1)} "{file}"\n'
        f"transit[1] -> {text.rstrip().removesuffix(';')}\n"
        f'#line {max(place.line, 1)} "{file}"\n'
        "  -> forwarded;\n"
    )
