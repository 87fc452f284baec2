"""The plan that is to follow that of a running lab.

What stays keeps its number, its ports and its addresses. What goes leaves an empty place, and what is new
comes last.
"""

from itertools import count

from clicknet.plan.planner import Kept, add_placement, make_plan
from clicknet.plan.schema import REMOVED, Plan, PlannedLink, PlannedNode, present_links, present_nodes
from clicknet.topology import Topology
from clicknet.topology.addresses import parse_interface_address
from clicknet.topology.links import Link
from clicknet.topology.nodes import Node


def plan_after(running: Plan, topology: Topology) -> Plan:
    """Raises InputError."""
    nodes, known = list(topology.nodes.values()), present_nodes(running)
    new_numbers = count(len(running["nodes"]))
    numbers = {
        node.name: known[node.name]
        if node.name in known and _is_same(node, running["nodes"][known[node.name]], topology.ipv6)
        else next(new_numbers)
        for node in nodes
    }
    links = list(topology.links)
    stayers = _links_that_stay(running, links, numbers)
    positions = {number: position for position, number in enumerate(numbers.values())}
    addresses = {}
    for position, index in stayers.items():
        (first, a), (_, b) = ends = running["links"][index]["ends"]
        a, b = (a, b) if first == numbers[links[position].endpoints[0]] else (b, a)
        links[position] = links[position]._replace(ports=(a, b))
        for node, port in ends:
            for address in running["nodes"][node]["interfaces"][port]["addresses"][:1]:
                addresses[positions[node], port] = parse_interface_address(address)
    plan = make_plan(topology, Kept(links, list(numbers.values()), addresses, running.get("mac_salt", 0)))
    plan["seed"] = running["seed"]
    # An empty place names the first configuration, so there must be one.
    plan["configs"] = plan["configs"] or running["configs"][:1]
    _renumber(plan, running, list(numbers.values()), stayers)
    return plan


def _empty_place(name: str) -> PlannedNode:
    return {
        "name": name,
        "kind": REMOVED,
        "config": 0,
        "params": {},
        "interfaces": [],
        "routes": [],
        "advertise": [],
    }


def _is_same(node: Node, running: PlannedNode, has_ipv6: bool) -> bool:
    """A node of another kind, or one that is to run elsewhere or other programs, is a new node."""
    wanted = _empty_place(node.name)
    add_placement(node, wanted, has_ipv6)
    # The keys that a node may lack are those of its placement.
    placement = PlannedNode.__optional_keys__
    return node.kind == running["kind"] and all(wanted.get(key) == running.get(key) for key in placement)


def _links_that_stay(running: Plan, links: list[Link], numbers: dict[str, int]) -> dict[int, int]:
    """For the positions of some of `links`, the running link that each is.

    That is one between the same nodes, if possible of the same name, whose ports no other link asks for.
    """
    ends = [
        [(numbers[name], port) for name, port in zip(link.endpoints, link.ports, strict=True)]
        for link in links
    ]
    asked_for = {end: position for position, pair in enumerate(ends) for end in pair if end[1] is not None}
    candidates: dict[frozenset[int], list[int]] = {}
    for index, old in present_links(running).items():
        candidates.setdefault(frozenset(node for node, _ in old["ends"]), []).append(index)

    def suits(position: int, old: PlannedLink) -> bool:
        has_its_ports = all(port is None or [node, port] in old["ends"] for node, port in ends[position])
        return has_its_ports and all(
            asked_for.get((node, port), position) == position for node, port in old["ends"]
        )

    stayers: dict[int, int] = {}
    for by_name in (True, False):
        for position, link in enumerate(links):
            free = (
                []
                if position in stayers
                else candidates.get(frozenset(node for node, _ in ends[position]), [])
            )
            for index in free:
                if suits(position, running["links"][index]) and (
                    running["links"][index]["name"] == link.name or not by_name
                ):
                    stayers[position] = index
                    free.remove(index)
                    break
    return stayers


def _renumber(plan: Plan, running: Plan, numbers: list[int], stayers: dict[int, int]) -> None:
    nodes = {index: _empty_place(node["name"]) for index, node in enumerate(running["nodes"])}
    plan["nodes"] = list((nodes | dict(zip(numbers, plan["nodes"], strict=True))).values())
    links: list[PlannedLink] = [{**link, "ways": [{}, {}], "removed": True} for link in running["links"]]
    for position, link in enumerate(plan["links"]):
        link["ends"] = [[numbers[node], port] for node, port in link["ends"]]
        if position not in stayers:
            links.append(link)
            continue
        if link["ends"] != running["links"][stayers[position]]["ends"]:
            link["ends"], link["ways"] = link["ends"][::-1], link["ways"][::-1]
        links[stayers[position]] = link
    plan["links"] = links
