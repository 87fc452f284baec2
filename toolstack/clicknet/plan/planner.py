"""Puts the plan together."""

import os

from clicknet.plan import builtin
from clicknet.plan.addressing import assign_addresses, assign_macs
from clicknet.plan.conflicts import find_conflicts
from clicknet.plan.references import Directory, NextHops
from clicknet.plan.schema import Plan, PlannedConfig, PlannedLink, PlannedNode
from clicknet.plan.spanning_tree import blocked_links
from clicknet.plan.traffic import check_entries
from clicknet.plan.wiring import BRIDGE_KINDS, Wiring, wire
from clicknet.topology import Topology
from clicknet.topology.addresses import format_mac
from clicknet.topology.contents import Contents
from clicknet.topology.link_settings import DEFAULT_MTU, Way
from clicknet.topology.nodes import Node, Text
from clicknet.topology.reader import Problems


def make_plan(topology: Topology) -> Plan:
    """Adds interfaces, addresses and configurations. It reads no files. Raises InputError."""
    contents, problems = topology._contents, Problems()
    find_conflicts(contents, problems)
    wiring = wire(list(contents.nodes.values()), contents.link_table.links, problems)
    blocked = blocked_links(wiring)
    configs, config_of_node = _configs(wiring, blocked)
    plan: Plan = {
        "name": contents.name,
        "seed": contents.seed,
        "routing": contents.routing,
        "arp": contents.arp,
        "configs": configs,
        "nodes": _nodes(contents, wiring, config_of_node, problems),
        "links": _links(wiring, blocked),
    }
    directory = Directory(plan["nodes"], wiring.node_index, problems)
    next_hops = NextHops(wiring, directory, blocked)
    for index, (node, planned) in enumerate(zip(wiring.nodes, plan["nodes"], strict=True)):
        _add_placement(node, planned)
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
    check_entries(plan, contents.traffic, directory)
    problems.raise_any()
    return plan


def users_configs(contents: Contents) -> list[PlannedConfig]:
    """The Click text of a topology that may be too faulty to plan."""
    configs: list[PlannedConfig] = []
    for key, text, place in dict.fromkeys(node.click for node in contents.nodes.values() if node.click):
        if key == "forward":
            configs.append(
                {"file": "<router>", "line": 1, "text": builtin.router_config((DEFAULT_MTU,), (text, place))}
            )
        else:
            configs.append({"file": place.file, "line": place.line, "text": text})
    return configs


def _nodes(contents: Contents, wiring: Wiring, configs: list[int], problems: Problems) -> list[PlannedNode]:
    macs = assign_macs(wiring, problems)
    addresses = assign_addresses(wiring, contents.pool, contents.pool_place, problems)
    return [
        {
            "name": node.name,
            "kind": node.kind,
            "config": configs[index],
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


def _add_placement(node: Node, planned: PlannedNode) -> None:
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


def _links(wiring: Wiring, blocked: set[int]) -> list[PlannedLink]:
    return [
        {
            "name": link.name,
            "ends": [list(wiring.ends[position][0]), list(wiring.ends[position][1])],
            "segment": wiring.segments[position],
            "cost": link.cost,
            "routed": link.routed,
            "blocked": position in blocked,
            "ways": [_way(link.ways.forward), _way(link.ways.reverse)],
        }
        for position, link in enumerate(wiring.links)
    ]


def _way(settings: Way) -> Way:
    """A copy of its own, in which a rate of zero, being no limit, is left out."""
    way = settings.copy()
    if way.get("rate_bps") == 0:
        del way["rate_bps"]
    if "queue" in way:
        way["queue"] = way["queue"].copy()
    return way


def _click_params(contents: Contents, node: Node) -> dict[str, Text]:
    if node.click is None:
        return dict(node.params)
    shared = contents.params
    if node.click.key == "forward":  # The built-in text around it has variables of its own.
        text = node.click.text
        shared = {name: param for name, param in shared.items() if f"${name}" in text or f"${{{name}" in text}
    return {**shared, **node.params}


def _configs(wiring: Wiring, blocked: set[int]) -> tuple[list[PlannedConfig], list[int]]:
    """The distinct configurations, and the one of each node."""
    configs: list[PlannedConfig] = []
    # The same text means something else in another folder, where it finds other libraries.
    known: dict[tuple[str, str], int] = {}
    config_of_node = []
    for index, node in enumerate(wiring.nodes):
        if node.click and node.click.key != "forward":
            (file, line), text = node.click.place, node.click.text
            key = (os.path.dirname(file), text)
        else:
            file, line, text = f"<{node.kind}>", 1, _builtin_config(wiring, index, blocked)
            key = (file, text)
        if key not in known:
            known[key] = len(configs)
            configs.append({"file": file, "line": line, "text": text})
        config_of_node.append(known[key])
    return configs, config_of_node


def _builtin_config(wiring: Wiring, index: int, blocked: set[int]) -> str:
    node, links = wiring.nodes[index], wiring.attached[index]
    if node.kind == "external":
        return f"// No Click runs here: the frames pass through netmap's port {node.netmap}.\n"
    if node.kind in BRIDGE_KINDS:
        bridge_config = builtin.switch_config if node.kind == "switch" else builtin.hub_config
        return bridge_config(len(links), tuple(port for port, link in enumerate(links) if link in blocked))
    mtus = tuple(_mtu_out(wiring, index, link) for link in links)
    if node.kind == "host":
        return builtin.host_config(mtus)
    return builtin.router_config(mtus, (node.click.text, node.click.place) if node.click else None)


def _mtu_out(wiring: Wiring, index: int, link: int | None) -> int:
    if link is None:
        return DEFAULT_MTU
    ways = wiring.links[link].ways
    return (ways.forward if wiring.ends[link][0][0] == index else ways.reverse).get("mtu", DEFAULT_MTU)
