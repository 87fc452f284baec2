"""Takes nodes and links out of a topology, with whatever names them, and leaves the rest as it was.

Each function raises InputError, and then changes nothing.
"""

from collections.abc import Collection

from clicknet.plan import TrafficResolver, make_plan
from clicknet.topology import Topology
from clicknet.topology.events import Event
from clicknet.topology.reader import Problems, require_known
from clicknet.topology.traffic import Traffic


def remove_node(topology: Topology, name: str) -> None:
    require_known("node", name, topology.nodes)
    links = {at for at, link in enumerate(topology.links) if name in link.endpoints}
    _Removal(topology).take_out(links, name)


def remove_link(topology: Topology, a: str, b: str | None) -> None:
    removal = _Removal(topology)
    found = removal.resolver.links.find_or_raise(a, b, removal.directory)
    removal.take_out({found.link}, None)


class _Removal:
    """It plans the topology first, to learn which ports the links have and which links the events mean."""

    def __init__(self, topology: Topology) -> None:
        self._contents, self._plan = topology._contents, make_plan(topology)
        self.resolver = TrafficResolver(self._plan)
        self.directory = self.resolver.directory(Problems())

    def take_out(self, links: Collection[int], node: str | None) -> None:
        contents = self._contents
        ports = {self._end(link, side) for link in links for side in (0, 1)}
        # How a route, a traffic entry or an event can name what goes.
        gone = {f"{name}:eth{port}:{form}" for name, port in ports for form in ("ip", "ip6")} | {node or ""}
        events = (self._surviving(event, links, gone) for event in contents.events)
        contents.events = [event for event in events if event]
        contents.traffic[:] = _without(contents.traffic, gone)
        self._strip_nodes(ports, gone)
        self._remove_links(links, {name for name, _ in ports})
        if node is not None:
            del contents.nodes[node]

    def _end(self, link: int, side: int) -> tuple[str, int]:
        node, port = self._plan["links"][link]["ends"][side]
        return self._plan["nodes"][node]["name"], port

    def _surviving(self, event: Event, links: Collection[int], gone: Collection[str]) -> Event | None:
        if not event.link:
            return None if event.target in gone else event
        found = self.resolver.links.find(event.target, self.directory, event.place)
        if found is None or found.link in links:
            return None
        # The number of a parallel link may change, and its port will not.
        is_numbered = " -- " in event.target and event.target.endswith(")")
        name, port = self._end(found.link, found.is_reversed)
        return event._replace(target=f"{name}:eth{port}") if is_numbered else event

    def _strip_nodes(self, ports: Collection[tuple[str, int]], gone: Collection[str]) -> None:
        nodes = self._contents.nodes
        for (name, node), planned in zip(list(nodes.items()), self._plan["nodes"], strict=True):
            routes = zip(node.routes, planned["routes"], strict=True)
            nodes[name] = node._replace(
                addresses=tuple(one for one in node.addresses if (name, one.port) not in ports),
                macs=tuple(one for one in node.macs if (name, one.port) not in ports),
                routes=tuple(
                    route
                    for route, hop in routes
                    if (name, hop["port"]) not in ports and route.via not in gone
                ),
            )

    def _remove_links(self, links: Collection[int], bereft: Collection[str]) -> None:
        """The other links of the `bereft` nodes are pinned to their ports, or they would move up."""
        table, kept = self._contents.link_table, []
        for position, link in enumerate(table.links):
            if position not in links:
                a, b = (
                    self._end(position, side)[1] if link.endpoints[side] in bereft else link.ports[side]
                    for side in (0, 1)
                )
                kept.append(link._replace(ports=(a, b)))
        table.replace(kept)


def _without(entries: list[Traffic], gone: Collection[str]) -> list[Traffic]:
    """An entry that came after one that goes takes its place."""
    lost = {one.name: one.after for one in entries if one.name and (one.source in gone or one.to in gone)}

    def predecessor(name: str | None) -> str | None:
        while name in lost:
            name = lost[name]
        return name

    return [
        entry._replace(after=predecessor(entry.after))
        for entry in entries
        if entry.source not in gone and entry.to not in gone
    ]
