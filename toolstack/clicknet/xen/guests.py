"""Which nodes of a plan are Xen guests, and what each gets."""

from typing import NamedTuple

from clicknet.plan import Plan
from clicknet.plan.schema import PlannedNode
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
