"""Whether each node can run where it is to, and on that clock."""

from collections.abc import Iterator, Mapping, Sequence

from clicknet.errors import InputError, Place, Problem
from clicknet.plan import Plan
from clicknet.topology import Topology
from clicknet.topology.nodes import Node
from clicknet.xen.guests import LEAST_MEMORY, Guest, guests_of


def place_nodes(topology: Topology, plan: Plan, backend: str, clock: str) -> list[Guest]:
    """The nodes that are Xen guests. Raises InputError if a node cannot run where it is to."""
    guests, nodes = guests_of(plan, backend), topology.nodes
    problems = list(_unfit_for_xen(guests, nodes))
    if clock == "virtual":
        problems += _unfit_for_virtual_clock(nodes, backend)
    if problems:
        raise InputError(problems)
    return guests


def _unfit_for_xen(guests: Sequence[Guest], nodes: Mapping[str, Node]) -> Iterator[Problem]:
    for guest in guests:
        node = nodes[guest.name]
        if guest.memory < LEAST_MEMORY:
            yield Problem(node.place, f"{node.name} needs a memory of at least 4MB, as any Xen guest does")
        if node.programs.run or node.programs.ready:
            cause = "cannot run programs, since it is a Xen guest; give it `backend: local`"
            yield Problem(node.place, f"{node.name} {cause}")


def _unfit_for_virtual_clock(nodes: Mapping[str, Node], backend: str) -> Iterator[Problem]:
    advice = "runs only on the real clock; leave out --clock virtual, or"
    if backend == "xen":
        yield Problem(Place(), f"the xen back end {advice} use --backend local")
    for name, node in nodes.items():
        if node.backend == "xen" and backend != "xen":
            yield Problem(node.place, f"{name} is a Xen guest, which {advice} its `backend`")
        elif node.netmap or node.engine == "vale":
            yield Problem(node.place, f"{name} uses netmap, which {advice} do without it")
        elif node.outside:
            yield Problem(node.place, f"{name} leads to a real network, which {advice} do without it")
        elif node.kind == "linux" or node.programs.run or node.programs.ready:
            cause = "runs real programs, and those need the real clock; leave out --clock virtual"
            yield Problem(node.place, f"{name} {cause}")
