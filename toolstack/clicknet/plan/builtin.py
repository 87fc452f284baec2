"""The Click configurations of the built-in kinds of node.

They name addresses (`eth0:ip`) and routes (`$ROUTES`) instead of spelling them out, so that nodes with the
same ports share one text, which the fabric parses once.
"""

from functools import cache

from clicknet.errors import Place

# Paint tells where a packet came in. It is one byte, so the later ports share a colour and send no redirects.
_OWN_COLOUR = 255
_SHARED_COLOUR = 254

_ETHERNET = """\
// ARP and IP on one interface. The input takes IP packets to send; the output gives those received.
elementclass Ethernet { $dev |
  FromDevice($dev) -> HostEtherFilter($dev:eth)
    -> type :: Classifier(12/0800, 12/0806 20/0001, 12/0806 20/0002, -);
  input -> arp :: ARPQuerier($dev:ip, $dev:eth, GIVE_UP 3s) -> wire :: ToDevice($dev);
  type[0] -> output;
  type[1] -> ARPResponder($dev:ips $dev:eth) -> wire;
  type[2] -> [1]arp;
  type[3] -> unknown_type :: Discard;
}
"""

_HOST_INTERFACE = f"""\
// Input 0 takes routed packets. Output 0 gives received packets, and output 1 ICMP errors.
elementclass Interface {{ $dev, $mtu |
  link :: Ethernet($dev) -> Strip(14) -> check :: CheckIPHeader -> output;
  input -> own :: CheckPaint({_OWN_COLOUR}) -> FixIPSrc($dev:ip) -> fragment :: IPFragmenter($mtu) -> link;
  own[1] -> not_a_router :: Discard;
  fragment[1] -> too_big :: ICMPError($dev:ip, unreachable, needfrag, PMTU $mtu) -> [1]output;
}}
"""

_ROUTER_INTERFACE = f"""\
// Input 0 takes routed packets. Output 0 gives received packets, and output 1 ICMP errors.
elementclass Interface {{ $dev, $mtu, $colour, $redirect_colour |
  link :: Ethernet($dev) -> Paint($colour) -> Strip(14) -> check :: CheckIPHeader -> output;
  input -> own :: CheckPaint({_OWN_COLOUR}) -> FixIPSrc($dev:ip) -> fragment :: IPFragmenter($mtu) -> link;
  own[1] -> DropBroadcasts -> bounce :: PaintTee($redirect_colour) -> options :: IPGWOptions($dev:ip)
    -> ttl :: DecIPTTL -> fragment;
  bounce[1] -> redirect :: ICMPError($dev:ip, redirect, host) -> [1]output;
  options[1] -> bad_option :: ICMPError($dev:ip, parameterproblem) -> [1]output;
  ttl[1] -> expired :: ICMPError($dev:ip, timeexceeded) -> [1]output;
  fragment[1] -> too_big :: ICMPError($dev:ip, unreachable, needfrag, PMTU $mtu) -> [1]output;
}}
"""

_STACK = """\
// What the node itself answers and sends. Give it the packets for its own addresses, and route its output.
elementclass Stack { $ip |
  input -> IPReassembler -> protocol :: IPClassifier(udp, icmp type echo, icmp, -);
  protocol[0] -> CheckUDPHeader -> sink :: TrafficSink
    -> no_port :: ICMPError($ip, unreachable, port) -> output;
  protocol[1] -> CheckICMPHeader -> ICMPPingResponder -> output;
  protocol[2] -> CheckICMPHeader -> sink;
  protocol[3] -> no_protocol :: ICMPError($ip, unreachable, protocol) -> output;
  source :: TrafficSource -> output;
}
"""


@cache
def host_config(mtus: tuple[int, ...]) -> str:
    """A host with one interface for each of `mtus`."""
    interfaces = [f"Interface(eth{port}, {mtu})" for port, mtu in enumerate(mtus)]
    return _ip_node(_HOST_INTERFACE, interfaces, "routes")


@cache
def router_config(mtus: tuple[int, ...], forward: tuple[str, Place] | None) -> str:
    """An RFC 1812 router. `forward` is Click text for the forwarding path, and where the user wrote it."""
    interfaces = []
    for port, mtu in enumerate(mtus):
        colours = (port, port) if port < _SHARED_COLOUR else (_SHARED_COLOUR, _OWN_COLOUR)
        interfaces.append(f"Interface(eth{port}, {mtu}, {colours[0]}, {colours[1]})")
    if forward is None:
        return _ip_node(_ROUTER_INTERFACE, interfaces, "routes")
    return _ip_node(_ROUTER_INTERFACE, interfaces, "transit") + _forwarding_path(*forward)


@cache
def switch_config(ports: int, blocked: tuple[int, ...]) -> str:
    """A learning switch that keeps the `blocked` ports out of use."""
    return _bridge("switch", "ValeSwitch", ports, blocked)


@cache
def hub_config(ports: int, blocked: tuple[int, ...]) -> str:
    """A repeater that keeps the `blocked` ports out of use."""
    return _bridge("hub", "ValeHub", ports, blocked)


def _ip_node(interface_class: str, interfaces: list[str], entrance: str) -> str:
    own, unrouted = len(interfaces), len(interfaces) + 1
    lines = [
        _ETHERNET,
        interface_class,
        _STACK,
        "// Of two routes for one prefix, the first counts.",
        f"routes :: RadixIPLookup($ROUTES, 0.0.0.0/0 {unrouted});",
        f"originate :: Paint({_OWN_COLOUR}) -> routes;",
        f"routes[{own}] -> stack :: Stack(eth0:ip) -> originate;",
        f"routes[{unrouted}] -> no_route :: ICMPError(eth0:ip, unreachable, net) -> originate;",
    ]
    if entrance != "routes":
        lines.append(f"{entrance} :: RadixIPLookup(0.0.0.0/0 1, $OWN_ADDRESSES) -> routes;")
    lines += [
        f"routes[{port}] -> eth{port} :: {interface} -> {entrance}; eth{port}[1] -> originate;"
        for port, interface in enumerate(interfaces)
    ]
    return "\n".join(lines) + "\n"


def _forwarding_path(text: str, place: Place) -> str:
    """The user's elements come last, so that every error from them on names the user's own line."""
    file = place.file.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") or "<forward>"
    return (
        "forwarded :: GetIPAddress(16) -> routes;\n"
        f'#line {max(place.line, 1)} "{file}"\n'
        f"transit[1] -> {text.rstrip().removesuffix(';')}\n"
        f'#line {max(place.line, 1)} "{file}"\n'
        "  -> forwarded;\n"
    )


def _bridge(name: str, element_class: str, ports: int, blocked: tuple[int, ...]) -> str:
    arguments = f"(BLOCKED {' '.join(map(str, blocked))})" if blocked else ""
    lines = [f"{name} :: {element_class}{arguments};"]
    lines += [
        f"FromDevice(eth{port}) -> [{port}]{name}[{port}] -> ToDevice(eth{port});" for port in range(ports)
    ]
    return "\n".join(lines) + "\n"
