"""Other emulators let addresses clash, as in anycast or across a NAT, and let routes lead nowhere.

A lab does not, so what its planner would refuse in another program's file is taken out and listed.
"""

from collections import Counter

from clicknet.errors import Problem
from clicknet.plan.vlans import plan_vlans
from clicknet.plan.wiring import IP_KINDS, wire
from clicknet.topology.addresses import Prefix, format_mac, parse_address
from clicknet.topology.contents import Contents
from clicknet.topology.nodes import GivenAddress, GivenMac, Node, Route
from clicknet.topology.reader import Problems


def fit_addresses(contents: Contents) -> None:
    """Where two clash, the first in the file stays."""
    fitter = _Fitter(contents)
    nodes = [fitter.with_fitting_addresses(node) for node in contents.nodes.values()]
    contents.nodes |= {node.name: fitter.with_fitting_routes(node) for node in nodes}
    contents.ipv6 |= any(given.prefix.is_ipv6 for node in nodes for given in node.addresses)


class _Fitter:
    def __init__(self, contents: Contents) -> None:
        self._omissions = contents.omissions
        wiring = wire(list(contents.nodes.values()), contents.link_table.links, Problems())
        segments = plan_vlans(wiring, Problems()).segments
        # By node and port. An interface without a link has a negative segment to itself.
        self._segments = {
            node.name: {port: segments[link] for port, link in enumerate(links) if link is not None}
            or {0: -1 - index}
            for index, (node, links) in enumerate(zip(wiring.nodes, wiring.attached, strict=True))
            if node.kind in IP_KINDS
        }
        self._sizes = Counter(segment for ports in self._segments.values() for segment in ports.values())
        # By segment and address width.
        self._subnets: dict[tuple[int, int], Prefix] = {}
        # The segment of each subnet in use, and those that have a subnet within each wider prefix.
        self._segment_of: dict[Prefix, int] = {}
        self._segments_within: dict[Prefix, set[int]] = {}
        self._owners: dict[str, str] = {}

    def with_fitting_addresses(self, node: Node) -> Node:
        kept: list[GivenAddress] = []
        addressed: set[tuple[int, int]] = set()
        for given in node.addresses:
            port, prefix, place = given
            segment = self._segments.get(node.name, {}).get(port)
            cause = segment is not None and self._claim(
                node, segment, prefix, (port, prefix.bits) in addressed
            )
            if cause:
                self._omissions.append(Problem(place, f"{node.name}: the address {prefix}, {cause}"))
            else:
                kept.append(given)
                addressed.add((port, prefix.bits))
        macs = tuple(mac for mac in node.macs if self._claim_mac(node, mac))
        return node._replace(addresses=tuple(kept), macs=macs)

    def with_fitting_routes(self, node: Node) -> Node:
        segments = self._segments.get(node.name, {}).values()
        subnets = {self._subnets.get((segment, bits)) for segment in segments for bits in (32, 128)}
        subnets |= {given.prefix.subnet for given in node.addresses}
        return node._replace(
            routes=tuple(route for route in node.routes if self._leads(node, route, subnets))
        )

    def _claim(self, node: Node, segment: int, prefix: Prefix, is_further: bool) -> str | None:
        """Takes the address for `node`, or says why it cannot."""
        subnet, wider = prefix.subnet, _prefixes_around(prefix)
        fixed = self._subnets.get((segment, prefix.bits), subnet)
        if prefix.host in self._owners:
            return f"which {self._owners[prefix.host]} has too"
        if not is_further and fixed != subnet:
            return f"as its segment is {fixed}"
        if not is_further and subnet.hosts.stop - subnet.hosts.start < self._sizes[segment]:
            return "whose subnet is too small for its segment"
        around = {self._segment_of[one] for one in wider if one in self._segment_of}
        if not (around <= {segment} and self._segments_within.get(subnet, around) <= {segment}):
            return "whose subnet is on another segment too"
        self._owners[prefix.host], self._segment_of[subnet] = node.name, segment
        self._subnets[segment, prefix.bits] = fixed
        for one in wider:
            self._segments_within.setdefault(one, set()).add(segment)
        return None

    def _claim_mac(self, node: Node, given: GivenMac) -> bool:
        mac = format_mac(given.mac)
        if mac in self._owners:
            message = f"{node.name}: the MAC address {mac}, which {self._owners[mac]} has too"
            self._omissions.append(Problem(given.place, message))
            return False
        self._owners[mac] = node.name
        return True

    def _leads(self, node: Node, route: Route, subnets: set[Prefix | None]) -> bool:
        try:
            gateway = parse_address(route.via)
        except ValueError:  # It names a node.
            return True
        is_near = gateway.bits == route.to.bits and not subnets.isdisjoint(_prefixes_around(gateway))
        if is_near and self._owners.get(gateway.host) not in (None, node.name):
            return True
        message = f"{node.name}: the route to {route.to} via {route.via}, which no neighbour has"
        self._omissions.append(Problem(route.place, message))
        return False


def _prefixes_around(prefix: Prefix) -> list[Prefix]:
    """Its subnet, and every wider one."""
    return [Prefix(prefix.address, length, prefix.bits).subnet for length in range(prefix.length + 1)]
