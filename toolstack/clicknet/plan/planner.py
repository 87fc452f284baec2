"""Puts the plan together."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

from clicknet.plan.addressing import assign_addresses, assign_addresses6, assign_macs, mac_salt
from clicknet.plan.configs import add_configs
from clicknet.plan.conflicts import find_conflicts
from clicknet.plan.next_hops import NextHops
from clicknet.plan.references import Directory
from clicknet.plan.schema import Plan, PlannedLink, PlannedNode
from clicknet.plan.spanning_tree import blocked_links
from clicknet.plan.traffic import TrafficResolver
from clicknet.plan.vlans import Vlans, plan_vlans
from clicknet.plan.wiring import End, Wiring, wire
from clicknet.topology import Topology
from clicknet.topology.addresses import Prefix, format_mac
from clicknet.topology.contents import Contents
from clicknet.topology.links import Link
from clicknet.topology.nodes import Node, Text
from clicknet.topology.reader import Problems


class Kept(NamedTuple):
    """What a plan takes over from a lab that is running."""

    # The topology's links, on the ports that they have.
    links: Sequence[Link]
    # For each node, its number in the lab.
    numbers: Sequence[int]
    addresses: Mapping[End, Prefix]
    mac_salt: int


def make_plan(topology: Topology, kept: Kept | None = None) -> Plan:
    """Adds interfaces, addresses and configurations. It reads no files. Raises InputError."""
    contents, problems = topology._contents, Problems()
    kept = kept or Kept(
        contents.link_table.links, range(len(contents.nodes)), {}, mac_salt(contents.nodes.values())
    )
    find_conflicts(contents, problems)
    wiring = wire(list(contents.nodes.values()), kept.links, problems)
    blocked, vlans = blocked_links(wiring), plan_vlans(wiring, problems)
    wiring = wiring._replace(segments=vlans.segments)
    plan: Plan = {
        "name": contents.name,
        "seed": contents.seed,
        "routing": contents.routing,
        "arp": contents.arp,
        "reroute": contents.reroute,
        "ecmp": contents.ecmp,
        "configs": [],
        "nodes": _nodes(contents, wiring, kept, problems),
        "links": [],
    }
    if kept.mac_salt:
        plan["mac_salt"] = kept.mac_salt
    directory = Directory(plan["nodes"], wiring.node_index, problems)
    plan["links"] = _links(wiring, blocked, vlans, directory)
    add_configs(plan, contents, wiring, vlans)
    next_hops = NextHops(wiring, directory, blocked)
    for index, (node, planned) in enumerate(zip(wiring.nodes, plan["nodes"], strict=True)):
        add_placement(node, planned, contents.ipv6)
        if node.kind == "external" and len(planned["interfaces"]) != 1:
            problems.add(
                node.place, f"{node.name} is one port, and needs one link, on eth0; a switch can share it"
            )
        for name, param in _click_params(contents, node).items():
            planned["params"][name] = directory.resolve(*param) or ""
        for route in node.routes:
            if planned_route := next_hops.plan(index, route):
                planned["routes"].append(planned_route)
        if node.advertise and not any(interface["addresses"] for interface in planned["interfaces"]):
            problems.add(node.place, f"{node.name} needs an address to draw a prefix to; give it 'addresses'")
    if contents.params:
        # One that names no address is a fault only where a configuration gets it from the start.
        lenient = Directory(plan["nodes"], wiring.node_index, Problems())
        plan["params"] = {
            name: lenient.resolve(*param) or param.text for name, param in contents.params.items()
        }
    if contents.traffic or contents.events:
        TrafficResolver(plan).gather(contents.traffic, contents.events, problems)
    problems.raise_any()
    return plan


def _nodes(contents: Contents, wiring: Wiring, kept: Kept, problems: Problems) -> list[PlannedNode]:
    macs = assign_macs(wiring, kept.numbers, kept.mac_salt, problems)
    addresses = assign_addresses(wiring, contents.pool, contents.pool_place, kept.addresses, problems)
    nodes: list[PlannedNode] = [
        {
            "name": node.name,
            "kind": node.kind,
            "config": 0,
            "params": {},
            "interfaces": [
                {"mac": format_mac(mac), "addresses": list(map(str, addresses.get((index, port), ())))}
                for port, mac in enumerate(macs[index])
            ],
            "routes": [],
            "advertise": list(map(str, node.advertise)),
        }
        for index, node in enumerate(wiring.nodes)
    ]
    for (index, port), own in assign_addresses6(wiring, addresses, problems).items() if contents.ipv6 else ():
        nodes[index]["interfaces"][port]["addresses6"] = list(map(str, own))
    return nodes


def add_placement(node: Node, planned: PlannedNode, has_ipv6: bool) -> None:
    """Where and how the node runs, which cannot change while it does."""
    if node.backend is not None:
        planned["backend"] = node.backend
    if node.memory is not None:
        planned["memory"] = node.memory
    if node.cpu is not None:
        planned["cpu"] = node.cpu
    if node.pin is not None:
        planned["pin"] = node.pin
    if node.engine is not None:
        planned["engine"] = node.engine
    if node.netmap is not None:
        planned["netmap"] = node.netmap
    if node.outside is not None:
        planned["outside"] = node.outside
    run, ready, is_router, root, mounts = node.programs
    if run is not None:
        planned["run"] = run._asdict()
    if ready is not None:
        planned["ready"] = ready._asdict()
    if node.kind == "linux":
        planned["sandbox"] = {
            "root": root,
            "mounts": [mount._asdict() for mount in mounts],
            "memory": node.memory,
            "cpu": node.cpu,
            "pin": node.pin,
            "is_router": is_router,
            "has_ipv6": has_ipv6,
        }


def _links(wiring: Wiring, blocked: set[int], vlans: Vlans, directory: Directory) -> list[PlannedLink]:
    links = []
    for position, link in enumerate(wiring.links):
        planned: PlannedLink = {
            "name": link.name,
            "ends": [list(wiring.ends[position][0]), list(wiring.ends[position][1])],
            "segment": wiring.segments[position],
            "cost": link.cost,
            "routed": link.routed,
            "blocked": position in blocked,
            "ways": [directory.resolve_way(way, link.place) if way else {} for way in link.ways],
        }
        for way in planned["ways"]:
            if way.get("rate_bps") == 0:
                del way["rate_bps"]
        if position in vlans.tagged:
            planned["tagged"] = vlans.tagged[position]
        if link.is_down:
            planned["down"] = True
        if link.capture:
            planned["capture"] = link.capture
        links.append(planned)
    return links


def _click_params(contents: Contents, node: Node) -> dict[str, Text]:
    if node.click is None:
        return dict(node.params)
    shared = contents.params
    if node.click.key == "forward":  # The built-in text around it has variables of its own.
        text = node.click.text
        shared = {name: param for name, param in shared.items() if f"${name}" in text or f"${{{name}" in text}
    return {**shared, **node.params}
