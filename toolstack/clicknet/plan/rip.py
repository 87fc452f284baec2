"""Who speaks RIP where, and how far it reaches."""

import heapq
from collections import defaultdict
from typing import NamedTuple

from clicknet.plan.schema import Plan, present_links
from clicknet.plan.wiring import BRIDGE_KINDS

INFINITY = 16


class RipPort(NamedTuple):
    link: int
    segment: int
    metric: int
    # Empty, `passive` or `hidden`, as for the RIP element.
    mode: str


def rip_ports(plan: Plan) -> dict[int, dict[int, RipPort]]:
    """By host or router, and by its ports that have a link.

    RIP is spoken on a segment with several routers, or with anything else that may have routes to tell.
    """
    nodes, links = plan["nodes"], present_links(plan)
    speakers: defaultdict[int, set[int]] = defaultdict(set)
    hidden = {link["segment"] for link in links.values() if not link["routed"]}
    for link in links.values():
        for node, _ in link["ends"]:
            if nodes[node]["kind"] not in ("host", *BRIDGE_KINDS) or nodes[node]["advertise"]:
                speakers[link["segment"]].add(node)
    ports: dict[int, dict[int, RipPort]] = {
        index: {} for index, node in enumerate(nodes) if node["kind"] in ("host", "router")
    }
    for index, link in links.items():
        segment = link["segment"]
        mode = "hidden" if segment in hidden else "" if len(speakers[segment]) > 1 else "passive"
        for node, port in link["ends"]:
            if node in ports:
                ports[node][port] = RipPort(index, segment, min(link["cost"], INFINITY - 1), mode)
    return ports


def beyond_reach(plan: Plan) -> str | None:
    """A warning about one router that is too far from a subnet, if any is."""
    ports = {node: own for node, own in rip_ports(plan).items() if plan["nodes"][node]["kind"] == "router"}
    routers: defaultdict[int, list[int]] = defaultdict(list)
    for node, own in ports.items():
        for port in own.values():
            routers[port.segment].append(node)
    for source in ports:
        frontier, seen = [(0, -1, -1)], set()
        while frontier:
            metric, segment, link = heapq.heappop(frontier)
            if segment in seen:
                continue
            if metric >= INFINITY:
                return (
                    f"RIP reaches 15 hops, and from {plan['nodes'][source]['name']} it is {metric} "
                    f"to the subnet of {plan['links'][link]['name']}; a link counts as its cost"
                )
            seen.add(segment)
            for node in routers[segment] if metric else [source]:
                for port in ports[node].values():
                    if port.mode != "hidden" and port.segment not in seen:
                        heapq.heappush(frontier, (metric + port.metric, port.segment, port.link))
    return None
