"""Turns names into addresses: `NODE:IFACE:ip` in a value, and a node among a link's weights."""

import re
from collections.abc import Mapping, Sequence

from clicknet.errors import Place
from clicknet.plan.schema import PlannedInterface, PlannedNode
from clicknet.topology.addresses import parse_interface_address
from clicknet.topology.link_settings import Way
from clicknet.topology.names import ADDRESS_REFERENCE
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
