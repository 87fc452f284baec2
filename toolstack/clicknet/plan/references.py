"""Turns names into addresses: `NODE:IFACE:ip` in a value, and the next hop of a route."""

import re
from collections.abc import Mapping, Sequence

from clicknet.errors import Place
from clicknet.plan.schema import PlannedInterface, PlannedNode, PlannedRoute
from clicknet.plan.wiring import Wiring
from clicknet.topology.addresses import parse_address, parse_interface_address
from clicknet.topology.link_settings import Way
from clicknet.topology.names import ADDRESS_REFERENCE
from clicknet.topology.nodes import Route
from clicknet.topology.reader import Problems


def addresses_of(interface: PlannedInterface, is_ipv6: bool) -> list[str]:
    return interface.get("addresses6", []) if is_ipv6 else interface["addresses"]


class Directory:
    """Looks up nodes and their addresses. A method that records a problem returns None."""

    def __init__(self, nodes: Sequence[PlannedNode], index: Mapping[str, int], problems: Problems) -> None:
        self.nodes = nodes
        self.problems = problems
        self._index = index

    def find(self, name: str, place: Place) -> int | None:
        if name not in self._index:
            self.problems.unknown(place, "node", name, self._index)
        return self._index.get(name)

    def resolve(self, text: str, place: Place) -> str | None:
        """`text` with the address for each `NODE:IFACE:ip` and the like in it."""
        problems_before = len(self.problems)
        resolved = ADDRESS_REFERENCE.sub(lambda reference: self._address(reference, place) or "", text)
        return resolved if len(self.problems) == problems_before else None

    def _address(self, reference: re.Match[str], place: Place) -> str | None:
        name, interface_name, form = reference.groups()
        index, port = self.find(name, place), int(interface_name.removeprefix("eth"))
        if index is None:
            return None
        interfaces = self.nodes[index]["interfaces"]
        if port >= len(interfaces):
            self.problems.add(place, f"{name} has no {interface_name}")
            return None
        if form == "eth":
            return interfaces[port]["mac"]
        if not (addresses := addresses_of(interfaces[port], "6" in form)):
            self.problems.add(
                place, f"{name}:{interface_name} has no {'IPv6' if '6' in form else 'IP'} address"
            )
            return None
        return (
            str(parse_interface_address(addresses[0]).subnet)
            if "net" in form
            else addresses[0].partition("/")[0]
        )

    def resolve_way(self, way: Way, place: Place) -> Way:
        """A copy in which the weights that name a node have its addresses."""
        if not (weights := way.get("qdisc", {}).get("weights")):
            return way.copy()
        resolved = []
        for weight in weights:
            index = None if weight["port"] or weight["prefixes"] else self.find(weight["of"], place)
            interfaces = [] if index is None else self.nodes[index]["interfaces"]
            own = [address for one in interfaces for address in one["addresses"] + addresses_of(one, True)]
            resolved.append(
                weight | {"prefixes": weight["prefixes"] + [address.partition("/")[0] for address in own]}
            )
        return way | {"qdisc": way["qdisc"] | {"weights": resolved}}


class NextHops:
    """Finds the port and the address behind a route's `via`."""

    def __init__(self, wiring: Wiring, directory: Directory, blocked: set[int]) -> None:
        self._wiring = wiring
        self._directory = directory
        self._blocked = blocked
        self._ports_by_segment: dict[int, dict[int, int]] = {}
        self._ports_by_subnet: dict[tuple[int, bool], dict[int, dict[int, int]]] = {}

    def plan(self, index: int, route: Route) -> PlannedRoute | None:
        by_name = "." not in route.via and ":" not in route.via
        hop = self._via_node(index, route) if by_name else self._via_address(index, route)
        return None if hop is None else {"to": str(route.to), "port": hop[0], "via": hop[1]}

    def _via_node(self, index: int, route: Route) -> tuple[int, str] | None:
        neighbour = self._directory.find(route.via, route.place)
        if neighbour is None:
            return None
        own, theirs = self._segments_of(index), self._segments_of(neighbour)
        shared = own.keys() & theirs.keys()
        if neighbour == index or not shared:
            name = self._wiring.nodes[index].name
            cause = f"is not a neighbour of {name}" if theirs else "has no IP address on any link"
            self._directory.problems.add(route.place, f"via: {route.via} {cause}")
            return None
        segment = min(shared, key=own.__getitem__)
        interface = self._directory.nodes[neighbour]["interfaces"][theirs[segment]]
        # A route of IPv6 in a lab without it has been reported.
        return own[segment], (addresses_of(interface, route.to.is_ipv6) or interface["addresses"])[
            0
        ].partition("/")[0]

    def _via_address(self, index: int, route: Route) -> tuple[int, str] | None:
        text = self._directory.resolve(route.via, route.place)
        if text is None:
            return None
        address, node = parse_address(text), self._directory.nodes[index]
        if address.bits != route.to.bits:
            self._directory.problems.add(
                route.place, f"via: {text} is not of the same version of IP as {route.to}"
            )
            return None
        for host_bits, ports in self._subnets_of(index, address.is_ipv6).items():
            port = ports.get(address.address >> host_bits)
            if port is None:
                continue
            if not any(
                own.startswith(f"{address.host}/")
                for own in addresses_of(node["interfaces"][port], address.is_ipv6)
            ):
                return port, text
            self._directory.problems.add(route.place, f"via: {text} is {node['name']}'s own address")
            return None
        self._directory.problems.add(route.place, f"via: {text} is on none of {node['name']}'s subnets")
        return None

    def _segments_of(self, index: int) -> dict[int, int]:
        """The node's first port with an address on each segment."""
        if index not in self._ports_by_segment:
            interfaces = self._directory.nodes[index]["interfaces"]
            ports = self._ports_by_segment[index] = {}
            for port, link in enumerate(self._wiring.attached[index]):
                if link is not None and link not in self._blocked and interfaces[port]["addresses"]:
                    ports.setdefault(self._wiring.segments[link], port)
        return self._ports_by_segment[index]

    def _subnets_of(self, index: int, is_ipv6: bool) -> dict[int, dict[int, int]]:
        """The node's ports, by the number of host bits and then by the other bits of their subnets."""
        if (index, is_ipv6) not in self._ports_by_subnet:
            subnets = self._ports_by_subnet[index, is_ipv6] = {}
            for port, interface in enumerate(self._directory.nodes[index]["interfaces"]):
                for address, length, bits in map(parse_interface_address, addresses_of(interface, is_ipv6)):
                    subnets.setdefault(bits - length, {}).setdefault(address >> (bits - length), port)
        return self._ports_by_subnet[index, is_ipv6]
