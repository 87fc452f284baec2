"""Which nodes of a plan are Xen guests, and what each gets."""

from typing import NamedTuple

from clicknet.errors import InputError, Place, Problem
from clicknet.plan import Plan
from clicknet.plan.schema import PlannedNode
from clicknet.topology import Topology
from clicknet.topology.guest import MEBIBYTE

BUILDERS = ("direct", "xl")
GUEST_KINDS = ("host", "router", "click")
# Xen's domain builder maps this much for any paravirtual guest.
LEAST_MEMORY = 4 * MEBIBYTE
USUAL_MEMORY = 5 * MEBIBYTE
_PORTS_PER_MEBIBYTE = 16


class Guest(NamedTuple):
    node: int
    name: str
    memory: int
    cpu: int | None = None
    pin: int | None = None


def guests_of(plan: Plan, backend: str) -> list[Guest]:
    return [
        as_guest(index, node)
        for index, node in enumerate(plan["nodes"])
        if node.get("backend", backend) == "xen" and node["kind"] in GUEST_KINDS
    ]


def as_guest(index: int, node: PlannedNode) -> Guest:
    usual = USUAL_MEMORY + max(len(node["interfaces"]) - 1, 0) // _PORTS_PER_MEBIBYTE * MEBIBYTE
    return Guest(index, node["name"], node.get("memory", usual), node.get("cpu"), node.get("pin"))


def place_nodes(topology: Topology, plan: Plan, backend: str, clock: str) -> list[Guest]:
    """The nodes that are Xen guests. Raises InputError if a node cannot run where it is to."""
    guests, nodes = guests_of(plan, backend), topology._contents.nodes
    problems = [
        Problem(
            nodes[guest.name].place, f"{guest.name} needs a memory of at least 4MB, as any Xen guest does"
        )
        for guest in guests
        if guest.memory < LEAST_MEMORY
    ]
    problems += [
        Problem(
            node.place, f"{guest.name} cannot run programs, since it is a Xen guest; give it `backend: local`"
        )
        for guest in guests
        if (node := nodes[guest.name]).programs.run or node.programs.ready
    ]
    if clock == "virtual":
        advice = "runs only on the real clock; leave out --clock virtual, or"
        if backend == "xen":
            problems.append(Problem(Place(), f"the xen back end {advice} use --backend local"))
        for name, node in nodes.items():
            if node.backend == "xen" and backend != "xen":
                problems.append(Problem(node.place, f"{name} is a Xen guest, which {advice} its `backend`"))
            elif node.netmap or node.engine == "vale":
                problems.append(Problem(node.place, f"{name} uses netmap, which {advice} do without it"))
            elif node.outside:
                problems.append(
                    Problem(node.place, f"{name} leads to a real network, which {advice} do without it")
                )
            elif node.kind == "linux" or node.programs.run or node.programs.ready:
                cause = "runs real programs, and those need the real clock; leave out --clock virtual"
                problems.append(Problem(node.place, f"{name} {cause}"))
    if problems:
        raise InputError(problems)
    return guests
