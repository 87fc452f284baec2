"""Which interface each link uses, and which links form one subnet."""

from collections.abc import Sequence
from typing import NamedTuple

from clicknet.topology.limits import MAX_LINKS
from clicknet.topology.links import Link
from clicknet.topology.names import MAX_PORTS
from clicknet.topology.nodes import Node
from clicknet.topology.reader import Problems

IP_KINDS = ("host", "router", "linux")
BRIDGE_KINDS = ("switch", "hub")

# A node's index and a port.
End = tuple[int, int]


class Wiring(NamedTuple):
    nodes: Sequence[Node]
    links: Sequence[Link]
    node_index: dict[str, int]
    # By link.
    ends: list[tuple[End, End]]
    segments: list[int]
    # By node and port: the link there, if any.
    attached: list[list[int | None]]


class DisjointSets:
    def __init__(self, count: int) -> None:
        self._parents = list(range(count))

    def find(self, member: int) -> int:
        parents = self._parents
        while parents[member] != member:
            parents[member] = parents[parents[member]]
            member = parents[member]
        return member

    def join(self, a: int, b: int) -> bool:
        """Whether they were apart."""
        a, b = self.find(a), self.find(b)
        self._parents[max(a, b)] = min(a, b)
        return a != b


def wire(nodes: Sequence[Node], links: Sequence[Link], problems: Problems) -> Wiring:
    """Links that name an interface get it. The others take the lowest free one, in order."""
    node_index = {node.name: index for index, node in enumerate(nodes)}
    attached = _reserve_named_ports(node_index, links, problems)
    next_free = [0] * len(nodes)

    def attach(position: int, name: str, port: int | None) -> End:
        index = node_index[name]
        if port is None:
            ports, port = attached[index], next_free[index]
            while port < len(ports) and ports[port] is not None:
                port += 1
            ports[port : port + 1] = [position]
            next_free[index] = port + 1
            if port == MAX_PORTS:
                problems.add(links[position].place, f"{name} has more than {MAX_PORTS:,} interfaces")
        return index, port

    ends = [
        (
            attach(position, link.endpoints[0], link.ports[0]),
            attach(position, link.endpoints[1], link.ports[1]),
        )
        for position, link in enumerate(links)
    ]
    for node, ports in zip(nodes, attached, strict=True):
        if not ports and (node.kind in IP_KINDS or node.addresses or node.macs):
            ports.append(None)
    return Wiring(nodes, links, node_index, ends, _segments(nodes, len(links), attached), attached)


def _reserve_named_ports(
    node_index: dict[str, int], links: Sequence[Link], problems: Problems
) -> list[list[int | None]]:
    attached: list[list[int | None]] = [[] for _ in node_index]
    interfaces = 0
    for position, link in enumerate(links):
        if link.ports == (None, None):
            continue
        for name, port in zip(link.endpoints, link.ports, strict=True):
            if port is not None:
                ports = attached[node_index[name]]
                missing = max(port + 1 - len(ports), 0)
                ports += [None] * missing
                ports[port] = position
                interfaces += missing
        if interfaces > 2 * MAX_LINKS:
            problems.add(link.place, f"a topology has at most {2 * MAX_LINKS:,} interfaces, gaps included")
            problems.raise_any()
    return attached


def _segments(nodes: Sequence[Node], link_count: int, attached: list[list[int | None]]) -> list[int]:
    sets = DisjointSets(link_count)
    for node, ports in zip(nodes, attached, strict=True):
        if node.kind not in IP_KINDS:
            joined = [link for link in ports if link is not None]
            for link in joined[1:]:
                sets.join(joined[0], link)
    numbers: dict[int, int] = {}
    return [numbers.setdefault(sets.find(link), len(numbers)) for link in range(link_count)]
