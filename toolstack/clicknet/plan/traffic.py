"""Traffic entries and events in the form that the fabric plays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from clicknet.errors import Place
from clicknet.plan.link_finder import Found, LinkFinder
from clicknet.plan.references import Directory
from clicknet.plan.schema import Plan, present_links, present_nodes
from clicknet.plan.wiring import BRIDGE_KINDS
from clicknet.topology.addresses import looks_like_ipv6
from clicknet.topology.events import Event, LinkChange
from clicknet.topology.link_settings import DEFAULT_MTU
from clicknet.topology.reader import Problems
from clicknet.topology.traffic import (
    FRAME_OVERHEAD,
    MAX_STANDARD_SIZE,
    MIN_SIZE,
    MIN_SIZE6,
    ON_A_NODE,
    RFC2544_SIZES,
    Traffic,
    find_predecessors,
)

_ACTIONS = {"down": "stop", "up": "start", "restart": "restart"}


class TrafficResolver:
    """Puts indexes and addresses in the place of names. It keeps what it learns of the plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.node_indexes = present_nodes(plan)

    def resolve(self, entries: Sequence[Traffic], events: Sequence[Event] = ()) -> list[dict[str, Any]]:
        """The events come first, so that each holds for the traffic of its own instant. Raises InputError."""
        problems = Problems()
        resolved = self.gather(entries, events, problems)
        problems.raise_any()
        return resolved

    def gather(
        self, entries: Sequence[Traffic], events: Sequence[Event], problems: Problems
    ) -> list[dict[str, Any]]:
        """As `resolve`, with the faults added to `problems`."""
        directory = self.directory(problems)
        resolved = [
            {"type": "event", "start_ns": event.at_ns, "change": self._change(event, directory)}
            for event in events
        ]
        for entry, after in zip(entries, find_predecessors(entries, problems), strict=True):
            after = None if after is None else len(events) + after
            timing = {"start_ns": entry.start_ns, "after": after, "timeout_ns": entry.time_limit_ns}
            resolved.append(entry.settings | self._entry(entry, directory) | timing)
        return resolved

    def directory(self, problems: Problems) -> Directory:
        return Directory(self._plan["nodes"], self.node_indexes, problems)

    @cached_property
    def links(self) -> LinkFinder:
        return LinkFinder(self._plan)

    def _change(self, event: Event, directory: Directory) -> dict[str, Any] | None:
        if event.link:
            found = self.links.find(event.target, directory, event.place)
            return None if found is None else link_change(found, event.link, directory, event.place)
        node = directory.find(event.target, event.place)
        if event.state:
            return {"node": {"node": node, "action": _ACTIONS[event.state]}}
        return {"write": {"node": node, "values": list(event.write.items())}}

    def _entry(self, entry: Traffic, directory: Directory) -> dict[str, Any]:
        item: dict[str, Any] = {"type": entry.type}
        if entry.type == "exec":
            item["run"] = entry.settings["run"]._asdict()
        if entry.type in ON_A_NODE:
            return item | {"from": directory.find(entry.source or "", entry.place_of("from"))}
        is_ipv6 = entry.settings["ipv6"]
        if entry.source is not None:
            item["from"] = _addressed_node(
                directory, entry.source, entry.place_of("from"), f"send {entry.type}"
            )
        if entry.to is not None and ("." in entry.to or ":" in entry.to):
            item["to"] = {"address": (address := directory.resolve(entry.to, entry.place_of("to")))}
            if is_ipv6 and address and not looks_like_ipv6(address):
                directory.problems.add(entry.place_of("ipv6"), f"ipv6 is true, and {entry.to} is IPv4")
            is_ipv6 = looks_like_ipv6(address or "")
        elif entry.to is not None:
            node = _addressed_node(directory, entry.to, entry.place_of("to"), f"receive {entry.type}")
            item["to"] = {"node6" if is_ipv6 else "node": node}
        if is_ipv6 and not self._has_ipv6:
            directory.problems.add(entry.place, "traffic over IPv6 needs 'ipv6: true' at the top of the file")
        # A mistyped node would count 0 packets, and meet some expectations for ever.
        for expectation in entry.expect:
            if expectation.path[0] == "received_by" and len(expectation.path) > 1:
                directory.find(expectation.path[1], entry.place_of("expect"))
        least = MIN_SIZE6 if is_ipv6 else MIN_SIZE
        return item | _sizes(directory, entry, least, self._largest_mtus.get(item.get("from", -1)))

    @cached_property
    def _has_ipv6(self) -> bool:
        return any(
            "addresses6" in interface for node in self._plan["nodes"] for interface in node["interfaces"]
        )

    @cached_property
    def _largest_mtus(self) -> dict[int, int]:
        largest: dict[int, int] = {}
        for link in present_links(self._plan).values():
            for (node, _), way in zip(link["ends"], link["ways"], strict=True):
                largest[node] = max(largest.get(node, 0), way.get("mtu", DEFAULT_MTU))
        return largest


def link_change(found: Found, change: LinkChange, directory: Directory, place: Place) -> dict[str, Any]:
    ways = [directory.resolve_way(way, place) for way in change.ways]
    return {
        "link": {
            "link": found.link,
            "ways": ways[::-1] if found.is_reversed else ways,
            "down": change.is_down,
        }
    }


def _addressed_node(directory: Directory, name: str, place: Place, task: str) -> int | None:
    index = directory.find(name, place)
    if index is None:
        return None
    node = directory.nodes[index]
    if not any(interface["addresses"] or "addresses6" in interface for interface in node["interfaces"]):
        cause = f"it is a {node['kind']}" if node["kind"] in BRIDGE_KINDS else "it has no address"
        directory.problems.add(place, f"{name} cannot {task} traffic: {cause}")
    return index


def _sizes(directory: Directory, entry: Traffic, least: int, mtu: int | None) -> dict[str, Any]:
    """The settings on the size of frames, once those are known to suit the source's links and its IP."""
    key = "sizes" if entry.type == "rfc2544" else "size"
    if key not in entry.settings:
        return {}
    if (given := entry.settings[key]) is None:
        usual = [max(size, least) for size in RFC2544_SIZES]
        return {"sizes": [size for size in usual if mtu is None or size <= mtu + FRAME_OVERHEAD]}
    sizes = [least, MAX_STANDARD_SIZE] if given == "imix" else given if key == "sizes" else [given]
    smallest, largest = min(sizes), max(sizes)
    if smallest < (needed := least + len(entry.settings.get("payload", "").encode())):
        directory.problems.add(
            entry.place_of(key), f"size {smallest} is too small: over IPv6 this traffic needs {needed}"
        )
    if mtu is not None and largest > mtu + FRAME_OVERHEAD:
        directory.problems.add(
            entry.place_of(key),
            f"size {largest} is too large for the links of {entry.source}: "
            f"an MTU of {mtu} allows a size of {mtu + FRAME_OVERHEAD}",
        )
    return {"size": {"imix": least} if given == "imix" else {"fixed": given}} if entry.type == "udp" else {}
