"""Finds the port and the address behind a route's `via`."""

from clicknet.plan.references import Directory, addresses_of
from clicknet.plan.schema import PlannedRoute
from clicknet.plan.wiring import Wiring
from clicknet.topology.addresses import parse_address, parse_interface_address
from clicknet.topology.nodes import Route


class NextHops:
    """A method that records a problem in the directory's returns None."""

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
        addresses = addresses_of(interface, route.to.is_ipv6) or interface["addresses"]
        return own[segment], addresses[0].partition("/")[0]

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
