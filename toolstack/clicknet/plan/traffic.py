"""Traffic entries in the form that the fabric plays."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

from clicknet.errors import Place
from clicknet.plan.references import Directory
from clicknet.plan.schema import Plan
from clicknet.plan.wiring import BRIDGE_KINDS
from clicknet.topology.link_settings import DEFAULT_MTU
from clicknet.topology.reader import Problems
from clicknet.topology.traffic import FRAME_OVERHEAD, Traffic, find_predecessors


class TrafficResolver:
    """Puts indexes and addresses in the place of names. It keeps what it learns of the plan."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self.node_indexes = {node["name"]: position for position, node in enumerate(plan["nodes"])}

    def resolve(self, entries: Sequence[Traffic]) -> list[dict[str, Any]]:
        """Raises InputError."""
        directory = Directory(self._plan["nodes"], self.node_indexes, Problems())
        resolved = _resolve(entries, directory, self._largest_mtus if entries else {})
        directory.problems.raise_any()
        return resolved

    @cached_property
    def _largest_mtus(self) -> dict[int, int]:
        return _largest_mtus(self._plan)


def check_entries(plan: Plan, entries: Sequence[Traffic], directory: Directory) -> None:
    """Adds the entries' faults to the directory's problems."""
    _resolve(entries, directory, _largest_mtus(plan) if entries else {})


def _resolve(
    entries: Sequence[Traffic], directory: Directory, largest_mtus: dict[int, int]
) -> list[dict[str, Any]]:
    resolved = []
    for entry, after in zip(entries, find_predecessors(entries, directory.problems), strict=True):
        item: dict[str, Any] = {"type": entry.type}
        if entry.source is not None and entry.type == "read":
            item["from"] = directory.find(entry.source, entry.place_of("from"))
        elif entry.source is not None:
            item["from"] = _addressed_node(
                directory, entry.source, entry.place_of("from"), f"send {entry.type}"
            )
            _check_size(directory, entry, largest_mtus.get(item["from"]))
        if entry.to is not None and ("." in entry.to or ":" in entry.to):
            item["to"] = {"address": directory.resolve(entry.to, entry.place_of("to"))}
        elif entry.to is not None:
            item["to"] = {
                "node": _addressed_node(directory, entry.to, entry.place_of("to"), f"receive {entry.type}")
            }
        # A mistyped node would count 0 packets, and meet some expectations for ever.
        for expectation in entry.expect:
            if expectation.path[0] == "received_by" and len(expectation.path) > 1:
                directory.find(expectation.path[1], entry.place_of("expect"))
        timing = {"start_ns": entry.start_ns, "after": after, "timeout_ns": entry.timeout_ns}
        resolved.append(item | timing | entry.settings)
    return resolved


def _largest_mtus(plan: Plan) -> dict[int, int]:
    largest: dict[int, int] = {}
    for link in plan["links"]:
        for (node, _), way in zip(link["ends"], link["ways"], strict=True):
            largest[node] = max(largest.get(node, 0), way.get("mtu", DEFAULT_MTU))
    return largest


def _addressed_node(directory: Directory, name: str, place: Place, task: str) -> int | None:
    index = directory.find(name, place)
    if index is None:
        return None
    node = directory.nodes[index]
    if not any(interface["addresses"] for interface in node["interfaces"]):
        cause = f"it is a {node['kind']}" if node["kind"] in BRIDGE_KINDS else "it has no address"
        directory.problems.add(place, f"{name} cannot {task} traffic: {cause}")
    return index


def _check_size(directory: Directory, entry: Traffic, mtu: int | None) -> None:
    size = entry.settings["size"]
    if mtu is not None and size > mtu + FRAME_OVERHEAD:
        directory.problems.add(
            entry.place_of("size"),
            f"size {size} is too large for the links of {entry.source}: "
            f"an MTU of {mtu} allows a size of {mtu + FRAME_OVERHEAD}",
        )
